/* Decides which statistics a branch's head needs. Of files, it reads the manifest list and old statistics' footers. */
#pragma once

#include "iceberg/manifest_list.h"
#include "maintenance/stats/sketch_file.h"
#include "maintenance/stats/stats.h"

typedef struct {
    sketch_plan sketches;
    bool shares; /* the head has no entry, and takes that of an ancestor unless a new file is written */
    bool writes_partitions;
    manifest_list manifests; /* if it does */
} stats_plan;

/* These two fill `*out`, which lives as long as `arena` and `metadata`. The first may add notes to `result`. */
NV_MUST_USE nv_status stats_plan_build(stats_plan *out, operation_result *result, const table_io *io,
                                       const table_metadata *metadata, const table_snapshot *head,
                                       const stats_options *options, nv_arena *arena, nv_error *err);
/* Only what the same rows have had under an earlier snapshot, and needs no scan. */
NV_MUST_USE nv_status stats_plan_inherit(stats_plan *out, const table_io *io, const table_metadata *metadata,
                                         const table_snapshot *head, nv_arena *arena, nv_error *err);

static inline bool stats_plan_is_empty(const stats_plan *plan)
{
    return plan->sketches.field_count == 0 && !plan->shares && !plan->writes_partitions;
}
