/* When Java's library expires a snapshot, it may delete every file that the snapshot removed without asking whether a
 * later one has put it back. So a rollback tags each such snapshot. neve's expiry does ask, and ignores these tags. */
#pragma once

#include "iceberg/metadata.h"

/* Followed by the snapshot's id. */
#define GUARD_TAG_PREFIX "neve-rollback-"

static inline bool snapshot_ref_is_guard_tag(const snapshot_ref *ref)
{
    return ref->is_tag && g_str_has_prefix(ref->name, GUARD_TAG_PREFIX);
}
