/* Which column metrics a table wants in its manifests (R26), and how bounds are shortened (R27). */
#pragma once

#include "iceberg/metadata.h"
#include "iceberg/value.h"

typedef enum { METRICS_NONE, METRICS_COUNTS, METRICS_TRUNCATE, METRICS_FULL } metrics_kind;

typedef struct {
    metrics_kind kind;
    int32_t length; /* for METRICS_TRUNCATE */
} metrics_mode;

typedef struct metrics_modes metrics_modes;

/* The table's properties, with a mode that has bounds for each column of its sort order that would otherwise get none,
 * as Java's writers do. A column's own setting stands. The result lives as long as `arena`. */
const json_t *metrics_properties_for_writing(const table_metadata *metadata, nv_arena *arena);

/* Reads `write.metadata.metrics.*`; a malformed mode fails with NV_USAGE. `*out` lives as long as `arena` and
 * `schema`. */
NV_MUST_USE nv_status metrics_modes_from_properties(const metrics_modes **out, const json_t *properties,
                                                    const table_schema *schema, nv_arena *arena, nv_error *err);
/* METRICS_NONE for a field within a list or map, and for one that the schema lacks. */
metrics_mode metrics_modes_find(const metrics_modes *modes, int32_t field_id);

/* The serialised bounds to record for a column whose least and greatest values are given, copied into `arena`. Absent
 * when the mode wants none, the value is null or NaN, or no valid bound exists. */
nv_bytes metrics_lower_bound(metrics_mode mode, const field_type *type, value least, nv_arena *arena);
nv_bytes metrics_upper_bound(metrics_mode mode, const field_type *type, value greatest, nv_arena *arena);
