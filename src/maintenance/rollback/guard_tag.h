/* When Java's library expires a snapshot, it may delete every file that the snapshot removed without asking whether a
 * later one has put it back. So a rollback tags each such snapshot. neve's expiry does ask, and ignores these tags. */
#pragma once

#include "iceberg/table_change.h"
#include "maintenance/rollback/file_swap.h"

/* Followed by the snapshot's id. */
#define GUARD_TAG_PREFIX "neve-rollback-"

bool snapshot_ref_is_guard_tag(const snapshot_ref *ref);

typedef struct {
    snapshot_ref *items;
    size_t count;
} guard_tags;

/* A tag for the rewrite, and for each snapshot from there to `head` that removed a delete file which is to come back.
 * `*out` lives as long as `arena`. */
NV_MUST_USE nv_status guard_tags_plan(guard_tags *out, const table_io *io, const table_metadata *metadata,
                                      const table_snapshot *head, const rewrite_diff *diff, const file_swap *swap,
                                      nv_arena *arena, nv_error *err);
void guard_tags_set(const guard_tags *tags, table_change *change);
