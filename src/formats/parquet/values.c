#include "formats/parquet/values.h"

#include "formats/parquet/kernels.h"

nv_status parquet_value_append(nv_buffer *out, nv_bytes value, size_t width, nv_error *err)
{
    uint32_t length = (uint32_t)value.size;
    if (!width)
        NV_TRY(nv_buffer_append(out, &length, sizeof length, err));
    return nv_buffer_append(out, value.data, value.size, err);
}

nv_status parquet_values_take(parquet_values *out, nv_cursor *in, size_t count, size_t width, nv_error *err)
{
    size_t left = nv_cursor_left(in);
    size_t size = count * width;
    size_t walked = width ? count : 0;
    for (; walked < count && size + 4 <= left; walked++)
        size += 4 + (size_t)nv_load_u32(in->at + size);
    if (walked < count || size > left)
        return nv_fail(err, NV_CORRUPT, "a page holds fewer values than it states");
    *out = (parquet_values){nv_cursor_take(in, size).data, size, count};
    return NV_OK;
}

nv_status parquet_dictionary_index(parquet_dictionary *out, parquet_values values, size_t width, nv_buffer *offsets,
                                   nv_error *err)
{
    *out = (parquet_dictionary){.values = values, .width = width};
    if (width)
        return NV_OK;
    NV_TRY(nv_buffer_reset_to(offsets, (values.count + 1) * sizeof(uint32_t), err));
    uint32_t *offset = (uint32_t *)offsets->data;
    uint32_t at = 0;
    for (size_t i = 0; i < values.count; i++) {
        offset[i] = at;
        at += 4 + nv_load_u32(values.data + at);
    }
    offset[values.count] = at;
    out->offsets = offset;
    return NV_OK;
}

static nv_status gather_byte_arrays(nv_buffer *out, const parquet_dictionary *dictionary, const uint32_t *indices,
                                    size_t count, nv_error *err)
{
    const uint32_t *offsets = dictionary->offsets;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += offsets[indices[i] + 1] - offsets[indices[i]];
    NV_TRY(nv_buffer_reserve(out, total, err));
    uint8_t *to = out->data + out->size;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *from = dictionary->values.data + offsets[indices[i]];
        size_t size = offsets[indices[i] + 1] - offsets[indices[i]];
        /* Both sides have slack, and a copy of fixed size needs neither a call nor a branch on the length. */
        if (size <= NV_BUFFER_SLACK)
            memcpy(to, from, NV_BUFFER_SLACK);
        else
            memcpy(to, from, size);
        to += size;
    }
    out->size += total;
    return NV_OK;
}

nv_status parquet_dictionary_gather(nv_buffer *out, const parquet_dictionary *dictionary, const uint32_t *indices,
                                    size_t count, nv_error *err)
{
    size_t width = dictionary->width;
    if (!width)
        return gather_byte_arrays(out, dictionary, indices, count, err);
    NV_TRY(nv_buffer_reserve(out, count * width, err));
    uint8_t *to = out->data + out->size;
    if (width == 4) {
        parquet_kernels_best()->gather_32(to, dictionary->values.data, indices, count);
    } else if (width == 8) {
        parquet_kernels_best()->gather_64(to, dictionary->values.data, indices, count);
    } else {
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * width, dictionary->values.data + indices[i] * width, width);
    }
    out->size += count * width;
    return NV_OK;
}
