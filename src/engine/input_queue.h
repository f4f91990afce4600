/* Hands out a task's inputs in order, a batch at a time, while the next batch is being fetched. */
#pragma once

#include "engine/input_file.h"

typedef struct {
    input_file *files;
    size_t count;
    nv_buffer bytes;
} input_batch;

typedef struct {
    const rewrite_task *task;
    const rewrite_environment *environment;
    const file_layout *layout;
    size_t submitted; /* inputs so far */
    input_batch current;
    input_batch next;
} input_queue;

/* Set `task`, `environment` and `layout`, and leave the rest zero. */
void input_queue_close(input_queue *queue);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(input_queue, input_queue_close)

/* Closes the files of `current`, and opens the next ones there. After the last it is empty. */
NV_MUST_USE nv_status input_queue_advance(input_queue *queue, nv_error *err);
