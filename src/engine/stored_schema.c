#include "engine/stored_schema.h"

#include "formats/avro/name.h"

static parquet_type decimal_type(const field_type *type)
{
    parquet_type stored = {.annotation = PARQUET_DECIMAL, .precision = type->precision, .scale = type->scale};
    stored.physical = type->precision <= 9 ? PARQUET_INT32 : type->precision <= 18 ? PARQUET_INT64 : PARQUET_FIXED;
    stored.length = stored.physical == PARQUET_FIXED ? type_decimal_size(type->precision) : 0;
    return stored;
}

static bool stored_type_of(parquet_type *out, const field_type *type)
{
    static const parquet_type TYPES[] = {
        [TYPE_BOOLEAN] = {.physical = PARQUET_BOOLEAN},
        [TYPE_INT] = {.physical = PARQUET_INT32},
        [TYPE_LONG] = {.physical = PARQUET_INT64},
        [TYPE_FLOAT] = {.physical = PARQUET_FLOAT},
        [TYPE_DOUBLE] = {.physical = PARQUET_DOUBLE},
        [TYPE_DATE] = {.physical = PARQUET_INT32, .annotation = PARQUET_DATE},
        [TYPE_TIME] = {.physical = PARQUET_INT64, .annotation = PARQUET_TIME, .unit = PARQUET_MICROS},
        [TYPE_TIMESTAMP] = {.physical = PARQUET_INT64, .annotation = PARQUET_TIMESTAMP, .unit = PARQUET_MICROS},
        [TYPE_TIMESTAMP_NS] = {.physical = PARQUET_INT64, .annotation = PARQUET_TIMESTAMP, .unit = PARQUET_NANOS},
        [TYPE_STRING] = {.physical = PARQUET_BYTE_ARRAY, .annotation = PARQUET_STRING},
        [TYPE_UUID] = {.physical = PARQUET_FIXED, .length = 16, .annotation = PARQUET_UUID},
        [TYPE_BINARY] = {.physical = PARQUET_BYTE_ARRAY},
        [TYPE_STRUCT] = {.physical = PARQUET_GROUP},
        [TYPE_LIST] = {.physical = PARQUET_GROUP, .annotation = PARQUET_LIST},
        [TYPE_MAP] = {.physical = PARQUET_GROUP, .annotation = PARQUET_MAP},
    };
    switch (type->kind) {
    case TYPE_UNKNOWN:
    case TYPE_VARIANT:
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY: return false;
    case TYPE_DECIMAL: *out = decimal_type(type); return true;
    case TYPE_FIXED: *out = (parquet_type){.physical = PARQUET_FIXED, .length = type->length}; return type->length > 0;
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMPTZ_NS:
        *out = TYPES[type->kind == TYPE_TIMESTAMPTZ ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_NS];
        out->utc = true;
        return true;
    default: *out = TYPES[type->kind]; return !type_is_nested(type) || type->field_count > 0;
    }
}

static nv_status build_children(parquet_node *group, const schema_field *fields, size_t count, nv_arena *arena,
                                nv_error *err)
{
    g_autoptr(json_t) names = json_object();
    group->children = nv_arena_make(arena, parquet_node, count);
    group->child_count = count;
    for (size_t i = 0; i < count; i++) {
        const schema_field *field = &fields[i];
        parquet_node *node = &group->children[i];
        /* Java and PyIceberg store the same names in Parquet as in Avro. */
        *node = (parquet_node){.name = avro_name_of(field->name, names, arena),
                               .has_field_id = true,
                               .field_id = field->id,
                               .repetition = field->required ? PARQUET_REQUIRED : PARQUET_OPTIONAL};
        if (!stored_type_of(&node->type, &field->type))
            return nv_fail(err, NV_UNSUPPORTED, "column \"%s\" has the type %s%s, which neve cannot write", field->path,
                           type_name(&field->type).text, type_is_nested(&field->type) ? " with no fields" : "");
        if (field->type.kind == TYPE_LIST || field->type.kind == TYPE_MAP) {
            node->child_count = 1;
            node = node->children = nv_arena_make(arena, parquet_node, 1);
            *node = (parquet_node){.name = field->type.kind == TYPE_LIST ? "list" : "key_value",
                                   .repetition = PARQUET_REPEATED,
                                   .type.physical = PARQUET_GROUP};
        }
        if (type_is_nested(&field->type))
            NV_TRY(build_children(node, field->type.fields, field->type.field_count, arena, err));
    }
    return NV_OK;
}

nv_status stored_schema_build(parquet_schema *out, const field_type *row, nv_arena *arena, nv_error *err)
{
    out->root = nv_arena_make(arena, parquet_node, 1);
    *out->root = (parquet_node){.name = "table", .type.physical = PARQUET_GROUP};
    NV_TRY(build_children(out->root, row->fields, row->field_count, arena, err));
    return parquet_schema_link(out, arena, err);
}

int32_t stored_column_field_id(const parquet_node *column)
{
    while (!column->has_field_id)
        column = column->parent;
    return column->field_id;
}
