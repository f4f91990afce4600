/* A job is an operation from its first write to its end. Other neve processes see it through the state store: they
 * keep its planning snapshot (E11) and its files (O9). */
#pragma once

#include "maintenance/operation.h"
#include "state/jobs.h"

typedef struct {
    const operation_context *context;
    const char *operation;
    const char *name_prefix; /* unique: the name of every data file that the job writes must contain it */
    state_claim *claim;
    bool unresolved; /* a commit's outcome is unknown, so the job neither commits nor deletes again (C6) */
} maintenance_job;

/* Never in a dry run. `planning_snapshot` may be NULL. */
NV_MUST_USE nv_status job_begin(maintenance_job **out, const operation_context *context, const char *operation,
                                const table_metadata *metadata, const table_snapshot *planning_snapshot, nv_error *err);
void job_end(maintenance_job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(maintenance_job, job_end)

typedef struct {
    const state_job *jobs;
    size_t count;
} active_jobs;

/* The table's jobs that are running, or whose commit may still land. The others have ended: except in a dry run, they
 * are forgotten, and what became of their commits is added to `events`. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status jobs_find_active(active_jobs *out, const operation_context *context,
                                       const table_metadata *metadata, nv_arena *arena, nv_error *err);
/* The same, only for that effect. A run calls it even when it has nothing else to do. */
NV_MUST_USE nv_status jobs_settle(const operation_context *context, const table_metadata *metadata, nv_error *err);
