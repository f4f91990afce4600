#include "engine/partition_scan.h"

#include "engine/column_scan.h"
#include "engine/stored_value.h"

/* One source column, a value at a time. */
typedef struct {
    column_scan *scan; /* NULL where the result is null whatever the row holds */
    parquet_batch batch;
    size_t entry;
    size_t value_index;
    const uint8_t *at;
} field_cursor;

static nv_status next_value(value *out, field_cursor *cursor, nv_error *err)
{
    parquet_batch *batch = &cursor->batch;
    const parquet_node *node = column_scan_node(cursor->scan);
    if (cursor->entry == batch->entry_count) {
        NV_TRY(column_scan_next(cursor->scan, batch, PARQUET_BATCH_ENTRIES, err));
        *cursor = (field_cursor){.scan = cursor->scan, .batch = *batch, .at = batch->values.data};
        if (batch->entry_count == 0)
            return nv_fail(err, NV_CORRUPT, "column \"%s\" ends before the file's last row", node->name);
    }
    size_t entry = cursor->entry++;
    if (batch->definitions && batch->definitions[entry] < node->definition_level)
        *out = (value){0};
    else if (batch->indices)
        *out = stored_value_read(&node->type,
                                 parquet_dictionary_value(batch->dictionary, batch->indices[cursor->value_index++]));
    else
        *out = stored_value_read(&node->type, parquet_value_next(&cursor->at, parquet_type_width(&node->type)));
    return NV_OK;
}

static nv_status open_cursor(field_cursor *cursor, const partition_field *field, const input_file *file,
                             const name_mapping *mapping, const rewrite_environment *environment, nv_arena *arena,
                             nv_error *err)
{
    if (field->transform.kind == TRANSFORM_VOID)
        return NV_OK;
    if (!field->source || field->source->repeated || !transform_accepts(field->transform, &field->source->type))
        return nv_fail(err, NV_UNSUPPORTED, "partition field \"%s\" cannot be computed from the rows", field->name);
    if (column_scan_part_count(field->source) == 0)
        return NV_OK;
    NV_TRY(column_scan_open(&cursor->scan, file, field->source, 0, mapping, environment, err));
    nv_arena_own(arena, cursor->scan, (GDestroyNotify)column_scan_free);
    return NV_OK;
}

static nv_status next_tuple(value *tuple, field_cursor *cursors, const partition_spec *spec, nv_error *err)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const partition_field *field = &spec->fields[i];
        if (!cursors[i].scan)
            continue;
        NV_TRY(next_value(&tuple[i], &cursors[i], err));
        tuple[i] = transform_apply(field->transform, &field->source->type, tuple[i]);
    }
    return NV_OK;
}

nv_status partition_scan(const rewrite_input *input, const partition_spec *spec, const name_mapping *mapping,
                         partition_visitor visit, void *context, const rewrite_environment *environment, nv_error *err)
{
    g_auto(input_file) file = {0};
    g_autoptr(nv_arena) scans = nv_arena_new(environment->runtime->budget);
    g_autoptr(nv_arena) held = nv_arena_new(environment->runtime->budget);
    NV_TRY(input_file_open_for_scans(&file, input, environment, err));
    field_cursor *cursors = nv_arena_make(scans, field_cursor, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        NV_TRY(open_cursor(&cursors[i], &spec->fields[i], &file, mapping, environment, scans, err));

    value *tuple = nv_arena_make(scans, value, spec->field_count);
    const value *current = NULL;
    int64_t start = 0;
    for (int64_t row = 0; row < input->record_count; row++) {
        if (next_tuple(tuple, cursors, spec, err) != NV_OK)
            return input_file_blame(&file, NULL, err);
        if (current && partition_compare(spec, current, tuple) == 0)
            continue;
        if (current)
            NV_TRY(visit(context, current, start, row - start, err));
        nv_arena_reset(held);
        current = partition_copy(spec, tuple, held);
        start = row;
    }
    return current ? visit(context, current, start, input->record_count - start, err) : NV_OK;
}
