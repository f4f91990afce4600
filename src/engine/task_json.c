#include "engine/task_json.h"

enum { FORMAT_VERSION = 1 };

static json_t *write_properties(const json_t *properties)
{
    json_t *kept = json_object();
    const char *key;
    json_t *setting;
    json_object_foreach ((json_t *)properties, key, setting) {
        if (g_str_has_prefix(key, "write.") || g_str_has_prefix(key, "schema.name-mapping."))
            json_object_set(kept, key, setting);
    }
    return kept;
}

/* The specs that a task uses, each once. */
typedef struct {
    json_t *specs;
    json_t *sources;
} spec_list;

/* A spec may name a column that no schema of the task has (F14), so its source columns travel with it. */
static void list_spec(spec_list *list, const partition_spec *spec)
{
    for (size_t i = 0; i < json_array_size(list->specs); i++) {
        if (json_integer_value(json_object_get(json_array_get(list->specs, i), "spec-id")) == spec->id)
            return;
    }
    json_array_append_new(list->specs, partition_spec_to_json(spec));
    for (size_t i = 0; i < spec->field_count; i++) {
        const schema_field *source = spec->fields[i].source;
        if (source)
            json_array_append_new(list->sources, json_pack("{s:s, s:[{s:i, s:s, s:b, s:s}]}", "type", "struct",
                                                           "fields", "id", source->id, "name", source->name, "required",
                                                           false, "type", type_name(&source->type).text));
    }
}

/* Without a tuple, only the spec is named. */
static json_t *place_to_json(spec_list *list, const partition_spec *spec, const value *tuple)
{
    list_spec(list, spec);
    return json_pack("{s:i, s:o*}", "spec-id", spec->id, "partition", tuple ? partition_to_json(spec, tuple) : NULL);
}

static json_t *input_to_json(spec_list *list, const rewrite_input *input)
{
    json_t *json = input->spec ? place_to_json(list, input->spec, input->partition) : json_object();
    json_object_set_new(json, "path", json_string_nocheck(input->path));
    json_object_set_new(json, "file-size", json_integer(input->file_size));
    json_object_set_new(json, "record-count", json_integer(input->record_count));
    json_object_set_new(json, "sequence-number", json_integer(input->data_sequence_number));
    if (input->first_row_id.present)
        json_object_set_new(json, "first-row-id", json_integer(input->first_row_id.value));
    return json;
}

static json_t *delete_to_json(spec_list *list, const source_delete *deletes)
{
    json_t *json = place_to_json(list, deletes->file.spec, NULL);
    json_object_set_new(json, "file", data_file_to_json(&deletes->file));
    json_object_set_new(json, "sequence-number", json_integer(deletes->data_sequence_number));
    return json;
}

static json_t *output_to_json(spec_list *list, const output_settings *output)
{
    json_t *json = place_to_json(list, output->spec, output->partition);
    json_object_set_new(json, "table-location", json_string_nocheck(output->table_location));
    json_object_set_new(json, "name-prefix", json_string_nocheck(output->name_prefix));
    json_object_set_new(json, "target-file-size", json_integer(output->target_file_size));
    json_object_set_new(json, "min-file-size", json_integer(output->min_file_size));
    json_object_set_new(json, "max-file-size", json_integer(output->max_file_size));
    json_object_set_new(json, "row-lineage", json_boolean(output->row_lineage));
    return json;
}

json_t *rewrite_task_to_json(const rewrite_task *task)
{
    const row_source *source = &task->source;
    spec_list list = {json_array(), json_array()};
    json_t *output = output_to_json(&list, &task->output);
    json_t *schemas = json_pack("[o]", table_schema_to_json(task->output.schema));
    json_t *inputs = json_array();
    json_t *deletes = json_array();
    for (size_t i = 0; i < source->known_schema_count; i++)
        json_array_append_new(schemas, table_schema_to_json(source->known_schemas[i]));
    for (size_t i = 0; i < source->input_count; i++)
        json_array_append_new(inputs, input_to_json(&list, &source->inputs[i]));
    for (size_t i = 0; i < source->delete_count; i++)
        json_array_append_new(deletes, delete_to_json(&list, &source->deletes[i]));
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "format-version", FORMAT_VERSION, "schemas", schemas,
                     "specs", list.specs, "partition-sources", list.sources, "properties",
                     write_properties(task->output.properties), "output", output, "inputs", inputs, "deletes", deletes);
}

typedef struct {
    const partition_spec **specs;
    size_t spec_count;
    nv_arena *arena;
} task_reader;

/* The task's own schema comes first, then the known ones. */
static nv_status read_layouts(row_source *out, task_reader *reader, const json_t *json, nv_error *err)
{
    json_t *own;
    json_t *sources;
    json_t *specs;
    NV_TRY(nv_json_need_array(&own, json, "schemas", err));
    NV_TRY(nv_json_need_array(&sources, json, "partition-sources", err));
    NV_TRY(nv_json_need_array(&specs, json, "specs", err));
    size_t own_count = json_array_size(own);
    size_t count = own_count + json_array_size(sources);
    if (own_count == 0)
        return nv_fail(err, NV_CORRUPT, "the task has no schema");
    const table_schema **schemas = nv_arena_make(reader->arena, const table_schema *, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *schema = i < own_count ? json_array_get(own, i) : json_array_get(sources, i - own_count);
        NV_TRY(table_schema_from_json(&schemas[i], schema, reader->arena, err));
    }
    *out = (row_source){.schema = schemas[0], .known_schemas = schemas + 1, .known_schema_count = own_count - 1};

    reader->spec_count = json_array_size(specs);
    reader->specs = nv_arena_make(reader->arena, const partition_spec *, reader->spec_count);
    for (size_t i = 0; i < reader->spec_count; i++)
        NV_TRY(
            partition_spec_from_json(&reader->specs[i], json_array_get(specs, i), schemas, count, reader->arena, err));
    return NV_OK;
}

static nv_status read_place(const partition_spec **spec, const value **tuple, const task_reader *reader,
                            const json_t *json, nv_error *err)
{
    int64_t id;
    NV_TRY(nv_json_need_int(&id, json, "spec-id", err));
    const json_t *partition = json_object_get(json, "partition");
    for (size_t i = 0; i < reader->spec_count; i++) {
        if (reader->specs[i]->id != id)
            continue;
        *spec = reader->specs[i];
        *tuple = NULL;
        return partition ? partition_from_json(tuple, *spec, partition, reader->arena, err) : NV_OK;
    }
    return nv_fail(err, NV_CORRUPT, "the task names a partition spec that it does not hold");
}

static nv_status read_output(output_settings *out, const task_reader *reader, const json_t *json, nv_error *err)
{
    NV_TRY(read_place(&out->spec, &out->partition, reader, json, err));
    NV_TRY(nv_json_need_text(&out->table_location, json, "table-location", err));
    NV_TRY(nv_json_need_text(&out->name_prefix, json, "name-prefix", err));
    NV_TRY(nv_json_need_int(&out->target_file_size, json, "target-file-size", err));
    NV_TRY(nv_json_need_int(&out->min_file_size, json, "min-file-size", err));
    NV_TRY(nv_json_need_int(&out->max_file_size, json, "max-file-size", err));
    out->row_lineage = json_is_true(json_object_get(json, "row-lineage"));
    if (out->target_file_size <= 0 || out->min_file_size > out->target_file_size ||
        out->max_file_size < out->target_file_size)
        return nv_fail(err, NV_CORRUPT, "the task's file sizes are out of order");
    return NV_OK;
}

static nv_status read_input(rewrite_input *out, const task_reader *reader, const json_t *json, nv_error *err)
{
    if (json_object_get(json, "spec-id"))
        NV_TRY(read_place(&out->spec, &out->partition, reader, json, err));
    NV_TRY(nv_json_need_text(&out->path, json, "path", err));
    NV_TRY(nv_json_need_int(&out->file_size, json, "file-size", err));
    NV_TRY(nv_json_need_int(&out->record_count, json, "record-count", err));
    NV_TRY(nv_json_need_int(&out->data_sequence_number, json, "sequence-number", err));
    if (out->spec && out->spec->field_count > 0 && !out->partition)
        return nv_fail(err, NV_CORRUPT, "the task gives no partition for %s", out->path);
    return optional_int_from_json(&out->first_row_id, json, "first-row-id", err);
}

static nv_status read_delete(source_delete *out, const task_reader *reader, const json_t *json, nv_error *err)
{
    const partition_spec *spec;
    const value *unused;
    json_t *file;
    NV_TRY(read_place(&spec, &unused, reader, json, err));
    NV_TRY(nv_json_need_object(&file, json, "file", err));
    NV_TRY(data_file_from_json(&out->file, file, spec, reader->arena, err));
    return nv_json_need_int(&out->data_sequence_number, json, "sequence-number", err);
}

static nv_status read_files(row_source *out, const task_reader *reader, const json_t *json, nv_error *err)
{
    json_t *list;
    NV_TRY(nv_json_need_array(&list, json, "inputs", err));
    rewrite_input *inputs = nv_arena_make(reader->arena, rewrite_input, json_array_size(list));
    for (out->inputs = inputs; out->input_count < json_array_size(list); out->input_count++)
        NV_TRY(read_input(inputs++, reader, json_array_get(list, out->input_count), err));
    NV_TRY(nv_json_need_array(&list, json, "deletes", err));
    source_delete *deletes = nv_arena_make(reader->arena, source_delete, json_array_size(list));
    for (out->deletes = deletes; out->delete_count < json_array_size(list); out->delete_count++)
        NV_TRY(read_delete(deletes++, reader, json_array_get(list, out->delete_count), err));
    return NV_OK;
}

nv_status rewrite_task_from_json(rewrite_task *out, const json_t *json, nv_arena *arena, nv_error *err)
{
    int64_t version;
    json_t *properties;
    json_t *output;
    task_reader reader = {.arena = arena};
    nv_json_own(arena, json_incref((json_t *)json));
    NV_TRY(nv_json_need_int(&version, json, "format-version", err));
    if (version != FORMAT_VERSION)
        return nv_fail(err, NV_UNSUPPORTED, "the task was made by another version of neve");
    NV_TRY(read_layouts(&out->source, &reader, json, err));
    NV_TRY(nv_json_need_object(&properties, json, "properties", err));
    NV_TRY(nv_json_need_object(&output, json, "output", err));
    out->source.properties = properties;
    out->output = (output_settings){.schema = out->source.schema, .properties = properties};
    NV_TRY(read_output(&out->output, &reader, output, err));
    return read_files(&out->source, &reader, json, err);
}

/* In Base64; empty for an input without deleted rows. */
static json_t *deleted_rows_to_json(const rewrite_result *result, const rewrite_task *task)
{
    json_t *sets = json_array();
    for (size_t i = 0; result->deleted_rows && i < task->source.input_count; i++) {
        g_autofree char *text = g_base64_encode(result->deleted_rows[i].data, result->deleted_rows[i].size);
        json_array_append_new(sets, json_string(text));
    }
    return sets;
}

json_t *rewrite_result_to_json(const rewrite_result *result, const rewrite_task *task)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < result->output_count; i++)
        json_array_append_new(outputs, data_file_to_json(&result->outputs[i]));
    json_t *routes = json_object();
    for (rewrite_route route = 0; route < ROUTE_COUNT; route++)
        json_object_set_new(routes, rewrite_route_name(route), json_integer(result->route_bytes[route]));
    return json_pack("{s:o, s:b, s:o, s:I, s:o}", "outputs", outputs, "rows-in-order", result->rows_in_order,
                     "deleted-rows", deleted_rows_to_json(result, task), "deleted-row-count",
                     (json_int_t)result->deleted_row_count, "route-bytes", routes);
}

static nv_status read_deleted_rows(rewrite_result *out, const json_t *json, const rewrite_task *task, nv_arena *arena,
                                   nv_error *err)
{
    json_t *list;
    NV_TRY(nv_json_need_int(&out->deleted_row_count, json, "deleted-row-count", err));
    NV_TRY(nv_json_need_array(&list, json, "deleted-rows", err));
    if (json_array_size(list) == 0)
        return NV_OK;
    nv_bytes *sets = nv_arena_make(arena, nv_bytes, task->source.input_count);
    out->deleted_rows = sets;
    for (size_t i = 0; i < task->source.input_count; i++) {
        char *text = nv_arena_text(arena, json_string_value(json_array_get(list, i)));
        if (!text)
            return nv_fail(err, NV_CORRUPT, "the result lacks the deleted rows of %s", task->source.inputs[i].path);
        if (strlen(text) > 1)
            sets[i].data = g_base64_decode_inplace(text, &sets[i].size);
    }
    return NV_OK;
}

nv_status rewrite_result_from_json(rewrite_result *out, const json_t *json, const rewrite_task *task, nv_arena *arena,
                                   nv_error *err)
{
    json_t *outputs;
    json_t *routes;
    *out = (rewrite_result){.rows_in_order = json_is_true(json_object_get(json, "rows-in-order"))};
    NV_TRY(read_deleted_rows(out, json, task, arena, err));
    NV_TRY(nv_json_need_array(&outputs, json, "outputs", err));
    NV_TRY(nv_json_need_object(&routes, json, "route-bytes", err));
    out->output_count = json_array_size(outputs);
    out->outputs = nv_arena_make(arena, data_file, out->output_count);
    for (size_t i = 0; i < out->output_count; i++)
        NV_TRY(data_file_from_json(&out->outputs[i], json_array_get(outputs, i), task->output.spec, arena, err));
    for (rewrite_route route = 0; route < ROUTE_COUNT; route++)
        NV_TRY(nv_json_need_int(&out->route_bytes[route], routes, rewrite_route_name(route), err));
    return NV_OK;
}
