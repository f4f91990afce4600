/* From the text of a metadata file to its document. Private to this folder. */
#pragma once

#include "base/json.h"

/* As nv_json_parse, but a snapshot id that is too large for a signed 64-bit integer becomes a string of its digits. */
NV_MUST_USE nv_status metadata_text_parse(json_t **out, nv_bytes text, nv_budget *budget, nv_error *err);
/* Whether `digits` is such an id: 2^63 or more, and under 2^64. `*out` is the signed number with the same bits. */
bool metadata_text_oversized_id(int64_t *out, const char *digits);
