/* How a Parquet schema shreds a variant: groups that hold a value as encoded bytes, as typed columns, or as both. The
 * children of such a group are found by name (P10). */
#pragma once

#include "formats/parquet/schema.h"
#include "formats/variant/encoding.h"

#define SHREDDED_METADATA "metadata"
#define SHREDDED_VALUE "value"
#define SHREDDED_TYPED_VALUE "typed_value"

/* NULL if the group has none of that name. */
const parquet_node *shredding_child(const parquet_node *group, const char *name);
/* The type of a typed column's values, which is VARIANT_TRUE for booleans. False if no variant type is stored so. */
NV_MUST_USE bool shredding_primitive(variant_primitive *out, const parquet_type *type);
/* Whether a variant's group has a form that the format allows, with no column that readers would not understand. */
bool shredding_is_valid(const parquet_node *variant);
/* Whether two valid groups have the same children at every depth, in any order. */
bool shredding_is_same(const parquet_node *a, const parquet_node *b);
/* Gives `to` a copy of the children, without field ids, and with the metadata first. */
void shredding_copy(parquet_node *to, const parquet_node *from, nv_arena *arena);
