#include "iceberg/type.h"

static const char *const NAMES[] = {
    [TYPE_BOOLEAN] = "boolean",
    [TYPE_INT] = "int",
    [TYPE_LONG] = "long",
    [TYPE_FLOAT] = "float",
    [TYPE_DOUBLE] = "double",
    [TYPE_DECIMAL] = "decimal",
    [TYPE_DATE] = "date",
    [TYPE_TIME] = "time",
    [TYPE_TIMESTAMP] = "timestamp",
    [TYPE_TIMESTAMPTZ] = "timestamptz",
    [TYPE_TIMESTAMP_NS] = "timestamp_ns",
    [TYPE_TIMESTAMPTZ_NS] = "timestamptz_ns",
    [TYPE_STRING] = "string",
    [TYPE_UUID] = "uuid",
    [TYPE_FIXED] = "fixed",
    [TYPE_BINARY] = "binary",
    [TYPE_UNKNOWN] = "unknown",
    [TYPE_VARIANT] = "variant",
    [TYPE_GEOMETRY] = "geometry",
    [TYPE_GEOGRAPHY] = "geography",
    [TYPE_STRUCT] = "struct",
    [TYPE_LIST] = "list",
    [TYPE_MAP] = "map",
};

bool type_parse_parameters(int32_t *out, size_t count, const char *text, const char *brackets)
{
    for (size_t i = 0; i < count; i++) {
        text += strspn(text, " ");
        if (*text++ != (i == 0 ? brackets[0] : ','))
            return false;
        char *end;
        int64_t number = g_ascii_strtoll(text, &end, 10);
        if (end == text || number < 0 || number > INT32_MAX)
            return false;
        out[i] = (int32_t)number;
        text = end;
    }
    return strcmp(text + strspn(text, " "), brackets + 1) == 0;
}

static bool is_word(nv_bytes text, const char *word)
{
    return text.size == strlen(word) && g_ascii_strncasecmp((const char *)text.data, word, text.size) == 0;
}

/* PyIceberg puts quotes around parameters. */
static nv_bytes parameter_between(const char *start, const char *end)
{
    while (start < end && strchr(" '", *start))
        start++;
    while (start < end && strchr(" '", end[-1]))
        end--;
    return nv_bytes_of(start, (size_t)(end - start));
}

static bool parse_spatial(field_type *type, const char *text)
{
    static const char *const ALGORITHMS[EDGES_UNKNOWN] = {"spherical", "vincenty", "thomas", "andoyer", "karney"};
    text += strspn(text, " ");
    if (*text != '(' || !g_str_has_suffix(text, ")"))
        return *text == '\0';
    const char *end = text + strlen(text) - 1;
    const char *comma = type->kind == TYPE_GEOGRAPHY ? strrchr(text, ',') : NULL;
    while (comma && type->edges < EDGES_UNKNOWN && !is_word(parameter_between(comma + 1, end), ALGORITHMS[type->edges]))
        type->edges++;
    nv_bytes crs = parameter_between(text + 1, comma ? comma : end);
    if (crs.size > 0 && !is_word(crs, "OGC:CRS84"))
        type->crs = crs;
    return true;
}

static bool parse_suffix(field_type *type, const char *text)
{
    int32_t digits[2];
    switch (type->kind) {
    case TYPE_DECIMAL:
        if (!type_parse_parameters(digits, 2, text, "()"))
            return false;
        type->precision = digits[0];
        type->scale = digits[1];
        return type->precision >= 1 && type->precision <= TYPE_MAX_PRECISION && type->scale <= TYPE_MAX_PRECISION;
    case TYPE_FIXED: return type_parse_parameters(&type->length, 1, text, "[]");
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY: return parse_spatial(type, text);
    default: return *text == '\0';
    }
}

nv_status type_parse(field_type *out, const char *text, nv_error *err)
{
    size_t length = strcspn(text, " ([");
    for (type_kind kind = TYPE_BOOLEAN; kind < TYPE_STRUCT; kind++) {
        if (!is_word(nv_bytes_of(text, length), NAMES[kind]))
            continue;
        *out = (field_type){.kind = kind};
        return parse_suffix(out, text + length) ? NV_OK : nv_fail(err, NV_CORRUPT, "type \"%s\" is malformed", text);
    }
    return nv_fail(err, NV_UNSUPPORTED, "type \"%s\" is unknown", text);
}

type_label type_name(const field_type *type)
{
    type_label label;
    if (type->kind == TYPE_DECIMAL)
        g_snprintf(label.text, sizeof label.text, "decimal(%d, %d)", type->precision, type->scale);
    else if (type->kind == TYPE_FIXED)
        g_snprintf(label.text, sizeof label.text, "fixed[%d]", type->length);
    else
        g_strlcpy(label.text, NAMES[type->kind], sizeof label.text);
    return label;
}

int32_t type_decimal_size(int32_t precision)
{
    /* A digit takes log2(10) bits, and the sign one more. */
    return (precision * 3322 / 1000 + 2 + 7) / 8;
}

int64_t type_units_per_day(const field_type *type)
{
    switch (type->kind) {
    case TYPE_DATE: return 1;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return INT64_C(86400000000);
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS: return INT64_C(86400000000000);
    default: return 0;
    }
}

nv_status type_need_id(int32_t *out, const json_t *object, const char *key, nv_error *err)
{
    int64_t id;
    NV_TRY(nv_json_need_int(&id, object, key, err));
    if (id < 0 || id > INT32_MAX)
        return nv_fail(err, NV_CORRUPT, "\"%s\" is out of range", key);
    *out = (int32_t)id;
    return NV_OK;
}
