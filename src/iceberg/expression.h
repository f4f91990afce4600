/* Row filters, in the syntax of PyIceberg's `row_filter`: comparisons, IN, BETWEEN, IS NULL, IS NAN and LIKE 'prefix%',
 * joined by AND, OR and NOT. They select whole files, so every test errs towards "may match". */
#pragma once

#include "iceberg/data_file.h"
#include "iceberg/manifest_list.h"

typedef struct expression expression;

/* Checks the syntax alone. Both this and binding fail with NV_USAGE; results live as long as `arena`. */
NV_MUST_USE nv_status expression_parse(const expression **out, const char *text, nv_arena *arena, nv_error *err);
/* Resolves column names, and converts each literal to its column's type. */
NV_MUST_USE nv_status expression_bind(const expression **out, const expression *parsed, const table_schema *schema,
                                      nv_arena *arena, nv_error *err);
/* A filter on the partition tuples of `spec` that holds for the partition of every row that `bound` matches. */
const expression *expression_project(const expression *bound, const partition_spec *spec, nv_arena *arena);

bool expression_may_match_manifest(const expression *projected, const manifest_file *manifest);
bool expression_may_match_partition(const expression *projected, const value *tuple);
bool expression_may_match_metrics(const expression *bound, const data_file *file);
