/* Puts bytes in front of compressed data without decompressing it.
 *
 * zstd and snappy can both hold bytes as they are, and refer to earlier output only by distance. So a new header and
 * one literal run before the old blocks make an ordinary stream, which any decoder reads. */
#pragma once

#include "formats/codec.h"

/* Whether `compressed`, whose framing has been checked, has a form that allows it. */
bool codec_can_prepend(codec_kind codec, nv_bytes compressed);
/* `head` followed by `*rest` is then the compressed form of `literal`, which is not empty, followed by the `size` bytes
 * that `compressed` holds. Replaces the content of `head`. */
NV_MUST_USE nv_status codec_prepend(nv_buffer *head, nv_bytes *rest, codec_kind codec, nv_bytes literal,
                                    nv_bytes compressed, size_t size, nv_error *err);
