/* The hybrid of run-length encoding and bit packing that holds levels, dictionary indices and booleans.
 * Levels and booleans are bytes in memory, and indices 32-bit. All arrays need NV_BUFFER_SLACK. */
#pragma once

#include "base/buffer.h"

typedef struct {
    nv_cursor in;
    unsigned width;
    size_t left;           /* values in the current run */
    uint32_t repeated;     /* the value of a repeated run */
    const uint8_t *packed; /* the start of a packed run; NULL in a repeated one */
    size_t packed_at;      /* values taken from it */
} rle_decoder;

/* The bits needed for values up to `largest`. */
static inline unsigned rle_width_of(uint32_t largest)
{
    return largest ? 32 - (unsigned)__builtin_clz(largest) : 0;
}

rle_decoder rle_decoder_over(nv_bytes encoded, unsigned width);
/* For bits with no run headers, as in PLAIN booleans. */
rle_decoder rle_decoder_over_packed(nv_bytes packed, unsigned width);

/* These are false when the input ends early or is malformed. */
NV_MUST_USE bool rle_decode_bytes(rle_decoder *decoder, uint8_t *out, size_t count);
NV_MUST_USE bool rle_decode_indices(rle_decoder *decoder, uint32_t *out, size_t count);
/* Skips `count` values if one run shows that all of them equal `value`. */
bool rle_skip_repeated(rle_decoder *decoder, uint32_t value, size_t count);

/* These append to `out`. */
NV_MUST_USE nv_status rle_encode_bytes(nv_buffer *out, const uint8_t *values, size_t count, unsigned width,
                                       nv_error *err);
NV_MUST_USE nv_status rle_encode_indices(nv_buffer *out, const uint32_t *values, size_t count, unsigned width,
                                         nv_error *err);
/* One bit each, with no run headers. */
NV_MUST_USE nv_status rle_pack_booleans(nv_buffer *out, const uint8_t *values, size_t count, nv_error *err);
