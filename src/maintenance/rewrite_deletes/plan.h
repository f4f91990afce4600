/* Which delete files to rewrite, from one snapshot's manifests (R1). Changes nothing. */
#pragma once

#include "engine/deletes/write.h"
#include "maintenance/rewrite_deletes/census.h"
#include "maintenance/rewrite_deletes/options.h"
#include "maintenance/settling.h"

typedef struct {
    const covered_file *file;
    bool by_key; /* the group's equality deletes may apply to it */
} delete_target;

/* Delete files that are replaced together, and every data file that they may apply to. That is one partition, unless
 * global equality deletes are among them. */
typedef struct {
    const manifest_entry **deletes; /* besides the vectors of the targets */
    size_t delete_count;
    delete_target *targets; /* by partition, then path */
    size_t target_count;
    int64_t equality_files;
    int64_t vectors;
    int64_t bytes;
} delete_group;

typedef struct {
    const table_snapshot *snapshot; /* NULL when the table has none */
    binpack_rules rules;
    delete_form form;
    int64_t memory_limit; /* for the deleted rows that one group holds at a time */
    delete_census census;
    settling settling;

    delete_group *groups; /* in the order to run them */
    size_t group_count;
    const manifest_entry **dangling;
    size_t dangling_count;

    /* What is left alone. */
    int64_t unconverted_files;  /* equality deletes, because conversion is off */
    int64_t far_reaching_files; /* global ones that reach a partition which is left alone */
    int64_t obstructed_files;   /* by a format or a transform */
    int64_t settling_partitions;
} delete_plan;

/* A branch that does not exist is NV_NOT_FOUND. `*out` lives as long as `arena` and `metadata`. */
NV_MUST_USE nv_status delete_plan_build(delete_plan *out, const table_io *io, const table_metadata *metadata,
                                        const rewrite_deletes_options *options, nv_arena *arena, nv_error *err);
/* Where the run of targets that starts at `first` ends, so that their deleted rows fit in memory. */
size_t delete_group_chunk_end(const delete_group *group, size_t first, int64_t memory_limit);
