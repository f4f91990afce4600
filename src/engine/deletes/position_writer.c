#include "engine/deletes/position_writer.h"

#include "engine/output_file.h"
#include "iceberg/reserved_fields.h"

#define DELETE_PREFIX "write.delete.parquet."

enum { PATH_COLUMN, POSITION_COLUMN, ROWS_BETWEEN_MEASUREMENTS = 32 << 10 };

typedef struct {
    output_file file;
    const nv_runtime *runtime;
    written_deletes *written;
    int64_t target_size;
    int64_t open_rows; /* of the row group */
    int64_t unmeasured_rows;
    const char *first_path; /* of the open file; NULL while it is empty */
    const char *last_path;
} position_writer;

static void position_writer_clear(position_writer *writer)
{
    output_file_release(&writer->file);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(position_writer, position_writer_clear)

/* A setting for delete files overrides its namesake for data files. Settings for the table's columns are left out. */
static const json_t *properties_for_deletes(const json_t *table, nv_arena *arena)
{
    json_t *properties = nv_json_own(arena, json_object());
    const char *key;
    json_t *setting;
    json_object_foreach ((json_t *)table, key, setting) {
        if (g_str_has_prefix(key, "write.") && !strstr(key, ".column.") && !g_str_has_prefix(key, "write.metadata."))
            json_object_set_new(properties, key, json_deep_copy(setting));
    }
    json_object_foreach ((json_t *)table, key, setting) {
        if (g_str_has_prefix(key, DELETE_PREFIX))
            json_object_set_new(properties, nv_arena_printf(arena, "write.parquet.%s", key + strlen(DELETE_PREFIX)),
                                json_deep_copy(setting));
        else if (strcmp(key, "write.delete.format.default") == 0)
            json_object_set_new(properties, "write.format.default", json_deep_copy(setting));
    }
    json_object_set_new(properties, "write.metadata.metrics.default", json_string("full"));
    json_object_set_new(properties, "write.parquet.dict-encoding-enabled.column.pos", json_string("false"));
    return properties;
}

static json_t *describe_field(const schema_field *field)
{
    return json_pack("{s:i, s:s, s:b, s:s}", "id", field->id, "name", field->name, "required", true, "type",
                     type_name(&field->type).text);
}

static nv_status build_layout(const file_layout **out, const output_settings *table, size_t memory, nv_arena *arena,
                              nv_error *err)
{
    output_settings *output = nv_arena_make(arena, output_settings, 1);
    *output = *table;
    output->properties = properties_for_deletes(table->properties, arena);
    output->row_lineage = false;
    g_autoptr(json_t) schema = json_pack("{s:s, s:i, s:[o, o]}", "type", "struct", "schema-id", 0, "fields",
                                         describe_field(&FIELD_DELETE_FILE_PATH), describe_field(&FIELD_DELETE_POS));
    NV_TRY(table_schema_from_json(&output->schema, schema, arena, err));
    return file_layout_build(out, output, memory, arena, err);
}

/* Readers find a data file's deletes by these, so the path is given in full however Parquet's statistics shorten it. */
static field_bounds with_path(field_bounds bounds, const char *path, nv_arena *arena)
{
    field_bound *items = nv_arena_make(arena, field_bound, 2);
    items[0] = (field_bound){FIELD_DELETE_FILE_PATH.id, nv_arena_bytes(arena, nv_bytes_of_text(path))};
    items[1] = (field_bound){FIELD_DELETE_POS.id, field_bounds_find(bounds, FIELD_DELETE_POS.id)};
    return (field_bounds){items, items[1].bound.data ? 2 : 1};
}

static nv_status flush_row_group(position_writer *writer, nv_error *err)
{
    if (writer->open_rows > 0)
        NV_TRY(parquet_file_writer_flush(writer->file.parquet, writer->open_rows, err));
    writer->open_rows = writer->unmeasured_rows = 0;
    return NV_OK;
}

static nv_status finish_file(position_writer *writer, nv_error *err)
{
    if (!writer->first_path)
        return NV_OK;
    nv_arena *arena = writer->file.arena;
    data_file file;
    NV_TRY(flush_row_group(writer, err));
    NV_TRY(output_file_finish(&writer->file, &file, err));
    file.content = CONTENT_POSITION_DELETES;
    file.metrics.lower_bounds = with_path(file.metrics.lower_bounds, writer->first_path, arena);
    file.metrics.upper_bounds = with_path(file.metrics.upper_bounds, writer->last_path, arena);
    if (writer->first_path == writer->last_path)
        file.referenced_data_file = nv_arena_text(arena, writer->first_path);
    *NV_ARENA_PUSH(arena, writer->written->files, writer->written->count) = file;
    writer->first_path = NULL;
    return NV_OK;
}

static parquet_column_writer *column(const position_writer *writer, size_t index)
{
    return parquet_file_writer_column(writer->file.parquet, index);
}

/* Ends the row group or the file if it has reached its size. */
static nv_status measure(position_writer *writer, nv_error *err)
{
    writer->unmeasured_rows = 0;
    NV_TRY(parquet_column_writer_pause(column(writer, PATH_COLUMN), err));
    NV_TRY(parquet_column_writer_pause(column(writer, POSITION_COLUMN), err));
    int64_t open = parquet_file_writer_open_size(writer->file.parquet).stored;
    if (parquet_file_writer_written_size(writer->file.parquet).stored + open >= writer->target_size)
        return finish_file(writer, err);
    return open >= writer->file.layout->row_group_size ? flush_row_group(writer, err) : NV_OK;
}

static nv_status write_positions(position_writer *writer, const file_deletes *deletes, nv_error *err)
{
    static const uint32_t FIRST_VALUE[PARQUET_BATCH_ENTRIES + NV_BUFFER_SLACK];
    g_auto(nv_buffer) path = {.budget = writer->runtime->budget};
    g_auto(nv_buffer) positions = {.budget = path.budget};
    NV_TRY(parquet_value_append(&path, nv_bytes_of_text(deletes->path), 0, err));
    NV_TRY(nv_buffer_reserve(&positions, PARQUET_BATCH_ENTRIES * sizeof(int64_t), err));
    const uint32_t offsets[] = {0, (uint32_t)path.size};
    const parquet_dictionary dictionary = {.values = {path.data, path.size, 1}, .offsets = offsets};
    int64_t *listed = (int64_t *)positions.data;

    parquet_column_writer_change_source(column(writer, PATH_COLUMN));
    for (int64_t next = 0, last = row_set_last(deletes->rows); next <= last;) {
        NV_TRY(nv_runtime_check(writer->runtime, err));
        if (writer->open_rows == 0) {
            parquet_column_writer_change_source(column(writer, PATH_COLUMN));
            parquet_column_writer_expect(column(writer, PATH_COLUMN), INT32_MAX);
        }
        size_t wanted = MIN(parquet_column_writer_rows_wanted(column(writer, PATH_COLUMN)),
                            parquet_column_writer_rows_wanted(column(writer, POSITION_COLUMN)));
        size_t count = row_set_list(deletes->rows, next, last + 1, listed, MIN(wanted, PARQUET_BATCH_ENTRIES));
        next = listed[count - 1] + 1;
        parquet_batch batch = {count, count, .values.count = count, .indices = FIRST_VALUE, .dictionary = &dictionary};
        NV_TRY(parquet_column_writer_add(column(writer, PATH_COLUMN), &batch, err));
        batch = (parquet_batch){count, count, .values = {positions.data, count * sizeof *listed, count}};
        NV_TRY(parquet_column_writer_add(column(writer, POSITION_COLUMN), &batch, err));

        writer->first_path = writer->first_path ? writer->first_path : deletes->path;
        writer->last_path = deletes->path;
        writer->open_rows += (int64_t)count;
        writer->unmeasured_rows += (int64_t)count;
        if (writer->unmeasured_rows >= ROWS_BETWEEN_MEASUREMENTS)
            NV_TRY(measure(writer, err));
    }
    return NV_OK;
}

nv_status position_files_write(written_deletes *out, const output_settings *output, bool file_for_each,
                               const file_deletes *deletes, size_t count, const rewrite_environment *environment,
                               nv_arena *arena, nv_error *err)
{
    const file_layout *layout;
    NV_TRY(build_layout(&layout, output, environment->memory, arena, err));
    g_auto(position_writer) writer = {
        .runtime = environment->runtime,
        .written = out,
        .target_size = file_for_each ? INT64_MAX : output->target_file_size,
    };
    output_file_init(&writer.file, layout, environment, arena);
    for (size_t i = 0; i < count; i++) {
        NV_TRY(write_positions(&writer, &deletes[i], err));
        if (file_for_each)
            NV_TRY(finish_file(&writer, err));
    }
    return finish_file(&writer, err);
}
