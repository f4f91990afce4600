#include "formats/thrift/compact.h"

enum { MAX_DEPTH = 32, LONG_LIST = 15 };

size_t thrift_list(nv_cursor *in, thrift_type type, thrift_type *element)
{
    *element = THRIFT_STOP;
    if (type != THRIFT_LIST && type != THRIFT_SET) {
        thrift_skip(in, type);
        return 0;
    }
    uint8_t header = nv_cursor_u8(in);
    uint64_t count = header >> 4 == LONG_LIST ? nv_cursor_varint(in) : header >> 4;
    if (count > nv_cursor_left(in)) {
        nv_cursor_fail(in);
        return 0;
    }
    *element = (thrift_type)(header & 0x0f);
    return count;
}

/* A boolean field lives in its header, but a boolean element takes a byte. */
static thrift_type as_element(thrift_type type)
{
    return type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_I8 : type;
}

static void skip(nv_cursor *in, thrift_type type, int depth)
{
    thrift_type element;
    switch (depth < MAX_DEPTH ? type : THRIFT_STOP) {
    case THRIFT_TRUE:
    case THRIFT_FALSE: break;
    case THRIFT_I8: nv_cursor_u8(in); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: nv_cursor_varint(in); break;
    case THRIFT_DOUBLE: nv_cursor_take(in, 8); break;
    case THRIFT_UUID: nv_cursor_take(in, 16); break;
    case THRIFT_BINARY: nv_cursor_take(in, nv_cursor_varint(in)); break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (size_t left = thrift_list(in, type, &element); left > 0 && !in->failed; left--)
            skip(in, as_element(element), depth + 1);
        break;
    case THRIFT_MAP: {
        uint64_t left = nv_cursor_varint(in);
        for (uint8_t types = left ? nv_cursor_u8(in) : 0; left > 0 && !in->failed; left--) {
            skip(in, as_element((thrift_type)(types >> 4)), depth + 1);
            skip(in, as_element((thrift_type)(types & 0x0f)), depth + 1);
        }
        break;
    }
    case THRIFT_STRUCT:
        for (thrift_field field = {0}; thrift_next(in, &field);)
            skip(in, field.type, depth + 1);
        break;
    default: nv_cursor_fail(in);
    }
}

void thrift_skip(nv_cursor *in, thrift_type type)
{
    skip(in, type, 0);
}

void thrift_put_encoded(thrift_writer *writer, nv_bytes encoded)
{
    if (writer->status == NV_OK)
        writer->status = nv_buffer_append(writer->out, encoded.data, encoded.size, writer->err);
}

static void put_byte(thrift_writer *writer, uint8_t byte)
{
    thrift_put_encoded(writer, nv_bytes_of(&byte, 1));
}

static void put_varint(thrift_writer *writer, uint64_t value)
{
    uint8_t bytes[NV_VARINT_MAX];
    thrift_put_encoded(writer, nv_bytes_of(bytes, nv_store_varint(bytes, value)));
}

static void put_field(thrift_writer *writer, int id, thrift_type type)
{
    if (id == THRIFT_BARE)
        return;
    int delta = id - writer->last_id[writer->depth];
    writer->last_id[writer->depth] = id;
    if (delta > 0 && delta <= 15) {
        put_byte(writer, (uint8_t)((unsigned)delta << 4 | type));
    } else {
        put_byte(writer, type);
        put_varint(writer, nv_zigzag(id));
    }
}

void thrift_begin(thrift_writer *writer, int id)
{
    put_field(writer, id, THRIFT_STRUCT);
    g_assert((size_t)writer->depth + 1 < G_N_ELEMENTS(writer->last_id));
    writer->last_id[++writer->depth] = 0;
}

void thrift_end(thrift_writer *writer)
{
    put_byte(writer, THRIFT_STOP);
    writer->depth--;
}

void thrift_put_empty_struct(thrift_writer *writer, int id)
{
    thrift_begin(writer, id);
    thrift_end(writer);
}

void thrift_put_list(thrift_writer *writer, int id, thrift_type element, size_t count)
{
    put_field(writer, id, THRIFT_LIST);
    put_byte(writer, (uint8_t)(MIN(count, LONG_LIST) << 4 | element));
    if (count >= LONG_LIST)
        put_varint(writer, count);
}

void thrift_put_bool(thrift_writer *writer, int id, bool value)
{
    if (id == THRIFT_BARE)
        put_byte(writer, value ? THRIFT_TRUE : THRIFT_FALSE);
    else
        put_field(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_i8(thrift_writer *writer, int id, int8_t value)
{
    put_field(writer, id, THRIFT_I8);
    put_byte(writer, (uint8_t)value);
}

void thrift_put_i32(thrift_writer *writer, int id, int64_t value)
{
    if (value != (int32_t)value && writer->status == NV_OK)
        writer->status = nv_fail(writer->err, NV_UNSUPPORTED, "a size or count is too large for the file format");
    put_field(writer, id, THRIFT_I32);
    put_varint(writer, nv_zigzag(value));
}

void thrift_put_i64(thrift_writer *writer, int id, int64_t value)
{
    put_field(writer, id, THRIFT_I64);
    put_varint(writer, nv_zigzag(value));
}

void thrift_put_double(thrift_writer *writer, int id, double value)
{
    put_field(writer, id, THRIFT_DOUBLE);
    thrift_put_encoded(writer, nv_bytes_of(&value, sizeof value));
}

void thrift_put_binary(thrift_writer *writer, int id, nv_bytes value)
{
    put_field(writer, id, THRIFT_BINARY);
    put_varint(writer, value.size);
    thrift_put_encoded(writer, value);
}

void thrift_put_encoded_struct(thrift_writer *writer, int id, nv_bytes encoded)
{
    put_field(writer, id, THRIFT_STRUCT);
    thrift_put_encoded(writer, encoded);
}
