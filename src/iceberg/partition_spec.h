/* Partition specs, and their tuples: arrays with one value for each field of the spec. */
#pragma once

#include "iceberg/schema.h"
#include "iceberg/transform.h"

typedef struct {
    int32_t field_id;
    int32_t source_id;
    const char *name;
    transform transform;
    const schema_field *source; /* from the newest schema that has it (F14); NULL when none does */
    field_type type;            /* of the partition values; TYPE_UNKNOWN when it cannot be told */
} partition_field;

typedef struct {
    int32_t id;
    const partition_field *fields;
    size_t field_count;
    const json_t *fields_json;
} partition_spec;

/* Parses `{"spec-id": ..., "fields": [...]}`. Each source column is taken from the first of `schemas` that has it.
 * `*out` lives as long as `arena` and the schemas. */
NV_MUST_USE nv_status partition_spec_from_json(const partition_spec **out, const json_t *json,
                                               const table_schema *const *schemas, size_t schema_count, nv_arena *arena,
                                               nv_error *err);
/* The caller owns the result. */
json_t *partition_spec_to_json(const partition_spec *spec);
/* It has no fields, or only void ones (R6). */
bool partition_spec_is_unpartitioned(const partition_spec *spec);
/* NV_UNSUPPORTED when a transform or a value's type is unknown (R24). */
NV_MUST_USE nv_status partition_spec_check_writable(const partition_spec *spec, nv_error *err);

/* Field by field, as value_compare does (R9). */
int partition_compare(const partition_spec *spec, const value *a, const value *b);
uint64_t partition_hash(const partition_spec *spec, const value *tuple);
const value *partition_copy(const partition_spec *spec, const value *tuple, nv_arena *arena);
/* `a=1/b=x`, URL-escaped; empty when the spec has no fields. */
char *partition_path(const partition_spec *spec, const value *tuple, nv_arena *arena);
/* A list of single values. The caller owns the result. */
json_t *partition_to_json(const partition_spec *spec, const value *tuple);
NV_MUST_USE nv_status partition_from_json(const value **out, const partition_spec *spec, const json_t *json,
                                          nv_arena *arena, nv_error *err);

/* One partition of one spec (R6), as the key of a GHashTable. Specs compare by id. */
typedef struct {
    const partition_spec *spec;
    const value *tuple;
} partition_key;

guint partition_key_hash(gconstpointer key);
gboolean partition_key_equal(gconstpointer a, gconstpointer b);
