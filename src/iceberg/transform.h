/* Partition transforms. */
#pragma once

#include "iceberg/value.h"

typedef enum {
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_VOID,
    TRANSFORM_UNKNOWN, /* its values can be read, but not computed or written (R24) */
} transform_kind;

typedef struct {
    transform_kind kind;
    int32_t parameter; /* the number of buckets, or the width */
} transform;

/* Whatever is not understood is TRANSFORM_UNKNOWN. */
transform transform_parse(const char *text);
/* Whether the transform is known, and defined for values of `source`. */
bool transform_accepts(transform function, const field_type *source);
field_type transform_result_type(transform function, const field_type *source);
/* The transform must accept `source`. Null gives null. Bytes in the result point into those of `input`. */
value transform_apply(transform function, const field_type *source, value input);
/* The 32-bit hash behind buckets, of a value that is not null. */
int32_t transform_hash(const field_type *source, value input);
/* A result, for people and paths: `2026-03` for a month, `2026-03-14-10` for an hour. */
char *transform_result_text(transform function, const field_type *result_type, value result, nv_arena *arena);
