/* Jobs that are running, and the journal of the commits that they have in flight (C6). A job is running for as long
 * as its process holds a file lock, so one that was killed is seen to have ended at once. */
#pragma once

#include "state/store.h"

typedef struct {
    int64_t snapshot_id; /* that the commit adds, or STATE_NO_SNAPSHOT */
    int64_t sent_ms;
} state_commit;

enum { STATE_NO_SNAPSHOT = -1 };

typedef struct {
    const char *table_uuid;
    const char *operation;
    const char *name_prefix;      /* in the name of every file that the job writes */
    int64_t planning_snapshot_id; /* or STATE_NO_SNAPSHOT */
    int64_t started_ms;

    /* Filled by state_jobs_list. */
    int64_t id;
    bool running;
    const state_commit *unresolved; /* may be NULL */
} state_job;

/* This process's claim to be running a job. */
typedef struct state_claim state_claim;

NV_MUST_USE nv_status state_job_begin(state_claim **out, state_store *state, const state_job *job, nv_error *err);
/* Forgets the job, unless it has a commit in the journal. */
void state_job_end(state_claim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(state_claim, state_job_end)

/* Durable on return. A job has one commit in the journal at most: this replaces an earlier one. */
NV_MUST_USE nv_status state_journal_record(state_claim *claim, const state_commit *commit, nv_error *err);
/* For a commit whose outcome is known. */
NV_MUST_USE nv_status state_journal_clear(state_claim *claim, nv_error *err);

/* A table's jobs, running or not, oldest first. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status state_jobs_list(state_job **out, size_t *count, state_store *state, const char *table_uuid,
                                      nv_arena *arena, nv_error *err);
/* Removes a job that is not running, and its commit. */
NV_MUST_USE nv_status state_job_forget(state_store *state, int64_t id, nv_error *err);
