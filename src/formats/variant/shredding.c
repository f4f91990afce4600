#include "formats/variant/shredding.h"

const parquet_node *shredding_child(const parquet_node *group, const char *name)
{
    for (size_t i = 0; i < group->child_count; i++) {
        if (strcmp(group->children[i].name, name) == 0)
            return &group->children[i];
    }
    return NULL;
}

/* VARIANT_NULL for none. */
static variant_primitive integer_primitive(const parquet_type *type)
{
    if (type->is_unsigned || type->physical != (type->bit_width == 64 ? PARQUET_INT64 : PARQUET_INT32))
        return VARIANT_NULL;
    switch (type->bit_width) {
    case 8: return VARIANT_INT8;
    case 16: return VARIANT_INT16;
    case 32: return VARIANT_INT32;
    case 64: return VARIANT_INT64;
    default: return VARIANT_NULL;
    }
}

static variant_primitive decimal_primitive(const parquet_type *type)
{
    enum { MAX_SCALE = 38 };
    if (type->scale < 0 || type->scale > MAX_SCALE)
        return VARIANT_NULL;
    return type->physical == PARQUET_INT32        ? VARIANT_DECIMAL4
           : type->physical == PARQUET_INT64      ? VARIANT_DECIMAL8
           : type->physical >= PARQUET_BYTE_ARRAY ? VARIANT_DECIMAL16
                                                  : VARIANT_NULL;
}

static variant_primitive other_primitive(const parquet_type *type)
{
    static const struct {
        parquet_type stored;
        variant_primitive primitive;
    } TYPES[] = {
        {{.physical = PARQUET_BOOLEAN}, VARIANT_TRUE},
        {{.physical = PARQUET_INT32}, VARIANT_INT32},
        {{.physical = PARQUET_INT64}, VARIANT_INT64},
        {{.physical = PARQUET_FLOAT}, VARIANT_FLOAT},
        {{.physical = PARQUET_DOUBLE}, VARIANT_DOUBLE},
        {{.physical = PARQUET_BYTE_ARRAY}, VARIANT_BINARY},
        {{PARQUET_BYTE_ARRAY, .annotation = PARQUET_STRING}, VARIANT_STRING},
        {{PARQUET_FIXED, .length = 16, .annotation = PARQUET_UUID}, VARIANT_UUID},
        {{PARQUET_INT32, .annotation = PARQUET_DATE}, VARIANT_DATE},
        {{PARQUET_INT64, .annotation = PARQUET_TIME, .unit = PARQUET_MICROS}, VARIANT_TIME},
        {{PARQUET_INT64, .annotation = PARQUET_TIMESTAMP, .unit = PARQUET_MICROS}, VARIANT_TIMESTAMP},
        {{PARQUET_INT64, .annotation = PARQUET_TIMESTAMP, .unit = PARQUET_MICROS, .utc = true}, VARIANT_TIMESTAMPTZ},
        {{PARQUET_INT64, .annotation = PARQUET_TIMESTAMP, .unit = PARQUET_NANOS}, VARIANT_TIMESTAMP_NS},
        {{PARQUET_INT64, .annotation = PARQUET_TIMESTAMP, .unit = PARQUET_NANOS, .utc = true}, VARIANT_TIMESTAMPTZ_NS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        const parquet_type *stored = &TYPES[i].stored;
        if (stored->physical == type->physical && stored->length == type->length &&
            stored->annotation == type->annotation && stored->unit == type->unit && stored->utc == type->utc)
            return TYPES[i].primitive;
    }
    return VARIANT_NULL;
}

bool shredding_primitive(variant_primitive *out, const parquet_type *type)
{
    *out = type->annotation == PARQUET_INTEGER   ? integer_primitive(type)
           : type->annotation == PARQUET_DECIMAL ? decimal_primitive(type)
                                                 : other_primitive(type);
    return *out != VARIANT_NULL;
}

static bool is_encoded_column(const parquet_node *node)
{
    return node->type.physical == PARQUET_BYTE_ARRAY && node->type.annotation == PARQUET_UNANNOTATED &&
           node->repetition != PARQUET_REPEATED;
}

static bool holds_value(const parquet_node *group, size_t other_children);

/* Of an object or array. */
static bool is_member(const parquet_node *group)
{
    return group->repetition != PARQUET_REPEATED && !group->type.annotation && holds_value(group, 0);
}

static bool is_typed_value(const parquet_node *node)
{
    variant_primitive primitive;
    if (node->repetition == PARQUET_REPEATED)
        return false;
    if (node->type.physical != PARQUET_GROUP)
        return shredding_primitive(&primitive, &node->type);
    if (node->type.annotation == PARQUET_LIST)
        return node->child_count == 1 && node->children->repetition == PARQUET_REPEATED &&
               !node->children->type.annotation && node->children->child_count == 1 &&
               is_member(node->children->children);
    for (size_t i = 0; i < node->child_count; i++) {
        const parquet_node *member = &node->children[i];
        if (!is_member(member) || shredding_child(node, member->name) != member)
            return false;
    }
    return node->type.annotation == PARQUET_UNANNOTATED && node->child_count > 0;
}

static bool holds_value(const parquet_node *group, size_t other_children)
{
    const parquet_node *encoded = shredding_child(group, SHREDDED_VALUE);
    const parquet_node *typed = shredding_child(group, SHREDDED_TYPED_VALUE);
    return (encoded || typed) && group->child_count == other_children + (encoded != NULL) + (typed != NULL) &&
           (!encoded || is_encoded_column(encoded)) && (!typed || is_typed_value(typed));
}

bool shredding_is_valid(const parquet_node *variant)
{
    const parquet_node *metadata = shredding_child(variant, SHREDDED_METADATA);
    return metadata && is_encoded_column(metadata) && holds_value(variant, 1);
}

static bool is_same_node(const parquet_node *a, const parquet_node *b)
{
    if (a->repetition != b->repetition || a->type.physical != b->type.physical)
        return false;
    if (a->type.physical == PARQUET_GROUP)
        return a->type.annotation == b->type.annotation && shredding_is_same(a, b);
    variant_primitive left;
    variant_primitive right;
    return shredding_primitive(&left, &a->type) && shredding_primitive(&right, &b->type) && left == right &&
           a->type.length == b->type.length && a->type.precision == b->type.precision && a->type.scale == b->type.scale;
}

bool shredding_is_same(const parquet_node *a, const parquet_node *b)
{
    for (size_t i = 0; i < a->child_count; i++) {
        const parquet_node *other = shredding_child(b, a->children[i].name);
        if (!other || !is_same_node(&a->children[i], other))
            return false;
    }
    return a->child_count == b->child_count;
}

static void copy_children(parquet_node *to, const parquet_node *from, const parquet_node *first, nv_arena *arena)
{
    to->child_count = from->child_count;
    to->children = from->child_count ? nv_arena_make(arena, parquet_node, from->child_count) : NULL;
    size_t next = first != NULL;
    for (size_t i = 0; i < from->child_count; i++) {
        const parquet_node *child = &from->children[i];
        parquet_node *copy = &to->children[first && child == first ? 0 : next++];
        *copy = (parquet_node){
            .name = nv_arena_text(arena, child->name), .repetition = child->repetition, .type = child->type};
        copy_children(copy, child, NULL, arena);
    }
}

void shredding_copy(parquet_node *to, const parquet_node *from, nv_arena *arena)
{
    copy_children(to, from, shredding_child(from, SHREDDED_METADATA), arena);
}
