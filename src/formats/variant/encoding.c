#include "formats/variant/encoding.h"

#include <stdlib.h>

enum { VERSION = 1, LONGEST_SHORT_STRING = 63 };

static nv_status fail_corrupt(nv_error *err)
{
    return nv_fail(err, NV_CORRUPT, "a variant value is corrupt");
}

static size_t load_number(const uint8_t *numbers, size_t index, size_t size)
{
    size_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (size_t)numbers[index * size + i] << 8 * i;
    return number;
}

static size_t take_number(nv_cursor *in, size_t size)
{
    const uint8_t *stored = nv_cursor_take(in, size).data;
    return stored ? load_number(stored, 0, size) : 0;
}

nv_status variant_metadata_read(variant_metadata *out, nv_bytes bytes, nv_error *err)
{
    nv_cursor in = nv_cursor_over(bytes);
    uint8_t header = nv_cursor_u8(&in);
    if (!in.failed && (header & 0x0f) != VERSION)
        return nv_fail(err, NV_UNSUPPORTED, "a variant has version %d, and neve reads only version 1", header & 0x0f);
    *out = (variant_metadata){.offset_size = (header >> 6) + 1U, .sorted = header & 0x10};
    out->count = take_number(&in, out->offset_size);
    /* Some writers leave out the one offset of an empty dictionary. */
    if (out->count > 0)
        out->offsets = nv_cursor_take(&in, (out->count + 1) * out->offset_size).data;
    out->keys = nv_bytes_of(in.at, nv_cursor_left(&in));
    return in.failed ? fail_corrupt(err) : NV_OK;
}

nv_bytes variant_metadata_key(const variant_metadata *metadata, size_t id)
{
    if (id >= metadata->count)
        return (nv_bytes){0};
    size_t start = load_number(metadata->offsets, id, metadata->offset_size);
    size_t end = load_number(metadata->offsets, id + 1, metadata->offset_size);
    return start <= end && end <= metadata->keys.size ? nv_bytes_of(metadata->keys.data + start, end - start)
                                                      : (nv_bytes){0};
}

static bool has_key(const variant_metadata *metadata, size_t id, nv_bytes key)
{
    nv_bytes stored = variant_metadata_key(metadata, id);
    return stored.data && nv_bytes_equal(stored, key);
}

bool variant_metadata_find(const variant_metadata *metadata, nv_bytes key, uint32_t *id)
{
    if (has_key(metadata, *id, key))
        return true;
    size_t low = 0;
    for (size_t high = metadata->sorted ? metadata->count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        nv_bytes stored = variant_metadata_key(metadata, middle);
        if (stored.data && nv_bytes_compare(stored, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    /* Java sorts by UTF-16, so a search by bytes can miss. */
    for (size_t i = 0; i < metadata->count; i++) {
        *id = (uint32_t)(low + i < metadata->count ? low + i : low + i - metadata->count);
        if (has_key(metadata, *id, key))
            return true;
    }
    return false;
}

size_t variant_primitive_size(variant_primitive type)
{
    static const uint8_t SIZES[VARIANT_PRIMITIVE_COUNT] = {
        [VARIANT_INT8] = 1,   [VARIANT_INT16] = 2,          [VARIANT_INT32] = 4,        [VARIANT_INT64] = 8,
        [VARIANT_DOUBLE] = 8, [VARIANT_DECIMAL4] = 5,       [VARIANT_DECIMAL8] = 9,     [VARIANT_DECIMAL16] = 17,
        [VARIANT_DATE] = 4,   [VARIANT_TIMESTAMPTZ] = 8,    [VARIANT_TIMESTAMP] = 8,    [VARIANT_FLOAT] = 4,
        [VARIANT_TIME] = 8,   [VARIANT_TIMESTAMPTZ_NS] = 8, [VARIANT_TIMESTAMP_NS] = 8, [VARIANT_UUID] = 16,
    };
    return SIZES[type];
}

static bool has_length(variant_primitive type)
{
    return type == VARIANT_BINARY || type == VARIANT_STRING;
}

/* Returns the size of the members' data. */
static size_t read_container(variant_value *out, unsigned header, nv_cursor *in)
{
    bool is_object = out->basic == VARIANT_OBJECT;
    bool is_large = header & (is_object ? 0x10 : 0x04);
    out->offset_size = (header & 3) + 1;
    out->id_size = is_object ? (header >> 2 & 3) + 1 : 0;
    out->count = take_number(in, is_large ? 4 : 1);
    out->ids = nv_cursor_take(in, out->count * out->id_size).data;
    out->offsets = nv_cursor_take(in, out->count * out->offset_size).data;
    return take_number(in, out->offset_size);
}

nv_status variant_value_read(variant_value *out, nv_bytes bytes, nv_error *err)
{
    nv_cursor in = nv_cursor_over(bytes);
    uint8_t first = nv_cursor_u8(&in);
    unsigned header = first >> 2;
    size_t size = header;
    *out = (variant_value){.basic = (variant_basic_type)(first & 3)};
    if (out->basic == VARIANT_SHORT_STRING) {
        out->basic = VARIANT_PRIMITIVE;
        out->primitive = VARIANT_STRING;
    } else if (out->basic != VARIANT_PRIMITIVE) {
        size = read_container(out, header, &in);
    } else if (header < VARIANT_PRIMITIVE_COUNT) {
        out->primitive = (variant_primitive)header;
        size = has_length(out->primitive) ? nv_cursor_u32(&in) : variant_primitive_size(out->primitive);
    } else {
        return nv_fail(err, NV_UNSUPPORTED, "a variant holds a value of unknown type %u", header);
    }
    out->data = nv_cursor_take(&in, size);
    out->encoded = nv_bytes_of(bytes.data, bytes.size - nv_cursor_left(&in));
    return in.failed ? fail_corrupt(err) : NV_OK;
}

nv_status variant_value_member(variant_value *out, const variant_value *container, size_t index, nv_error *err)
{
    size_t start = load_number(container->offsets, index, container->offset_size);
    if (start > container->data.size)
        return fail_corrupt(err);
    return variant_value_read(out, nv_bytes_of(container->data.data + start, container->data.size - start), err);
}

nv_status variant_object_list(nv_buffer *members, const variant_value *object, const variant_metadata *metadata,
                              nv_error *err)
{
    for (size_t i = 0; i < object->count; i++) {
        size_t id = load_number(object->ids, i, object->id_size);
        variant_member member = {variant_metadata_key(metadata, id), (uint32_t)id, i};
        if (!member.key.data)
            return fail_corrupt(err);
        NV_TRY(nv_buffer_append(members, &member, sizeof member, err));
    }
    return NV_OK;
}

static int compare_members(const void *a, const void *b)
{
    return nv_bytes_compare(((const variant_member *)a)->key, ((const variant_member *)b)->key);
}

static bool keys_rise(const variant_member *members, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_members(&members[i - 1], &members[i]) >= 0)
            return false;
    }
    return true;
}

bool variant_members_sort(variant_member *members, size_t count)
{
    if (keys_rise(members, count))
        return true;
    qsort(members, count, sizeof *members, compare_members);
    return keys_rise(members, count);
}

static uint8_t *store_number(uint8_t *to, size_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *to++ = (uint8_t)(number >> 8 * i);
    return to;
}

nv_status variant_append_primitive(nv_buffer *out, variant_primitive type, nv_bytes data, nv_error *err)
{
    NV_TRY(nv_buffer_reserve(out, 5, err));
    uint8_t *to = out->data + out->size;
    if (type == VARIANT_STRING && data.size <= LONGEST_SHORT_STRING) {
        *to++ = (uint8_t)(data.size << 2 | VARIANT_SHORT_STRING);
    } else {
        *to++ = (uint8_t)(type << 2 | VARIANT_PRIMITIVE);
        to = store_number(to, data.size, has_length(type) ? 4 : 0);
    }
    out->size = (size_t)(to - out->data);
    return nv_buffer_append(out, data.data, data.size, err);
}

static size_t size_for(size_t largest)
{
    return largest <= 0xff ? 1 : largest <= 0xffff ? 2 : largest <= 0xffffff ? 3 : 4;
}

nv_status variant_enclose(nv_buffer *out, size_t start, variant_basic_type basic, const variant_member *members,
                          size_t count, nv_error *err)
{
    size_t data_size = out->size - start;
    size_t largest_id = 0;
    for (size_t i = 0; i < count; i++)
        largest_id = MAX(largest_id, members[i].id);
    size_t is_large = count > UINT8_MAX;
    size_t count_size = is_large ? 4 : 1;
    size_t id_size = basic == VARIANT_OBJECT ? size_for(largest_id) : 0;
    size_t offset_size = size_for(data_size);
    size_t head_size = 1 + count_size + count * id_size + (count + 1) * offset_size;
    if (head_size + data_size > INT32_MAX)
        return nv_fail(err, NV_UNSUPPORTED, "a variant value would pass 2 GB");

    NV_TRY(nv_buffer_reserve(out, head_size, err));
    uint8_t *to = out->data + start;
    memmove(to + head_size, to, data_size);
    out->size += head_size;
    size_t header = (basic == VARIANT_OBJECT ? is_large << 4 | (id_size - 1) << 2 : is_large << 2) | (offset_size - 1);
    *to++ = (uint8_t)(header << 2 | basic);
    to = store_number(to, count, count_size);
    for (size_t i = 0; i < count; i++)
        to = store_number(to, members[i].id, id_size);
    for (size_t i = 0; i < count; i++)
        to = store_number(to, members[i].place, offset_size);
    store_number(to, data_size, offset_size);
    return NV_OK;
}
