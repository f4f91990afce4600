/* Carries out one plan: writes its groups and commits them. Private to this folder. */
#pragma once

#include "maintenance/job.h"
#include "maintenance/rewrite_deletes/plan.h"

/* What has been committed. */
typedef struct {
    int64_t commits;
    int64_t groups;
    int64_t position_files; /* replaced, with vectors */
    int64_t equality_files;
    int64_t dangling_files;
    int64_t input_bytes;
    int64_t output_files;
    int64_t output_bytes;
} delete_tally;

typedef struct {
    maintenance_job *job;
    const table_metadata *metadata; /* as planned from */
    const rewrite_deletes_options *options;
    const delete_plan *plan;
    const char *name_prefix;
    delete_tally *tally;
    nv_arena *arena;

    /* The groups that another writer overtook, with the reason for the last. */
    const delete_group **overtaken;
    size_t overtaken_count;
    nv_error lost_race;
} delete_rewrite;

/* Whatever it has not committed is deleted (C7). An overtaken group is no failure. */
NV_MUST_USE nv_status delete_rewrite_execute(delete_rewrite *self, nv_error *err);
