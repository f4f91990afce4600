/* Turns batches of a file's column into batches of the table's: other levels, another type, a field that the file
 * does not have, inherited row lineage, or a variant made whole. */
#pragma once

#include "engine/variant_assembler.h"

typedef struct {
    const column_source *source;
    const input_file *file;
    size_t row_group;
    const parquet_node *column;   /* the output's */
    variant_assembler *assembler; /* opened by the first batch that needs it */
    int64_t rows_assembled;
    parquet_dictionary dictionary;
    bool has_dictionary;
    nv_buffer dictionary_values;
    nv_buffer dictionary_offsets;
    nv_buffer definitions;
    nv_buffer repetitions;
    nv_buffer values;
    nv_buffer made; /* inherited values, or the levels of a default that repeats */
} batch_adapter;

void batch_adapter_init(batch_adapter *adapter, const parquet_node *column, nv_budget *budget);
void batch_adapter_release(batch_adapter *adapter);
/* Begins a chunk. */
void batch_adapter_open(batch_adapter *adapter, const column_source *source, const input_file *file, size_t row_group);
/* The most rows that the next batch should hold. At least one. */
size_t batch_adapter_rows_wanted(const batch_adapter *adapter);
/* Changes `*batch` in place. `rows_before` counts the rows of the row group that begin before it, also those that were
 * passed over. For a source without a column, the batch need only give its counts. Rows of a variant that is
 * rebuilt cannot be passed over, except with their whole row group. */
NV_MUST_USE nv_status batch_adapter_apply(batch_adapter *adapter, parquet_batch *batch, int64_t rows_before,
                                          nv_error *err);
