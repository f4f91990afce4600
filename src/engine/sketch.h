/* Sketches of the distinct values in columns (S1, S3). */
#pragma once

#include "engine/source.h"
#include "formats/theta.h"

/* It has one value in a row, with a single-value form that engines agree on. */
bool sketch_accepts(const schema_field *field);
/* Adds the values of each field, in the source's rows that are not deleted, to the sketch at the same index. */
NV_MUST_USE nv_status sketch_columns(theta_sketch *sketches, const schema_field *const *fields, size_t count,
                                     const row_source *source, const rewrite_environment *environment, nv_error *err);
