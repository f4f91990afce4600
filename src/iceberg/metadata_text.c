#include "iceberg/metadata_text.h"

bool metadata_text_oversized_id(int64_t *out, const char *digits)
{
    guint64 id;
    if (!g_ascii_string_to_unsigned(digits, 10, (guint64)INT64_MAX + 1, UINT64_MAX, &id, NULL))
        return false;
    *out = (int64_t)id;
    return true;
}

static size_t skip_any(nv_bytes text, size_t at, const char *characters)
{
    while (at < text.size && text.data[at] && strchr(characters, text.data[at]))
        at++;
    return at;
}

/* Within a string the quote would be escaped, so this finds only the ends of keys and values. */
static nv_status quote_oversized_ids(nv_buffer *out, nv_bytes text, nv_error *err)
{
    static const char KEY_END[] = "snapshot-id\"";
    size_t copied = 0;
    for (const uint8_t *key; (key = memmem(text.data + copied, text.size - copied, KEY_END, strlen(KEY_END)));) {
        size_t start = skip_any(text, (size_t)(key - text.data) + strlen(KEY_END), ": \t\r\n");
        size_t end = skip_any(text, start, "0123456789");
        g_autofree char *digits = g_strndup((const char *)text.data + start, end - start);
        int64_t id;
        g_autofree char *token = metadata_text_oversized_id(&id, digits) ? g_strdup_printf("\"%s\"", digits) : NULL;
        NV_TRY(nv_buffer_append(out, text.data + copied, (token ? start : end) - copied, err));
        if (token)
            NV_TRY(nv_buffer_append(out, token, strlen(token), err));
        copied = end;
    }
    return nv_buffer_append(out, text.data + copied, text.size - copied, err);
}

nv_status metadata_text_parse(json_t **out, nv_bytes text, nv_budget *budget, nv_error *err)
{
    nv_status status = nv_json_parse(out, text, err);
    if (status == NV_OK || text.size == 0)
        return status;
    g_auto(nv_buffer) quoted = {.budget = budget};
    NV_TRY(quote_oversized_ids(&quoted, text, err));
    return quoted.size == text.size ? status : nv_json_parse(out, nv_buffer_bytes(&quoted), err);
}
