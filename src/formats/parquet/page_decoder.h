/* Decodes the pages of one column into batches. Every count, level, length and index is checked. */
#pragma once

#include "formats/parquet/page.h"

typedef struct parquet_page_decoder parquet_page_decoder;

/* `*out` keeps its buffers from one page, and one chunk, to the next. */
NV_MUST_USE nv_status parquet_page_decoder_new(parquet_page_decoder **out, nv_budget *budget, nv_error *err);
void parquet_page_decoder_free(parquet_page_decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(parquet_page_decoder, parquet_page_decoder_free)

void parquet_page_decoder_begin_chunk(parquet_page_decoder *decoder, const parquet_node *column, codec_kind codec);
/* Takes the chunk's dictionary page, or its next data page, whose body must stay in place until it is used up. */
NV_MUST_USE nv_status parquet_page_decoder_open(parquet_page_decoder *decoder, const parquet_page *page, nv_error *err);
/* Entries of the open page that have not been handed out. */
size_t parquet_page_decoder_left(const parquet_page_decoder *decoder);
/* The next entries of the open page, in which at most `max_rows` rows begin. Unless a row is very long, a batch ends
 * where a row or the page does. With `max_rows` 0 it holds only what is left of the last row. It lasts until the next
 * call. */
NV_MUST_USE nv_status parquet_page_decoder_next(parquet_page_decoder *decoder, parquet_batch *out, size_t max_rows,
                                                nv_error *err);
