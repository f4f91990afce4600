#include "engine/conversion.h"

#include "engine/stored_value.h"

#include <math.h>

enum { UNIX_EPOCH_JULIAN_DAY = 2440588 };
#define NANOS_PER_DAY INT64_C(86400000000000)

static bool is_plain_integer(const parquet_type *type)
{
    return (type->physical == PARQUET_INT32 || type->physical == PARQUET_INT64) &&
           (type->annotation == PARQUET_UNANNOTATED || type->annotation == PARQUET_INTEGER);
}

static bool is_date(const parquet_type *type)
{
    return type->physical == PARQUET_INT32 && type->annotation == PARQUET_DATE;
}

static bool is_bytes(const parquet_type *type)
{
    return (type->physical == PARQUET_BYTE_ARRAY || type->physical == PARQUET_FIXED) &&
           type->annotation != PARQUET_DECIMAL;
}

static bool reads_as_integer(const parquet_type *from, const parquet_type *to)
{
    bool integer = from->physical == PARQUET_INT32 || from->physical == PARQUET_INT64;
    switch (to->annotation) {
    case PARQUET_DECIMAL:
        if (is_plain_integer(from))
            return to->scale == 0;
        return from->annotation == PARQUET_DECIMAL && (integer || from->physical >= PARQUET_BYTE_ARRAY) &&
               from->scale == to->scale && from->precision <= to->precision;
    case PARQUET_UNANNOTATED: return is_plain_integer(from) && from->physical <= to->physical;
    default:
        return (integer && from->annotation == to->annotation) ||
               (is_plain_integer(from) && from->physical == to->physical) ||
               (is_date(from) && to->annotation == PARQUET_TIMESTAMP && !to->utc) ||
               (from->physical == PARQUET_INT96 && to->annotation == PARQUET_TIMESTAMP);
    }
}

bool conversion_find(conversion_kind *out, const parquet_type *from, const parquet_type *to)
{
    bool same_bytes = from->physical == to->physical && from->length == to->length && !from->is_unsigned &&
                      (from->unit == to->unit || !from->unit);
    bool same_label =
        (from->annotation == to->annotation && from->utc == to->utc && from->precision == to->precision) ||
        (is_plain_integer(from) && is_plain_integer(to));
    bool readable;
    if (from->annotation == PARQUET_ALWAYS_NULL) {
        *out = CONVERT_NO_VALUE;
        return true;
    }
    if (to->physical == PARQUET_BOOLEAN) {
        readable = same_bytes;
    } else if (to->physical == PARQUET_FLOAT || to->physical == PARQUET_DOUBLE) {
        *out = CONVERT_REAL;
        readable =
            same_bytes || from->physical == PARQUET_FLOAT || (from->annotation == PARQUET_FLOAT16 && from->length == 2);
    } else if (is_bytes(to)) {
        *out = CONVERT_FRAMING;
        readable = is_bytes(from) && (same_bytes || from->physical != to->physical);
    } else {
        *out = CONVERT_INTEGER;
        readable = reads_as_integer(from, to);
    }
    if (same_bytes)
        *out = same_label ? CONVERT_NOTHING : CONVERT_RELABEL;
    return readable;
}

static int64_t nanos_per(parquet_unit unit)
{
    return unit == PARQUET_MILLIS ? 1000000 : unit == PARQUET_MICROS ? 1000 : 1;
}

/* Readers drop what is finer than the column's unit. Spark lets microseconds wrap around on writing and on reading. */
static decimal_digits read_int96(const uint8_t *stored, parquet_unit unit)
{
    decimal_digits days = (decimal_digits)(int32_t)nv_load_u32(stored + 8) - UNIX_EPOCH_JULIAN_DAY;
    decimal_digits time = days * (NANOS_PER_DAY / nanos_per(unit)) + (int64_t)nv_load_u64(stored) / nanos_per(unit);
    return unit == PARQUET_MICROS ? (int64_t)time : time;
}

static bool read_integer(decimal_digits *out, const parquet_type *from, const parquet_type *to, nv_bytes stored)
{
    if (from->physical == PARQUET_INT96)
        *out = read_int96(stored.data, to->unit);
    else if (from->physical == PARQUET_INT32 && from->is_unsigned)
        *out = nv_load_u32(stored.data);
    else if (from->physical == PARQUET_INT32)
        *out = (int32_t)nv_load_u32(stored.data);
    else if (from->physical == PARQUET_INT64 && from->is_unsigned)
        *out = nv_load_u64(stored.data);
    else if (from->physical == PARQUET_INT64)
        *out = (int64_t)nv_load_u64(stored.data);
    else
        return stored_decimal_read(out, stored);
    if (is_date(from) && to->unit)
        *out *= NANOS_PER_DAY / nanos_per(to->unit);
    if (!from->unit || from->physical == PARQUET_INT96)
        return true;
    decimal_digits nanos = *out * nanos_per(from->unit);
    *out = nanos / nanos_per(to->unit);
    return *out * nanos_per(to->unit) == nanos;
}

static bool convert_integers(uint8_t *out, parquet_values values, const parquet_type *from, const parquet_type *to)
{
    if (from->physical == PARQUET_INT32 && to->physical == PARQUET_INT64 && !from->is_unsigned && !to->unit) {
        for (size_t i = 0; i < values.count; i++)
            nv_store_u64(out + 8 * i, (uint64_t)(int64_t)(int32_t)nv_load_u32(values.data + 4 * i));
        return true;
    }
    size_t from_width = parquet_type_width(from);
    size_t to_width = parquet_type_width(to);
    const uint8_t *at = values.data;
    for (size_t i = 0; i < values.count; i++) {
        decimal_digits integer;
        if (!read_integer(&integer, from, to, parquet_value_next(&at, from_width)) ||
            !stored_integer_write(out + i * to_width, to, integer))
            return false;
    }
    return true;
}

static float read_half(const uint8_t *stored)
{
    int exponent = stored[1] >> 2 & 0x1f;
    float fraction = (float)((stored[1] & 3) << 8 | stored[0]);
    float magnitude = exponent == 0     ? ldexpf(fraction, -24)
                      : exponent < 0x1f ? ldexpf(fraction + 1024, exponent - 25)
                      : fraction == 0   ? INFINITY
                                        : NAN;
    return stored[1] & 0x80 ? -magnitude : magnitude;
}

static void convert_reals(uint8_t *out, parquet_values values, const parquet_type *from, const parquet_type *to)
{
    for (size_t i = 0; i < values.count; i++) {
        float narrow;
        if (from->physical == PARQUET_FLOAT)
            memcpy(&narrow, values.data + 4 * i, sizeof narrow);
        else
            narrow = read_half(values.data + 2 * i);
        double wide = narrow;
        if (to->physical == PARQUET_FLOAT)
            memcpy(out + 4 * i, &narrow, sizeof narrow);
        else
            memcpy(out + 8 * i, &wide, sizeof wide);
    }
}

static nv_status fail_inexact(nv_error *err)
{
    return nv_fail(err, NV_REFUSED, "it has a value that the table's type cannot hold exactly");
}

static nv_status convert_framing(nv_buffer *out, parquet_values values, size_t from_width, size_t to_width,
                                 nv_error *err)
{
    const uint8_t *at = values.data;
    for (size_t i = 0; i < values.count; i++) {
        nv_bytes stored = parquet_value_next(&at, from_width);
        if (to_width && stored.size != to_width)
            return fail_inexact(err);
        NV_TRY(parquet_value_append(out, stored, to_width, err));
    }
    return NV_OK;
}

nv_status conversion_apply(parquet_values *values, conversion_kind kind, const parquet_type *from,
                           const parquet_type *to, nv_buffer *scratch, nv_error *err)
{
    if (kind == CONVERT_NOTHING || kind == CONVERT_RELABEL || values->count == 0)
        return NV_OK;
    size_t width = parquet_type_width(to);
    NV_TRY(nv_buffer_reset_to(scratch, kind == CONVERT_FRAMING ? 0 : values->count * width, err));
    if (kind == CONVERT_FRAMING)
        NV_TRY(convert_framing(scratch, *values, parquet_type_width(from), width, err));
    else if (kind == CONVERT_REAL)
        convert_reals(scratch->data, *values, from, to);
    else if (kind == CONVERT_NO_VALUE || !convert_integers(scratch->data, *values, from, to))
        return fail_inexact(err);
    *values = (parquet_values){scratch->data, scratch->size, values->count};
    return NV_OK;
}
