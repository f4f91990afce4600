#include "formats/parquet/page_index.h"

/* Leaves `*out` at the first element of the list in field `id`, and returns its length. */
static size_t find_list(nv_cursor *out, nv_bytes encoded, int id)
{
    thrift_type element;
    *out = nv_cursor_over(encoded);
    for (thrift_field field = {0}; thrift_next(out, &field); thrift_skip(out, field.type)) {
        if (field.id == id)
            return thrift_list(out, field.type, &element);
    }
    return 0;
}

static void read_location(parquet_page_index *index)
{
    index->next_offset = index->next_first_row = -1;
    for (thrift_field field = {0}; thrift_next(&index->locations, &field);) {
        if (field.id == 1)
            index->next_offset = thrift_int(&index->locations, field.type);
        else if (field.id == 3)
            index->next_first_row = thrift_int(&index->locations, field.type);
        else
            thrift_skip(&index->locations, field.type);
    }
}

parquet_page_index parquet_page_index_over(nv_bytes offset_index, nv_bytes column_index, int64_t row_count)
{
    parquet_page_index index = {.row_count = row_count};
    size_t pages = index.pages_left = find_list(&index.locations, offset_index, 1);
    if (pages == 0)
        return index;
    read_location(&index);
    if (index.next_first_row != 0)
        index.pages_left = 0;
    index.has_statistics =
        find_list(&index.null_pages, column_index, 1) == pages && find_list(&index.mins, column_index, 2) == pages &&
        find_list(&index.maxes, column_index, 3) == pages && find_list(&index.null_counts, column_index, 5) == pages;
    return index;
}

static parquet_statistics next_statistics(parquet_page_index *index)
{
    bool only_nulls = nv_cursor_u8(&index->null_pages) == THRIFT_TRUE;
    nv_bytes min = thrift_binary(&index->mins, THRIFT_BINARY);
    nv_bytes max = thrift_binary(&index->maxes, THRIFT_BINARY);
    parquet_statistics statistics = {.inexact = true, .null_count = thrift_int(&index->null_counts, THRIFT_I64)};
    if (index->null_pages.failed || index->mins.failed || index->maxes.failed || index->null_counts.failed)
        return (parquet_statistics){.null_count = -1};
    if (!only_nulls) {
        statistics.min = min;
        statistics.max = max;
    }
    return statistics;
}

bool parquet_page_index_next(parquet_page_index *index, int64_t offset, parquet_indexed_page *out)
{
    if (index->pages_left == 0)
        return false;
    bool agrees = offset == index->next_offset;
    out->first_row = index->next_first_row;
    if (--index->pages_left > 0)
        read_location(index);
    else
        index->next_first_row = index->row_count;
    if (!agrees || index->locations.failed || index->next_first_row <= out->first_row ||
        index->next_first_row > index->row_count) {
        index->pages_left = 0;
        return false;
    }
    out->row_count = index->next_first_row - out->first_row;
    out->statistics = index->has_statistics ? next_statistics(index) : (parquet_statistics){.null_count = -1};
    return true;
}
