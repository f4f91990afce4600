/* A column chunk in the making: its finished pages, wherever they came from, and all the metadata about them (P6). */
#pragma once

#include "base/spool.h"
#include "formats/parquet/page.h"
#include "formats/parquet/write_options.h"

typedef struct {
    const parquet_column_options *options;
    nv_spool *spool;
    nv_buffer dictionary_pieces; /* of nv_bytes, in the spool */
    nv_buffer data_pieces;
    int64_t dictionary_size; /* these three count page headers */
    int64_t data_size;
    int64_t uncompressed_size;
    int64_t entry_count;
    int64_t row_count;
    int64_t dictionary_encoded_pages;
    int64_t plain_pages;
    double scan_effort; /* of the data pages that were encoded for it */
    parquet_summary summary;
    nv_buffer bloom_filter;

    nv_buffer pages;  /* what the page index says of each */
    nv_buffer bounds; /* each page's least and greatest, as stored */
    nv_buffer header; /* scratch */
} parquet_chunk_builder;

void parquet_chunk_builder_init(parquet_chunk_builder *chunk, const parquet_column_options *options, nv_spool *spool,
                                nv_budget *budget);
/* Leaves it empty, and ready for the next row group. */
void parquet_chunk_builder_clear(parquet_chunk_builder *chunk);

/* The dictionary page may be given at any time; it is written first (P2). */
NV_MUST_USE nv_status parquet_chunk_builder_set_dictionary(parquet_chunk_builder *chunk, const parquet_page *page,
                                                           nv_error *err);
/* The page begins and ends with a row, and `statistics` are complete. */
NV_MUST_USE nv_status parquet_chunk_builder_add_page(parquet_chunk_builder *chunk, const parquet_page *page,
                                                     int64_t row_count, const parquet_statistics *statistics,
                                                     nv_error *err);
/* Shows values of the chunk to its bloom filter, if it has one. */
NV_MUST_USE nv_status parquet_chunk_builder_observe(parquet_chunk_builder *chunk, parquet_values values, nv_error *err);

/* About what the chunk adds to the footer and the page index. */
size_t parquet_chunk_builder_metadata_size(const parquet_chunk_builder *chunk);

/* Each appends a Thrift struct for a chunk that begins at `offset`; the column index is left out where it has no use.
 * `bloom_size` is 0 when there is no filter. */
NV_MUST_USE nv_status parquet_chunk_builder_write_metadata(const parquet_chunk_builder *chunk, nv_buffer *out,
                                                           int64_t offset, int64_t bloom_offset, int64_t bloom_size,
                                                           nv_error *err);
NV_MUST_USE nv_status parquet_chunk_builder_write_offset_index(const parquet_chunk_builder *chunk, nv_buffer *out,
                                                               int64_t offset, nv_error *err);
NV_MUST_USE nv_status parquet_chunk_builder_write_column_index(const parquet_chunk_builder *chunk, nv_buffer *out,
                                                               nv_error *err);
