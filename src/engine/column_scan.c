#include "engine/column_scan.h"

#include "engine/batch_adapter.h"
#include "engine/column_reader.h"
#include "engine/stored_schema.h"

enum { SMALLEST_WINDOW = 32 << 10, LARGEST_WINDOW = 1 << 20 };

struct column_scan {
    const input_file *file;
    const schema_field *field;
    const nv_runtime *runtime;
    nv_arena *arena;
    const column_source *source;
    column_reader reader;
    batch_adapter adapter;
    size_t groups_begun;
    bool reading; /* the reader has a chunk open */
    int64_t rows_done;
    int64_t rows_left; /* both of the row group */
};

size_t column_scan_part_count(const schema_field *field)
{
    return field->type.kind == TYPE_UNKNOWN ? 0 : field->type.kind == TYPE_VARIANT ? 2 : 1;
}

/* A row in which each struct above `field` has only the member that leads to it. Lists and maps need all of theirs. */
static field_type row_leading_to(const schema_field *field, nv_arena *arena)
{
    const schema_field *member = field;
    for (const schema_field *original = field; original->parent; original = original->parent) {
        const field_type *type = &original->parent->type;
        schema_field *holder = nv_arena_make(arena, schema_field, 1);
        *holder = *original->parent;
        if (type->kind == TYPE_MAP) {
            schema_field *pair = nv_arena_make(arena, schema_field, 2);
            for (size_t i = 0; i < 2; i++)
                pair[i] = type->fields[i].id == member->id ? *member : type->fields[i];
            member = pair;
        } else {
            holder->type.field_count = 1;
        }
        holder->type.fields = member;
        member = holder;
    }
    return (field_type){.kind = TYPE_STRUCT, .fields = member, .field_count = 1};
}

static nv_status find_source(column_scan *scan, size_t part, const name_mapping *mapping, nv_error *err)
{
    field_type row = row_leading_to(scan->field, scan->arena);
    parquet_schema schema;
    const column_source *sources;
    NV_TRY(stored_schema_build(&schema, &row, NULL, scan->arena, err));
    NV_TRY(projection_build(&sources, &(projection_target){&row, &schema, mapping}, scan->file->input,
                            &scan->file->footer, scan->arena, err));
    size_t column = 0;
    while (stored_column_field_id(schema.columns[column]) != scan->field->id)
        column++;
    scan->source = &sources[column + part];
    batch_adapter_init(&scan->adapter, schema.columns[column + part], scan->runtime->budget);
    return NV_OK;
}

nv_status column_scan_open(column_scan **out, const input_file *file, const schema_field *field, size_t part,
                           const name_mapping *mapping, const rewrite_environment *environment, nv_error *err)
{
    g_assert(!type_is_nested(&field->type) && part < column_scan_part_count(field));
    nv_arena *arena = nv_arena_new(environment->runtime->budget);
    g_autoptr(column_scan) scan = nv_arena_make(arena, column_scan, 1);
    *scan = (column_scan){.file = file, .field = field, .runtime = environment->runtime, .arena = arena};
    column_reader_init(&scan->reader, CLAMP(environment->memory / 256, SMALLEST_WINDOW, LARGEST_WINDOW),
                       environment->runtime->budget);
    if (find_source(scan, part, mapping, err) != NV_OK)
        return input_file_blame(file, NULL, err);
    *out = g_steal_pointer(&scan);
    return NV_OK;
}

void column_scan_free(column_scan *scan)
{
    if (!scan)
        return;
    column_reader_release(&scan->reader);
    batch_adapter_release(&scan->adapter);
    nv_arena_free(scan->arena);
}

const parquet_node *column_scan_node(const column_scan *scan)
{
    return scan->adapter.column;
}

bool column_scan_is_stored(const column_scan *scan)
{
    return !scan->source->absent;
}

int64_t column_scan_dictionary_id(const column_scan *scan)
{
    return (int64_t)scan->groups_begun;
}

int64_t column_scan_start_near(column_scan *scan, int64_t row)
{
    const parquet_footer *footer = &scan->file->footer;
    g_assert(scan->groups_begun == 0 && row < footer->row_count);
    while (footer->row_groups[scan->groups_begun].first_position + footer->row_groups[scan->groups_begun].row_count <=
           row)
        scan->groups_begun++;
    return footer->row_groups[scan->groups_begun].first_position;
}

static bool group_has_entries(const column_scan *scan)
{
    return scan->rows_left > 0 || (scan->reading && column_reader_may_continue_row(&scan->reader));
}

/* Ends the row group, and begins the next that has rows, if there is one. */
static nv_status advance(column_scan *scan, nv_error *err)
{
    const parquet_footer *footer = &scan->file->footer;
    if (scan->reading)
        NV_TRY(column_reader_check_end(&scan->reader, err));
    scan->reading = false;
    while (scan->rows_left == 0 && scan->groups_begun < footer->row_group_count)
        scan->rows_left = footer->row_groups[scan->groups_begun++].row_count;
    if (scan->rows_left == 0)
        return NV_OK;
    size_t group = scan->groups_begun - 1;
    scan->rows_done = 0;
    scan->reading = scan->source->column != NULL;
    batch_adapter_open(&scan->adapter, scan->source, scan->file, group);
    return scan->reading ? column_reader_open(&scan->reader, scan->file, group, scan->source->column, err) : NV_OK;
}

static nv_status read_batch(column_scan *scan, parquet_batch *out, size_t max_rows, nv_error *err)
{
    *out = (parquet_batch){0};
    while (out->entry_count == 0) {
        NV_TRY(nv_runtime_check(scan->runtime, err));
        if (!group_has_entries(scan))
            NV_TRY(advance(scan, err));
        if (!group_has_entries(scan))
            return NV_OK;
        size_t rows = MIN(MIN(max_rows, (size_t)scan->rows_left), batch_adapter_rows_wanted(&scan->adapter));
        *out = (parquet_batch){.entry_count = rows, .row_count = rows};
        if (scan->reading)
            NV_TRY(column_reader_next(&scan->reader, out, (int64_t)rows, err));
        NV_TRY(batch_adapter_apply(&scan->adapter, out, scan->rows_done, err));
        scan->rows_done += (int64_t)out->row_count;
        scan->rows_left -= (int64_t)out->row_count;
    }
    return NV_OK;
}

nv_status column_scan_next(column_scan *scan, parquet_batch *out, size_t max_rows, nv_error *err)
{
    g_assert(max_rows > 0);
    return read_batch(scan, out, max_rows, err) == NV_OK ? NV_OK : input_file_blame(scan->file, scan->field->path, err);
}
