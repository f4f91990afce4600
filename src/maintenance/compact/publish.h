/* Commits rewritten groups beside other writers. Rows that they have deleted from an input meanwhile are deleted from
 * the outputs in the same snapshot (R2). A group for which that cannot be proved safe is left out, and the others still
 * commit. */
#pragma once

#include "engine/task.h"
#include "iceberg/delete_index.h"
#include "maintenance/job.h"

typedef struct {
    const rewrite_task *task; /* as it ran, with each input's sequence number and first row id; deletes are not used */
    const rewrite_result *result;
    const manifest_file *const *manifests; /* where each input was read; may be NULL, but saves a search */

    /* Set by publish_groups when another writer has overtaken the group, so that only planning it again can help. */
    const char *conflict;
} finished_group;

typedef struct {
    maintenance_job *job;
    const table_metadata *planned;
    const char *branch;
    /* Those of the planning snapshot, or NULL. The ones that applied to an input are removed if they then dangle. */
    const delete_index *deletes;
    bool remove_all_dangling; /* and so are all others that dangle */
    finished_group *groups;
    size_t group_count;
} publication;

typedef struct {
    const table_metadata *committed;
    int64_t snapshot_id;
    int64_t carried_rows; /* deleted by others during the rewrite */
    int64_t removed_delete_files;
} publish_result;

/* NV_OK means that one snapshot holds every group without a `conflict`, of which there is at least one. Otherwise the
 * status is that of commit_snapshot, and on NV_CONFLICT the groups without one ran out of attempts. The outputs of
 * groups that were not committed are the caller's to discard (C7). What it yields lives as long as `arena`. */
NV_MUST_USE nv_status publish_groups(publish_result *out, const publication *work, nv_arena *arena, nv_error *err);
