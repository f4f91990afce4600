/* Turns the encodings that neve reads but does not write (the delta family and BYTE_STREAM_SPLIT) into PLAIN. */
#pragma once

#include "formats/parquet/page.h"

/* Replaces the content of `out` with the page's values, of which there are at most `max_count`. */
NV_MUST_USE nv_status parquet_transcode(nv_buffer *out, int32_t encoding, const parquet_type *type, nv_bytes encoded,
                                        size_t max_count, nv_error *err);
