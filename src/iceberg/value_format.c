/* Values as text and as JSON. value_parse.c reads them back. */
#include "iceberg/calendar.h"
#include "iceberg/value.h"

#include <inttypes.h>
#include <math.h>

static void append_date(GString *out, int64_t days)
{
    calendar_date date = calendar_date_of(days);
    const char *sign = date.year < 0 ? "-" : date.year > 9999 ? "+" : "";
    g_string_append_printf(out, "%s%04" PRId64 "-%02d-%02d", sign, ABS(date.year), date.month, date.day);
}

static void append_time(GString *out, int64_t units, int64_t per_second)
{
    int64_t seconds = units / per_second;
    g_string_append_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60,
                           seconds % 60);
    if (units % per_second)
        g_string_append_printf(out, ".%0*" PRId64, per_second == G_USEC_PER_SEC ? 6 : 9, units % per_second);
}

static void append_integer(GString *out, int64_t integer, const field_type *type)
{
    int64_t per_day = type_units_per_day(type);
    if (type->kind == TYPE_BOOLEAN)
        g_string_append(out, integer ? "true" : "false");
    else if (type->kind == TYPE_TIME)
        append_time(out, integer, G_USEC_PER_SEC);
    else if (per_day == 0)
        g_string_append_printf(out, "%" PRId64, integer);
    else
        append_date(out, floor_divide(integer, per_day));

    if (per_day > 1) {
        g_string_append_c(out, 'T');
        append_time(out, floor_remainder(integer, per_day), per_day / 86400);
    }
    if (type->kind == TYPE_TIMESTAMPTZ || type->kind == TYPE_TIMESTAMPTZ_NS)
        g_string_append(out, "+00:00");
}

/* With the fewest digits that read back exactly. */
static void append_real(GString *out, double real, const field_type *type)
{
    if (!isfinite(real)) {
        g_string_append(out, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
        return;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (int digits = 6; digits <= 17; digits++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        double read_back = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, real), NULL);
        if ((type->kind == TYPE_FLOAT ? (float)read_back : read_back) == real)
            break;
    }
    g_string_append(out, text);
    if (!strpbrk(text, ".e"))
        g_string_append(out, ".0");
}

static void append_decimal(GString *out, decimal_digits digits, int32_t scale)
{
    if (digits < 0)
        g_string_append_c(out, '-');
    gssize start = (gssize)out->len;
    for (int32_t place = 0; digits != 0 || place <= scale; place++, digits /= 10) {
        if (place == scale && scale > 0)
            g_string_insert_c(out, start, '.');
        g_string_insert_c(out, start, (char)('0' + ABS((int)(digits % 10))));
    }
}

static void append_bytes(GString *out, nv_bytes bytes, type_kind kind)
{
    if (kind == TYPE_STRING) {
        g_string_append_len(out, (const char *)bytes.data, (gssize)bytes.size);
        return;
    }
    const char *digits = kind == TYPE_UUID ? "0123456789abcdef" : "0123456789ABCDEF";
    for (size_t i = 0; i < bytes.size; i++) {
        if (kind == TYPE_UUID && i >= 4 && i <= 10 && i % 2 == 0)
            g_string_append_c(out, '-');
        g_string_append_c(out, digits[bytes.data[i] >> 4]);
        g_string_append_c(out, digits[bytes.data[i] & 15]);
    }
}

static GString *format_value(value item, const field_type *type)
{
    GString *out = g_string_new(NULL);
    switch (item.kind) {
    case VALUE_NULL: g_string_append(out, "null"); break;
    case VALUE_INTEGER: append_integer(out, item.integer, type); break;
    case VALUE_REAL: append_real(out, item.real, type); break;
    case VALUE_DECIMAL: append_decimal(out, item.decimal, type->scale); break;
    case VALUE_BYTES: append_bytes(out, item.bytes, type->kind); break;
    }
    return out;
}

char *value_to_text(value item, const field_type *type, nv_arena *arena)
{
    g_autoptr(GString) text = format_value(item, type);
    return nv_arena_text(arena, text->str);
}

json_t *value_to_json(value item, const field_type *type)
{
    if (item.kind == VALUE_NULL)
        return json_null();
    if (type->kind == TYPE_BOOLEAN)
        return json_boolean(item.integer);
    if (type->kind == TYPE_INT || type->kind == TYPE_LONG)
        return json_integer(item.integer);
    if (item.kind == VALUE_REAL && isfinite(item.real))
        return json_real(item.real);
    /* JSON cannot hold a string that breaks UTF-8, but files can. */
    if (type->kind == TYPE_STRING && !value_is_utf8(item.bytes))
        return json_pack("{so}", "bytes", value_to_json(item, &(field_type){.kind = TYPE_BINARY}));
    g_autoptr(GString) text = format_value(item, type);
    return json_stringn(text->str, text->len);
}
