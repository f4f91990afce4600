/* Every file that a table needs (E5, E6, O1): metadata files, statistics, manifest lists, manifests, and the data and
 * delete files that are live in them. It only grows, and reads each manifest list and manifest once, so adding a newer
 * version of the table costs only what is new. One thread at a time. */
#pragma once

#include "base/key_set.h"
#include "maintenance/file_set.h"
#include "maintenance/operation.h"

typedef struct {
    const operation_context *context;
    file_set *files;
    nv_key_set seen;     /* the lists and manifests that have been read, and the layout that they use */
    bool ignores_totals; /* the user vouches for lists that hold fewer files than their summaries count */
} reachable;

/* Lives as long as `arena`. */
reachable *reachable_new(const operation_context *context, const prefix_aliases *aliases, nv_arena *arena);
/* `left_out` is NULL, or has a flag for each snapshot. After a failure the set is incomplete, and must not be used. */
NV_MUST_USE nv_status reachable_add_table(reachable *self, const table_metadata *metadata, const bool *left_out,
                                          nv_error *err);

/* E10: whether a manifest is of this spec, and whether an equality delete matches on this column. */
bool reachable_uses_spec(const reachable *self, int32_t spec_id);
bool reachable_uses_equality_field(const reachable *self, int32_t field_id);
