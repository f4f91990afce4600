/* Values from text and from JSON. */
#include "iceberg/calendar.h"
#include "iceberg/value.h"

static bool accept(nv_cursor *text, char wanted)
{
    bool found = text->at < text->end && g_ascii_toupper((char)*text->at) == wanted;
    text->at += found;
    return found;
}

static void expect(nv_cursor *text, char wanted)
{
    if (!accept(text, wanted))
        nv_cursor_fail(text);
}

static bool at_digit(const nv_cursor *text)
{
    return text->at < text->end && g_ascii_isdigit(*text->at);
}

static int take_sign(nv_cursor *text)
{
    if (accept(text, '-'))
        return -1;
    accept(text, '+');
    return 1;
}

static int take_number(nv_cursor *text, int min_digits, int max_digits, int largest)
{
    int number = 0;
    int count = 0;
    for (; count < max_digits && at_digit(text); count++)
        number = number * 10 + (nv_cursor_u8(text) - '0');
    if (count < min_digits || number > largest)
        nv_cursor_fail(text);
    return number;
}

/* A number times ten to the `scale`. Fails unless that is whole, and has at most `precision` digits. */
static decimal_digits take_scaled(nv_cursor *text, int32_t precision, int32_t scale)
{
    int sign = take_sign(text);
    decimal_digits digits = 0;
    int64_t length = 0; /* of `digits` */
    int64_t zeros = 0;  /* seen, but not yet in `digits`: they may be trailing ones */
    int64_t shift = scale;
    bool any = false;
    for (bool fraction = false; at_digit(text) || (!fraction && (fraction = accept(text, '.')));) {
        if (!at_digit(text))
            break;
        int digit = nv_cursor_u8(text) - '0';
        any = true;
        shift -= fraction;
        if (digit == 0) {
            zeros += digits != 0;
            continue;
        }
        length += zeros + 1;
        if (length > precision)
            break;
        for (; zeros > 0; zeros--)
            digits *= 10;
        digits = digits * 10 + digit;
    }
    if (accept(text, 'E')) {
        int64_t exponent_sign = take_sign(text);
        shift += exponent_sign * take_number(text, 1, 3, 999);
    }
    shift = digits == 0 ? 0 : shift + zeros;
    if (!any || length > precision || shift < 0 || length + shift > precision)
        nv_cursor_fail(text);
    for (; shift > 0 && !text->failed; shift--)
        digits *= 10;
    return sign * digits;
}

static int64_t take_date(nv_cursor *text)
{
    calendar_date date = {.year = take_sign(text)};
    date.year *= take_number(text, 4, 7, INT32_MAX);
    expect(text, '-');
    date.month = take_number(text, 2, 2, 12);
    expect(text, '-');
    date.day = take_number(text, 2, 2, 31);
    int64_t days = calendar_days_of(date);
    calendar_date real = calendar_date_of(days);
    if (real.month != date.month || real.day != date.day)
        nv_cursor_fail(text);
    return days;
}

static int64_t take_time(nv_cursor *text, int64_t per_second)
{
    int64_t seconds = INT64_C(3600) * take_number(text, 2, 2, 23);
    expect(text, ':');
    seconds += INT64_C(60) * take_number(text, 2, 2, 59);
    if (accept(text, ':'))
        seconds += take_number(text, 2, 2, 59);
    int64_t units = seconds * per_second;
    if (accept(text, '.')) {
        for (int64_t worth = per_second / 10; at_digit(text); worth /= 10)
            units += worth * take_number(text, 1, 1, worth > 0 ? 9 : 0);
    }
    return units;
}

/* Seconds ahead of UTC. */
static int64_t take_zone(nv_cursor *text)
{
    if (nv_cursor_left(text) == 0 || accept(text, 'Z'))
        return 0;
    if (at_digit(text))
        nv_cursor_fail(text);
    int64_t sign = take_sign(text);
    int64_t minutes = INT64_C(60) * take_number(text, 2, 2, 18);
    if (accept(text, ':') || at_digit(text))
        minutes += take_number(text, 2, 2, 59);
    return sign * minutes * 60;
}

static decimal_digits take_instant(nv_cursor *text, int64_t per_day)
{
    decimal_digits units = (decimal_digits)take_date(text) * per_day;
    if (per_day > 1 && (accept(text, 'T') || accept(text, ' '))) {
        int64_t per_second = per_day / 86400;
        units += take_time(text, per_second);
        units -= (decimal_digits)take_zone(text) * per_second;
    }
    return units;
}

static int64_t take_integer(nv_cursor *text, const field_type *type)
{
    if (type->kind == TYPE_BOOLEAN) {
        bool truth = accept(text, 'T');
        for (const char *rest = truth ? "RUE" : "FALSE"; *rest; rest++)
            expect(text, *rest);
        return truth;
    }
    if (type->kind == TYPE_TIME)
        return take_time(text, G_USEC_PER_SEC);
    int64_t per_day = type_units_per_day(type);
    decimal_digits number = per_day ? take_instant(text, per_day) : take_scaled(text, 20, 0);
    bool narrow = type->kind == TYPE_INT || type->kind == TYPE_DATE;
    if (number != (narrow ? (int32_t)number : (int64_t)number))
        nv_cursor_fail(text);
    return (int64_t)number;
}

static double take_real(nv_cursor *text, const field_type *type)
{
    g_autofree char *copy = g_strndup((const char *)text->at, nv_cursor_left(text));
    char *end;
    double real = g_ascii_strtod(copy, &end);
    if (end == copy)
        nv_cursor_fail(text);
    else
        text->at += end - copy;
    return type->kind == TYPE_FLOAT ? (float)real : real;
}

static nv_bytes take_bytes(nv_cursor *text, const field_type *type, nv_arena *arena)
{
    if (type->kind == TYPE_STRING)
        return nv_arena_bytes(arena, nv_cursor_take(text, nv_cursor_left(text)));
    uint8_t *bytes = nv_arena_make(arena, uint8_t, nv_cursor_left(text) / 2 + 1);
    size_t size = 0;
    while (nv_cursor_left(text) > 0) {
        if (type->kind == TYPE_UUID)
            accept(text, '-');
        int high = g_ascii_xdigit_value((char)nv_cursor_u8(text));
        int low = g_ascii_xdigit_value((char)nv_cursor_u8(text));
        if (high < 0 || low < 0)
            nv_cursor_fail(text);
        bytes[size++] = (uint8_t)(high * 16 + low);
    }
    if ((type->kind == TYPE_UUID && size != 16) || (type->kind == TYPE_FIXED && size != (size_t)type->length))
        nv_cursor_fail(text);
    return nv_bytes_of(bytes, size);
}

nv_status value_from_text(value *out, const field_type *type, nv_bytes text, nv_arena *arena, nv_error *err)
{
    nv_cursor cursor = nv_cursor_over(text);
    switch (value_kind_of(type)) {
    case VALUE_INTEGER: *out = value_of_integer(take_integer(&cursor, type)); break;
    case VALUE_REAL: *out = value_of_real(take_real(&cursor, type)); break;
    case VALUE_DECIMAL: *out = value_of_decimal(take_scaled(&cursor, type->precision, type->scale)); break;
    case VALUE_BYTES: *out = value_of_bytes(take_bytes(&cursor, type, arena)); break;
    case VALUE_NULL: return nv_fail(err, NV_UNSUPPORTED, "type %s has no single values", type_name(type).text);
    }
    if (cursor.failed || nv_cursor_left(&cursor) > 0)
        return nv_fail(err, NV_USAGE, "'%.*s' is not a valid %s", (int)MIN(text.size, 200), (const char *)text.data,
                       type_name(type).text);
    return NV_OK;
}

nv_status value_from_json(value *out, const field_type *type, const json_t *json, nv_arena *arena, nv_error *err)
{
    int64_t integer = json_integer_value(json);
    if (!json || json_is_null(json)) {
        *out = (value){0};
    } else if (json_is_boolean(json) && type->kind == TYPE_BOOLEAN) {
        *out = value_of_integer(json_is_true(json));
    } else if (json_is_integer(json) &&
               (type->kind == TYPE_LONG || (type->kind == TYPE_INT && integer == (int32_t)integer))) {
        *out = value_of_integer(integer);
    } else if (json_is_number(json) && type_is_floating(type)) {
        *out = value_of_real(type->kind == TYPE_FLOAT ? (float)json_number_value(json) : json_number_value(json));
    } else if (type->kind == TYPE_STRING && json_is_string(json_object_get(json, "bytes"))) {
        return value_from_json(out, &(field_type){.kind = TYPE_BINARY}, json_object_get(json, "bytes"), arena, err);
    } else if (json_is_string(json)) {
        nv_bytes text = nv_bytes_of(json_string_value(json), json_string_length(json));
        nv_status status = value_from_text(out, type, text, arena, err);
        return status == NV_USAGE ? nv_fail(err, NV_CORRUPT, "%s", err->message) : status;
    } else {
        return nv_fail(err, NV_CORRUPT, "a JSON value is not a valid %s", type_name(type).text);
    }
    return NV_OK;
}

nv_status optional_int_from_json(optional_int *out, const json_t *object, const char *key, nv_error *err)
{
    *out = (optional_int){.present = json_is_integer(json_object_get(object, key))};
    return nv_json_maybe_int(&out->value, object, key, err);
}
