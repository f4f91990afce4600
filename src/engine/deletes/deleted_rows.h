/* The positions found so far in each input, to which several threads add. */
#pragma once

#include "base/arena.h"
#include "formats/row_set.h"

#include <pthread.h>

typedef struct {
    row_set **sets; /* NULL for an input in which nothing has been found */
    size_t count;
    nv_budget *budget;
    pthread_mutex_t lock;
} deleted_rows;

/* It lives, with its sets, as long as `arena`. */
deleted_rows *deleted_rows_new(size_t input_count, nv_budget *budget, nv_arena *arena);
/* Takes ownership of `found`. */
NV_MUST_USE nv_status deleted_rows_merge(deleted_rows *rows, size_t input, row_set *found, nv_error *err);

/* One thread's finds in one input at a time. A set of its own needs no lock, and grows only at its end. */
typedef struct {
    deleted_rows *rows;
    size_t input;
    row_set *found;
} row_collector;

NV_MUST_USE nv_status row_collector_add(row_collector *collector, size_t input, const int64_t *positions, size_t count,
                                        nv_error *err);
/* What is not flushed is lost. */
NV_MUST_USE nv_status row_collector_flush(row_collector *collector, nv_error *err);
void row_collector_clear(row_collector *collector);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_collector, row_collector_clear)
