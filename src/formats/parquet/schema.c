#include "formats/parquet/schema.h"

/* ConvertedType, by number: what older files have in place of a LogicalType, and older readers need beside it. */
static const parquet_type CONVERTED_TYPES[] = {
    [0] = {.annotation = PARQUET_STRING},
    [1] = {.annotation = PARQUET_MAP},
    [2] = {.annotation = PARQUET_MAP},
    [3] = {.annotation = PARQUET_LIST},
    [4] = {.annotation = PARQUET_ENUM},
    [5] = {.annotation = PARQUET_DECIMAL},
    [6] = {.annotation = PARQUET_DATE},
    [7] = {.annotation = PARQUET_TIME, .unit = PARQUET_MILLIS, .utc = true},
    [8] = {.annotation = PARQUET_TIME, .unit = PARQUET_MICROS, .utc = true},
    [9] = {.annotation = PARQUET_TIMESTAMP, .unit = PARQUET_MILLIS, .utc = true},
    [10] = {.annotation = PARQUET_TIMESTAMP, .unit = PARQUET_MICROS, .utc = true},
    [11] = {.annotation = PARQUET_INTEGER, .is_unsigned = true},
    [12] = {.annotation = PARQUET_INTEGER, .is_unsigned = true},
    [13] = {.annotation = PARQUET_INTEGER, .is_unsigned = true},
    [14] = {.annotation = PARQUET_INTEGER, .is_unsigned = true},
    [15] = {.annotation = PARQUET_INTEGER, .bit_width = 8},
    [16] = {.annotation = PARQUET_INTEGER, .bit_width = 16},
    [17] = {.annotation = PARQUET_INTEGER, .bit_width = 32},
    [18] = {.annotation = PARQUET_INTEGER, .bit_width = 64},
    [19] = {.annotation = PARQUET_JSON},
    [20] = {.annotation = PARQUET_BSON},
    [21] = {.annotation = PARQUET_INTERVAL},
};

size_t parquet_type_width(const parquet_type *type)
{
    switch (type->physical) {
    case PARQUET_BOOLEAN: return 1;
    case PARQUET_INT32:
    case PARQUET_FLOAT: return 4;
    case PARQUET_INT64:
    case PARQUET_DOUBLE: return 8;
    case PARQUET_INT96: return 12;
    case PARQUET_FIXED: return (size_t)type->length;
    default: return 0;
    }
}

char *parquet_node_path(const parquet_node *node)
{
    if (!node->parent || !node->parent->parent)
        return g_strdup(node->name);
    g_autofree char *above = parquet_node_path(node->parent);
    return g_strconcat(above, ".", node->name, NULL);
}

static nv_status fail_too_deep(nv_error *err)
{
    return nv_fail(err, NV_UNSUPPORTED, "its schema nests deeper than %d levels", PARQUET_MAX_DEPTH);
}

static nv_status link_node(parquet_schema *schema, parquet_node *node, int depth, nv_arena *arena, nv_error *err)
{
    if (depth > PARQUET_MAX_DEPTH)
        return fail_too_deep(err);
    node->first_column = schema->column_count;
    if (node->type.physical != PARQUET_GROUP)
        *NV_ARENA_PUSH(arena, schema->columns, schema->column_count) = node;
    for (size_t i = 0; i < node->child_count; i++) {
        parquet_node *child = &node->children[i];
        child->parent = node;
        child->definition_level = node->definition_level + (child->repetition != PARQUET_REQUIRED);
        child->repetition_level = node->repetition_level + (child->repetition == PARQUET_REPEATED);
        NV_TRY(link_node(schema, child, depth + 1, arena, err));
    }
    node->column_count = schema->column_count - node->first_column;
    return NV_OK;
}

nv_status parquet_schema_link(parquet_schema *schema, nv_arena *arena, nv_error *err)
{
    *schema = (parquet_schema){.root = schema->root};
    return link_node(schema, schema->root, 0, arena, err);
}

static parquet_unit read_unit(nv_cursor *in, thrift_type type)
{
    int unit = 0;
    if (thrift_struct(in, type)) {
        for (thrift_field field = {0}; thrift_next(in, &field); unit = field.id)
            thrift_skip(in, field.type);
    }
    return unit >= PARQUET_MILLIS && unit <= PARQUET_NANOS ? (parquet_unit)unit : 0;
}

static void read_parameters(parquet_type *type, nv_cursor *in)
{
    bool timed = type->annotation == PARQUET_TIME || type->annotation == PARQUET_TIMESTAMP;
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        if (type->annotation == PARQUET_DECIMAL && field.id == 1)
            type->scale = thrift_i32(in, field.type);
        else if (type->annotation == PARQUET_DECIMAL && field.id == 2)
            type->precision = thrift_i32(in, field.type);
        else if (timed && field.id == 1)
            type->utc = thrift_bool(in, field.type);
        else if (timed && field.id == 2)
            type->unit = read_unit(in, field.type);
        else if (type->annotation == PARQUET_INTEGER && field.id == 1)
            type->bit_width = (uint8_t)thrift_int(in, field.type);
        else if (type->annotation == PARQUET_INTEGER && field.id == 2)
            type->is_unsigned = !thrift_bool(in, field.type);
        else
            thrift_skip(in, field.type);
    }
    if (timed && !type->unit)
        nv_cursor_fail(in);
}

static void read_logical_type(parquet_type *out, nv_cursor *in, thrift_type type)
{
    if (!thrift_struct(in, type))
        return;
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        out->annotation = field.id > 0 && field.id < PARQUET_OTHER ? (parquet_annotation)field.id : PARQUET_OTHER;
        if (thrift_struct(in, field.type))
            read_parameters(out, in);
    }
}

/* Returns the number of children that the element claims. */
static int32_t read_element(parquet_node *node, nv_cursor *in, nv_arena *arena)
{
    int32_t physical = PARQUET_GROUP;
    int32_t length = 0;
    int32_t repetition = PARQUET_REQUIRED;
    int32_t children = 0;
    int32_t converted = -1;
    int32_t scale = 0;
    int32_t precision = 0;
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1: physical = thrift_i32(in, field.type); break;
        case 2: length = thrift_i32(in, field.type); break;
        case 3: repetition = thrift_i32(in, field.type); break;
        case 4: node->name = nv_arena_text_of(arena, thrift_binary(in, field.type)); break;
        case 5: children = thrift_i32(in, field.type); break;
        case 6: converted = thrift_i32(in, field.type); break;
        case 7: scale = thrift_i32(in, field.type); break;
        case 8: precision = thrift_i32(in, field.type); break;
        case 9:
            node->has_field_id = true;
            node->field_id = thrift_i32(in, field.type);
            break;
        case 10: read_logical_type(&node->type, in, field.type); break;
        default: thrift_skip(in, field.type);
        }
    }
    if (children > 0)
        physical = PARQUET_GROUP;
    if (!node->name || physical < PARQUET_GROUP || physical > PARQUET_FIXED || repetition < PARQUET_REQUIRED ||
        repetition > PARQUET_REPEATED || (physical == PARQUET_FIXED && length <= 0)) {
        nv_cursor_fail(in);
        return 0;
    }
    if (node->type.annotation == PARQUET_UNANNOTATED && converted >= 0 &&
        (size_t)converted < G_N_ELEMENTS(CONVERTED_TYPES)) {
        node->type = CONVERTED_TYPES[converted];
        node->type.scale = scale;
        node->type.precision = precision;
    }
    node->type.physical = (parquet_physical)physical;
    node->type.length = physical == PARQUET_FIXED ? length : 0;
    node->repetition = (parquet_repetition)repetition;
    return children;
}

/* `*unclaimed` counts the elements that no group has claimed as a child yet. */
static nv_status read_node(parquet_node *node, nv_cursor *in, size_t *unclaimed, int depth, nv_arena *arena,
                           nv_error *err)
{
    if (depth > PARQUET_MAX_DEPTH)
        return fail_too_deep(err);
    int32_t children = read_element(node, in, arena);
    if (in->failed || children < 0 || (size_t)children > *unclaimed)
        return nv_fail(err, NV_CORRUPT, "its schema is corrupt");
    *unclaimed -= (size_t)children;
    node->child_count = (size_t)children;
    node->children = children ? nv_arena_make(arena, parquet_node, node->child_count) : NULL;
    for (size_t i = 0; i < node->child_count; i++)
        NV_TRY(read_node(&node->children[i], in, unclaimed, depth + 1, arena, err));
    return NV_OK;
}

nv_status parquet_schema_read(parquet_schema *out, nv_cursor *in, thrift_type type, nv_arena *arena, nv_error *err)
{
    enum { SMALLEST_ELEMENT = 3 };
    thrift_type element;
    size_t count = thrift_list(in, type, &element);
    if (count == 0 || element != THRIFT_STRUCT || count > nv_cursor_left(in) / SMALLEST_ELEMENT)
        return nv_fail(err, NV_CORRUPT, "its schema is corrupt");
    size_t unclaimed = count - 1;
    out->root = nv_arena_make(arena, parquet_node, 1);
    NV_TRY(read_node(out->root, in, &unclaimed, 0, arena, err));
    if (unclaimed > 0 || out->root->type.physical != PARQUET_GROUP)
        return nv_fail(err, NV_CORRUPT, "its schema is corrupt");
    return parquet_schema_link(out, arena, err);
}

static void write_converted_type(thrift_writer *writer, const parquet_type *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CONVERTED_TYPES); i++) {
        const parquet_type *converted = &CONVERTED_TYPES[i];
        if (converted->annotation == type->annotation && converted->unit == type->unit &&
            converted->bit_width == type->bit_width) {
            thrift_put_i32(writer, 6, (int64_t)i);
            break;
        }
    }
    if (type->annotation == PARQUET_DECIMAL) {
        thrift_put_i32(writer, 7, type->scale);
        thrift_put_i32(writer, 8, type->precision);
    }
}

static void write_logical_type(thrift_writer *writer, const parquet_type *type)
{
    g_assert(!type->is_unsigned && type->annotation != PARQUET_OTHER);
    thrift_begin(writer, 10);
    thrift_begin(writer, (int)type->annotation);
    if (type->annotation == PARQUET_DECIMAL) {
        thrift_put_i32(writer, 1, type->scale);
        thrift_put_i32(writer, 2, type->precision);
    } else if (type->unit) {
        thrift_put_bool(writer, 1, type->utc);
        thrift_begin(writer, 2);
        thrift_put_empty_struct(writer, (int)type->unit);
        thrift_end(writer);
    } else if (type->annotation == PARQUET_INTEGER) {
        thrift_put_i8(writer, 1, (int8_t)type->bit_width);
        thrift_put_bool(writer, 2, true);
    } else if (type->annotation == PARQUET_VARIANT) {
        thrift_put_i8(writer, 1, 1);
    } else if (parquet_type_is_spatial(type)) {
        if (type->crs)
            thrift_put_binary(writer, 1, nv_bytes_of_text(type->crs));
        if (type->annotation == PARQUET_GEOGRAPHY)
            thrift_put_i32(writer, 2, type->edge_algorithm);
    }
    thrift_end(writer);
    thrift_end(writer);
}

static void write_node(thrift_writer *writer, const parquet_node *node)
{
    thrift_begin(writer, THRIFT_BARE);
    if (node->type.physical != PARQUET_GROUP)
        thrift_put_i32(writer, 1, node->type.physical);
    if (node->type.physical == PARQUET_FIXED)
        thrift_put_i32(writer, 2, node->type.length);
    if (node->parent)
        thrift_put_i32(writer, 3, node->repetition);
    thrift_put_binary(writer, 4, nv_bytes_of_text(node->name));
    if (node->type.physical == PARQUET_GROUP)
        thrift_put_i32(writer, 5, (int64_t)node->child_count);
    write_converted_type(writer, &node->type);
    if (node->has_field_id)
        thrift_put_i32(writer, 9, node->field_id);
    if (node->type.annotation != PARQUET_UNANNOTATED)
        write_logical_type(writer, &node->type);
    thrift_end(writer);
    for (size_t i = 0; i < node->child_count; i++)
        write_node(writer, &node->children[i]);
}

static size_t count_nodes(const parquet_node *node)
{
    size_t count = 1;
    for (size_t i = 0; i < node->child_count; i++)
        count += count_nodes(&node->children[i]);
    return count;
}

void parquet_schema_write(thrift_writer *writer, int id, const parquet_schema *schema)
{
    thrift_put_list(writer, id, THRIFT_STRUCT, count_nodes(schema->root));
    write_node(writer, schema->root);
}
