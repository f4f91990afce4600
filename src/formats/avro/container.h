/* What the reader and the writer of Avro container files agree on. */
#pragma once

#include "formats/codec.h"

#define AVRO_MAGIC "Obj\1"
enum { AVRO_MAGIC_SIZE = 4, AVRO_SYNC_SIZE = 16, AVRO_CRC_SIZE = 4 };

typedef struct {
    const char *key;
    nv_bytes value;
} avro_header_entry;

/* The name of a codec in `avro.codec`, or NULL when Avro lacks it. */
static inline const char *avro_codec_name(codec_kind codec)
{
    switch (codec) {
    case CODEC_NONE: return "null";
    case CODEC_DEFLATE: return "deflate";
    case CODEC_SNAPPY: return "snappy";
    case CODEC_ZSTD: return "zstandard";
    case CODEC_BZIP2: return "bzip2";
    case CODEC_XZ: return "xz";
    default: return NULL;
    }
}
