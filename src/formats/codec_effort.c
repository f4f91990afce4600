#include "formats/codec_effort.h"

#include "formats/zstd_frame.h"

/* Fitted to DuckDB's scans. A stream's share is mostly building its tables. */
#define PER_STREAM 8000.0
#define PER_MATCH 6.0
#define PER_CODED_LITERAL 0.7

enum { RAW, REPEATED, COMPRESSED };

/* A compressed block is its literals, then the number of its matches (RFC 8878, 3.1.1.3). */
static double block_effort(nv_cursor block)
{
    uint64_t header = nv_cursor_u8(&block);
    unsigned kind = header & 3;
    unsigned form = header >> 2 & 3;
    unsigned length = kind >= COMPRESSED ? MAX(form, 1) + 2 : form == 1 ? 2 : form == 3 ? 3 : 1;
    for (unsigned i = 1; i < length; i++)
        header |= (uint64_t)nv_cursor_u8(&block) << 8 * i;

    uint64_t coded_literals = 0;
    if (kind >= COMPRESSED) {
        unsigned bits = 4 * length - 2;
        coded_literals = header >> 4 & ((1U << bits) - 1);
        nv_cursor_take(&block, header >> (4 + bits));
    } else {
        nv_cursor_take(&block, kind == REPEATED ? 1 : header >> (length == 1 ? 3 : 4));
    }
    unsigned matches = nv_cursor_u8(&block);
    if (matches == 255) {
        matches = 0x7f00U + nv_cursor_u8(&block);
        matches += 256U * nv_cursor_u8(&block);
    } else if (matches >= 128) {
        matches = (matches - 128) * 256 + nv_cursor_u8(&block);
    }
    return PER_MATCH * matches + PER_CODED_LITERAL * (double)coded_literals;
}

double codec_decode_effort(codec_kind codec, nv_bytes compressed)
{
    double effort = codec == CODEC_NONE ? 0 : PER_STREAM;
    nv_cursor in = nv_cursor_over(compressed);
    zstd_frame_header frame;
    bool last = codec != CODEC_ZSTD || !zstd_frame_read_header(&frame, &in);
    while (!last && !in.failed) {
        uint32_t header = 0;
        for (unsigned shift = 0; shift < 24; shift += 8)
            header |= (uint32_t)nv_cursor_u8(&in) << shift;
        unsigned kind = header >> 1 & 3;
        nv_bytes block = nv_cursor_take(&in, kind == REPEATED ? 1 : header >> 3);
        effort += kind == COMPRESSED ? block_effort(nv_cursor_over(block)) : 0;
        last = header & 1;
    }
    return effort;
}
