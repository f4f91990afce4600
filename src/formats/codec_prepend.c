#include "formats/codec_prepend.h"

#include "formats/zstd_frame.h"

/* No zstd window is smaller, so a raw block of this size is valid in any frame. */
enum { SMALLEST_WINDOW = 1 << 10 };
enum { SNAPPY_FOUR_BYTE_LITERAL = 63 << 2 };

bool codec_can_prepend(codec_kind codec, nv_bytes compressed)
{
    if (codec != CODEC_ZSTD)
        return codec == CODEC_NONE || (codec == CODEC_SNAPPY && compressed.size > 0);
    nv_cursor in = nv_cursor_over(compressed);
    zstd_frame_header frame;
    return zstd_frame_read_header(&frame, &in) &&
           ZSTD_findFrameCompressedSize(compressed.data, compressed.size) == compressed.size;
}

static nv_status prepend_zstd(nv_buffer *head, nv_cursor *in, nv_bytes literal, uint32_t total, nv_error *err)
{
    zstd_frame_header frame;
    zstd_frame_read_header(&frame, in);
    uint8_t start[] = {0, 0, 0, 0, (frame.descriptor & ZSTD_FRAME_SINGLE_SEGMENT) | ZSTD_FRAME_FOUR_BYTE_SIZE};
    nv_store_u32(start, ZSTD_MAGICNUMBER);
    NV_TRY(nv_buffer_append(head, start, sizeof start, err));
    NV_TRY(nv_buffer_append(head, frame.window.data, frame.window.size, err));
    NV_TRY(nv_buffer_append(head, &total, sizeof total, err));
    for (size_t at = 0; at < literal.size; at += SMALLEST_WINDOW) {
        uint32_t raw_block = (uint32_t)MIN(literal.size - at, SMALLEST_WINDOW) << 3;
        NV_TRY(nv_buffer_append(head, &raw_block, 3, err));
        NV_TRY(nv_buffer_append(head, literal.data + at, raw_block >> 3, err));
    }
    return NV_OK;
}

static nv_status prepend_snappy(nv_buffer *head, nv_cursor *in, nv_bytes literal, uint32_t total, nv_error *err)
{
    uint8_t start[NV_VARINT_MAX + 5];
    size_t size = nv_store_varint(start, total);
    start[size] = SNAPPY_FOUR_BYTE_LITERAL;
    nv_store_u32(start + size + 1, (uint32_t)literal.size - 1);
    nv_cursor_varint(in);
    NV_TRY(nv_buffer_append(head, start, size + 5, err));
    return nv_buffer_append(head, literal.data, literal.size, err);
}

nv_status codec_prepend(nv_buffer *head, nv_bytes *rest, codec_kind codec, nv_bytes literal, nv_bytes compressed,
                        size_t size, nv_error *err)
{
    nv_cursor in = nv_cursor_over(compressed);
    uint32_t total = (uint32_t)(literal.size + size);
    head->size = 0;
    if (codec == CODEC_ZSTD)
        NV_TRY(prepend_zstd(head, &in, literal, total, err));
    else if (codec == CODEC_SNAPPY)
        NV_TRY(prepend_snappy(head, &in, literal, total, err));
    else
        NV_TRY(nv_buffer_append(head, literal.data, literal.size, err));
    *rest = nv_cursor_take(&in, nv_cursor_left(&in));
    return NV_OK;
}
