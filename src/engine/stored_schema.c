#include "engine/stored_schema.h"

#include "formats/avro/name.h"
#include "formats/variant/shredding.h"

static parquet_type decimal_type(const field_type *type)
{
    parquet_type stored = {.annotation = PARQUET_DECIMAL, .precision = type->precision, .scale = type->scale};
    stored.physical = type->precision <= 9 ? PARQUET_INT32 : type->precision <= 18 ? PARQUET_INT64 : PARQUET_FIXED;
    stored.length = stored.physical == PARQUET_FIXED ? type_decimal_size(type->precision) : 0;
    return stored;
}

static bool stored_type_of(parquet_type *out, const field_type *type, nv_arena *arena)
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
        [TYPE_UNKNOWN] = {.physical = PARQUET_INT32, .annotation = PARQUET_ALWAYS_NULL},
        [TYPE_VARIANT] = {.physical = PARQUET_GROUP, .annotation = PARQUET_VARIANT},
        [TYPE_GEOMETRY] = {.physical = PARQUET_BYTE_ARRAY, .annotation = PARQUET_GEOMETRY},
        [TYPE_GEOGRAPHY] = {.physical = PARQUET_BYTE_ARRAY, .annotation = PARQUET_GEOGRAPHY},
        [TYPE_STRUCT] = {.physical = PARQUET_GROUP},
        [TYPE_LIST] = {.physical = PARQUET_GROUP, .annotation = PARQUET_LIST},
        [TYPE_MAP] = {.physical = PARQUET_GROUP, .annotation = PARQUET_MAP},
    };
    switch (type->kind) {
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
        *out = TYPES[type->kind];
        out->crs = nv_arena_text_of(arena, type->crs);
        out->edge_algorithm = (uint8_t)type->edges;
        return type->edges != EDGES_UNKNOWN;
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

static void build_variant(parquet_node *group, const stored_choices *choices, nv_arena *arena)
{
    const parquet_node *shredded =
        choices ? g_hash_table_lookup(choices->shreddings, GINT_TO_POINTER(group->field_id)) : NULL;
    parquet_node parts[] = {{.name = SHREDDED_METADATA, .type.physical = PARQUET_BYTE_ARRAY},
                            {.name = SHREDDED_VALUE, .type.physical = PARQUET_BYTE_ARRAY}};
    shredding_copy(group, shredded ? shredded : &(parquet_node){.children = parts, .child_count = 2}, arena);
}

static bool may_omit(const schema_field *field, const stored_choices *choices)
{
    return field->type.kind == TYPE_UNKNOWN ||
           (choices && g_hash_table_contains(choices->omitted, GINT_TO_POINTER(field->id)));
}

/* A field of type `unknown` is not stored (R21), unless what holds it needs a column to keep its own shape. */
static bool needs_every_member(const field_type *holder, const stored_choices *choices)
{
    for (size_t i = 0; holder->kind == TYPE_STRUCT && i < holder->field_count; i++) {
        if (!may_omit(&holder->fields[i], choices))
            return false;
    }
    return true;
}

static nv_status fail_unwritable(const schema_field *field, nv_error *err)
{
    const char *detail = type_is_nested(&field->type)         ? " with no fields"
                         : field->type.edges == EDGES_UNKNOWN ? " with an unknown edge algorithm"
                                                              : "";
    return nv_fail(err, NV_UNSUPPORTED, "column \"%s\" has the type %s%s, which neve cannot write", field->path,
                   type_name(&field->type).text, detail);
}

static nv_status build_children(parquet_node *group, const field_type *holder, const stored_choices *choices,
                                nv_arena *arena, nv_error *err)
{
    g_autoptr(json_t) names = json_object();
    bool needs_all = needs_every_member(holder, choices);
    group->children = nv_arena_make(arena, parquet_node, holder->field_count);
    for (size_t i = 0; i < holder->field_count; i++) {
        const schema_field *field = &holder->fields[i];
        if (!needs_all && may_omit(field, choices))
            continue;
        parquet_node *node = &group->children[group->child_count++];
        /* Java and PyIceberg store the same names in Parquet as in Avro. */
        *node = (parquet_node){.name = avro_name_of(field->name, names, arena),
                               .has_field_id = true,
                               .field_id = field->id,
                               .repetition = field->required ? PARQUET_REQUIRED : PARQUET_OPTIONAL};
        if (!stored_type_of(&node->type, &field->type, arena))
            return fail_unwritable(field, err);
        if (field->type.kind == TYPE_LIST || field->type.kind == TYPE_MAP) {
            node->child_count = 1;
            node = node->children = nv_arena_make(arena, parquet_node, 1);
            *node = (parquet_node){.name = field->type.kind == TYPE_LIST ? "list" : "key_value",
                                   .repetition = PARQUET_REPEATED,
                                   .type.physical = PARQUET_GROUP};
        }
        if (field->type.kind == TYPE_VARIANT)
            build_variant(node, choices, arena);
        else if (type_is_nested(&field->type))
            NV_TRY(build_children(node, &field->type, choices, arena, err));
    }
    return NV_OK;
}

nv_status stored_schema_build(parquet_schema *out, const field_type *row, const stored_choices *choices,
                              nv_arena *arena, nv_error *err)
{
    out->root = nv_arena_make(arena, parquet_node, 1);
    *out->root = (parquet_node){.name = "table", .type.physical = PARQUET_GROUP};
    NV_TRY(build_children(out->root, row, choices, arena, err));
    return parquet_schema_link(out, arena, err);
}

const schema_field *stored_member(const schema_field *first, const parquet_node *child)
{
    while (first->id != child->field_id)
        first++;
    return first;
}

int32_t stored_column_field_id(const parquet_node *column)
{
    while (!column->has_field_id)
        column = column->parent;
    return column->field_id;
}
