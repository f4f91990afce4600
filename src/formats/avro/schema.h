/* Avro schemas, as far as decoding needs them. Immutable, so threads may share them. */
#pragma once

#include "base/arena.h"

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
    AVRO_RECORD,
} avro_kind;

typedef struct avro_type avro_type;

enum { AVRO_NO_ID = -1 };

typedef struct {
    const char *name; /* NULL outside records */
    int32_t id;       /* its `field-id`, or AVRO_NO_ID */
    const avro_type *type;
} avro_field;

struct avro_type {
    avro_kind kind;
    size_t size;              /* of a fixed */
    const avro_field *fields; /* a record's fields, a union's branches, or the one item of an array or map */
    size_t field_count;
    size_t weight; /* the types within it, with names expanded */
    size_t depth;
};

/* Limits the depth and size of types, and refuses recursive ones, so that no value takes long to walk. */
NV_MUST_USE nv_status avro_schema_parse(const avro_type **out, nv_bytes text, nv_arena *arena, nv_error *err);

/* Parsed schemas, by their text. Thread-safe and bounded; lives as long as the arena that it is made with. */
typedef struct avro_schema_cache avro_schema_cache;
avro_schema_cache *avro_schema_cache_new(nv_arena *arena);
/* `*out` lives as long as both the cache and `arena`, which holds it when the cache is full. */
NV_MUST_USE nv_status avro_schema_cache_parse(const avro_type **out, avro_schema_cache *cache, nv_bytes text,
                                              nv_arena *arena, nv_error *err);
