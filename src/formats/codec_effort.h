/* How much work decompressing will be, from the headers alone.
 *
 * Size does not tell. On small inputs zstd takes many short matches that save few bytes, and each costs a reader as
 * much as eight literal bytes. */
#pragma once

#include "formats/codec.h"

/* Roughly nanoseconds, beyond the cost of the output itself. Only the ratio of two results has a meaning. */
double codec_decode_effort(codec_kind codec, nv_bytes compressed);
