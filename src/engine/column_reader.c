#include "engine/column_reader.h"

#include "formats/parquet/distinct_page.h"

void column_reader_init(column_reader *reader, size_t window_size, nv_budget *budget)
{
    *reader = (column_reader){.pages = {.window_size = window_size, .window.budget = budget, .ahead.budget = budget},
                              .made_page.budget = budget};
}

void column_reader_release(column_reader *reader)
{
    page_reader_release(&reader->pages);
    nv_buffer_free(&reader->made_page);
    parquet_page_decoder_free(g_steal_pointer(&reader->decoder));
}

static nv_status fail_rows(nv_error *err)
{
    return nv_fail(err, NV_CORRUPT, "its pages are corrupt: they do not hold the rows that the footer states");
}

static nv_status take_data_page(column_reader *reader, int64_t offset, nv_error *err)
{
    const parquet_page *page = &reader->page;
    if (page->entry_count > reader->entries_left)
        return fail_rows(err);
    reader->entries_left -= page->entry_count;
    reader->fetched = page->entry_count > 0;

    bool only_page = page->entry_count == reader->chunk->entry_count;
    parquet_indexed_page indexed;
    bool is_indexed = parquet_page_index_next(&reader->index, offset, &indexed) &&
                      indexed.first_row == reader->index.row_count - reader->rows_left;
    if (reader->column->repetition_level == 0) {
        reader->page_rows = page->entry_count;
        is_indexed = is_indexed && indexed.row_count == page->entry_count;
    } else {
        reader->page_rows = only_page ? reader->rows_left : is_indexed && reader->between_rows ? indexed.row_count : -1;
    }
    reader->page_statistics = page->statistics.null_count >= 0 ? page->statistics
                              : only_page                      ? reader->chunk->statistics
                              : is_indexed                     ? indexed.statistics
                                                               : page->statistics;
    return NV_OK;
}

/* `page` is a dictionary. If the chunk amounts to one plain page, that is fetched in its place. */
static nv_status take_distinct_page(column_reader *reader, nv_error *err)
{
    if (reader->page.entry_count != reader->chunk->entry_count || reader->column->repetition_level > 0 ||
        reader->pages.fetched < reader->pages.end)
        return NV_OK;
    nv_cursor rest = reader->pages.in;
    parquet_page data;
    int64_t offset;
    bool found;
    NV_TRY(page_reader_next(&reader->pages, &data, &offset, err));
    NV_TRY(parquet_distinct_page_find(&found, &data, &reader->page, reader->column, reader->codec, &reader->made_page,
                                      err));
    if (!found) {
        reader->pages.in = rest;
        return NV_OK;
    }
    reader->page = data;
    return take_data_page(reader, offset, err);
}

static nv_status read_page(column_reader *reader, bool first, nv_error *err)
{
    int64_t offset;
    NV_TRY(page_reader_next(&reader->pages, &reader->page, &offset, err));
    if (reader->page.kind == PARQUET_INDEX_PAGE)
        return NV_OK;
    bool has_data = parquet_page_has_data(&reader->page);
    if (!has_data && (reader->page.kind != PARQUET_DICTIONARY_PAGE || !first))
        return nv_fail(err, NV_CORRUPT, "a page header is corrupt"); /* P2 */
    NV_TRY(parquet_page_check(&reader->page, reader->codec, err));
    if (has_data)
        return take_data_page(reader, offset, err);
    NV_TRY(take_distinct_page(reader, err));
    if (reader->fetched)
        return NV_OK;
    reader->has_dictionary = true;
    return parquet_page_decoder_open(reader->decoder, &reader->page, err);
}

nv_status column_reader_open(column_reader *reader, const input_file *file, size_t row_group,
                             const parquet_node *column, nv_error *err)
{
    const parquet_row_group *group = &file->footer.row_groups[row_group];
    const parquet_chunk *chunk = &group->chunks[column->first_column];
    reader->column = column;
    reader->chunk = chunk;
    reader->trusted = file->footer.trusted[column->first_column];
    reader->index = parquet_page_index_over(input_file_view(file, chunk->offset_index),
                                            input_file_view(file, chunk->column_index), group->row_count);
    reader->rows_left = group->row_count;
    reader->entries_left = chunk->entry_count;
    reader->between_rows = true;
    reader->has_dictionary = reader->fetched = false;
    NV_TRY(parquet_codec_from_number(&reader->codec, chunk->codec, err));
    if (!reader->decoder)
        NV_TRY(parquet_page_decoder_new(&reader->decoder, reader->pages.window.budget, err));
    parquet_page_decoder_begin_chunk(reader->decoder, column, reader->codec);
    NV_TRY(page_reader_open(&reader->pages, file, chunk->pages, err));
    return chunk->entry_count > 0 ? read_page(reader, true, err) : NV_OK;
}

size_t column_reader_left_in_page(const column_reader *reader)
{
    return parquet_page_decoder_left(reader->decoder);
}

nv_status column_reader_fetch(column_reader *reader, nv_error *err)
{
    while (!reader->fetched && column_reader_left_in_page(reader) == 0) {
        if (reader->entries_left == 0)
            return fail_rows(err);
        NV_TRY(read_page(reader, false, err));
    }
    return NV_OK;
}

bool column_reader_page_statistics(const column_reader *reader, parquet_statistics *out)
{
    const parquet_node *column = reader->column;
    const parquet_type *type = &column->type;
    size_t width = parquet_type_width(type);
    *out = reader->page_statistics;
    /* No writer states NaN counts, and writers disagree on what a null is within a list. */
    if (!reader->trusted || type->physical == PARQUET_FLOAT || type->physical == PARQUET_DOUBLE ||
        parquet_type_is_spatial(type) || column->repetition_level > 0 || out->null_count < 0 ||
        out->null_count > (column->definition_level ? reader->page.entry_count : 0))
        return false;
    if (out->null_count == reader->page.entry_count)
        return !out->min.data && !out->max.data;
    if (!out->min.data || !out->max.data || (width && (out->min.size != width || out->max.size != width)))
        return false;
    out->inexact = out->inexact && !width;
    return parquet_compare(type, out->min, out->max) <= 0;
}

void column_reader_pass(column_reader *reader)
{
    reader->fetched = false;
    reader->rows_left -= reader->page_rows;
}

nv_status column_reader_next(column_reader *reader, parquet_batch *out, int64_t max_rows, nv_error *err)
{
    NV_TRY(column_reader_fetch(reader, err));
    if (reader->fetched) {
        reader->fetched = false;
        NV_TRY(parquet_page_decoder_open(reader->decoder, &reader->page, err));
    }
    NV_TRY(parquet_page_decoder_next(reader->decoder, out, (size_t)max_rows, err));
    reader->rows_left -= (int64_t)out->row_count;
    if (!out->repetitions)
        return NV_OK;
    if (reader->between_rows && out->entry_count > 0 && out->repetitions[0] != 0)
        return fail_rows(err);
    reader->between_rows = out->entry_count == 0 || (column_reader_left_in_page(reader) == 0 && reader->page_rows >= 0);
    return NV_OK;
}

static bool has_entries(const column_reader *reader)
{
    return reader->entries_left > 0 || reader->fetched || column_reader_left_in_page(reader) > 0;
}

bool column_reader_may_continue_row(const column_reader *reader)
{
    return !reader->between_rows && has_entries(reader);
}

nv_status column_reader_check_end(const column_reader *reader, nv_error *err)
{
    return reader->rows_left != 0 || has_entries(reader) ? fail_rows(err) : NV_OK;
}
