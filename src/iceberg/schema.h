/* A table schema: a tree of fields with ids. Immutable, so threads may share it. */
#pragma once

#include "iceberg/type.h"

typedef struct {
    int32_t id;
    const schema_field *fields; /* the top level */
    size_t field_count;
    const schema_field *const *by_id; /* the fields of every depth, in order of id */
    size_t total_count;
    const json_t *json; /* what it was parsed from */
} table_schema;

/* `*out` lives as long as `arena`, which keeps a reference to `json`. */
NV_MUST_USE nv_status table_schema_from_json(const table_schema **out, const json_t *json, nv_arena *arena,
                                             nv_error *err);
/* The caller owns the result. */
json_t *table_schema_to_json(const table_schema *schema);

/* These two search every depth, and give NULL when there is no such field. */
const schema_field *table_schema_find_id(const table_schema *schema, int32_t id);
/* Accepts a field's `path`, and the short form that leaves out `element` or `value` before a struct's field. */
const schema_field *table_schema_find_name(const table_schema *schema, const char *path);
