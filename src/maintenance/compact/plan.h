/* Which files to compact, from one snapshot's manifests (R1). Changes nothing. */
#pragma once

#include "engine/task.h"
#include "maintenance/compact/input_order.h"
#include "maintenance/compact/options.h"
#include "maintenance/delete_load.h"
#include "maintenance/measure.h"
#include "maintenance/settling.h"

/* Why a file that should be rewritten is left alone. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_DELETES,
    OBSTACLE_FORMAT,
    OBSTACLE_ENCRYPTED,
    OBSTACLE_TRANSFORM,
    OBSTACLE_SPEC,
    OBSTACLE_COUNT,
} compact_obstacle;

/* What is kept of a manifest entry. There may be millions, so it is no more than a task and a commit need. */
typedef struct {
    input_place place;
    const char *path;
    const manifest_file *manifest;
    const measured_partition *partition;
    int64_t file_size;
    int64_t record_count;
    optional_int first_row_id;
    const delete_burden *burden; /* NULL when no delete can apply */
    compact_obstacle obstacle;
    bool indivisible;
    bool due; /* whatever its size */
} compact_input;

/* The inputs of one rewrite task, in the order to write them. */
typedef struct {
    partition_key output; /* without a tuple when that must be computed for each row (R24) */
    const compact_input *inputs;
    size_t input_count;
    int64_t bytes;
    int64_t most_partitions; /* that the rows may go to; INT64_MAX when that cannot be told */
} compact_group;

typedef enum {
    VERDICT_DATA_ANYWAY, /* the files with deletes are rewritten in any case, so nothing was weighed */
    VERDICT_DATA,
    VERDICT_DELETES,
    VERDICT_KEEP, /* as VERDICT_DELETES, but converting equality deletes is not enabled */
    VERDICT_COUNT,
} delete_verdict;

/* The two ways to deal with one partition's deletes, in bytes read and written. */
typedef struct {
    const measured_partition *partition;
    int64_t data_cost;
    int64_t delete_cost;
    delete_verdict verdict;
} delete_choice;

typedef struct {
    binpack_rules rules;
    const json_t *write_properties;
    const table_snapshot *snapshot; /* NULL when the table has none */
    manifest_list manifests;
    table_measurements measured;
    delete_load deletes;
    delete_selection *needed_deletes; /* that may apply to a file that was considered, going by its metrics too */
    settling settling;
    const partition_spec *upserted_spec; /* another than the target, under which rows were last deleted by key */
    bool moves_upserted;                 /* files leave it all the same, because that was asked for */

    compact_group *groups; /* in the order to run them */
    size_t group_count;
    int64_t input_files;
    int64_t input_bytes;
    int64_t expected_outputs;

    int64_t selected_files;  /* that the filter let through */
    int64_t candidate_files; /* those of them that have the wrong size or spec, or too many deletes */
    int64_t left_alone[OBSTACLE_COUNT];
    int64_t settling_partitions; /* that would otherwise have been compacted */
    bool short_of_memory;        /* some files would be merged if the deleted rows of two of them fitted */
    delete_choice *choices;
    size_t choice_count;
} compact_plan;

typedef enum {
    PLAN_TO_RUN,
    PLAN_TO_COUNT, /* cheaper: the groups have no paths, and their order may be wrong */
} compact_purpose;

/* A branch that does not exist is NV_NOT_FOUND. `*out` lives as long as `arena` and `metadata`. */
NV_MUST_USE nv_status compact_plan_build(compact_plan *out, const table_io *io, const table_metadata *metadata,
                                         const compact_options *options, compact_purpose purpose, nv_arena *arena,
                                         nv_error *err);
/* Such as "12 files in a format other than Parquet"; NULL when no file was left alone. */
const char *compact_plan_describe_obstacles(const compact_plan *plan, nv_arena *arena);

/* What the input is expected to take without its deleted rows. */
int64_t compact_input_live_size(const compact_input *input);
/* How many of the inputs are of another spec than the outputs. */
int64_t compact_group_moved_files(const compact_group *group);
int64_t compact_group_expected_outputs(const compact_group *group, const binpack_rules *rules);

/* It lives as long as `arena` and the plan. */
rewrite_task compact_group_task(const compact_plan *plan, const compact_group *group, const table_metadata *metadata,
                                const char *name_prefix, bool with_deletes, nv_arena *arena);
/* Whether the engine can write this table's files at all (R21). The plan must have a group. */
NV_MUST_USE nv_status compact_plan_check_writable(const compact_plan *plan, const table_metadata *metadata,
                                                  nv_error *err);
