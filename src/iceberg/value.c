#include "iceberg/value.h"

#include <math.h>
#include <xxhash.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

value_kind value_kind_of(const field_type *type)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
    case TYPE_INT:
    case TYPE_LONG:
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS: return VALUE_INTEGER;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return VALUE_REAL;
    case TYPE_DECIMAL: return VALUE_DECIMAL;
    case TYPE_STRING:
    case TYPE_UUID:
    case TYPE_FIXED:
    case TYPE_BINARY: return VALUE_BYTES;
    default: return VALUE_NULL;
    }
}

/* An integer that sorts as the number should. */
static int64_t real_rank(double real)
{
    if (isnan(real))
        return INT64_MAX;
    int64_t bits = (int64_t)nv_load_u64(&real);
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

int value_compare(value a, value b)
{
    if (a.kind != b.kind)
        return ORDER(a.kind, b.kind);
    switch (a.kind) {
    case VALUE_INTEGER: return ORDER(a.integer, b.integer);
    case VALUE_REAL: return ORDER(real_rank(a.real), real_rank(b.real));
    case VALUE_DECIMAL: return ORDER(a.decimal, b.decimal);
    case VALUE_BYTES: return nv_bytes_compare(a.bytes, b.bytes);
    default: return 0;
    }
}

uint64_t value_hash(value item, uint64_t seed)
{
    switch (item.kind) {
    case VALUE_INTEGER: return XXH3_64bits_withSeed(&item.integer, sizeof item.integer, seed);
    case VALUE_REAL: return value_hash(value_of_integer(real_rank(item.real)), seed);
    case VALUE_DECIMAL: return XXH3_64bits_withSeed(&item.decimal, sizeof item.decimal, seed);
    case VALUE_BYTES: return XXH3_64bits_withSeed(item.bytes.data, item.bytes.size, seed);
    default: return seed + 1;
    }
}

value value_copy(value item, nv_arena *arena)
{
    return item.kind == VALUE_BYTES ? value_of_bytes(nv_arena_bytes(arena, item.bytes)) : item;
}

bool value_is_utf8(nv_bytes text)
{
    const char *at = (const char *)text.data;
    size_t left = text.size;
    const char *stop;
    while (left > 0 && !g_utf8_validate_len(at, left, &stop)) {
        if (*stop != '\0')
            return false;
        left -= (size_t)(stop + 1 - at);
        at = stop + 1;
    }
    return true;
}

/* Big-endian two's complement, without the leading bytes that only repeat the sign. */
static nv_bytes decimal_to_bytes(decimal_digits digits, value_scratch *scratch)
{
    size_t start = sizeof scratch->bytes;
    for (bool done = false; !done; digits >>= 8) {
        scratch->bytes[--start] = (uint8_t)digits;
        done = digits >= INT8_MIN && digits <= INT8_MAX;
    }
    return nv_bytes_of(scratch->bytes + start, sizeof scratch->bytes - start);
}

nv_bytes value_to_bytes(value item, const field_type *type, value_scratch *scratch)
{
    switch (item.kind) {
    case VALUE_INTEGER: {
        bool narrow = type->kind == TYPE_INT || type->kind == TYPE_DATE;
        nv_store_u64(scratch->bytes, (uint64_t)item.integer);
        return nv_bytes_of(scratch->bytes, type->kind == TYPE_BOOLEAN ? 1 : narrow ? 4 : 8);
    }
    case VALUE_REAL:
        if (type->kind == TYPE_FLOAT)
            return nv_bytes_of(memcpy(scratch->bytes, &(float){(float)item.real}, sizeof(float)), sizeof(float));
        return nv_bytes_of(memcpy(scratch->bytes, &item.real, sizeof(double)), sizeof(double));
    case VALUE_DECIMAL: return decimal_to_bytes(item.decimal, scratch);
    case VALUE_BYTES: return item.bytes.data ? item.bytes : nv_bytes_of_text("");
    default: return (nv_bytes){0};
    }
}

static bool integer_from_bytes(int64_t *out, const field_type *type, nv_bytes bytes)
{
    if (type->kind == TYPE_BOOLEAN) {
        *out = bytes.size == 1 && bytes.data[0] != 0;
        return bytes.size == 1;
    }
    if (bytes.size == 8) {
        *out = (int64_t)nv_load_u64(bytes.data);
        return true;
    }
    /* Four bytes for a timestamp are a date from before its promotion. */
    return bytes.size == 4 &&
           !__builtin_mul_overflow((int32_t)nv_load_u32(bytes.data), MAX(type_units_per_day(type), 1), out);
}

static bool real_from_bytes(double *out, nv_bytes bytes)
{
    float narrow;
    if (bytes.size == sizeof narrow) {
        memcpy(&narrow, bytes.data, sizeof narrow);
        *out = narrow;
    } else if (bytes.size == sizeof *out) {
        memcpy(out, bytes.data, sizeof *out);
    }
    return bytes.size == sizeof narrow || bytes.size == sizeof *out;
}

static bool decimal_from_bytes(decimal_digits *out, nv_bytes bytes)
{
    if (bytes.size == 0)
        return false;
    *out = bytes.data[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (*out >> 119 != 0 && *out >> 119 != -1)
            return false;
        *out = *out * 256 + bytes.data[i];
    }
    return true;
}

nv_status value_from_bytes(value *out, const field_type *type, nv_bytes bytes, nv_error *err)
{
    *out = (value){.kind = bytes.data ? value_kind_of(type) : VALUE_NULL};
    bool valid = !bytes.data;
    switch (out->kind) {
    case VALUE_INTEGER: valid = integer_from_bytes(&out->integer, type, bytes); break;
    case VALUE_REAL: valid = real_from_bytes(&out->real, bytes); break;
    case VALUE_DECIMAL: valid = decimal_from_bytes(&out->decimal, bytes); break;
    case VALUE_BYTES:
        out->bytes = bytes;
        valid = type->kind != TYPE_UUID || bytes.size == 16;
        break;
    default: break;
    }
    if (!valid)
        return nv_fail(err, NV_CORRUPT, "%zu bytes do not hold a value of type %s", bytes.size, type_name(type).text);
    return NV_OK;
}
