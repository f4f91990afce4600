/* From the type that a file stores to the type that the table has now: promotions (R22) and legacy forms (P9). */
#pragma once

#include "formats/parquet/schema.h"
#include "formats/parquet/values.h"

typedef enum {
    CONVERT_NOTHING,  /* the same type, so pages can be kept (P1) */
    CONVERT_RELABEL,  /* the same bytes under another annotation */
    CONVERT_INTEGER,  /* integers, decimals and times of any width and unit */
    CONVERT_REAL,     /* to a wider float */
    CONVERT_FRAMING,  /* between fixed and variable length */
    CONVERT_NO_VALUE, /* from a column that claims to hold only nulls */
} conversion_kind;

/* False if `from` cannot be read as `to` without changing values. */
NV_MUST_USE bool conversion_find(conversion_kind *out, const parquet_type *from, const parquet_type *to);
/* Points `*values` at converted ones, in `scratch` if they differ. A value that `to` cannot hold exactly is refused. */
NV_MUST_USE nv_status conversion_apply(parquet_values *values, conversion_kind kind, const parquet_type *from,
                                       const parquet_type *to, nv_buffer *scratch, nv_error *err);
