/* Compresses one column's encoded pages, several at once so that one heavy column can keep every thread busy, and
 * adds them to the chunk in order. */
#pragma once

#include "base/runtime.h"
#include "formats/parquet/chunk_builder.h"

enum { PARQUET_MAX_DRAFTS = 8 };

typedef struct {
    parquet_page page; /* the compressor sets its sizes, checksum and body */
    nv_buffer encoded;
    nv_buffer stored;
    parquet_summary summary;
} parquet_draft;

/* Which pages go without entropy coding where no zstd level is set. It slows both writing and reading, and gains little
 * on most packed indices, or on values that are nearly random. */
typedef enum { PARQUET_LIGHT_NOTHING, PARQUET_LIGHT_INDICES, PARQUET_LIGHT_VALUES } parquet_light_pages;

typedef struct {
    parquet_chunk_builder *chunk;
    nv_pool *pool;
    int level;
    parquet_light_pages light;
    parquet_draft drafts[PARQUET_MAX_DRAFTS];
    size_t draft_count;
    int64_t encoded_total; /* of all its pages, for the ratio */
    int64_t stored_total;
} parquet_page_compressor;

void parquet_page_compressor_init(parquet_page_compressor *compressor, parquet_chunk_builder *chunk,
                                  const nv_runtime *runtime);
/* Gives back its buffers, and drops any waiting page. */
void parquet_page_compressor_release(parquet_page_compressor *compressor);

/* An empty draft, to be filled and then submitted. */
parquet_draft *parquet_page_compressor_draft(parquet_page_compressor *compressor);
NV_MUST_USE nv_status parquet_page_compressor_submit(parquet_page_compressor *compressor, nv_error *err);
/* Finishes the waiting pages. */
NV_MUST_USE nv_status parquet_page_compressor_drain(parquet_page_compressor *compressor, nv_error *err);
/* Makes the page of a dictionary. Its body is in `stored`. */
NV_MUST_USE nv_status parquet_page_compressor_dictionary(const parquet_page_compressor *compressor, parquet_page *out,
                                                         nv_buffer *stored, parquet_values values, nv_error *err);
/* What `size` encoded bytes are likely to shrink to. */
size_t parquet_page_compressor_estimate(const parquet_page_compressor *compressor, size_t size);
