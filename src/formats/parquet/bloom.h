/* Building a split-block bloom filter (P7). */
#pragma once

#include "formats/parquet/values.h"
#include "formats/parquet/write_options.h"

/* `filter` begins empty, and is given its size by the first call. */
NV_MUST_USE nv_status parquet_bloom_add(nv_buffer *filter, const parquet_column_options *options, parquet_values values,
                                        nv_error *err);
/* Shrinks the filter as far as its error rate allows, and appends it to `out`, after its header. */
NV_MUST_USE nv_status parquet_bloom_write(nv_buffer *out, nv_buffer *filter, const parquet_column_options *options,
                                          nv_error *err);
