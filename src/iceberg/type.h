/* Iceberg's types, through format v3. */
#pragma once

#include "base/json.h"

typedef enum {
    TYPE_BOOLEAN,
    TYPE_INT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_TIMESTAMP_NS,
    TYPE_TIMESTAMPTZ_NS,
    TYPE_STRING,
    TYPE_UUID,
    TYPE_FIXED,
    TYPE_BINARY,
    TYPE_UNKNOWN,
    TYPE_VARIANT,
    TYPE_GEOMETRY,
    TYPE_GEOGRAPHY,
    TYPE_STRUCT,
    TYPE_LIST,
    TYPE_MAP,
} type_kind;

enum { TYPE_MAX_PRECISION = 38 };

/* Numbered as in Parquet. */
typedef enum {
    EDGES_SPHERICAL,
    EDGES_VINCENTY,
    EDGES_THOMAS,
    EDGES_ANDOYER,
    EDGES_KARNEY,
    EDGES_UNKNOWN
} edge_algorithm;

typedef struct schema_field schema_field;

typedef struct {
    type_kind kind;
    int32_t precision; /* decimal */
    int32_t scale;
    int32_t length;             /* fixed */
    edge_algorithm edges;       /* geography */
    nv_bytes crs;               /* and geometry; absent for the default, OGC:CRS84 */
    const schema_field *fields; /* a struct's fields; a list's element; a map's key, then its value */
    size_t field_count;
} field_type;

struct schema_field {
    int32_t id;
    const char *name; /* `element`, `key` and `value` within lists and maps */
    const char *path; /* dotted, from the top: `tags.element.name` */
    bool required;
    bool repeated; /* it lies within a list or map */
    field_type type;
    const schema_field *parent;    /* NULL at the top */
    const json_t *initial_default; /* or NULL; see value_from_json */
};

static inline bool type_is_nested(const field_type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_LIST || type->kind == TYPE_MAP;
}

static inline bool type_is_floating(const field_type *type)
{
    return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
}

/* Parses a type that is not nested, such as `long` or `decimal(9, 2)`. `*out` may point into `text`. */
NV_MUST_USE nv_status type_parse(field_type *out, const char *text, nv_error *err);
/* Parses the `count` numbers that end a type or transform, such as `(9, 2)`. `brackets` is "()" or "[]". */
bool type_parse_parameters(int32_t *out, size_t count, const char *text, const char *brackets);

typedef struct {
    char text[40];
} type_label;

/* As the spec spells it; without the parameters of nested and spatial types. */
type_label type_name(const field_type *type);
/* The fewest bytes that hold every decimal of this precision. */
int32_t type_decimal_size(int32_t precision);
/* How many of a date's or timestamp's units make a day; 0 for other types. */
int64_t type_units_per_day(const field_type *type);

/* Reads a field, schema or spec id: an integer that fits 32 bits and is not negative. */
NV_MUST_USE nv_status type_need_id(int32_t *out, const json_t *object, const char *key, nv_error *err);
