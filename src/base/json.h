/* JSON trees. Jansson keeps 64-bit integers and the order of keys (C13); include it through this header. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The caller owns `*out`. Fails with NV_CORRUPT, and the line. */
NV_MUST_USE nv_status nv_json_parse(json_t **out, nv_bytes text, nv_error *err);
/* Appends the document to `out`, on one line or indented. */
NV_MUST_USE nv_status nv_json_write(nv_buffer *out, const json_t *json, bool indented, nv_error *err);
/* Hands one reference to the arena, and returns `json`. */
json_t *nv_json_own(nv_arena *arena, json_t *json);
/* A string from text that may not be UTF-8, such as a file name or message; null for NULL. */
json_t *nv_json_text(const char *text);

/* Members that must be there: anything else fails with NV_CORRUPT and names the key. Results are borrowed. */
NV_MUST_USE nv_status nv_json_need_int(int64_t *out, const json_t *object, const char *key, nv_error *err);
NV_MUST_USE nv_status nv_json_need_text(const char **out, const json_t *object, const char *key, nv_error *err);
NV_MUST_USE nv_status nv_json_need_array(json_t **out, const json_t *object, const char *key, nv_error *err);
NV_MUST_USE nv_status nv_json_need_object(json_t **out, const json_t *object, const char *key, nv_error *err);

/* Members that may be absent or null, in which case `*out` keeps its value. A wrong type still fails. */
NV_MUST_USE nv_status nv_json_maybe_int(int64_t *out, const json_t *object, const char *key, nv_error *err);
NV_MUST_USE nv_status nv_json_maybe_text(const char **out, const json_t *object, const char *key, nv_error *err);
NV_MUST_USE nv_status nv_json_maybe_array(json_t **out, const json_t *object, const char *key, nv_error *err);
NV_MUST_USE nv_status nv_json_maybe_object(json_t **out, const json_t *object, const char *key, nv_error *err);
