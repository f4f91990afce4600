#include "engine/rows.h"

#include "engine/column_reader.h"
#include "engine/output_file.h"
#include "engine/stored_value.h"

enum { CHECK_WINDOW = 1 << 20 };

/* `cells` is the column's first value, and the next is `stride` further on. */
static nv_status write_column(parquet_column_writer *writer, const parquet_node *column, const value *cells,
                              size_t stride, size_t row_count, nv_budget *budget, nv_error *err)
{
    g_auto(nv_buffer) values = {.budget = budget};
    uint8_t definitions[PARQUET_BATCH_ENTRIES];
    parquet_column_writer_expect(writer, (int64_t)row_count);
    for (size_t done = 0; done < row_count;) {
        size_t count = MIN(MIN(row_count - done, PARQUET_BATCH_ENTRIES), parquet_column_writer_rows_wanted(writer));
        size_t present = 0;
        values.size = 0;
        for (size_t i = 0; i < count; i++, done++) {
            value cell = cells[done * stride];
            definitions[i] = cell.kind != VALUE_NULL;
            present += definitions[i];
            if (definitions[i])
                NV_TRY(stored_value_append(&values, &column->type, cell, err));
            else if (column->repetition == PARQUET_REQUIRED)
                return nv_fail(err, NV_USAGE, "column \"%s\" is required, and a row has no value", column->name);
        }
        parquet_batch batch = {.entry_count = count,
                               .row_count = count,
                               .definitions = definitions,
                               .values = {values.data, values.size, present}};
        NV_TRY(parquet_column_writer_add(writer, &batch, err));
    }
    return NV_OK;
}

nv_status data_file_write_rows(data_file *out, const output_settings *output, const value *rows, size_t row_count,
                               const rewrite_environment *environment, nv_arena *arena, nv_error *err)
{
    nv_budget *budget = environment->runtime->budget;
    g_autoptr(nv_arena) scratch = nv_arena_new(budget);
    const file_layout *layout;
    NV_TRY(file_layout_build(&layout, output, SIZE_MAX, scratch, err));
    g_auto(output_file) file;
    output_file_init(&file, layout, environment, arena);
    size_t columns = layout->schema.column_count;
    for (size_t i = 0; i < columns; i++) {
        g_assert(layout->schema.columns[i]->definition_level ==
                 (layout->schema.columns[i]->repetition == PARQUET_OPTIONAL));
        NV_TRY(write_column(parquet_file_writer_column(file.parquet, i), layout->schema.columns[i], rows + i, columns,
                            row_count, budget, err));
    }
    if (row_count > 0)
        NV_TRY(parquet_file_writer_flush(file.parquet, (int64_t)row_count, err));
    return output_file_finish(&file, out, err);
}

static nv_status decode_chunk(column_reader *reader, const input_file *file, size_t row_group,
                              const parquet_node *column, const nv_runtime *runtime, nv_error *err)
{
    NV_TRY(column_reader_open(reader, file, row_group, column, err));
    while (reader->rows_left > 0 || column_reader_may_continue_row(reader)) {
        parquet_batch batch;
        NV_TRY(nv_runtime_check(runtime, err));
        NV_TRY(column_reader_next(reader, &batch, reader->rows_left, err));
    }
    return column_reader_check_end(reader, err);
}

nv_status data_file_check(const rewrite_input *input, bool every_page, const rewrite_environment *environment,
                          nv_error *err)
{
    const nv_runtime *runtime = environment->runtime;
    g_auto(nv_buffer) room = {.budget = runtime->budget};
    NV_TRY(nv_buffer_reset_to(&room, input_file_first_read(input, every_page ? CHECK_WINDOW : 0), err));
    g_auto(input_file) file;
    input_file_begin(&file, input, room.data, room.size, environment);
    NV_TRY(input_file_open(&file, NULL, err));

    g_auto(column_reader) reader;
    column_reader_init(&reader, CHECK_WINDOW, runtime->budget);
    for (size_t group = 0; every_page && group < file.footer.row_group_count; group++) {
        for (size_t i = 0; i < file.footer.schema.column_count; i++) {
            const parquet_node *column = file.footer.schema.columns[i];
            if (decode_chunk(&reader, &file, group, column, runtime, err) != NV_OK) {
                g_autofree char *path = parquet_node_path(column);
                return input_file_blame(&file, path, err);
            }
        }
    }
    return NV_OK;
}
