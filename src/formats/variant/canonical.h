/* One spelling for each variant value, to compare or hash it by. */
#pragma once

#include "base/buffer.h"

/* Appends bytes that are equal just when the values are, whatever the order of the dictionary and of an object's
 * members, and whatever widths the writer chose. Integers and decimals compare by their number, as the encoding
 * defines: 1 equals 1.00. The bytes are not themselves a variant. */
NV_MUST_USE nv_status variant_append_canonical(nv_buffer *out, nv_bytes metadata, nv_bytes value, nv_error *err);
