#include "engine/page_reader.h"

/* Old writers put whole values in a header's statistics. */
enum { LARGEST_HEADER = 16 << 20 };

static void stop_reading(page_reader *reader)
{
    nv_error ignored;
    if (reader->reading && storage_await(reader->file->store, &reader->read, &ignored) != NV_OK)
        reader->fetched = reader->end;
    reader->reading = false;
}

void page_reader_release(page_reader *reader)
{
    stop_reading(reader);
    nv_buffer_free(&reader->window);
    nv_buffer_free(&reader->ahead);
}

static nv_status request_ahead(page_reader *reader, nv_error *err)
{
    size_t length = MIN(reader->window_size, (size_t)(reader->end - reader->fetched));
    if (length == 0)
        return NV_OK;
    NV_TRY(nv_buffer_reset_to(&reader->ahead, length, err));
    reader->read = (storage_read){
        .location = reader->file->input->path, .offset = reader->fetched, .length = length, .into = reader->ahead.data};
    storage_submit(reader->file->store, &reader->read);
    reader->reading = true;
    return NV_OK;
}

nv_status page_reader_open(page_reader *reader, const input_file *file, parquet_extent pages, nv_error *err)
{
    stop_reading(reader);
    nv_bytes held = input_file_view(file, pages);
    reader->file = file;
    reader->in = nv_cursor_over(held);
    reader->fetched = pages.offset + (int64_t)held.size;
    reader->end = pages.offset + pages.size;
    return request_ahead(reader, err);
}

/* Moves the window on: what is left of it, then the stretch that was requested. */
static nv_status advance(page_reader *reader, nv_error *err)
{
    if (!reader->reading)
        return nv_fail(err, NV_CORRUPT, "a page header is corrupt, or its pages end early");
    reader->reading = false;
    NV_TRY(input_file_await(reader->file, &reader->read, err));
    reader->window.size = nv_cursor_left(&reader->in);
    if (reader->window.size > 0 && reader->in.at != reader->window.data)
        memmove(reader->window.data, reader->in.at, reader->window.size);
    NV_TRY(nv_buffer_append(&reader->window, reader->ahead.data, reader->ahead.size, err));
    reader->in = nv_cursor_over(nv_buffer_bytes(&reader->window));
    reader->fetched += (int64_t)reader->ahead.size;
    return request_ahead(reader, err);
}

nv_status page_reader_next(page_reader *reader, parquet_page *out, int64_t *offset, nv_error *err)
{
    *offset = reader->fetched - (int64_t)nv_cursor_left(&reader->in);
    for (;;) {
        nv_cursor in = reader->in;
        bool has_header = parquet_page_read_header(out, &in);
        if (has_header && (size_t)out->stored_size <= nv_cursor_left(&in)) {
            out->body = nv_cursor_take(&in, (size_t)out->stored_size).data;
            reader->in = in;
            return NV_OK;
        }
        if (has_header ? out->stored_size > reader->end - *offset : nv_cursor_left(&reader->in) > LARGEST_HEADER)
            return nv_fail(err, NV_CORRUPT, "a page header is corrupt");
        NV_TRY(advance(reader, err));
    }
}
