#include "formats/avro/decode.h"

/* Callers keep items in memory, and an item can be stored in a single byte. */
enum { MAX_ITEMS = 1 << 20 };

double avro_read_real(nv_cursor *cursor, const avro_type *type)
{
    avro_kind kind = avro_resolve(cursor, type)->kind;
    if (kind == AVRO_FLOAT) {
        float narrow;
        memcpy(&narrow, &(uint32_t){nv_cursor_u32(cursor)}, sizeof narrow);
        return narrow;
    }
    if (kind != AVRO_DOUBLE)
        nv_cursor_fail(cursor);
    double wide;
    memcpy(&wide, &(uint64_t){nv_cursor_u64(cursor)}, sizeof wide);
    return wide;
}

static nv_bytes take_sized(nv_cursor *cursor)
{
    return nv_cursor_take(cursor, (uint64_t)nv_cursor_zigzag(cursor));
}

nv_bytes avro_read_bytes(nv_cursor *cursor, const avro_type *type)
{
    type = avro_resolve(cursor, type);
    if (type->kind == AVRO_FIXED)
        return nv_cursor_take(cursor, type->size);
    if (type->kind != AVRO_BYTES && type->kind != AVRO_STRING)
        nv_cursor_fail(cursor);
    return take_sized(cursor);
}

const char *avro_read_text(nv_cursor *cursor, const avro_type *type, nv_arena *arena)
{
    nv_bytes text = avro_read_bytes(cursor, type);
    if (text.data && memchr(text.data, '\0', text.size))
        nv_cursor_fail(cursor);
    return nv_arena_text_of(arena, text);
}

avro_items avro_read_array(nv_cursor *cursor, const avro_type *type)
{
    type = avro_resolve(cursor, type);
    if (type->kind != AVRO_ARRAY)
        nv_cursor_fail(cursor);
    return (avro_items){.type = cursor->failed ? type : type->fields[0].type};
}

bool avro_next_block(nv_cursor *cursor, avro_items *items)
{
    int64_t count = nv_cursor_zigzag(cursor);
    if (count < 0 && count > INT64_MIN) { /* The block's size in bytes follows. */
        count = -count;
        nv_cursor_varint(cursor);
    }
    if ((uint64_t)count > MIN(nv_cursor_left(cursor), MAX_ITEMS - items->count))
        nv_cursor_fail(cursor);
    if (cursor->failed)
        return false;
    items->left_in_block = count;
    items->count += (size_t)count;
    return count > 0;
}

/* Skipping metrics is most of a scan's work, so the leaves of a record are skipped without a call. */
static inline void skip_field(nv_cursor *cursor, const avro_type *type)
{
    if (type->kind == AVRO_INT || type->kind == AVRO_LONG) {
        while (nv_cursor_u8(cursor) & 0x80) {
        }
    } else if (type->kind == AVRO_BYTES || type->kind == AVRO_STRING) {
        take_sized(cursor);
    } else {
        avro_skip(cursor, type);
    }
}

void avro_skip(nv_cursor *cursor, const avro_type *type)
{
    type = avro_resolve(cursor, type);
    switch (type->kind) {
    case AVRO_NULL:
    case AVRO_UNION: break;
    case AVRO_BOOLEAN: nv_cursor_u8(cursor); break;
    case AVRO_INT:
    case AVRO_LONG:
    case AVRO_ENUM: nv_cursor_varint(cursor); break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE: avro_read_real(cursor, type); break;
    case AVRO_BYTES:
    case AVRO_STRING:
    case AVRO_FIXED: avro_read_bytes(cursor, type); break;
    case AVRO_ARRAY:
    case AVRO_MAP:
        for (avro_items items = {.type = type->fields[0].type}; avro_next_item(cursor, &items);) {
            if (type->kind == AVRO_MAP)
                take_sized(cursor);
            skip_field(cursor, items.type);
        }
        break;
    case AVRO_RECORD:
        for (size_t i = 0; i < type->field_count; i++)
            skip_field(cursor, type->fields[i].type);
        break;
    }
}
