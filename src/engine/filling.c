#include "engine/filling.h"

#include "engine/stored_schema.h"

typedef struct {
    const rewrite_input *input;
    filling *columns;
    size_t first_column;
    nv_arena *arena;
    nv_error *err;
} filler;

const value *filling_identity_value(const rewrite_input *input, const schema_field *field)
{
    for (size_t i = 0; input && input->spec && i < input->spec->field_count; i++) {
        const partition_field *part = &input->spec->fields[i];
        if (part->source_id == field->id && part->transform.kind == TRANSFORM_IDENTITY)
            return &input->partition[i];
    }
    return NULL;
}

static nv_status add_entry(const filler *fill, const parquet_node *node, filled_entry entry)
{
    for (size_t i = 0; i < node->column_count; i++) {
        filling *column = &fill->columns[node->first_column - fill->first_column + i];
        *NV_ARENA_PUSH(fill->arena, column->entries, column->count) = entry;
    }
    return NV_OK;
}

static nv_status fail_invalid(const filler *fill, const schema_field *field)
{
    return nv_fail(fill->err, NV_REFUSED, "the default or partition value of column \"%s\" is not a valid %s",
                   field->path, type_name(&field->type).text);
}

static nv_status add_field(const filler *fill, const schema_field *field, const parquet_node *node, const json_t *json,
                           uint8_t repetition);

/* A member that the default leaves out has a default of its own. */
static nv_status add_struct(const filler *fill, const schema_field *field, const parquet_node *node, const json_t *json,
                            uint8_t repetition)
{
    if (!json_is_object(json))
        return fail_invalid(fill, field);
    const schema_field *member = field->type.fields;
    for (const parquet_node *child = node->children; child < node->children + node->child_count; child++) {
        member = stored_member(member, child);
        const json_t *stated = json_object_get(json, nv_arena_printf(fill->arena, "%d", member->id));
        NV_TRY(add_field(fill, member, child, stated ? stated : member->initial_default, repetition));
    }
    return NV_OK;
}

static nv_status add_collection(const filler *fill, const schema_field *field, const parquet_node *node,
                                const json_t *json, uint8_t repetition)
{
    const parquet_node *repeated = node->children;
    bool is_map = field->type.kind == TYPE_MAP;
    const json_t *keys = is_map ? json_object_get(json, "keys") : json;
    const json_t *values = is_map ? json_object_get(json, "values") : json;
    size_t count = json_array_size(keys);
    if (!json_is_array(keys) || !json_is_array(values) || json_array_size(values) != count)
        return fail_invalid(fill, field);
    for (size_t i = 0; i < count; i++, repetition = repeated->repetition_level) {
        NV_TRY(add_field(fill, field->type.fields, repeated->children, json_array_get(keys, i), repetition));
        if (is_map)
            NV_TRY(
                add_field(fill, field->type.fields + 1, repeated->children + 1, json_array_get(values, i), repetition));
    }
    return count ? NV_OK : add_entry(fill, node, (filled_entry){node->definition_level, repetition, {0}});
}

static nv_status add_field(const filler *fill, const schema_field *field, const parquet_node *node, const json_t *json,
                           uint8_t repetition)
{
    const value *identity = filling_identity_value(fill->input, field);
    filled_entry entry = {node->definition_level, repetition, identity ? *identity : (value){0}};
    if (!identity && json && !json_is_null(json)) {
        if (field->type.kind == TYPE_STRUCT)
            return add_struct(fill, field, node, json, repetition);
        if (type_is_nested(&field->type))
            return add_collection(fill, field, node, json, repetition);
        if (value_kind_of(&field->type) == VALUE_NULL)
            return fail_invalid(fill, field);
        NV_TRY_IN(value_from_json(&entry.item, &field->type, json, fill->arena, fill->err), fill->err,
                  "the default of column \"%s\"", field->path);
    }
    if (entry.item.kind == VALUE_NULL)
        entry.definition = field->required ? LEVEL_FORBIDDEN : node->parent->definition_level;
    else if (entry.item.kind != value_kind_of(&field->type))
        return fail_invalid(fill, field);
    return add_entry(fill, node, entry);
}

nv_status filling_build(const filling **out, const schema_field *field, const parquet_node *node,
                        const rewrite_input *input, nv_arena *arena, nv_error *err)
{
    filler fill = {input, nv_arena_make(arena, filling, node->column_count), node->first_column, arena, err};
    *out = fill.columns;
    return add_field(&fill, field, node, input ? field->initial_default : NULL, 0);
}
