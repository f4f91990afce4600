/* One value of a primitive type. The tag says only how it is held, so a value stays valid when its column is promoted
 * from int to long, from float to double, or to a wider decimal (R22). A zeroed value is null. */
#pragma once

#include "iceberg/type.h"

typedef __int128 decimal_digits;

typedef enum {
    VALUE_NULL,
    VALUE_INTEGER, /* boolean (0 or 1), int, long, date, time and timestamps */
    VALUE_REAL,    /* float and double */
    VALUE_DECIMAL, /* unscaled */
    VALUE_BYTES,   /* string, uuid, fixed and binary; borrowed, and not NUL-terminated */
} value_kind;

typedef struct {
    value_kind kind;
    union {
        int64_t integer;
        double real;
        decimal_digits decimal;
        nv_bytes bytes;
    };
} value;

/* For members of metadata that may be left out. */
typedef struct {
    bool present;
    int64_t value;
} optional_int;

static inline bool optional_int_equal(optional_int a, optional_int b)
{
    return a.present == b.present && (!a.present || a.value == b.value);
}

NV_MUST_USE nv_status optional_int_from_json(optional_int *out, const json_t *object, const char *key, nv_error *err);

static inline value value_of_integer(int64_t integer)
{
    return (value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline value value_of_real(double real)
{
    return (value){.kind = VALUE_REAL, .real = real};
}

static inline value value_of_decimal(decimal_digits unscaled)
{
    return (value){.kind = VALUE_DECIMAL, .decimal = unscaled};
}

static inline value value_of_bytes(nv_bytes bytes)
{
    return (value){.kind = VALUE_BYTES, .bytes = bytes};
}

static inline value value_of_text(const char *text)
{
    return value_of_bytes(nv_bytes_of_text(text));
}

static inline bool value_is_nan(value item)
{
    return item.kind == VALUE_REAL && __builtin_isnan(item.real);
}

/* How values of `type` are held; VALUE_NULL for a type that has no single values. */
value_kind value_kind_of(const field_type *type);
/* A total order: null first, -0.0 below 0.0, all NaNs equal and last (R9), bytes unsigned. */
int value_compare(value a, value b);
/* Equal for values that compare equal. */
uint64_t value_hash(value item, uint64_t seed);
value value_copy(value item, nv_arena *arena);
/* NUL counts as a character. */
bool value_is_utf8(nv_bytes text);

typedef struct {
    uint8_t bytes[16];
} value_scratch;

/* The spec's single-value binary form, absent for null. It points into `scratch`, or at the value's own bytes. */
nv_bytes value_to_bytes(value item, const field_type *type, value_scratch *scratch);
/* The reverse; absent bytes give null. Goes by length, so it reads bounds written before a promotion (R22). */
NV_MUST_USE nv_status value_from_bytes(value *out, const field_type *type, nv_bytes bytes, nv_error *err);

/* The spec's single-value JSON form, with "NaN", "Infinity" and "-Infinity" as strings. The caller owns the result. */
json_t *value_to_json(value item, const field_type *type);
/* The exact reverse. Bytes live as long as `arena`. */
NV_MUST_USE nv_status value_from_json(value *out, const field_type *type, const json_t *json, nv_arena *arena,
                                      nv_error *err);

/* For people: `null`, `14.20`, `2026-03-14`, `2026-03-14T10:00:00+00:00`; hexadecimal for fixed and binary. */
char *value_to_text(value item, const field_type *type, nv_arena *arena);
/* The reverse, for values that are not null. Fails with NV_USAGE. A timestamp may be a date alone; one without a zone
 * is in UTC. */
NV_MUST_USE nv_status value_from_text(value *out, const field_type *type, nv_bytes text, nv_arena *arena,
                                      nv_error *err);
