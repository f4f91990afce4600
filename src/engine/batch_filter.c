#include "engine/batch_filter.h"

void batch_filter_init(batch_filter *filter, const parquet_node *column, nv_budget *budget)
{
    *filter = (batch_filter){.column = column};
    filter->positions.budget = filter->keep.budget = filter->values.budget = budget;
    filter->definitions.budget = filter->repetitions.budget = budget;
}

void batch_filter_release(batch_filter *filter)
{
    nv_buffer_free(&filter->positions);
    nv_buffer_free(&filter->keep);
    nv_buffer_free(&filter->definitions);
    nv_buffer_free(&filter->repetitions);
    nv_buffer_free(&filter->values);
}

/* Every item is stored and the next overwrites an unwanted one, since scattered deletes would defeat a branch. */
static inline size_t select_items(uint8_t *out, const uint8_t *in, const uint8_t *keep, size_t count, size_t width)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(out + kept * width, in + i * width, width);
        kept += keep[i];
    }
    return kept;
}

static size_t select_fixed(uint8_t *out, const uint8_t *in, const uint8_t *keep, size_t count, size_t width)
{
    switch (width) {
    case 1: return select_items(out, in, keep, count, 1);
    case 4: return select_items(out, in, keep, count, 4);
    case 8: return select_items(out, in, keep, count, 8);
    case 16: return select_items(out, in, keep, count, 16);
    default: return select_items(out, in, keep, count, width);
    }
}

static parquet_values select_byte_arrays(uint8_t *out, parquet_values in, const uint8_t *keep)
{
    parquet_values kept = {.data = out};
    const uint8_t *at = in.data;
    for (size_t i = 0; i < in.count; i++) {
        size_t size = 4 + (size_t)nv_load_u32(at);
        /* Both sides have slack, and a copy of constant length is far quicker. */
        if (size <= NV_BUFFER_SLACK)
            memcpy(out + kept.size, at, NV_BUFFER_SLACK);
        else if (keep[i])
            memcpy(out + kept.size, at, size);
        at += size;
        kept.size += size * keep[i];
        kept.count += keep[i];
    }
    return kept;
}

static nv_status select_values(batch_filter *filter, parquet_batch *batch, const uint8_t *keep, nv_error *err)
{
    parquet_values *values = &batch->values;
    size_t width = batch->indices ? sizeof(uint32_t) : parquet_type_width(&filter->column->type);
    NV_TRY(nv_buffer_reset_to(&filter->values, width ? width * values->count : values->size, err));
    uint8_t *out = filter->values.data;
    if (batch->indices) {
        values->count = select_fixed(out, (const uint8_t *)batch->indices, keep, values->count, width);
        batch->indices = (const uint32_t *)out;
    } else if (width) {
        size_t count = select_fixed(out, values->data, keep, values->count, width);
        *values = (parquet_values){out, count * width, count};
    } else {
        *values = select_byte_arrays(out, *values, keep);
    }
    return NV_OK;
}

static nv_status select_levels(const uint8_t **levels, nv_buffer *room, const uint8_t *keep, size_t count,
                               nv_error *err)
{
    if (!*levels)
        return NV_OK;
    NV_TRY(nv_buffer_reset_to(room, count, err));
    select_fixed(room->data, *levels, keep, count, 1);
    *levels = room->data;
    return NV_OK;
}

/* Turns a mark for the row before the batch, and one for each row that it begins, into one for each entry. */
static void spread_over_entries(uint8_t *entries, const uint8_t *rows, const parquet_batch *batch)
{
    for (size_t i = 0, row = 0; i < batch->entry_count; i++) {
        row += batch->repetitions[i] == 0;
        entries[i] = rows[row];
    }
}

static void narrow_to_values(uint8_t *keep, const uint8_t *definitions, size_t count, uint8_t highest)
{
    for (size_t i = 0, values = 0; i < count; i++) {
        keep[values] = keep[i];
        values += definitions[i] == highest;
    }
}

static size_t count_marks(const uint8_t *keep, size_t count)
{
    size_t marks = 0;
    for (size_t i = 0; i < count; i++)
        marks += keep[i];
    return marks;
}

nv_status batch_filter_apply(batch_filter *filter, parquet_batch *batch, const row_set *dropped, int64_t position,
                             nv_error *err)
{
    size_t entries = batch->entry_count;
    size_t rows = batch->row_count + 1;
    NV_TRY(nv_buffer_reset_to(&filter->positions, rows * sizeof(int64_t), err));
    int64_t *positions = (int64_t *)filter->positions.data;
    size_t found = row_set_list(dropped, position - 1, position - 1 + (int64_t)rows, positions, rows);
    if (found == 0)
        return NV_OK;

    NV_TRY(nv_buffer_reset_to(&filter->keep, rows + entries, err));
    uint8_t *row_marks = memset(filter->keep.data, 1, rows);
    for (size_t i = 0; i < found; i++)
        row_marks[positions[i] - (position - 1)] = 0;
    uint8_t *keep = row_marks + (batch->repetitions ? rows : 1);
    if (batch->repetitions)
        spread_over_entries(keep, row_marks, batch);
    batch->row_count = count_marks(row_marks + 1, batch->row_count);
    batch->entry_count = count_marks(keep, entries);

    const uint8_t *definitions = batch->definitions;
    bool all_present = batch->values.count == entries;
    NV_TRY(select_levels(&batch->repetitions, &filter->repetitions, keep, entries, err));
    /* Levels that are all the same stay right when there are fewer of them. */
    if (!all_present) {
        NV_TRY(select_levels(&batch->definitions, &filter->definitions, keep, entries, err));
        narrow_to_values(keep, definitions, entries, filter->column->definition_level);
    }
    return select_values(filter, batch, keep, err);
}
