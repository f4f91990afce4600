/* Which files to compact, from one pass over one snapshot's manifests (R1). Changes nothing. */
#pragma once

#include "engine/task.h"
#include "maintenance/compact/input_order.h"
#include "maintenance/compact/options.h"
#include "maintenance/measure.h"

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

/* What is kept of a manifest entry. There may be millions, so it is no more than a commit needs. */
typedef struct {
    input_place place;
    const char *path;
    const manifest_file *manifest;
    int64_t file_size;
    int64_t record_count;
    int64_t snapshot_id;
    int64_t file_sequence_number;
    compact_obstacle obstacle;
    bool indivisible;
} compact_input;

/* The inputs of one rewrite task, in the order to write them. */
typedef struct {
    const measured_partition *partition;
    const compact_input *inputs;
    size_t input_count;
    int64_t bytes;
} compact_group;

typedef struct {
    binpack_rules rules;
    const json_t *write_properties;
    const table_snapshot *snapshot; /* NULL when the table has none */
    manifest_list manifests;
    table_measurements measured;

    compact_group *groups; /* in the order to run them */
    size_t group_count;
    int64_t input_files;
    int64_t input_bytes;
    int64_t expected_outputs;

    int64_t selected_files;  /* that the filter let through */
    int64_t candidate_files; /* those of them that have the wrong size */
    int64_t left_alone[OBSTACLE_COUNT];
} compact_plan;

typedef enum {
    PLAN_TO_RUN,
    PLAN_TO_COUNT, /* cheaper: the groups have no paths, and their order may be wrong */
} compact_purpose;

/* A branch that does not exist is NV_NOT_FOUND. `*out` lives as long as `arena` and `metadata`. */
NV_MUST_USE nv_status compact_plan_build(compact_plan *out, const table_io *io, const table_metadata *metadata,
                                         const compact_options *options, compact_purpose purpose, nv_arena *arena,
                                         nv_error *err);

/* The entry that an input came from, without its metrics. */
manifest_entry compact_input_entry(const compact_group *group, const compact_input *input);
/* Where and how a group's outputs are written. Their names record the size limit, so that a file which could not be
 * kept under it is not selected again (F6). */
output_settings compact_group_output(const compact_plan *plan, const compact_group *group,
                                     const table_metadata *metadata, const char *job_prefix, nv_arena *arena);
/* Whether the engine can write this table's files at all (R21). The plan must have a group. */
NV_MUST_USE nv_status compact_plan_check_writable(const compact_plan *plan, const table_metadata *metadata,
                                                  nv_error *err);
/* Such as "12 files that may have deletes, which neve cannot apply"; NULL when no file was left alone. */
const char *compact_plan_describe_obstacles(const compact_plan *plan, nv_arena *arena);
