/* A snapshot's table statistics: a Puffin file with a sketch of each column, and its entry in the metadata (S3 to S5).
 */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/stats/puffin_file.h"
#include "maintenance/stats/recorded.h"

typedef struct {
    const table_metadata *metadata;
    const table_snapshot *snapshot;
    recorded_stats recorded;
    puffin_file previous;              /* the recorded file, open if `recorded` has the same rows or `extends` */
    const schema_field *const *fields; /* to be sketched */
    size_t field_count;
    bool extends; /* their recorded sketches lack only what was appended since */
} sketch_plan;

/* These two give an entry for the table's `statistics`, which lives as long as `arena`. The first scans the rows and
 * writes a durable file at `path`. Blobs that describe the same rows, and are not replaced, are copied into it. */
NV_MUST_USE nv_status sketch_file_write(json_t **out, int64_t *scanned_files, const operation_context *context,
                                        const sketch_plan *plan, const char *path, nv_arena *arena, nv_error *err);
/* The second names the recorded file, which must describe the same rows. */
json_t *sketch_file_share(const sketch_plan *plan, nv_arena *arena);
