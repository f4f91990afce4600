#include "maintenance/compact/planner.h"

#include "maintenance/row_sources.h"

static output_settings output_of(const compact_plan *plan, const compact_group *group, const table_metadata *metadata,
                                 const char *name_prefix, nv_arena *arena)
{
    return (output_settings){
        .schema = metadata->schema,
        .spec = group->output.spec,
        .partition = group->output.tuple,
        .properties = plan->write_properties,
        .table_location = metadata->location,
        .name_prefix = binpack_name_prefix(&plan->rules, name_prefix, (size_t)(group - plan->groups), arena),
        .target_file_size = plan->rules.target_file_size,
        .min_file_size = plan->rules.min_file_size,
        .max_file_size = plan->rules.max_file_size,
        .row_lineage = metadata->format_version >= 3,
    };
}

nv_status compact_plan_check_writable(const compact_plan *plan, const table_metadata *metadata, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    output_settings output = output_of(plan, &plan->groups[0], metadata, "", scratch);
    return output_settings_check(&output, err);
}

static rewrite_input source_input_of(const compact_input *input)
{
    return (rewrite_input){.path = input->path,
                           .file_size = input->file_size,
                           .record_count = input->record_count,
                           .data_sequence_number = input->place.sequence_number,
                           .first_row_id = input->first_row_id,
                           .spec = input->partition->key.spec,
                           .partition = input->partition->key.tuple};
}

/* The plan keeps neither the files' metrics nor a list for each, which would grow with files times deletes. */
static delete_list deletes_of(const compact_plan *plan, const compact_group *group, nv_arena *arena)
{
    if (!plan->deletes.index)
        return (delete_list){0};
    delete_selection *selection = delete_selection_new(plan->deletes.index, arena);
    for (size_t i = 0; i < group->input_count; i++) {
        rewrite_input input = source_input_of(&group->inputs[i]);
        manifest_entry entry = row_source_entry_of(&input);
        if (group->inputs[i].burden)
            delete_selection_add(selection, &entry);
    }
    delete_list found = delete_selection_list(selection);
    const manifest_entry **needed = nv_arena_make(arena, const manifest_entry *, found.count);
    size_t count = 0;
    for (size_t i = 0; i < found.count; i++) {
        if (delete_selection_has(plan->needed_deletes, found.entries[i]))
            needed[count++] = found.entries[i];
    }
    return (delete_list){needed, count};
}

rewrite_task compact_group_task(const compact_plan *plan, const compact_group *group, const table_metadata *metadata,
                                const char *name_prefix, bool with_deletes, nv_arena *arena)
{
    rewrite_input *inputs = nv_arena_make(arena, rewrite_input, group->input_count);
    for (size_t i = 0; i < group->input_count; i++)
        inputs[i] = source_input_of(&group->inputs[i]);
    delete_list deletes = with_deletes ? deletes_of(plan, group, arena) : (delete_list){0};
    return (rewrite_task){
        .output = output_of(plan, group, metadata, name_prefix, arena),
        .source = row_source_with_deletes(metadata, inputs, group->input_count, deletes, arena),
    };
}
