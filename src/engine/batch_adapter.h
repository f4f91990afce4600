/* Turns batches of a file's column into batches of the table's: other levels, another type, or a field that the file
 * does not have. */
#pragma once

#include "engine/projection.h"

typedef struct {
    const column_source *source;
    const parquet_node *column; /* the output's */
    parquet_dictionary dictionary;
    bool has_dictionary;
    nv_buffer dictionary_values;
    nv_buffer dictionary_offsets;
    nv_buffer definitions;
    nv_buffer repetitions;
    nv_buffer values;
} batch_adapter;

void batch_adapter_init(batch_adapter *adapter, const parquet_node *column, nv_budget *budget);
void batch_adapter_release(batch_adapter *adapter);
/* Begins a chunk. */
void batch_adapter_open(batch_adapter *adapter, const column_source *source);
/* Changes `*batch` in place. For a source without a column, the batch need only give its counts. */
NV_MUST_USE nv_status batch_adapter_apply(batch_adapter *adapter, parquet_batch *batch, nv_error *err);
