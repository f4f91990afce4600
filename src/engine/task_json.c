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

/* A spec may name a column that the schema has since dropped (F14), so its source columns travel with it. */
static json_t *partition_sources(const partition_spec *spec)
{
    json_t *schemas = json_array();
    for (size_t i = 0; i < spec->field_count; i++) {
        const schema_field *source = spec->fields[i].source;
        if (source)
            json_array_append_new(schemas, json_pack("{s:s, s:[{s:i, s:s, s:b, s:s}]}", "type", "struct", "fields",
                                                     "id", source->id, "name", source->name, "required", false, "type",
                                                     type_name(&source->type).text));
    }
    return schemas;
}

json_t *rewrite_task_to_json(const rewrite_task *task)
{
    const output_settings *output = &task->output;
    json_t *inputs = json_array();
    for (size_t i = 0; i < task->source.input_count; i++) {
        const rewrite_input *input = &task->source.inputs[i];
        json_array_append_new(inputs,
                              json_pack("{s:o, s:I, s:I}", "path", json_string_nocheck(input->path), "file-size",
                                        (json_int_t)input->file_size, "record-count", (json_int_t)input->record_count));
    }
    json_t *json = json_object();
    json_object_set_new(json, "format-version", json_integer(FORMAT_VERSION));
    json_object_set_new(json, "schema", table_schema_to_json(output->schema));
    json_object_set_new(json, "spec", partition_spec_to_json(output->spec));
    json_object_set_new(json, "partition-sources", partition_sources(output->spec));
    json_object_set_new(json, "partition", partition_to_json(output->spec, output->partition));
    json_object_set_new(json, "properties", write_properties(output->properties));
    json_object_set_new(json, "table-location", json_string_nocheck(output->table_location));
    json_object_set_new(json, "name-prefix", json_string_nocheck(output->name_prefix));
    json_object_set_new(json, "target-file-size", json_integer(output->target_file_size));
    json_object_set_new(json, "min-file-size", json_integer(output->min_file_size));
    json_object_set_new(json, "max-file-size", json_integer(output->max_file_size));
    json_object_set_new(json, "inputs", inputs);
    return json;
}

static nv_status read_partition(output_settings *out, const json_t *json, nv_arena *arena, nv_error *err)
{
    json_t *sources;
    json_t *spec;
    json_t *tuple;
    NV_TRY(nv_json_need_array(&sources, json, "partition-sources", err));
    NV_TRY(nv_json_need_object(&spec, json, "spec", err));
    NV_TRY(nv_json_need_array(&tuple, json, "partition", err));
    size_t count = json_array_size(sources);
    const table_schema **schemas = nv_arena_make(arena, const table_schema *, count);
    for (size_t i = 0; i < count; i++)
        NV_TRY(table_schema_from_json(&schemas[i], json_array_get(sources, i), arena, err));
    NV_TRY(partition_spec_from_json(&out->spec, spec, schemas, count, arena, err));
    return partition_from_json(&out->partition, out->spec, tuple, arena, err);
}

static nv_status read_output(output_settings *out, const json_t *json, nv_arena *arena, nv_error *err)
{
    json_t *schema;
    json_t *properties;
    NV_TRY(nv_json_need_object(&schema, json, "schema", err));
    NV_TRY(table_schema_from_json(&out->schema, schema, arena, err));
    NV_TRY(read_partition(out, json, arena, err));
    NV_TRY(nv_json_need_object(&properties, json, "properties", err));
    out->properties = properties;
    NV_TRY(nv_json_need_text(&out->table_location, json, "table-location", err));
    NV_TRY(nv_json_need_text(&out->name_prefix, json, "name-prefix", err));
    NV_TRY(nv_json_need_int(&out->target_file_size, json, "target-file-size", err));
    NV_TRY(nv_json_need_int(&out->min_file_size, json, "min-file-size", err));
    NV_TRY(nv_json_need_int(&out->max_file_size, json, "max-file-size", err));
    if (out->target_file_size <= 0 || out->min_file_size > out->target_file_size ||
        out->max_file_size < out->target_file_size)
        return nv_fail(err, NV_CORRUPT, "the task's file sizes are out of order");
    return NV_OK;
}

nv_status rewrite_task_from_json(rewrite_task *out, const json_t *json, nv_arena *arena, nv_error *err)
{
    int64_t version;
    json_t *list;
    nv_json_own(arena, json_incref((json_t *)json));
    NV_TRY(nv_json_need_int(&version, json, "format-version", err));
    if (version != FORMAT_VERSION)
        return nv_fail(err, NV_UNSUPPORTED, "the task was made by another version of neve");
    NV_TRY(read_output(&out->output, json, arena, err));
    NV_TRY(nv_json_need_array(&list, json, "inputs", err));
    out->source.input_count = json_array_size(list);
    rewrite_input *inputs = nv_arena_make(arena, rewrite_input, out->source.input_count);
    for (size_t i = 0; i < out->source.input_count; i++) {
        const json_t *input = json_array_get(list, i);
        NV_TRY(nv_json_need_text(&inputs[i].path, input, "path", err));
        NV_TRY(nv_json_need_int(&inputs[i].file_size, input, "file-size", err));
        NV_TRY(nv_json_need_int(&inputs[i].record_count, input, "record-count", err));
    }
    out->source.inputs = inputs;
    return NV_OK;
}

json_t *rewrite_result_to_json(const rewrite_result *result)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < result->output_count; i++)
        json_array_append_new(outputs, data_file_to_json(&result->outputs[i]));
    json_t *routes = json_object();
    for (rewrite_route route = 0; route < ROUTE_COUNT; route++)
        json_object_set_new(routes, rewrite_route_name(route), json_integer(result->route_bytes[route]));
    return json_pack("{s:o, s:o}", "outputs", outputs, "route-bytes", routes);
}

nv_status rewrite_result_from_json(rewrite_result *out, const json_t *json, const rewrite_task *task, nv_arena *arena,
                                   nv_error *err)
{
    json_t *outputs;
    json_t *routes;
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
