/* Parquet's binary encoding of variants: metadata, which is a dictionary of keys, and a value that refers to it. */
#pragma once

#include "base/buffer.h"

typedef enum { VARIANT_PRIMITIVE, VARIANT_SHORT_STRING, VARIANT_OBJECT, VARIANT_ARRAY } variant_basic_type;

/* Numbered as in the encoding. */
typedef enum {
    VARIANT_NULL,
    VARIANT_TRUE,
    VARIANT_FALSE,
    VARIANT_INT8,
    VARIANT_INT16,
    VARIANT_INT32,
    VARIANT_INT64,
    VARIANT_DOUBLE,
    VARIANT_DECIMAL4,
    VARIANT_DECIMAL8,
    VARIANT_DECIMAL16,
    VARIANT_DATE,
    VARIANT_TIMESTAMPTZ,
    VARIANT_TIMESTAMP,
    VARIANT_FLOAT,
    VARIANT_BINARY,
    VARIANT_STRING,
    VARIANT_TIME,
    VARIANT_TIMESTAMPTZ_NS,
    VARIANT_TIMESTAMP_NS,
    VARIANT_UUID,
    VARIANT_PRIMITIVE_COUNT,
} variant_primitive;

typedef struct {
    size_t count;
    size_t offset_size;
    const uint8_t *offsets;
    nv_bytes keys;
    bool sorted;
} variant_metadata;

NV_MUST_USE nv_status variant_metadata_read(variant_metadata *out, nv_bytes bytes, nv_error *err);
/* Absent if there is no such key. */
nv_bytes variant_metadata_key(const variant_metadata *metadata, size_t id);
/* `*id` is tried first, since neighbouring rows tend to share their metadata. */
NV_MUST_USE bool variant_metadata_find(const variant_metadata *metadata, nv_bytes key, uint32_t *id);

/* The outermost level of a value. A short string reads as a VARIANT_STRING. */
typedef struct {
    nv_bytes encoded; /* all of it */
    variant_basic_type basic;
    variant_primitive primitive;
    nv_bytes data; /* a primitive's, without any length; or that of the members */
    size_t count;  /* of members */
    size_t id_size;
    size_t offset_size;
    const uint8_t *ids;
    const uint8_t *offsets;
} variant_value;

/* Reads the value with which `bytes` begin. */
NV_MUST_USE nv_status variant_value_read(variant_value *out, nv_bytes bytes, nv_error *err);
NV_MUST_USE nv_status variant_value_member(variant_value *out, const variant_value *container, size_t index,
                                           nv_error *err);

typedef struct {
    nv_bytes key; /* these two only in an object */
    uint32_t id;
    size_t place; /* for writing, its offset among the members' data; from reading, its index */
} variant_member;

/* Appends a variant_member to `members` for each of an object's. */
NV_MUST_USE nv_status variant_object_list(nv_buffer *members, const variant_value *object,
                                          const variant_metadata *metadata, nv_error *err);
/* Sorts by key. False if a key occurs twice. */
NV_MUST_USE bool variant_members_sort(variant_member *members, size_t count);

/* The bytes that a primitive of fixed size has after its header, with a decimal's scale. */
size_t variant_primitive_size(variant_primitive type);
NV_MUST_USE nv_status variant_append_primitive(nv_buffer *out, variant_primitive type, nv_bytes data, nv_error *err);
/* Makes an object or array of the values that `out` holds from `start` on. An object's members come sorted. */
NV_MUST_USE nv_status variant_enclose(nv_buffer *out, size_t start, variant_basic_type basic,
                                      const variant_member *members, size_t count, nv_error *err);
