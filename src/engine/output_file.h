/* A task's output files, one after another: their names, their bytes, and what a manifest must record of them. */
#pragma once

#include "engine/layout.h"

typedef struct {
    const file_layout *layout;
    storage *store;
    storage_finisher *finisher;
    nv_arena *arena;
    parquet_file_writer *parquet;
    storage_writer *stream; /* NULL until the file's first row group */
    const char *path;
    size_t started;
} output_file;

/* It must stay in place until it is released, which removes an unfinished file. */
void output_file_init(output_file *output, const file_layout *layout, const rewrite_environment *environment,
                      nv_arena *arena);
void output_file_release(output_file *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(output_file, output_file_release)

/* Makes the file durable or has that done, describes it in the arena, and begins the next. Its last row group must be
 * flushed. */
NV_MUST_USE nv_status output_file_finish(output_file *output, data_file *out, nv_error *err);
