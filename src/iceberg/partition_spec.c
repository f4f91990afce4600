#include "iceberg/partition_spec.h"

/* v1 may leave field ids out; they then count from here. */
enum { FIRST_FIELD_ID = 1000 };

static nv_status parse_field(partition_field *field, const json_t *json, nv_error *err)
{
    const char *function;
    NV_TRY(nv_json_need_text(&field->name, json, "name", err));
    NV_TRY(nv_json_need_text(&function, json, "transform", err));
    field->transform = transform_parse(function);
    if (json_object_get(json, "field-id"))
        NV_TRY(type_need_id(&field->field_id, json, "field-id", err));

    const json_t *sources = json_object_get(json, "source-ids");
    if (json_object_get(json, "source-id") || json_array_size(sources) == 0)
        return type_need_id(&field->source_id, json, "source-id", err);
    field->source_id = (int32_t)json_integer_value(json_array_get(sources, 0));
    if (json_array_size(sources) > 1)
        field->transform.kind = TRANSFORM_UNKNOWN;
    return NV_OK;
}

static void resolve_source(partition_field *field, const table_schema *const *schemas, size_t schema_count)
{
    for (size_t i = 0; i < schema_count && !field->source; i++)
        field->source = table_schema_find_id(schemas[i], field->source_id);
    if (field->source && !transform_accepts(field->transform, &field->source->type))
        field->transform.kind = TRANSFORM_UNKNOWN;
    const field_type *source = field->source ? &field->source->type : &(field_type){.kind = TYPE_UNKNOWN};
    field->type = transform_result_type(field->transform, source);
}

nv_status partition_spec_from_json(const partition_spec **out, const json_t *json, const table_schema *const *schemas,
                                   size_t schema_count, nv_arena *arena, nv_error *err)
{
    partition_spec *spec = nv_arena_make(arena, partition_spec, 1);
    json_t *members;
    NV_TRY_IN(type_need_id(&spec->id, json, "spec-id", err), err, "a partition spec");
    NV_TRY_IN(nv_json_need_array(&members, json, "fields", err), err, "partition spec %d", spec->id);
    spec->fields_json = nv_json_own(arena, json_incref(members));
    spec->field_count = json_array_size(members);
    partition_field *fields = nv_arena_make(arena, partition_field, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++) {
        fields[i].field_id = FIRST_FIELD_ID + (int32_t)i;
        NV_TRY_IN(parse_field(&fields[i], json_array_get(members, i), err), err, "partition spec %d", spec->id);
        resolve_source(&fields[i], schemas, schema_count);
    }
    spec->fields = fields;
    *out = spec;
    return NV_OK;
}

json_t *partition_spec_to_json(const partition_spec *spec)
{
    json_t *fields = json_deep_copy(spec->fields_json);
    for (size_t i = 0; i < spec->field_count; i++)
        json_object_set_new(json_array_get(fields, i), "field-id", json_integer(spec->fields[i].field_id));
    return json_pack("{siso}", "spec-id", spec->id, "fields", fields);
}

bool partition_spec_is_unpartitioned(const partition_spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].transform.kind != TRANSFORM_VOID)
            return false;
    }
    return true;
}

nv_status partition_spec_check_writable(const partition_spec *spec, nv_error *err)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const partition_field *field = &spec->fields[i];
        if (field->transform.kind == TRANSFORM_UNKNOWN)
            return nv_fail(err, NV_UNSUPPORTED, "partition field %s has the unknown transform %s", field->name,
                           json_string_value(json_object_get(json_array_get(spec->fields_json, i), "transform")));
        if (field->type.kind == TYPE_UNKNOWN)
            return nv_fail(err, NV_UNSUPPORTED, "partition field %s comes from column %d, which no schema has",
                           field->name, field->source_id);
    }
    return NV_OK;
}

int partition_compare(const partition_spec *spec, const value *a, const value *b)
{
    int order = 0;
    for (size_t i = 0; i < spec->field_count && order == 0; i++)
        order = value_compare(a[i], b[i]);
    return order;
}

uint64_t partition_hash(const partition_spec *spec, const value *tuple)
{
    uint64_t hash = (uint64_t)spec->id;
    for (size_t i = 0; i < spec->field_count; i++)
        hash = value_hash(tuple[i], hash);
    return hash;
}

const value *partition_copy(const partition_spec *spec, const value *tuple, nv_arena *arena)
{
    value *copy = nv_arena_make(arena, value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        copy[i] = value_copy(tuple[i], arena);
    return copy;
}

/* As an HTML form is encoded, which is what other writers do. */
static void append_escaped(GString *out, const char *text)
{
    for (; *text; text++) {
        if (g_ascii_isalnum(*text) || strchr(".-*_", *text))
            g_string_append_c(out, *text);
        else if (*text == ' ')
            g_string_append_c(out, '+');
        else
            g_string_append_printf(out, "%%%02X", (uint8_t)*text);
    }
}

char *partition_path(const partition_spec *spec, const value *tuple, nv_arena *arena)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (size_t i = 0; i < spec->field_count; i++) {
        const partition_field *field = &spec->fields[i];
        if (i > 0)
            g_string_append_c(path, '/');
        append_escaped(path, field->name);
        g_string_append_c(path, '=');
        append_escaped(path, transform_result_text(field->transform, &field->type, tuple[i], arena));
    }
    return nv_arena_text(arena, path->str);
}

json_t *partition_to_json(const partition_spec *spec, const value *tuple)
{
    json_t *values = json_array();
    for (size_t i = 0; i < spec->field_count; i++)
        json_array_append_new(values, value_to_json(tuple[i], &spec->fields[i].type));
    return values;
}

nv_status partition_from_json(const value **out, const partition_spec *spec, const json_t *json, nv_arena *arena,
                              nv_error *err)
{
    if (!json_is_array(json) || json_array_size(json) != spec->field_count)
        return nv_fail(err, NV_CORRUPT, "a partition of spec %d must be a list of %zu values", spec->id,
                       spec->field_count);
    value *tuple = nv_arena_make(arena, value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        NV_TRY_IN(value_from_json(&tuple[i], &spec->fields[i].type, json_array_get(json, i), arena, err), err,
                  "partition field %s", spec->fields[i].name);
    *out = tuple;
    return NV_OK;
}

guint partition_key_hash(gconstpointer key)
{
    const partition_key *own = key;
    return (guint)partition_hash(own->spec, own->tuple);
}

gboolean partition_key_equal(gconstpointer a, gconstpointer b)
{
    const partition_key *left = a;
    const partition_key *right = b;
    return left->spec->id == right->spec->id && partition_compare(left->spec, left->tuple, right->tuple) == 0;
}
