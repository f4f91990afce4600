/* Thrift's compact protocol. A struct is read as
 *
 *     for (thrift_field field = {0}; thrift_next(in, &field);)
 *         switch (field.id) { case 1: n = thrift_int(in, field.type); break; default: thrift_skip(in, field.type); }
 *
 * Malformed input fails the cursor. A value of an unexpected type is skipped and reads as zero, as in Thrift itself. */
#pragma once

#include "base/buffer.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} thrift_type;

typedef struct {
    int id;
    thrift_type type;
} thrift_field;

void thrift_skip(nv_cursor *in, thrift_type type);
/* The number of elements, which is never more than the bytes that are left. */
size_t thrift_list(nv_cursor *in, thrift_type type, thrift_type *element);

/* Moves to the next field of a struct; false at its end, or after a failure. */
static inline bool thrift_next(nv_cursor *in, thrift_field *field)
{
    uint8_t header = nv_cursor_u8(in);
    if (header == 0)
        return false;
    field->type = (thrift_type)(header & 0x0f);
    field->id = (int16_t)(header >> 4 ? field->id + (header >> 4) : nv_cursor_zigzag(in));
    return true;
}

/* Whether the value is a struct, whose fields come next. Anything else is skipped. */
static inline bool thrift_struct(nv_cursor *in, thrift_type type)
{
    if (type != THRIFT_STRUCT)
        thrift_skip(in, type);
    return type == THRIFT_STRUCT;
}

static inline int64_t thrift_int(nv_cursor *in, thrift_type type)
{
    if (type >= THRIFT_I16 && type <= THRIFT_I64)
        return nv_cursor_zigzag(in);
    if (type == THRIFT_I8)
        return (int8_t)nv_cursor_u8(in);
    thrift_skip(in, type);
    return 0;
}

static inline int32_t thrift_i32(nv_cursor *in, thrift_type type)
{
    int64_t wide = thrift_int(in, type);
    if (wide != (int32_t)wide)
        nv_cursor_fail(in);
    return (int32_t)wide;
}

static inline bool thrift_bool(nv_cursor *in, thrift_type type)
{
    thrift_skip(in, type);
    return type == THRIFT_TRUE;
}

static inline nv_bytes thrift_binary(nv_cursor *in, thrift_type type)
{
    if (type == THRIFT_BINARY)
        return nv_cursor_take(in, nv_cursor_varint(in));
    thrift_skip(in, type);
    return (nv_bytes){0};
}

/* Appends to `out`. The first failure sticks in `status`, so it is checked once, at the end. */
typedef struct {
    nv_buffer *out;
    nv_error *err;
    nv_status status;
    int depth;
    int last_id[16];
} thrift_writer;

/* In place of a field id, for a list element or the outermost struct. */
enum { THRIFT_BARE = 0 };

void thrift_begin(thrift_writer *writer, int id);
void thrift_end(thrift_writer *writer);
void thrift_put_empty_struct(thrift_writer *writer, int id);
void thrift_put_list(thrift_writer *writer, int id, thrift_type element, size_t count);
void thrift_put_bool(thrift_writer *writer, int id, bool value);
void thrift_put_i8(thrift_writer *writer, int id, int8_t value);
void thrift_put_i32(thrift_writer *writer, int id, int64_t value);
void thrift_put_i64(thrift_writer *writer, int id, int64_t value);
void thrift_put_double(thrift_writer *writer, int id, double value);
void thrift_put_binary(thrift_writer *writer, int id, nv_bytes value);
/* Bytes that are already in this protocol. */
void thrift_put_encoded(thrift_writer *writer, nv_bytes encoded);
void thrift_put_encoded_struct(thrift_writer *writer, int id, nv_bytes encoded);
