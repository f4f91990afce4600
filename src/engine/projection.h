/* Where each output column comes from in one input file: by field id at every depth (R19, R20, P10). */
#pragma once

#include "engine/conversion.h"
#include "engine/filling.h"
#include "formats/parquet/footer.h"
#include "iceberg/name_mapping.h"

/* What a null row lineage value stands for (R23). */
typedef enum { INHERIT_NOTHING, INHERIT_CONSTANT, INHERIT_CONSTANT_PLUS_POSITION } inheritance;

typedef struct {
    /* The file's column. When the file lacks the field, it is a relative whose levels show where the nearest common
     * parent is present, or NULL if that is every row. */
    const parquet_node *column;
    bool absent;
    filling fill; /* of an absent field, wherever its parent is present */
    inheritance inherits;
    int64_t inherited; /* the constant */
    /* The file's group from which a variant's whole value is rebuilt, beside `column`, its metadata. Then `chunks` has,
     * for each row group, the sizes of all the group's columns together. */
    const parquet_node *shredded;
    const parquet_chunk *chunks;
    conversion_kind conversion;
    /* The output's definition level for each of `column`'s, or for level 0 without one. NULL if they are the same. */
    const uint8_t *levels;
    uint8_t parent_repetition; /* entries of a relative that repeat deeper than this are not the field's */
} column_source;

/* What a file is read as. */
typedef struct {
    const field_type *row;
    const parquet_schema *schema; /* in which `row` is stored */
    const name_mapping *mapping;  /* or NULL */
} projection_target;

/* `*out` has one source for each of the target's columns. A file that cannot be read as the table is NV_REFUSED. */
NV_MUST_USE nv_status projection_build(const column_source **out, const projection_target *target,
                                       const rewrite_input *input, const parquet_footer *footer, nv_arena *arena,
                                       nv_error *err);
