#include "engine/row_slice.h"

const parquet_row_group *row_slice_group(const row_slice *slice)
{
    return &slice->file->footer.row_groups[slice->row_group];
}

int64_t row_slice_position(const row_slice *slice)
{
    return row_slice_group(slice)->first_position + slice->first_row;
}

int64_t row_slice_kept_among(const row_slice *slice, int64_t first, int64_t count)
{
    if (!slice->dropped)
        return count;
    int64_t start = row_slice_position(slice) + first;
    return count - (row_set_count_below(slice->dropped, start + count) - row_set_count_below(slice->dropped, start));
}

int64_t row_slice_kept(const row_slice *slice)
{
    return row_slice_kept_among(slice, 0, slice->row_count);
}

row_slice row_slice_of(const input_file *file, size_t row_group, const row_set *dropped)
{
    row_slice whole = {.file = file, .row_group = row_group, .dropped = dropped};
    whole.row_count = row_slice_group(&whole)->row_count;
    if (row_slice_kept(&whole) == whole.row_count)
        whole.dropped = NULL;
    return whole;
}

row_slice row_slice_take(row_slice *rest, int64_t kept)
{
    row_slice taken = *rest;
    taken.row_count = kept;
    for (int64_t most = rest->dropped ? rest->row_count : kept; taken.row_count < most;) {
        int64_t middle = most - (most - taken.row_count) / 2;
        if (row_slice_kept_among(rest, 0, middle) <= kept)
            taken.row_count = middle;
        else
            most = middle - 1;
    }
    rest->first_row += taken.row_count;
    rest->row_count -= taken.row_count;
    return taken;
}

const parquet_chunk *row_slice_chunk(const row_slice *slice, size_t column)
{
    const column_source *source = &slice->file->sources[column];
    if (source->shredded)
        return &source->chunks[slice->row_group];
    return source->absent ? NULL : &row_slice_group(slice)->chunks[source->column->first_column];
}

bool row_slice_matches_output(const row_slice *slice, const file_layout *layout, size_t column)
{
    const column_source *source = &slice->file->sources[column];
    return !source->absent && !source->levels && source->conversion == CONVERT_NOTHING &&
           row_slice_chunk(slice, column)->codec == parquet_codec_number(layout->file.columns[column].codec);
}
