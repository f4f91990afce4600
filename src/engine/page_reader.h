/* Yields the pages of one column chunk. Where the file is not in memory, a window moves along the chunk, with the next
 * stretch already requested. */
#pragma once

#include "engine/input_file.h"
#include "formats/parquet/page.h"

typedef struct {
    size_t window_size; /* set these, and the buffers' budgets, before the first chunk */
    nv_buffer window;
    nv_buffer ahead;

    const input_file *file;
    nv_cursor in;    /* bytes in memory that have not been handed out */
    int64_t fetched; /* where they end in the file */
    int64_t end;
    storage_read read;
    bool reading;
} page_reader;

/* The reader must stay in place until it is released. */
NV_MUST_USE nv_status page_reader_open(page_reader *reader, const input_file *file, parquet_extent pages,
                                       nv_error *err);
/* The page lasts until the next call. `*offset` is where its header begins in the file. */
NV_MUST_USE nv_status page_reader_next(page_reader *reader, parquet_page *out, int64_t *offset, nv_error *err);
void page_reader_release(page_reader *reader);
