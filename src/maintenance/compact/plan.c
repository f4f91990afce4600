#include "maintenance/compact/planner.h"

#include "base/units.h"
#include "iceberg/metrics_mode.h"

#include <inttypes.h>

int64_t compact_input_live_size(const compact_input *input)
{
    if (!input->burden || input->burden->expected_rows == 0 || input->file_size < 0)
        return input->file_size;
    __int128 dead = (__int128)input->file_size * input->burden->expected_rows / input->record_count;
    return input->file_size - (int64_t)dead;
}

binpack_file compact_input_shape(const compact_input *input)
{
    return (binpack_file){
        .size = compact_input_live_size(input),
        .memory = input->burden ? delete_burden_memory(input->burden, input->record_count) : 0,
        .indivisible = input->indivisible,
        .due = input->due,
    };
}

int64_t compact_group_moved_files(const compact_group *group)
{
    int64_t count = 0;
    for (size_t i = 0; i < group->input_count; i++)
        count += group->inputs[i].partition->key.spec->id != group->output.spec->id;
    return count;
}

int64_t compact_group_expected_outputs(const compact_group *group, const binpack_rules *rules)
{
    int64_t size = 0;
    int64_t rows = 0;
    for (size_t i = 0; i < group->input_count; i++) {
        size = nv_add_capped(size, compact_input_live_size(&group->inputs[i]));
        rows = nv_add_capped(rows, group->inputs[i].record_count);
    }
    int64_t partitions = group->most_partitions == INT64_MAX ? 1 : MIN(group->most_partitions, rows);
    int64_t by_size = binpack_expected_outputs(rules, size);
    return MAX(by_size, partitions);
}

size_t planner_pack(binpack_group **out, const planner *self, const compact_input *inputs, size_t count)
{
    binpack_file *shapes = nv_arena_make(self->scratch, binpack_file, count);
    for (size_t i = 0; i < count; i++)
        shapes[i] = compact_input_shape(&inputs[i]);
    return binpack_plan(out, &self->plan->rules, shapes, count, self->scratch);
}

static bool only_memory_hinders(const planner *self, const shelf *home)
{
    binpack_rules rules = self->plan->rules;
    rules.max_group_memory = INT64_MAX;
    g_autofree binpack_file *shapes = g_new(binpack_file, home->input_count);
    for (size_t i = 0; i < home->input_count; i++)
        shapes[i] = compact_input_shape(&home->inputs[i]);
    binpack_group *groups;
    return binpack_plan(&groups, &rules, shapes, home->input_count, self->scratch) > 0;
}

static void keep_candidates(planner *self, shelf *home)
{
    size_t kept = 0;
    for (size_t i = 0; i < home->input_count; i++) {
        binpack_file shape = compact_input_shape(&home->inputs[i]);
        if (binpack_is_candidate(&self->plan->rules, &shape))
            home->inputs[kept++] = home->inputs[i];
    }
    home->input_count = kept;
    self->plan->candidate_files += (int64_t)kept;
}

/* Only what would otherwise have been rewritten is worth reporting. */
static void set_aside(planner *self, shelf *home)
{
    compact_plan *plan = self->plan;
    binpack_group *groups;
    size_t group_count = planner_pack(&groups, self, home->inputs, home->input_count);
    if (settling_is_fresh(&plan->settling, &home->partition->key)) {
        plan->settling_partitions += group_count > 0;
        home->input_count = 0;
        return;
    }
    plan->short_of_memory |= group_count == 0 && only_memory_hinders(self, home);
    for (const binpack_group *group = groups; group_count-- > 0; group++) {
        for (size_t i = group->first; i < group->first + group->file_count; i++)
            plan->left_alone[home->inputs[i].obstacle] += home->inputs[i].obstacle != OBSTACLE_NONE;
    }
    size_t kept = 0;
    for (size_t i = 0; i < home->input_count; i++) {
        if (home->inputs[i].obstacle == OBSTACLE_NONE)
            home->inputs[kept++] = home->inputs[i];
    }
    home->input_count = kept;
}

static int by_job_order(gconstpointer left, gconstpointer right, gpointer context)
{
    const compact_group *a = left;
    const compact_group *b = right;
    job_order order = *(const job_order *)context;
    if (order != ORDER_NONE)
        return job_order_compare(order, a->bytes, a->input_count, b->bytes, b->input_count);
    const partition_key *key = &a->output;
    const partition_key *other = &b->output;
    /* By partition, so that the new manifest is clustered. */
    if (key->spec->id != other->spec->id)
        return key->spec->id < other->spec->id ? -1 : 1;
    if (!key->tuple || !other->tuple)
        return !key->tuple - !other->tuple;
    return partition_compare(key->spec, key->tuple, other->tuple);
}

/* Returns false when what is left is one small file, which a rewrite would only copy. */
static bool shorten(compact_group *group, size_t input_count, const binpack_rules *rules)
{
    while (group->input_count > input_count)
        group->bytes -= group->inputs[--group->input_count].file_size;
    return input_count > 1 ||
           (input_count == 1 && (rules->rewrite_all || group->inputs[0].due || group->bytes > rules->max_file_size));
}

static void order_and_limit(compact_plan *plan, const compact_options *options)
{
    job_order order = options->order;
    if (plan->group_count > 1) /* this sort is stable, so a partition's groups stay in order */
        g_qsort_with_data(plan->groups, (gint)plan->group_count, sizeof *plan->groups, by_job_order, &order);
    for (size_t i = 0; i < plan->group_count; i++) {
        compact_group *group = &plan->groups[i];
        size_t allowed = (size_t)(options->max_files_to_rewrite - plan->input_files);
        if (group->input_count > allowed && !shorten(group, allowed, &plan->rules)) {
            plan->group_count = i;
            return;
        }
        plan->input_files += (int64_t)group->input_count;
        plan->input_bytes = nv_add_capped(plan->input_bytes, group->bytes);
        plan->expected_outputs =
            nv_add_capped(plan->expected_outputs, compact_group_expected_outputs(group, &plan->rules));
    }
}

static nv_status resolve_target(planner *self, nv_error *err)
{
    const compact_options *options = self->options;
    int64_t id = options->output_spec_id;
    if (id != COMPACT_UNSET) {
        self->target = id <= INT32_MAX ? table_metadata_spec(self->metadata, (int32_t)id) : NULL;
        if (!self->target)
            return nv_fail(err, NV_USAGE, "output-spec-id: the table has no partition spec %" PRId64, id);
        self->must_move = true;
        return partition_spec_check_writable(self->target, err);
    }
    nv_error unwritable;
    if (!options->keep_specs && partition_spec_check_writable(self->metadata->spec, &unwritable) == NV_OK)
        self->target = self->metadata->spec;
    self->must_move = options->rules.rewrite_all;
    return NV_OK;
}

static nv_status resolve_options(planner *self, const nv_budget *budget, nv_error *err)
{
    const compact_options *options = self->options;
    const table_metadata *metadata = self->metadata;
    NV_TRY(compact_rules_resolve(&self->plan->rules, options, metadata->properties, err));
    self->plan->rules.max_group_memory = delete_memory_limit(budget);
    NV_TRY(resolve_target(self, err));
    if (options->where) {
        const expression *parsed;
        NV_TRY(expression_parse(&parsed, options->where, self->scratch, err));
        NV_TRY(expression_bind(&self->filter, parsed, metadata->schema, self->scratch, err));
    }
    self->plan->snapshot = table_metadata_head(metadata, options->branch);
    if (!self->plan->snapshot && strcmp(options->branch, MAIN_BRANCH) != 0)
        return nv_fail(err, NV_NOT_FOUND, "the table has no branch \"%s\"", options->branch);
    return NV_OK;
}

nv_status compact_plan_build(compact_plan *out, const table_io *io, const table_metadata *metadata,
                             const compact_options *options, compact_purpose purpose, nv_arena *arena, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    *out = (compact_plan){.write_properties = metrics_properties_for_writing(metadata, arena)};
    planner self = {out, metadata, options, purpose, arena, .scratch = scratch};
    NV_TRY(resolve_options(&self, io->runtime->budget, err));
    NV_TRY(planner_fill_shelves(&self, io, err));
    for (size_t i = 0; i < self.shelf_count; i++) {
        shelf *home = &self.shelves[i];
        input_order_sort(home->inputs, home->input_count, sizeof *home->inputs);
        if (options->delete_remedy != REMEDY_NOT_WEIGHED)
            planner_weigh_deletes(&self, home);
        keep_candidates(&self, home);
        set_aside(&self, home);
    }
    planner_make_groups(&self);
    order_and_limit(out, options);
    return NV_OK;
}

const char *compact_plan_describe_obstacles(const compact_plan *plan, nv_arena *arena)
{
    static const char *const PHRASES[OBSTACLE_COUNT] = {
        [OBSTACLE_DELETES] = "with delete files that are encrypted, or neither Parquet nor Puffin",
        [OBSTACLE_FORMAT] = "in a format other than Parquet",
        [OBSTACLE_ENCRYPTED] = "with encrypted content",
        [OBSTACLE_TRANSFORM] = "partitioned by an unknown transform",
        [OBSTACLE_SPEC] = "that cannot move to output-spec-id, which partitions by a dropped column",
    };
    const char *text = NULL;
    for (compact_obstacle obstacle = OBSTACLE_NONE + 1; obstacle < OBSTACLE_COUNT; obstacle++) {
        if (plan->left_alone[obstacle] > 0)
            text = nv_arena_printf(arena, "%s%s%s %s", text ? text : "", text ? ", and " : "",
                                   nv_format_counted(plan->left_alone[obstacle], "file").text, PHRASES[obstacle]);
    }
    return text;
}
