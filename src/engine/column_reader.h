/* Reads one column chunk a page at a time. Each data page is either decoded into batches or passed over whole. */
#pragma once

#include "engine/page_reader.h"
#include "formats/parquet/page_decoder.h"
#include "formats/parquet/page_index.h"

typedef struct {
    page_reader pages;
    parquet_page_decoder *decoder;
    const parquet_node *column;
    const parquet_chunk *chunk;
    codec_kind codec;
    bool trusted;
    parquet_page_index index;
    int64_t rows_left;
    int64_t entries_left; /* in pages that have not been fetched */
    bool between_rows;    /* proved, so the next entry must begin a row */

    bool has_dictionary; /* then, straight after opening, `page` is that */
    bool fetched;        /* `page` is a data page that has been neither decoded nor passed over */
    parquet_page page;
    nv_buffer made_page; /* the body of a page that the file does not hold as such */
    int64_t page_rows;   /* -1 unless it is proved that the page holds just so many whole rows (P12) */
    parquet_statistics page_statistics;
} column_reader;

void column_reader_init(column_reader *reader, size_t window_size, nv_budget *budget);
/* Gives back its memory. It can be opened again. */
void column_reader_release(column_reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(column_reader, column_reader_release)

NV_MUST_USE nv_status column_reader_open(column_reader *reader, const input_file *file, size_t row_group,
                                         const parquet_node *column, nv_error *err);
/* Between pages, fetches the next one and sets `fetched`. Within a page it does nothing. */
NV_MUST_USE nv_status column_reader_fetch(column_reader *reader, nv_error *err);
/* The stated statistics of the fetched page, if they are complete and can be trusted (P12). */
NV_MUST_USE bool column_reader_page_statistics(const column_reader *reader, parquet_statistics *out);
/* Passes over the fetched page, whose rows must be known. */
void column_reader_pass(column_reader *reader);

/* Decodes, fetching as needed; see parquet_page_decoder_next. */
NV_MUST_USE nv_status column_reader_next(column_reader *reader, parquet_batch *out, int64_t max_rows, nv_error *err);
/* Entries of the page that is being decoded. */
size_t column_reader_left_in_page(const column_reader *reader);
/* Whether entries may follow that belong to the last row begun. */
bool column_reader_may_continue_row(const column_reader *reader);
/* After the last row, checks that the chunk has ended too (R3). */
NV_MUST_USE nv_status column_reader_check_end(const column_reader *reader, nv_error *err);
