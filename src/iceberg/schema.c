#include "iceberg/schema.h"

#include <stdlib.h>

enum { MAX_DEPTH = 100 };

typedef struct {
    nv_arena *arena;
    const schema_field **all;
    size_t count;
} parser;

/* The members that describe a field. Lists and maps spell them in their own way. */
typedef struct {
    const char *id;
    const char *type;
    const char *required; /* NULL: it always is */
} field_keys;

static const field_keys STRUCT_FIELD = {"id", "type", "required"};
static const field_keys LIST_FIELDS[] = {{"element-id", "element", "element-required"}};
static const field_keys MAP_FIELDS[] = {{"key-id", "key", NULL}, {"value-id", "value", "value-required"}};

static nv_status parse_type(parser *from, field_type *out, const json_t *json, const schema_field *owner, int depth,
                            nv_error *err);

static nv_status parse_field(parser *from, schema_field *field, const json_t *json, const field_keys *keys, int depth,
                             nv_error *err)
{
    const schema_field *parent = field->parent;
    field->path = parent ? nv_arena_printf(from->arena, "%s.%s", parent->path, field->name) : field->name;
    field->repeated = parent && (parent->repeated || parent->type.kind != TYPE_STRUCT);
    field->required = !keys->required || json_is_true(json_object_get(json, keys->required));
    const json_t *initial = json_object_get(json, "initial-default");
    field->initial_default = json_is_null(initial) ? NULL : initial;
    *NV_ARENA_PUSH(from->arena, from->all, from->count) = field;

    NV_TRY_IN(type_need_id(&field->id, json, keys->id, err), err, "column %s", field->path);
    const json_t *type = json_object_get(json, keys->type);
    if (!json_is_string(type))
        return parse_type(from, &field->type, type, field, depth + 1, err);
    NV_TRY_IN(type_parse(&field->type, json_string_value(type), err), err, "column %s", field->path);
    return NV_OK;
}

static nv_status parse_struct(parser *from, field_type *out, const json_t *json, const schema_field *owner, int depth,
                              nv_error *err)
{
    json_t *members;
    NV_TRY(nv_json_need_array(&members, json, "fields", err));
    size_t count = json_array_size(members);
    schema_field *fields = nv_arena_make(from->arena, schema_field, count);
    *out = (field_type){.kind = TYPE_STRUCT, .fields = fields, .field_count = count};
    for (size_t i = 0; i < count; i++) {
        const json_t *member = json_array_get(members, i);
        fields[i].parent = owner;
        NV_TRY(nv_json_need_text(&fields[i].name, member, "name", err));
        NV_TRY(parse_field(from, &fields[i], member, &STRUCT_FIELD, depth, err));
    }
    return NV_OK;
}

static nv_status parse_type(parser *from, field_type *out, const json_t *json, const schema_field *owner, int depth,
                            nv_error *err)
{
    const char *kind;
    if (depth > MAX_DEPTH)
        return nv_fail(err, NV_UNSUPPORTED, "types are nested more than %d deep", MAX_DEPTH);
    NV_TRY_IN(nv_json_need_text(&kind, json, "type", err), err, "column %s", owner->path);
    if (strcmp(kind, "struct") == 0)
        return parse_struct(from, out, json, owner, depth, err);
    bool is_list = strcmp(kind, "list") == 0;
    if (!is_list && strcmp(kind, "map") != 0)
        return nv_fail(err, NV_UNSUPPORTED, "column %s: type \"%s\" is unknown", owner->path, kind);

    const field_keys *keys = is_list ? LIST_FIELDS : MAP_FIELDS;
    size_t count = is_list ? G_N_ELEMENTS(LIST_FIELDS) : G_N_ELEMENTS(MAP_FIELDS);
    schema_field *fields = nv_arena_make(from->arena, schema_field, count);
    *out = (field_type){.kind = is_list ? TYPE_LIST : TYPE_MAP, .fields = fields, .field_count = count};
    for (size_t i = 0; i < count; i++) {
        fields[i] = (schema_field){.name = keys[i].type, .parent = owner};
        NV_TRY(parse_field(from, &fields[i], json, &keys[i], depth, err));
    }
    return NV_OK;
}

static int compare_ids(const void *a, const void *b)
{
    int32_t left = (*(const schema_field *const *)a)->id;
    int32_t right = (*(const schema_field *const *)b)->id;
    return (left > right) - (left < right);
}

nv_status table_schema_from_json(const table_schema **out, const json_t *json, nv_arena *arena, nv_error *err)
{
    table_schema *schema = nv_arena_make(arena, table_schema, 1);
    schema->json = nv_json_own(arena, json_incref((json_t *)json));
    if (json_object_get(json, "schema-id"))
        NV_TRY(type_need_id(&schema->id, json, "schema-id", err));

    parser from = {.arena = arena};
    field_type top;
    NV_TRY_IN(parse_struct(&from, &top, json, NULL, 0, err), err, "schema %d", schema->id);
    if (from.all)
        qsort(from.all, from.count, sizeof(const schema_field *), compare_ids);
    for (size_t i = 1; from.all && i < from.count; i++) {
        if (from.all[i - 1]->id == from.all[i]->id)
            return nv_fail(err, NV_CORRUPT, "schema %d: columns %s and %s share field id %d", schema->id,
                           from.all[i - 1]->path, from.all[i]->path, from.all[i]->id);
    }
    schema->fields = top.fields;
    schema->field_count = top.field_count;
    schema->by_id = from.all;
    schema->total_count = from.count;
    *out = schema;
    return NV_OK;
}

json_t *table_schema_to_json(const table_schema *schema)
{
    json_t *json = json_deep_copy(schema->json);
    json_object_set_new(json, "schema-id", json_integer(schema->id));
    return json;
}

const schema_field *table_schema_find_id(const table_schema *schema, int32_t id)
{
    if (schema->total_count == 0)
        return NULL;
    const schema_field *wanted = &(schema_field){.id = id};
    const schema_field *const *found =
        bsearch(&wanted, schema->by_id, schema->total_count, sizeof(const schema_field *), compare_ids);
    return found ? *found : NULL;
}

/* Matches from the end, since names may themselves hold dots. */
static bool has_short_name(const schema_field *field, const char *path, size_t length)
{
    size_t own = strlen(field->name);
    if (own > length || memcmp(path + length - own, field->name, own) != 0)
        return false;
    const schema_field *above = field->parent;
    if (!above)
        return own == length;
    if (above->type.kind == TYPE_STRUCT && above->parent && above->parent->type.kind != TYPE_STRUCT &&
        strcmp(above->name, "key") != 0)
        above = above->parent;
    return own < length && path[length - own - 1] == '.' && has_short_name(above, path, length - own - 1);
}

const schema_field *table_schema_find_name(const table_schema *schema, const char *path)
{
    const schema_field *by_short_name = NULL;
    for (size_t i = 0; i < schema->total_count; i++) {
        const schema_field *field = schema->by_id[i];
        if (strcmp(field->path, path) == 0)
            return field;
        if (field->repeated && has_short_name(field, path, strlen(path)))
            by_short_name = field;
    }
    return by_short_name;
}
