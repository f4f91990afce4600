#include "formats/parquet/rle.h"

#include "formats/parquet/kernels.h"

/* Mainstream writers give a packed run a one-byte header. */
enum { GROUP = 8, MAX_GROUPS = 63 };

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Eight values of at most eight bits move between their packed form and one byte each in three halvings. */
static void unpack_bytes(uint8_t *out, const uint8_t *in, size_t groups, unsigned width)
{
    uint64_t fours = (UINT64_C(1) << 4 * width) - 1;
    uint64_t twos = ((UINT64_C(1) << 2 * width) - 1) * UINT64_C(0x0000000100000001);
    uint64_t ones = ((UINT64_C(1) << width) - 1) * UINT64_C(0x0001000100010001);
    for (size_t group = 0; group < groups; group++) {
        uint64_t bits = nv_load_u64(in + group * width);
        bits = (bits & fours) | (bits >> 4 * width & fours) << 32;
        bits = (bits & twos) | (bits >> 2 * width & twos) << 16;
        nv_store_u64(out + group * GROUP, (bits & ones) | (bits >> width & ones) << 8);
    }
}

static void pack_bytes(uint8_t *out, const uint8_t *in, size_t groups, unsigned width)
{
    const uint64_t ones = UINT64_C(0x00ff00ff00ff00ff);
    const uint64_t twos = UINT64_C(0x0000ffff0000ffff);
    for (size_t group = 0; group < groups; group++) {
        uint64_t bits = nv_load_u64(in + group * GROUP);
        bits = (bits & ones) | (bits >> 8 & ones) << width;
        bits = (bits & twos) | (bits >> 16 & twos) << 2 * width;
        nv_store_u64(out + group * width, (bits & UINT32_MAX) | bits >> 32 << 4 * width);
    }
}

rle_decoder rle_decoder_over(nv_bytes encoded, unsigned width)
{
    return (rle_decoder){.in = nv_cursor_over(encoded), .width = width};
}

rle_decoder rle_decoder_over_packed(nv_bytes packed, unsigned width)
{
    return (rle_decoder){.width = width, .left = packed.size * 8 / width, .packed = packed.data};
}

static bool begin_run(rle_decoder *decoder)
{
    uint64_t header = nv_cursor_varint(&decoder->in);
    size_t length = MIN(header >> 1, UINT32_MAX);
    if (header & 1) {
        /* Some writers do not pad the last group. */
        nv_bytes packed = nv_cursor_take(&decoder->in, MIN(length * decoder->width, nv_cursor_left(&decoder->in)));
        decoder->packed = packed.data;
        decoder->packed_at = 0;
        decoder->left = decoder->width ? packed.size * 8 / decoder->width : length * GROUP;
    } else {
        decoder->packed = NULL;
        decoder->repeated = 0;
        for (unsigned shift = 0; shift < decoder->width; shift += 8)
            decoder->repeated |= (uint32_t)nv_cursor_u8(&decoder->in) << shift;
        decoder->left = length;
    }
    return !decoder->in.failed;
}

/* `size`, the bytes of one value in memory, is a constant in each caller. */
ALWAYS_INLINE bool decode(rle_decoder *decoder, uint8_t *out, size_t count, size_t size)
{
    const parquet_kernels *kernels = parquet_kernels_best();
    while (count > 0) {
        if (decoder->left == 0 && !begin_run(decoder))
            return false;
        size_t taken = MIN(count, decoder->left);
        if (decoder->packed) {
            size_t into_group = decoder->packed_at % GROUP;
            if (into_group)
                taken = MIN(taken, GROUP - into_group);
            const uint8_t *in = decoder->packed + decoder->packed_at / GROUP * decoder->width;
            if (size == 1)
                unpack_bytes(out, in, (taken + GROUP - 1) / GROUP, decoder->width);
            else
                kernels->unpack((uint32_t *)out, in, (taken + GROUP - 1) / GROUP, decoder->width);
            if (into_group)
                memmove(out, out + into_group * size, taken * size);
            decoder->packed_at += taken;
        } else if (size == 1) {
            memset(out, (int)decoder->repeated, taken);
        } else {
            uint32_t repeated = decoder->repeated;
            for (size_t i = 0; i < taken; i++)
                ((uint32_t *)out)[i] = repeated;
        }
        decoder->left -= taken;
        out += taken * size;
        count -= taken;
    }
    return true;
}

bool rle_decode_bytes(rle_decoder *decoder, uint8_t *out, size_t count)
{
    return decode(decoder, out, count, 1);
}

bool rle_decode_indices(rle_decoder *decoder, uint32_t *out, size_t count)
{
    return decode(decoder, (uint8_t *)out, count, sizeof *out);
}

bool rle_skip_repeated(rle_decoder *decoder, uint32_t value, size_t count)
{
    if (count == 0)
        return true;
    if (decoder->left == 0 && !begin_run(decoder))
        decoder->left = 0;
    if (decoder->packed || decoder->repeated != value || decoder->left < count)
        return false;
    decoder->left -= count;
    return true;
}

/* Whether the `count` values at `values` are all the same: they are if they equal themselves moved by one. */
ALWAYS_INLINE bool all_equal(const uint8_t *values, size_t count, size_t size)
{
    uint64_t differences = 0;
    for (size_t at = 0; at + 8 < (count - 1) * size; at += 8)
        differences |= nv_load_u64(values + at) ^ nv_load_u64(values + at + size);
    const uint8_t *last = values + count * size - 8;
    return (differences | (nv_load_u64(last) ^ nv_load_u64(last - size))) == 0;
}

ALWAYS_INLINE size_t run_length(const uint8_t *values, size_t count, size_t size)
{
    size_t length = 1;
    while (length + 16 <= count && all_equal(values + (length - 1) * size, 17, size))
        length += 16;
    while (length < count && memcmp(values + length * size, values, size) == 0)
        length++;
    return length;
}

ALWAYS_INLINE uint8_t *put_packed(uint8_t *to, const uint8_t *values, size_t count, unsigned width, size_t size)
{
    uint32_t padded[GROUP] = {0};
    size_t groups = count / GROUP;
    size_t rest = count % GROUP;
    memcpy(padded, values + groups * GROUP * size, rest * size);
    if (size == 1) {
        pack_bytes(to, values, groups, width);
        pack_bytes(to + groups * width, (const uint8_t *)padded, rest > 0, width);
    } else {
        parquet_kernels_best()->pack(to, (const uint32_t *)values, groups, width);
        parquet_kernels_best()->pack(to + groups * width, padded, rest > 0, width);
    }
    return to + (groups + (rest > 0)) * width;
}

/* A repeated run costs two headers and a value. `worthwhile`, a constant of at least GROUP, is the length that earns
 * that back, which takes narrow values longer. */
ALWAYS_INLINE nv_status encode(nv_buffer *out, const uint8_t *values, size_t count, unsigned width, size_t size,
                               size_t worthwhile, nv_error *err)
{
    NV_TRY(nv_buffer_reserve(out, (count / GROUP + 2) * (width + 2), err));
    uint8_t *to = out->data + out->size;
    while (count > 0) {
        size_t taken = 0;
        while (taken < count && taken < (size_t)MAX_GROUPS * GROUP &&
               !(taken + worthwhile <= count && all_equal(values + taken * size, worthwhile, size)))
            taken = MIN(taken + GROUP, count);
        if (taken == 0 || (taken == count && run_length(values, count, size) == count)) {
            uint32_t repeated = size == 1 ? values[0] : nv_load_u32(values);
            taken = run_length(values, count, size);
            to += nv_store_varint(to, taken << 1);
            nv_store_u32(to, repeated);
            to += (width + 7) / 8;
        } else {
            *to++ = (uint8_t)((taken + GROUP - 1) / GROUP << 1 | 1);
            to = put_packed(to, values, taken, width, size);
        }
        values += taken * size;
        count -= taken;
    }
    out->size = (size_t)(to - out->data);
    return NV_OK;
}

nv_status rle_encode_bytes(nv_buffer *out, const uint8_t *values, size_t count, unsigned width, nv_error *err)
{
    return encode(out, values, count, width, 1, 32, err);
}

nv_status rle_encode_indices(nv_buffer *out, const uint32_t *values, size_t count, unsigned width, nv_error *err)
{
    if (width > 8)
        return encode(out, (const uint8_t *)values, count, width, sizeof *values, GROUP, err);
    return encode(out, (const uint8_t *)values, count, width, sizeof *values, 12, err);
}

nv_status rle_pack_booleans(nv_buffer *out, const uint8_t *values, size_t count, nv_error *err)
{
    NV_TRY(nv_buffer_reserve(out, count / GROUP + 1, err));
    if (count > 0)
        out->size = (size_t)(put_packed(out->data + out->size, values, count, 1, 1) - out->data);
    return NV_OK;
}
