/* Compression, for every file format. Each thread keeps and reuses its own library contexts. */
#pragma once

#include "base/buffer.h"

typedef enum {
    CODEC_NONE,
    CODEC_SNAPPY, /* one raw block */
    CODEC_GZIP,
    CODEC_DEFLATE, /* raw, as in Avro */
    CODEC_ZSTD,
    CODEC_LZ4_RAW,
    CODEC_LZ4_HADOOP, /* read with Hadoop's framing or without, since writers disagree; written without */
    CODEC_BROTLI,
    CODEC_BZIP2,
    CODEC_XZ,
} codec_kind;

enum {
    CODEC_DEFAULT_LEVEL = INT32_MIN,
    /* For zstd: codes each byte by its frequency, and hardly looks for repeats. It suits random text. */
    CODEC_ZSTD_FEW_MATCHES,
};

const char *codec_name(codec_kind codec);
/* Appends the compressed form of `input` to `out`. A level outside the codec's range is moved into it. */
NV_MUST_USE nv_status codec_compress(nv_buffer *out, codec_kind codec, int level, nv_bytes input, nv_error *err);
/* Fills exactly `size` bytes at `out`; any other length is NV_CORRUPT. */
NV_MUST_USE nv_status codec_decompress(uint8_t *out, size_t size, codec_kind codec, nv_bytes input, nv_error *err);
/* For input whose length is not recorded: replaces the content of `out`, and fails beyond `limit` bytes. */
NV_MUST_USE nv_status codec_decompress_unsized(nv_buffer *out, size_t limit, codec_kind codec, nv_bytes input,
                                               nv_error *err);
/* Checks what can be checked without decompressing: that the framing is whole and states `size`. */
NV_MUST_USE nv_status codec_check_framing(size_t size, codec_kind codec, nv_bytes input, nv_error *err);

uint32_t codec_crc32(nv_bytes input);
/* Of bytes that follow those whose checksum is `crc`. */
uint32_t codec_crc32_continue(uint32_t crc, nv_bytes input);
