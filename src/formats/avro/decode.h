/* Decodes Avro values from a cursor. Bytes that break the format, and a type other than the one asked for, fail the
 * cursor and yield zeros, so a caller checks once per record. */
#pragma once

#include "formats/avro/schema.h"

/* The type of the value that comes next: a union's chosen branch, or else `type` itself. */
static inline const avro_type *avro_resolve(nv_cursor *cursor, const avro_type *type)
{
    static const avro_type NOTHING = {.kind = AVRO_NULL};
    if (type->kind != AVRO_UNION)
        return type;
    uint64_t branch = (uint64_t)nv_cursor_zigzag(cursor);
    if (branch < type->field_count)
        return type->fields[branch].type;
    nv_cursor_fail(cursor);
    return &NOTHING;
}

/* The functions below resolve unions themselves. This one reads a boolean, an int or a long. */
static inline int64_t avro_read_integer(nv_cursor *cursor, const avro_type *type)
{
    avro_kind kind = avro_resolve(cursor, type)->kind;
    if (kind == AVRO_INT || kind == AVRO_LONG)
        return nv_cursor_zigzag(cursor);
    if (kind != AVRO_BOOLEAN)
        nv_cursor_fail(cursor);
    return nv_cursor_u8(cursor) != 0;
}

/* As above, for a value that must lie within `least` and `most`. */
static inline int64_t avro_read_within(nv_cursor *cursor, const avro_type *type, int64_t least, int64_t most)
{
    int64_t number = avro_read_integer(cursor, type);
    if (number >= least && number <= most)
        return number;
    nv_cursor_fail(cursor);
    return 0;
}

/* A float or a double. */
double avro_read_real(nv_cursor *cursor, const avro_type *type);
/* Bytes, a string or a fixed. The view points into the cursor's bytes. */
nv_bytes avro_read_bytes(nv_cursor *cursor, const avro_type *type);
/* As above, as a copy in `arena`. NUL characters fail the cursor. */
const char *avro_read_text(nv_cursor *cursor, const avro_type *type, nv_arena *arena);
void avro_skip(nv_cursor *cursor, const avro_type *type);

/* `for (avro_items items = avro_read_array(cursor, type); avro_next_item(cursor, &items);) read one items.type` */
typedef struct {
    const avro_type *type;
    int64_t left_in_block;
    size_t count; /* so far */
} avro_items;

avro_items avro_read_array(nv_cursor *cursor, const avro_type *type);
/* Reads the head of the next block. False after the last one. */
bool avro_next_block(nv_cursor *cursor, avro_items *items);

static inline bool avro_next_item(nv_cursor *cursor, avro_items *items)
{
    if (cursor->failed || (items->left_in_block == 0 && !avro_next_block(cursor, items)))
        return false;
    items->left_in_block--;
    return true;
}

/* A field that a reader knows. */
typedef struct {
    int32_t id;
    const char *name;
} avro_known_field;

/* The field's id. Some writers leave ids out; it then comes from the name, through a list that ends in a NULL one. */
static inline int32_t avro_field_id(const avro_field *field, const avro_known_field *known)
{
    if (field->id != AVRO_NO_ID)
        return field->id;
    while (known->name && strcmp(known->name, field->name) != 0)
        known++;
    return known->name ? known->id : AVRO_NO_ID;
}

/* Resolves a type that must be a record. */
static inline const avro_type *avro_read_record(nv_cursor *cursor, const avro_type *type)
{
    static const avro_type EMPTY = {.kind = AVRO_RECORD};
    type = avro_resolve(cursor, type);
    if (type->kind == AVRO_RECORD)
        return type;
    nv_cursor_fail(cursor);
    return &EMPTY;
}
