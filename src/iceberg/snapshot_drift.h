/* Which files have come and gone between the planning snapshot and a head. It compares what is live, and does not read
 * the snapshots between, so it sees a change whatever operation made it and whatever sequence number it bears, and does
 * not see one that was undone. Only manifests that the two do not share are read, each once. Private to this folder. */
#pragma once

#include "iceberg/delete_index.h"

typedef struct snapshot_drift snapshot_drift;

typedef bool (*entry_test)(void *context, const manifest_entry *entry);

/* Follows data files or delete files: those that pass `matters`, or all if it is NULL. Lives as long as `arena`. */
snapshot_drift *snapshot_drift_new(const table_io *io, manifest_content content, entry_test matters, void *context,
                                   nv_arena *arena);

typedef struct {
    const manifest_entry **entries;
    size_t count;
} entry_list;

typedef struct {
    entry_list added;
    entry_list gone;
} drifted_files;

/* `*out` lives as long as `arena` and `current`, and until the next call. */
NV_MUST_USE nv_status snapshot_drift_measure(drifted_files *out, snapshot_drift *drift, const table_metadata *current,
                                             const manifest_list *planned, const manifest_list *head, nv_arena *arena,
                                             nv_error *err);
