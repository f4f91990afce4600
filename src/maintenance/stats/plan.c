#include "maintenance/stats/plan.h"

#include "engine/sketch.h"
#include "maintenance/stats/partition_stats.h"

typedef struct {
    const schema_field **items;
    size_t count;
} field_list;

static void add_field(field_list *list, const schema_field *field, nv_arena *arena)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == field)
            return;
    }
    if (field && sketch_accepts(field))
        *NV_ARENA_PUSH(arena, list->items, list->count) = field;
}

static nv_status add_named_fields(field_list *list, const table_schema *schema, const char *names, nv_arena *arena,
                                  nv_error *err)
{
    g_auto(GStrv) parts = g_strsplit(names, ",", -1);
    for (char **name = parts; *name; name++) {
        const schema_field *field = table_schema_find_name(schema, g_strstrip(*name));
        if (!field)
            return nv_fail(err, NV_USAGE, "the table has no column \"%s\"", *name);
        if (!sketch_accepts(field))
            return nv_fail(err, NV_USAGE, "column \"%s\" %s %s, which has no distinct count", *name,
                           field->repeated ? "lies within a" : "has the type",
                           field->repeated ? "list or map" : type_name(&field->type).text);
        add_field(list, field, arena);
    }
    return list->count > 0 ? NV_OK : nv_fail(err, NV_USAGE, "the list of columns is empty");
}

static nv_status choose_fields(field_list *out, const table_schema *schema, const stats_options *options,
                               const stats_coverage *coverage, nv_arena *arena, nv_error *err)
{
    if (options->columns)
        return add_named_fields(out, schema, options->columns, arena, err);
    for (size_t i = 0; !options->within_maintain && i < schema->field_count; i++)
        add_field(out, &schema->fields[i], arena);
    for (size_t i = 0; i < coverage->field_count; i++)
        add_field(out, table_schema_find_id(schema, coverage->field_ids[i]), arena);
    return NV_OK;
}

/* Statistics can always be made again, so a file that is lost or damaged is replaced. */
static nv_status open_previous(sketch_plan *plan, operation_result *result, const table_io *io, nv_arena *arena,
                               nv_error *err)
{
    if (!plan->recorded.only_grown)
        return NV_OK;
    nv_status status = puffin_file_open(&plan->previous, io, plan->recorded.file->path, arena, err);
    if (status != NV_NOT_FOUND && status != NV_CORRUPT)
        return status;
    operation_note(result, "The recorded sketches are of no use: %s.", err->message);
    plan->recorded = (recorded_stats){0};
    return NV_OK;
}

static void plan_sketches(sketch_plan *plan, const field_list *wanted, bool recompute, nv_arena *arena)
{
    field_list needed = {0};
    plan->extends = true;
    for (size_t i = 0; i < wanted->count; i++) {
        sketch_state state =
            recompute ? SKETCH_UNUSABLE : recorded_sketch_state(&plan->recorded, plan->metadata, wanted->items[i]);
        if (state != SKETCH_CURRENT)
            *NV_ARENA_PUSH(arena, needed.items, needed.count) = wanted->items[i];
        plan->extends &= state == SKETCH_EXTENSIBLE;
    }
    plan->fields = needed.items;
    plan->field_count = needed.count;
}

static nv_status plan_partitions(stats_plan *plan, const table_io *io, nv_arena *arena, nv_error *err)
{
    const table_metadata *metadata = plan->sketches.metadata;
    if (!partition_stats_apply_to(metadata))
        return NV_OK;
    NV_TRY(manifest_list_read(&plan->manifests, io, metadata, plan->sketches.snapshot, arena, err));
    for (size_t i = 0; i < plan->manifests.count; i++)
        plan->writes_partitions |= manifest_live_files(&plan->manifests.manifests[i]) > 0;
    return NV_OK;
}

static nv_status is_intact(bool *out, const statistics_file *file, const table_io *io, nv_error *err)
{
    storage_entry found;
    nv_status status = file ? storage_stat(io->store, &found, file->path, err) : NV_NOT_FOUND;
    *out = status == NV_OK && found.size == file->file_size;
    return status == NV_NOT_FOUND ? NV_OK : status;
}

static bool can_share(const recorded_stats *recorded)
{
    return recorded->same_rows && recorded->commits_since > 0;
}

nv_status stats_plan_build(stats_plan *out, operation_result *result, const table_io *io,
                           const table_metadata *metadata, const table_snapshot *head, const stats_options *options,
                           nv_arena *arena, nv_error *err)
{
    *out = (stats_plan){.sketches = {metadata, head, .recorded = recorded_stats_find(metadata, head, false)}};
    stats_coverage coverage = stats_coverage_of(metadata, options->branch, arena);
    bool partitions = coverage.partitions || options->earlier.partitions || !options->within_maintain;
    field_list wanted = {0};
    NV_TRY(choose_fields(&wanted, metadata->schema, options,
                         out->sketches.recorded.file ? &coverage : &options->earlier, arena, err));
    NV_TRY(open_previous(&out->sketches, result, io, arena, err));
    plan_sketches(&out->sketches, &wanted, options->recompute, arena);
    out->shares = can_share(&out->sketches.recorded);

    bool intact;
    NV_TRY(is_intact(&intact, recorded_stats_file(metadata, head->id, true), io, err));
    return partitions && (!intact || options->recompute) ? plan_partitions(out, io, arena, err) : NV_OK;
}

nv_status stats_plan_inherit(stats_plan *out, const table_io *io, const table_metadata *metadata,
                             const table_snapshot *head, nv_arena *arena, nv_error *err)
{
    *out = (stats_plan){.sketches = {metadata, head, .recorded = recorded_stats_find(metadata, head, false)}};
    out->shares = can_share(&out->sketches.recorded);
    recorded_stats partitions = recorded_stats_find(metadata, head, true);
    return can_share(&partitions) ? plan_partitions(out, io, arena, err) : NV_OK;
}
