/* Reads a source's files in parallel, for work that only looks at rows: digests and sketches. */
#pragma once

#include "engine/column_scan.h"
#include "formats/row_set.h"

typedef struct {
    const input_file *file;
    const row_set *deleted; /* or NULL */
    const name_mapping *mapping;
    size_t lanes;                    /* how many of its columns may be read at once */
    rewrite_environment environment; /* with the memory of one lane */
} scanned_file;

/* Called from any thread. */
typedef nv_status (*scanned_file_visitor)(void *context, const scanned_file *file, nv_error *err);

/* Resolves the deletes, and opens each input, which checks its row count (R3). */
NV_MUST_USE nv_status source_scan(const row_source *source, const rewrite_environment *environment,
                                  scanned_file_visitor visit, void *context, nv_error *err);

/* Sets a byte for each of `count` rows from `first`: 1 if it is deleted, else 0. Returns whether any is. */
bool scanned_file_mark_deleted(const scanned_file *file, int64_t first, size_t count, uint8_t *marks);
