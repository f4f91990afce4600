/* The Parquet schema in which neve stores a table's fields (R21, P10). */
#pragma once

#include "formats/parquet/schema.h"
#include "iceberg/type.h"

/* What a table's schema leaves open. Both tables go by field id. */
typedef struct {
    GHashTable *shreddings; /* for a variant, a parquet_node whose children it is to have */
    GHashTable *omitted;    /* members of structs that need not be stored, like those of type `unknown` */
} stored_choices;

/* `row` is a struct. The children of a struct's node are in the order of its fields, and a variant has its metadata
 * first. With NULL for `choices`, no variant is shredded. */
NV_MUST_USE nv_status stored_schema_build(parquet_schema *out, const field_type *row, const stored_choices *choices,
                                          nv_arena *arena, nv_error *err);
/* The field that a child of a struct's node stores, searching from `first` on. */
const schema_field *stored_member(const schema_field *first, const parquet_node *child);
/* The field that a column of such a schema stores, or stores a part of. */
int32_t stored_column_field_id(const parquet_node *column);
