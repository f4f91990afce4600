/* The name mapping, which gives field ids to the columns of files that have none (R19). */
#pragma once

#include "base/json.h"

typedef struct mapped_field mapped_field;

/* The fields of one level. */
typedef struct {
    const mapped_field *fields;
    size_t field_count;
} name_mapping;

enum { MAPPED_FIELD_NO_ID = -1 };

struct mapped_field {
    int32_t field_id; /* or MAPPED_FIELD_NO_ID */
    const char **names;
    size_t name_count;
    name_mapping children; /* `element` for a list; `key` and `value` for a map */
};

/* Parses `schema.name-mapping.default`. `*out` is NULL when the table has none. */
NV_MUST_USE nv_status name_mapping_from_properties(const name_mapping **out, const json_t *properties, nv_arena *arena,
                                                   nv_error *err);
/* The field of this level that goes by `name`, or NULL. `level` may be NULL. */
const mapped_field *name_mapping_find(const name_mapping *level, nv_bytes name);
