/* The header of a zstd frame (RFC 8878, 3.1.1.1), which the library's stable interface does not expose. */
#pragma once

#include "base/bytes.h"

#include <zstd.h>

enum { ZSTD_FRAME_SINGLE_SEGMENT = 0x20, ZSTD_FRAME_FOUR_BYTE_SIZE = 0x80 };

typedef struct {
    uint8_t descriptor;
    nv_bytes window; /* empty in a single segment */
} zstd_frame_header;

/* Leaves `in` at the first block. False for anything but a frame without a checksum or a dictionary. */
static inline bool zstd_frame_read_header(zstd_frame_header *out, nv_cursor *in)
{
    enum { CHECKSUM_OR_DICTIONARY = 0x0f };
    uint32_t magic = nv_cursor_u32(in);
    out->descriptor = nv_cursor_u8(in);
    bool single = out->descriptor & ZSTD_FRAME_SINGLE_SEGMENT;
    out->window = nv_cursor_take(in, !single);
    nv_cursor_take(in, out->descriptor >> 6 ? 1U << (out->descriptor >> 6) : single);
    return magic == ZSTD_MAGICNUMBER && !(out->descriptor & CHECKSUM_OR_DICTIONARY) && !in->failed;
}
