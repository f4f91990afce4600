/* What a field that a file lacks holds: its identity partition value, else its initial default, else null (R20). */
#pragma once

#include "engine/source.h"
#include "formats/parquet/schema.h"

/* As a definition level: a null where the table requires a value. */
enum { LEVEL_FORBIDDEN = UINT8_MAX };

typedef struct {
    uint8_t definition;
    uint8_t repetition; /* 0 for the first, which takes its parent's */
    value item;         /* null unless the level is the column's highest */
} filled_entry;

/* A column's entries for one instance of the field. Only a default that is a list or map has more than one. */
typedef struct {
    filled_entry *entries;
    size_t count;
} filling;

/* NULL if the input's own spec does not give the field's value. */
const value *filling_identity_value(const rewrite_input *input, const schema_field *field);
/* `node` stores `field`. `*out` has a filling for each of its columns. With a NULL `input` the field is just null. */
NV_MUST_USE nv_status filling_build(const filling **out, const schema_field *field, const parquet_node *node,
                                    const rewrite_input *input, nv_arena *arena, nv_error *err);
