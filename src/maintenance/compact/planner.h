/* A plan being made. Private to this folder. Files go onto the shelf of their partition (candidates.c), deletes are
 * weighed (delete_choice.c), and shelves become groups, alone or pooled under another spec (grouping.c). */
#pragma once

#include "iceberg/expression.h"
#include "maintenance/compact/evolution.h"
#include "maintenance/compact/plan.h"

typedef struct {
    const measured_partition *partition;
    bool selected; /* by the filter */
    compact_obstacle obstacle;
    compact_input *inputs;
    size_t input_count;
    field_spread *spreads; /* of the inputs under the target spec; NULL unless they could move there */
} shelf;

typedef struct {
    compact_plan *plan;
    const table_metadata *metadata;
    const compact_options *options;
    compact_purpose purpose;
    nv_arena *arena;
    nv_arena *scratch;
    const expression *filter;
    const partition_spec *target; /* NULL when no file is to change its spec */
    bool must_move;               /* whether that pays or not */
    shelf *shelves;               /* by the index of their partition */
    size_t shelf_count;
} planner;

/* Reads the manifests, measures the table and fills the shelves. Where deletes are to be weighed, files that have any
 * are shelved even if they are no candidates. */
NV_MUST_USE nv_status planner_fill_shelves(planner *self, const table_io *io, nv_error *err);
/* Makes the shelf's files with deletes due, if rewriting them costs less than the alternative. */
void planner_weigh_deletes(planner *self, shelf *home);
/* The shelves must hold only candidates that can be rewritten, in order. */
void planner_make_groups(planner *self);

binpack_file compact_input_shape(const compact_input *input);
/* As binpack_plan. */
size_t planner_pack(binpack_group **out, const planner *self, const compact_input *inputs, size_t count);
