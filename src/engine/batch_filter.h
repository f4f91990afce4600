/* Takes rows out of a column's batches, by their positions in the file (P4). */
#pragma once

#include "formats/parquet/schema.h"
#include "formats/parquet/values.h"
#include "formats/row_set.h"

typedef struct {
    const parquet_node *column;
    nv_buffer positions;
    nv_buffer keep; /* a byte for each row, then for each entry, then for each value */
    nv_buffer definitions;
    nv_buffer repetitions;
    nv_buffer values;
} batch_filter;

void batch_filter_init(batch_filter *filter, const parquet_node *column, nv_budget *budget);
void batch_filter_release(batch_filter *filter);
/* Changes `*batch` in place, perhaps to an empty one; it lasts until the next call. `position` is that of the first row
 * that the batch begins. Entries before that belong to the row before. */
NV_MUST_USE nv_status batch_filter_apply(batch_filter *filter, parquet_batch *batch, const row_set *dropped,
                                         int64_t position, nv_error *err);
