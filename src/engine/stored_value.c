#include "engine/stored_value.h"

#include "formats/parquet/values.h"

typedef unsigned __int128 decimal_bits;

bool stored_decimal_read(decimal_digits *out, nv_bytes stored)
{
    decimal_digits digits = stored.size > 0 && stored.data[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < stored.size; i++) {
        decimal_digits shifted = (decimal_digits)((decimal_bits)digits << 8 | stored.data[i]);
        if (shifted >> 8 != digits)
            return false;
        digits = shifted;
    }
    *out = digits;
    return true;
}

bool stored_integer_write(uint8_t *out, const parquet_type *type, decimal_digits integer)
{
    size_t width = parquet_type_width(type);
    decimal_digits beyond = integer >> (8 * width - 1);
    if (type->physical == PARQUET_FIXED) {
        for (size_t i = 0; i < width; i++)
            out[i] = (uint8_t)(integer >> 8 * (width - 1 - i));
    } else {
        memcpy(out, &integer, width);
    }
    return beyond == 0 || beyond == -1;
}

nv_status stored_value_append(nv_buffer *out, const parquet_type *type, value item, nv_error *err)
{
    size_t width = parquet_type_width(type);
    uint8_t number[sizeof(decimal_digits)];
    nv_bytes stored = nv_bytes_of(number, width);
    bool fits = true;
    if (item.kind == VALUE_BYTES) {
        stored = item.bytes;
        fits = width ? stored.size == width : stored.size <= INT32_MAX;
    } else if (item.kind == VALUE_REAL) {
        float narrow = (float)item.real;
        memcpy(number, width == sizeof narrow ? (const void *)&narrow : (const void *)&item.real, width);
    } else {
        fits = stored_integer_write(number, type, item.kind == VALUE_DECIMAL ? item.decimal : item.integer);
    }
    if (!fits)
        return nv_fail(err, NV_CORRUPT, "a value does not fit its column's type");
    return parquet_value_append(out, stored, width, err);
}

value stored_value_read(const parquet_type *type, nv_bytes stored)
{
    decimal_digits integer = 0;
    float narrow;
    double wide;
    switch (type->physical) {
    case PARQUET_FLOAT: memcpy(&narrow, stored.data, sizeof narrow); return value_of_real(narrow);
    case PARQUET_DOUBLE: memcpy(&wide, stored.data, sizeof wide); return value_of_real(wide);
    case PARQUET_BOOLEAN: integer = stored.data[0]; break;
    case PARQUET_INT32: integer = (int32_t)nv_load_u32(stored.data); break;
    case PARQUET_INT64: integer = (int64_t)nv_load_u64(stored.data); break;
    default:
        if (type->annotation != PARQUET_DECIMAL || !stored_decimal_read(&integer, stored))
            return value_of_bytes(stored);
    }
    return type->annotation == PARQUET_DECIMAL ? value_of_decimal(integer) : value_of_integer((int64_t)integer);
}
