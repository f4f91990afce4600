/* Writes one column, a chunk at a time, from batches to encode and from pages to keep as they are.
 *
 * A chunk begins dictionary-encoded and turns to plain for good when its dictionary does not pay, is full, or a plain
 * page is spliced in. So dictionary-encoded pages always come before plain ones. */
#pragma once

#include "base/runtime.h"
#include "formats/parquet/page_compressor.h"

typedef struct parquet_column_writer parquet_column_writer;

/* The arguments must outlive the writer. */
parquet_column_writer *parquet_column_writer_new(const parquet_column_options *options, nv_spool *spool,
                                                 const nv_runtime *runtime);
void parquet_column_writer_free(parquet_column_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(parquet_column_writer, parquet_column_writer_free)
/* Its finished pages. */
parquet_chunk_builder *parquet_column_writer_chunk(parquet_column_writer *writer);

/* About how many rows the chunk will get, which decides whether a large dictionary pays. */
void parquet_column_writer_expect(parquet_column_writer *writer, int64_t row_count);
void parquet_column_writer_lighten(parquet_column_writer *writer, parquet_light_pages light);
/* The most rows that the next batch should hold, to keep pages within their limits. At least one. */
size_t parquet_column_writer_rows_wanted(const parquet_column_writer *writer);
NV_MUST_USE nv_status parquet_column_writer_add(parquet_column_writer *writer, const parquet_batch *batch,
                                                nv_error *err);
/* Batches from now on index another dictionary than the earlier ones did. */
void parquet_column_writer_change_source(parquet_column_writer *writer);

bool parquet_column_writer_is_empty(const parquet_column_writer *writer);
/* Whether batches would now be dictionary-encoded. */
bool parquet_column_writer_uses_dictionary(const parquet_column_writer *writer);

/* Makes a stored page the dictionary of an empty chunk. The pages that index it can then be spliced, until a batch is
 * added or a plain page spliced. */
NV_MUST_USE nv_status parquet_column_writer_adopt(parquet_column_writer *writer, const parquet_page *page,
                                                  nv_error *err);
bool parquet_column_writer_has_adopted(const parquet_column_writer *writer);
/* Adds a stored data page in the column's own codec, type and levels (P1). See parquet_chunk_builder_add_page. */
NV_MUST_USE nv_status parquet_column_writer_splice(parquet_column_writer *writer, const parquet_page *page,
                                                   int64_t row_count, const parquet_statistics *statistics,
                                                   nv_error *err);

/* Ends a spell of work, and gives back the memory that only work needs. The open page stays open. */
NV_MUST_USE nv_status parquet_column_writer_pause(parquet_column_writer *writer, nv_error *err);
/* As pause, but closes the open page, so that the size is exact. These two must come between rows. */
NV_MUST_USE nv_status parquet_column_writer_settle(parquet_column_writer *writer, nv_error *err);
/* Completes the chunk. After it has been written, parquet_column_writer_clear begins the next. */
NV_MUST_USE nv_status parquet_column_writer_finish(parquet_column_writer *writer, nv_error *err);
void parquet_column_writer_clear(parquet_column_writer *writer);

typedef struct {
    int64_t stored; /* in the file; an estimate unless settled */
    int64_t uncompressed;
    int64_t metadata;
    int64_t memory;
} parquet_size;

/* Of the chunk so far, while paused. */
parquet_size parquet_column_writer_size(const parquet_column_writer *writer);
