#include "formats/parquet/transcode.h"

static nv_status fail_corrupt(nv_error *err)
{
    return nv_fail(err, NV_CORRUPT, "a delta-encoded page is corrupt");
}

/* Reads past the value's last byte, into the page's slack. */
static uint64_t bits_at(const uint8_t *packed, size_t bit, unsigned width)
{
    uint64_t low = nv_load_u64(packed + bit / 8) >> (bit % 8);
    uint64_t high = (uint64_t)packed[bit / 8 + 8] << (63 - bit % 8) << 1;
    return width == 64 ? low | high : (low | high) & ((UINT64_C(1) << width) - 1);
}

/* DELTA_BINARY_PACKED, into integers of `size` bytes. Sums wrap, as the format requires. */
static nv_status read_deltas(nv_buffer *out, nv_cursor *in, size_t size, size_t max_count, nv_error *err)
{
    uint64_t per_block = nv_cursor_varint(in);
    uint64_t miniblocks = nv_cursor_varint(in);
    uint64_t count = nv_cursor_varint(in);
    uint64_t value = (uint64_t)nv_cursor_zigzag(in);
    if (in->failed || count > max_count || per_block > INT32_MAX || miniblocks == 0 || per_block < miniblocks ||
        per_block / miniblocks % 8 != 0)
        return fail_corrupt(err);
    size_t per_miniblock = per_block / miniblocks;

    /* Each store writes eight bytes, of which the next keeps `size`. */
    NV_TRY(nv_buffer_reset_to(out, count * size, err));
    nv_store_u64(out->data, value);
    for (size_t done = 1; done < count;) {
        uint64_t min_delta = (uint64_t)nv_cursor_zigzag(in);
        nv_bytes widths = nv_cursor_take(in, miniblocks);
        if (in->failed)
            return fail_corrupt(err);
        for (size_t m = 0; m < widths.size && done < count; m++) {
            unsigned width = widths.data[m];
            size_t wanted = MIN(per_miniblock, count - done);
            /* Some writers do not pad the last miniblock. */
            nv_bytes packed = nv_cursor_take(in, MIN(per_miniblock / 8 * width, nv_cursor_left(in)));
            if (!packed.data || width > 64 || packed.size * 8 < wanted * width)
                return fail_corrupt(err);
            for (size_t i = 0; i < wanted; i++, done++) {
                value += min_delta + bits_at(packed.data, i * width, width);
                nv_store_u64(out->data + done * size, value);
            }
        }
    }
    return NV_OK;
}

/* DELTA_LENGTH_BYTE_ARRAY, and with `prefixed` DELTA_BYTE_ARRAY, where each value begins with part of the last. */
static nv_status read_byte_arrays(nv_buffer *out, nv_cursor *in, bool prefixed, size_t width, size_t max_count,
                                  nv_error *err)
{
    g_auto(nv_buffer) prefixes = {.budget = out->budget};
    g_auto(nv_buffer) suffixes = {.budget = out->budget};
    if (prefixed)
        NV_TRY(read_deltas(&prefixes, in, 4, max_count, err));
    NV_TRY(read_deltas(&suffixes, in, 4, max_count, err));
    if (prefixed && prefixes.size != suffixes.size)
        return fail_corrupt(err);

    size_t last_start = 0;
    for (size_t at = 0; at < suffixes.size; at += 4) {
        size_t shared = prefixed ? nv_load_u32(prefixes.data + at) : 0;
        nv_bytes suffix = nv_cursor_take(in, nv_load_u32(suffixes.data + at));
        size_t size = shared + suffix.size;
        if (in->failed || shared > out->size - last_start || (width ? size != width : size > INT32_MAX))
            return fail_corrupt(err);
        NV_TRY(nv_buffer_reserve(out, 4 + size, err));
        nv_store_u32(out->data + out->size, (uint32_t)size);
        size_t start = out->size + (width ? 0 : 4);
        memcpy(out->data + start, out->data + last_start, shared);
        memcpy(out->data + start + shared, suffix.data, suffix.size);
        last_start = start;
        out->size = start + size;
    }
    return NV_OK;
}

static nv_status join_streams(nv_buffer *out, nv_bytes encoded, size_t width, nv_error *err)
{
    if (encoded.size % width != 0)
        return nv_fail(err, NV_CORRUPT, "a page of split byte streams is corrupt");
    size_t count = encoded.size / width;
    NV_TRY(nv_buffer_reset_to(out, encoded.size, err));
    for (size_t stream = 0; stream < width && count > 0; stream++) {
        for (size_t i = 0; i < count; i++)
            out->data[i * width + stream] = encoded.data[stream * count + i];
    }
    return NV_OK;
}

nv_status parquet_transcode(nv_buffer *out, int32_t encoding, const parquet_type *type, nv_bytes encoded,
                            size_t max_count, nv_error *err)
{
    nv_cursor in = nv_cursor_over(encoded);
    size_t width = parquet_type_width(type);
    parquet_physical physical = type->physical;
    NV_TRY(nv_buffer_reset_to(out, 0, err));
    if (encoded.size == 0)
        return NV_OK;
    if (encoding == PARQUET_DELTA_BINARY_PACKED && (physical == PARQUET_INT32 || physical == PARQUET_INT64))
        return read_deltas(out, &in, width, max_count, err);
    if (encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY && physical == PARQUET_BYTE_ARRAY)
        return read_byte_arrays(out, &in, false, width, max_count, err);
    if (encoding == PARQUET_DELTA_BYTE_ARRAY && physical >= PARQUET_BYTE_ARRAY)
        return read_byte_arrays(out, &in, true, width, max_count, err);
    if (encoding == PARQUET_BYTE_STREAM_SPLIT && width > 0)
        return join_streams(out, encoded, width, err);
    return nv_fail(err, NV_UNSUPPORTED, "a page uses encoding %d, which neve cannot read for this type", encoding);
}
