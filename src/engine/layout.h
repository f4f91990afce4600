/* The Parquet form of a table's schema and write properties. */
#pragma once

#include "engine/stored_schema.h"
#include "engine/task.h"
#include "formats/parquet/file_writer.h"
#include "iceberg/metrics_mode.h"
#include "iceberg/name_mapping.h"

typedef struct {
    const schema_field *field;
    metrics_mode metrics;
} layout_column;

typedef struct {
    const output_settings *output;
    field_type row; /* a struct of the table's fields, and those of row lineage */
    parquet_schema schema;
    parquet_file_options file;
    const layout_column *columns; /* one for each of the schema's */
    const name_mapping *mapping;  /* or NULL */
    int64_t row_group_size;
    bool row_groups_count_uncompressed;
    bool row_groups_may_end_early; /* the table sets no size for them */
    size_t max_page_rows;          /* in a page that is kept as it is */
} file_layout;

/* `memory` shrinks row groups, and the pages of a very wide table, where they would not fit. `*out` lives as long as
 * `arena` and `output`. */
NV_MUST_USE nv_status file_layout_build(const file_layout **out, const output_settings *output, size_t memory,
                                        nv_arena *arena, nv_error *err);
NV_MUST_USE nv_status file_layout_build_with(const file_layout **out, const output_settings *output,
                                             const stored_choices *choices, size_t memory, nv_arena *arena,
                                             nv_error *err);
/* The memory with which nothing has to shrink, when `input_size` bytes are rewritten. */
size_t file_layout_memory(const file_layout *layout, int64_t input_size);
