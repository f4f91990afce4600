#include "maintenance/compact/plan.h"

#include "base/units.h"
#include "iceberg/delete_index.h"
#include "iceberg/expression.h"
#include "iceberg/metrics_mode.h"

#include <inttypes.h>
#include <stdlib.h>

#define LIMIT_MARK "-limit"

/* The candidates of one partition. */
typedef struct {
    const measured_partition *partition;
    bool selected; /* by the filter */
    compact_obstacle obstacle;
    compact_input *inputs;
    size_t input_count;
} shelf;

typedef struct {
    compact_plan *plan;
    const table_metadata *metadata;
    const compact_options *options;
    compact_purpose purpose;
    nv_arena *arena;
    nv_arena *scratch;
    const expression *filter;
    GHashTable *projections; /* spec to expression */
    delete_index *deletes;   /* NULL when there are none */
    const schema_field *clock_column;
    GHashTable *commit_ranks; /* table_snapshot to its distance from the planning snapshot, plus one */
    shelf *shelves;           /* by the index of their partition */
    size_t shelf_count;
} planner;

manifest_entry compact_input_entry(const compact_group *group, const compact_input *input)
{
    return (manifest_entry){
        .status = input->place.moved ? ENTRY_EXISTING : ENTRY_ADDED,
        .snapshot_id = input->snapshot_id,
        .data_sequence_number = input->place.sequence_number,
        .file_sequence_number = input->file_sequence_number,
        .manifest = input->manifest,
        .file = {.path = input->path,
                 .format = "PARQUET",
                 .spec = group->partition->key.spec,
                 .partition = group->partition->key.tuple,
                 .record_count = input->record_count,
                 .file_size = input->file_size},
    };
}

output_settings compact_group_output(const compact_plan *plan, const compact_group *group,
                                     const table_metadata *metadata, const char *job_prefix, nv_arena *arena)
{
    return (output_settings){
        .schema = metadata->schema,
        .spec = group->partition->key.spec,
        .partition = group->partition->key.tuple,
        .properties = plan->write_properties,
        .table_location = metadata->location,
        .name_prefix = nv_arena_printf(arena, "%s" LIMIT_MARK "%" PRId64 "-%05td", job_prefix,
                                       plan->rules.max_file_size, group - plan->groups),
        .target_file_size = plan->rules.target_file_size,
        .min_file_size = plan->rules.min_file_size,
        .max_file_size = plan->rules.max_file_size,
    };
}

nv_status compact_plan_check_writable(const compact_plan *plan, const table_metadata *metadata, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    output_settings output = compact_group_output(plan, &plan->groups[0], metadata, "", scratch);
    return output_settings_check(&output, err);
}

static bool is_indivisible(const data_file *file, const binpack_rules *rules)
{
    if (file->file_size <= rules->max_file_size)
        return false;
    const char *name = strrchr(file->path, '/');
    const char *mark = strstr(name ? name : file->path, LIMIT_MARK);
    int64_t limit = mark ? g_ascii_strtoll(mark + strlen(LIMIT_MARK), NULL, 10) : 0;
    return file->record_count <= 1 || (limit > 0 && limit <= rules->max_file_size);
}

static bool filter_selects(planner *self, const partition_key *key)
{
    if (!self->filter)
        return true;
    const expression *projected = g_hash_table_lookup(self->projections, key->spec);
    if (!projected) {
        projected = expression_project(self->filter, key->spec, self->scratch);
        g_hash_table_insert(self->projections, (gpointer)key->spec, (gpointer)projected);
    }
    return expression_may_match_partition(projected, key->tuple);
}

static compact_obstacle obstacle_of_spec(const planner *self, const partition_spec *spec)
{
    nv_error unwritable;
    if (partition_spec_check_writable(spec, &unwritable) != NV_OK)
        return OBSTACLE_TRANSFORM;
    int64_t wanted = self->options->output_spec_id;
    return wanted == COMPACT_UNSET || wanted == spec->id ? OBSTACLE_NONE : OBSTACLE_SPEC;
}

static compact_obstacle obstacle_of_file(const planner *self, const manifest_entry *entry)
{
    if (!data_file_is_parquet(&entry->file))
        return OBSTACLE_FORMAT;
    if (entry->file.key_metadata.size > 0)
        return OBSTACLE_ENCRYPTED;
    return self->deletes && delete_index_find(self->deletes, entry) ? OBSTACLE_DELETES : OBSTACLE_NONE;
}

static input_place place_of(const planner *self, const manifest_entry *entry)
{
    const table_snapshot *commit = table_metadata_snapshot(self->metadata, entry->snapshot_id);
    size_t distance = GPOINTER_TO_SIZE(g_hash_table_lookup(self->commit_ranks, commit));
    input_place place = {
        .sequence_number = entry->data_sequence_number,
        .commit_rank = distance ? -(int64_t)distance : INT64_MIN,
        .position = (size_t)self->plan->candidate_files,
        .moved = entry->status == ENTRY_EXISTING,
    };
    if (self->clock_column)
        input_place_set_bounds(&place, &entry->file, self->clock_column);
    return place;
}

static void consider_file(void *context, const manifest_entry *entry, const measured_partition *partition)
{
    planner *self = context;
    const data_file *file = &entry->file;
    if (partition->index == self->shelf_count) {
        *NV_ARENA_PUSH(self->scratch, self->shelves, self->shelf_count) = (shelf){
            .partition = partition,
            .selected = filter_selects(self, &partition->key),
            .obstacle = obstacle_of_spec(self, file->spec),
        };
    }
    shelf *home = &self->shelves[partition->index];
    if (!home->selected || (self->filter && !expression_may_match_metrics(self->filter, file)))
        return;
    self->plan->selected_files++;
    binpack_file shape = {.size = file->file_size, .indivisible = is_indivisible(file, &self->plan->rules)};
    if (!binpack_is_candidate(&self->plan->rules, &shape))
        return;
    self->plan->candidate_files++;
    *NV_ARENA_PUSH(self->scratch, home->inputs, home->input_count) = (compact_input){
        .place = place_of(self, entry),
        .path = self->purpose == PLAN_TO_RUN ? nv_arena_text(self->arena, file->path) : NULL,
        .manifest = entry->manifest,
        .file_size = file->file_size,
        .record_count = file->record_count,
        .snapshot_id = entry->snapshot_id,
        .file_sequence_number = entry->file_sequence_number,
        .obstacle = home->obstacle ? home->obstacle : obstacle_of_file(self, entry),
        .indivisible = shape.indivisible,
    };
}

static size_t pack(binpack_group **out, const planner *self, const shelf *home)
{
    binpack_file *shapes = nv_arena_make(self->scratch, binpack_file, home->input_count);
    for (size_t i = 0; i < home->input_count; i++)
        shapes[i] = (binpack_file){.size = home->inputs[i].file_size, .indivisible = home->inputs[i].indivisible};
    return binpack_plan(out, &self->plan->rules, shapes, home->input_count, self->scratch);
}

/* Only files that would otherwise have been rewritten are worth reporting. */
static void set_aside_obstructed(planner *self, shelf *home)
{
    binpack_group *groups;
    size_t group_count = pack(&groups, self, home);
    for (const binpack_group *group = groups; group_count-- > 0; group++) {
        for (size_t i = group->first; i < group->first + group->file_count; i++)
            self->plan->left_alone[home->inputs[i].obstacle] += home->inputs[i].obstacle != OBSTACLE_NONE;
    }
    size_t kept = 0;
    for (size_t i = 0; i < home->input_count; i++) {
        if (home->inputs[i].obstacle == OBSTACLE_NONE)
            home->inputs[kept++] = home->inputs[i];
    }
    home->input_count = kept;
}

static void add_groups(planner *self, shelf *home)
{
    input_order_sort(home->inputs, home->input_count, sizeof *home->inputs);
    set_aside_obstructed(self, home);
    binpack_group *groups;
    size_t group_count = pack(&groups, self, home);
    for (size_t i = 0; i < group_count; i++) {
        compact_input *inputs = nv_arena_make(self->arena, compact_input, groups[i].file_count);
        memcpy(inputs, &home->inputs[groups[i].first], groups[i].file_count * sizeof *inputs);
        *NV_ARENA_PUSH(self->arena, self->plan->groups, self->plan->group_count) =
            (compact_group){home->partition, inputs, groups[i].file_count, groups[i].size};
    }
}

static int by_job_order(gconstpointer left, gconstpointer right, gpointer context)
{
    const compact_group *a = left;
    const compact_group *b = right;
    int by_bytes = (a->bytes > b->bytes) - (a->bytes < b->bytes);
    int by_files = (a->input_count > b->input_count) - (a->input_count < b->input_count);
    const partition_key *key = &a->partition->key;
    const partition_key *other = &b->partition->key;
    switch (*(const job_order *)context) {
    case ORDER_BYTES_ASC: return by_bytes;
    case ORDER_BYTES_DESC: return -by_bytes;
    case ORDER_FILES_ASC: return by_files;
    case ORDER_FILES_DESC: return -by_files;
    case ORDER_NONE: break;
    }
    /* By partition, so that the new manifest is clustered. */
    if (key->spec->id != other->spec->id)
        return key->spec->id < other->spec->id ? -1 : 1;
    return partition_compare(key->spec, key->tuple, other->tuple);
}

/* Returns false when what is left is one small file, which a rewrite would only copy. */
static bool shorten(compact_group *group, size_t input_count, const binpack_rules *rules)
{
    while (group->input_count > input_count)
        group->bytes -= group->inputs[--group->input_count].file_size;
    return input_count > 1 || (input_count == 1 && (rules->rewrite_all || group->bytes > rules->max_file_size));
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
            nv_add_capped(plan->expected_outputs, binpack_expected_outputs(&plan->rules, group->bytes));
    }
}

static nv_status resolve_options(planner *self, nv_error *err)
{
    const compact_options *options = self->options;
    const table_metadata *metadata = self->metadata;
    NV_TRY(compact_rules_resolve(&self->plan->rules, options, metadata->properties, err));
    if (options->output_spec_id != COMPACT_UNSET &&
        (options->output_spec_id > INT32_MAX || !table_metadata_spec(metadata, (int32_t)options->output_spec_id)))
        return nv_fail(err, NV_USAGE, "output-spec-id: the table has no partition spec %" PRId64,
                       options->output_spec_id);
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

static bool has_deletes(const manifest_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->manifests[i].content == MANIFEST_DELETES)
            return true;
    }
    return false;
}

static nv_status find_candidates(planner *self, const table_io *io, nv_error *err)
{
    compact_plan *plan = self->plan;
    NV_TRY(manifest_list_read(&plan->manifests, io, self->metadata, plan->snapshot, self->arena, err));
    if (has_deletes(&plan->manifests))
        NV_TRY(delete_index_read(&self->deletes, io, self->metadata, &plan->manifests, self->scratch, err));
    size_t distance = 0;
    for (const table_snapshot *at = plan->snapshot; at; at = table_metadata_parent(self->metadata, at))
        g_hash_table_insert(self->commit_ranks, (gpointer)at, GSIZE_TO_POINTER(++distance));
    if (self->purpose == PLAN_TO_RUN)
        self->clock_column = input_order_clock_column(self->metadata);

    /* The filter does not prune this pass: a second entry for a path must be seen wherever it is (R3). */
    bool needs_metrics = self->filter || self->deletes || self->clock_column;
    measure_listener listener = {needs_metrics ? MANIFEST_WITH_METRICS : 0, consider_file, self};
    return measure_snapshot(&plan->measured, io, self->metadata, plan->snapshot, &plan->manifests, &listener,
                            self->arena, err);
}

nv_status compact_plan_build(compact_plan *out, const table_io *io, const table_metadata *metadata,
                             const compact_options *options, compact_purpose purpose, nv_arena *arena, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    g_autoptr(GHashTable) projections = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) commit_ranks = g_hash_table_new(NULL, NULL);
    *out = (compact_plan){.write_properties = metrics_properties_for_writing(metadata, arena)};
    planner self = {
        out, metadata, options, purpose, arena, scratch, .projections = projections, .commit_ranks = commit_ranks};
    NV_TRY(resolve_options(&self, err));
    NV_TRY(find_candidates(&self, io, err));
    for (size_t i = 0; i < self.shelf_count; i++)
        add_groups(&self, &self.shelves[i]);
    order_and_limit(out, options);
    return NV_OK;
}

const char *compact_plan_describe_obstacles(const compact_plan *plan, nv_arena *arena)
{
    static const char *const PHRASES[OBSTACLE_COUNT] = {
        [OBSTACLE_DELETES] = "that may have deletes, which neve cannot apply",
        [OBSTACLE_FORMAT] = "in a format other than Parquet",
        [OBSTACLE_ENCRYPTED] = "with encrypted content",
        [OBSTACLE_TRANSFORM] = "partitioned by an unknown transform",
        [OBSTACLE_SPEC] = "of a partition spec other than output-spec-id, since neve cannot repartition rows",
    };
    const char *text = NULL;
    for (compact_obstacle obstacle = OBSTACLE_NONE + 1; obstacle < OBSTACLE_COUNT; obstacle++) {
        if (plan->left_alone[obstacle] > 0)
            text = nv_arena_printf(arena, "%s%s%s %s", text ? text : "", text ? ", and " : "",
                                   nv_format_counted(plan->left_alone[obstacle], "file").text, PHRASES[obstacle]);
    }
    return text;
}
