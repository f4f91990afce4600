/* A streaming job adds a data file and an equality delete at every checkpoint, so listing the deletes of each data file
 * takes time with the square of the table's age. An outline has a few dozen entries for each scope instead: runs of
 * equality deletes that are close in sequence count as one, which has no bounds and the highest of their numbers. */
#pragma once

#include "iceberg/delete_index.h"

typedef struct {
    const manifest_entry *entry; /* the newest of the run, as the full index has it */
    int64_t files;
    int64_t records;
    int64_t bytes;
} delete_run;

typedef struct delete_outline delete_outline;

/* NULL when no scope has so many equality deletes that it would help. Lives as long as `arena` and `index`. */
delete_outline *delete_outline_new(const delete_index *index, nv_arena *arena);
/* Appends a `const delete_run *` for each run of which a delete file may apply. Position deletes are runs of one. */
void delete_outline_list(const delete_outline *outline, const manifest_entry *data, GPtrArray *out);
delete_run delete_run_of(const manifest_entry *entry);
