#include "base/json.h"

nv_status nv_json_parse(json_t **out, nv_bytes text, nv_error *err)
{
    static const uint8_t BYTE_ORDER_MARK[] = {0xef, 0xbb, 0xbf};
    if (text.size >= sizeof BYTE_ORDER_MARK && memcmp(text.data, BYTE_ORDER_MARK, sizeof BYTE_ORDER_MARK) == 0)
        text = nv_bytes_of(text.data + sizeof BYTE_ORDER_MARK, text.size - sizeof BYTE_ORDER_MARK);
    json_error_t problem;
    *out = json_loadb(text.size ? (const char *)text.data : "", text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!*out)
        return nv_fail(err, NV_CORRUPT, "invalid JSON at line %d, column %d: %s", problem.line, problem.column,
                       problem.text);
    return NV_OK;
}

typedef struct {
    nv_buffer *out;
    nv_error *err;
    nv_status status;
} sink;

static int sink_append(const char *text, size_t size, void *context)
{
    sink *to = context;
    to->status = nv_buffer_append(to->out, text, size, to->err);
    return to->status == NV_OK ? 0 : -1;
}

nv_status nv_json_write(nv_buffer *out, const json_t *json, bool indented, nv_error *err)
{
    sink to = {.out = out, .err = err};
    if (json_dump_callback(json, sink_append, &to, JSON_ENCODE_ANY | (indented ? JSON_INDENT(2) : JSON_COMPACT)) == 0)
        return NV_OK;
    NV_TRY(to.status);
    return nv_fail(err, NV_CORRUPT, "a value cannot be written as JSON");
}

static void release(void *json)
{
    json_decref(json);
}

json_t *nv_json_own(nv_arena *arena, json_t *json)
{
    return nv_arena_own(arena, json, release);
}

json_t *nv_json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static nv_status member(json_t **out, const json_t *object, const char *key, json_type type, nv_error *err)
{
    static const char *const NAMES[] = {
        [JSON_OBJECT] = "an object",
        [JSON_ARRAY] = "a list",
        [JSON_STRING] = "a string",
        [JSON_INTEGER] = "an integer",
    };
    json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return nv_fail(err, NV_CORRUPT, "\"%s\" is missing", key);
    if (json_typeof(value) != type)
        return nv_fail(err, NV_CORRUPT, "\"%s\" is not %s", key, NAMES[type]);
    if (type == JSON_STRING && strlen(json_string_value(value)) != json_string_length(value))
        return nv_fail(err, NV_CORRUPT, "\"%s\" holds a NUL character", key);
    *out = value;
    return NV_OK;
}

nv_status nv_json_need_int(int64_t *out, const json_t *object, const char *key, nv_error *err)
{
    json_t *value;
    NV_TRY(member(&value, object, key, JSON_INTEGER, err));
    *out = json_integer_value(value);
    return NV_OK;
}

nv_status nv_json_need_text(const char **out, const json_t *object, const char *key, nv_error *err)
{
    json_t *value;
    NV_TRY(member(&value, object, key, JSON_STRING, err));
    *out = json_string_value(value);
    return NV_OK;
}

nv_status nv_json_need_array(json_t **out, const json_t *object, const char *key, nv_error *err)
{
    return member(out, object, key, JSON_ARRAY, err);
}

nv_status nv_json_need_object(json_t **out, const json_t *object, const char *key, nv_error *err)
{
    return member(out, object, key, JSON_OBJECT, err);
}

static bool is_absent(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return !value || json_is_null(value);
}

nv_status nv_json_maybe_int(int64_t *out, const json_t *object, const char *key, nv_error *err)
{
    return is_absent(object, key) ? NV_OK : nv_json_need_int(out, object, key, err);
}

nv_status nv_json_maybe_text(const char **out, const json_t *object, const char *key, nv_error *err)
{
    return is_absent(object, key) ? NV_OK : nv_json_need_text(out, object, key, err);
}

nv_status nv_json_maybe_array(json_t **out, const json_t *object, const char *key, nv_error *err)
{
    return is_absent(object, key) ? NV_OK : nv_json_need_array(out, object, key, err);
}

nv_status nv_json_maybe_object(json_t **out, const json_t *object, const char *key, nv_error *err)
{
    return is_absent(object, key) ? NV_OK : nv_json_need_object(out, object, key, err);
}
