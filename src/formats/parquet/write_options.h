/* How a column is written. */
#pragma once

#include "formats/codec.h"
#include "formats/parquet/schema.h"

typedef struct {
    const parquet_node *node;
    codec_kind codec;
    int level; /* with CODEC_DEFAULT_LEVEL, zstd's is chosen by trying */
    bool v2_pages;
    size_t page_size;
    size_t page_row_limit;
    size_t dictionary_size; /* 0 for no dictionary */
    bool statistics;
    double bloom_error_rate; /* 0 for no bloom filter */
    size_t bloom_max_size;
    size_t bloom_distinct; /* sizes the filter; with 0 it is sized to fit the values */
} parquet_column_options;
