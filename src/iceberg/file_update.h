/* One attempt at changes to files: validates them against a head, and writes the manifests that they need. Private to
 * this folder. */
#pragma once

#include "iceberg/dangling_deletes.h"
#include "iceberg/rewrite_validation.h"

typedef struct {
    file_changes changes;
    manifest_output *output;
    file_removal *removals[2]; /* by manifest_content */
    dangling_deletes *dangling;
    delete_carrier carrier;

    /* Made by the first attempt. */
    rewrite_validation *validation;
    manifest_series *added;

    /* What the carrier yielded last. */
    data_file *carried_files;
    size_t carried_count;
    manifest_series *carried;
} file_update;

/* `update->changes` has its kind, arena, storage and snapshots. The update must stay in place. */
void file_update_init(file_update *update, manifest_output *output);
/* Yields the manifests of the new snapshot, which live as long as `arena` and `head`, and counts its changes in
 * `summary`. */
NV_MUST_USE nv_status file_update_apply(manifest_list *out, file_update *update, const table_metadata *current,
                                        const table_snapshot *parent, const manifest_list *head,
                                        snapshot_summary *summary, nv_arena *arena, nv_error *err);
const char *file_update_operation(const file_update *update);
