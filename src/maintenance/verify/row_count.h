/* Counts a snapshot's rows with its deletes applied, and takes their digest. */
#pragma once

#include "engine/digest.h"
#include "maintenance/operation.h"

typedef struct {
    optional_int rows;
    row_digest digest;
    const char *no_digest; /* why there is none, or NULL; the rows may be counted all the same */
} row_count;

/* `snapshot` may be NULL. Files that neve cannot decode are counted by their manifest entries, where no delete needs
 * their values. A damaged one fails. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status row_count_take(row_count *out, const operation_context *context, const table_metadata *metadata,
                                     const table_snapshot *snapshot, nv_arena *arena, nv_error *err);
