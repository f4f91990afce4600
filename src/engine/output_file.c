#include "engine/output_file.h"

#include "engine/stored_value.h"
#include "iceberg/locations.h"

#include <math.h>

static nv_status write_parts(void *context, const nv_bytes *parts, size_t count, nv_error *err)
{
    output_file *output = context;
    if (!output->stream) {
        const output_settings *settings = output->layout->output;
        const char *name = nv_arena_printf(output->arena, "%s-%05zu.parquet", settings->name_prefix, ++output->started);
        NV_TRY(locations_new_data_file(&output->path, settings->table_location, settings->properties, settings->spec,
                                       settings->partition, name, output->arena, err));
        NV_TRY(storage_create(output->store, &output->stream, output->path, err));
    }
    return storage_writer_append(output->stream, parts, count, err);
}

void output_file_init(output_file *output, const file_layout *layout, const rewrite_environment *environment,
                      nv_arena *arena)
{
    *output =
        (output_file){.layout = layout, .store = environment->store, .finisher = environment->finisher, .arena = arena};
    output->parquet = parquet_file_writer_new(&layout->file, write_parts, output, environment->runtime);
}

void output_file_release(output_file *output)
{
    storage_writer_free(g_steal_pointer(&output->stream));
    parquet_file_writer_free(g_steal_pointer(&output->parquet));
}

static void add_count(field_counts *counts, int32_t field_id, int64_t count, nv_arena *arena)
{
    field_count *items = (field_count *)counts->items;
    *NV_ARENA_PUSH(arena, items, counts->count) = (field_count){field_id, count};
    counts->items = items;
}

static void add_bound(field_bounds *bounds, int32_t field_id, nv_bytes bound, nv_arena *arena)
{
    field_bound *items = (field_bound *)bounds->items;
    if (bound.data)
        *NV_ARENA_PUSH(arena, items, bounds->count) = (field_bound){field_id, bound};
    bounds->items = items;
}

/* A corner of a box is X and Y, then Z and M as far as either is known, with NaN for a Z that is not (R27). */
static nv_bytes corner_bound(const bounding_box *box, const double *corner, nv_arena *arena)
{
    bool has_z = bounding_box_has(box, BOX_Z);
    double point[] = {corner[BOX_X], corner[BOX_Y], has_z ? corner[BOX_Z] : NAN, corner[BOX_M]};
    size_t count = bounding_box_has(box, BOX_M) ? 4 : has_z ? 3 : 2;
    return nv_arena_bytes(arena, nv_bytes_of(point, count * sizeof *point));
}

/* `totals` are those of the field's first column, which for a variant is its metadata (R26). */
static void add_metrics(file_metrics *metrics, const layout_column *column, const parquet_column_totals *totals,
                        int64_t stored_size, nv_arena *arena)
{
    const schema_field *field = column->field;
    const parquet_statistics *statistics = &totals->summary.statistics;
    if (column->metrics.kind != METRICS_NONE || field->repeated)
        add_count(&metrics->column_sizes, field->id, stored_size, arena);
    if (column->metrics.kind == METRICS_NONE)
        return;
    add_count(&metrics->value_counts, field->id, totals->entry_count, arena);
    add_count(&metrics->null_value_counts, field->id, statistics->null_count, arena);
    if (type_is_floating(&field->type))
        add_count(&metrics->nan_value_counts, field->id, statistics->nan_count, arena);

    bounding_box box;
    if (column->metrics.kind >= METRICS_TRUNCATE && parquet_statistics_box(&box, totals->summary.type, statistics)) {
        add_bound(&metrics->lower_bounds, field->id, corner_bound(&box, box.least, arena), arena);
        add_bound(&metrics->upper_bounds, field->id, corner_bound(&box, box.greatest, arena), arena);
    }
    if (value_kind_of(&field->type) == VALUE_NULL)
        return;
    /* Readers disagree on the order of UUIDs (R10), so only a single value bounds itself for all of them. */
    if (!statistics->min.data || (field->type.kind == TYPE_UUID && !nv_bytes_equal(statistics->min, statistics->max)))
        return;
    value least = stored_value_read(totals->summary.type, statistics->min);
    value greatest = stored_value_read(totals->summary.type, statistics->max);
    add_bound(&metrics->lower_bounds, field->id, metrics_lower_bound(column->metrics, &field->type, least, arena),
              arena);
    add_bound(&metrics->upper_bounds, field->id, metrics_upper_bound(column->metrics, &field->type, greatest, arena),
              arena);
}

nv_status output_file_finish(output_file *output, data_file *out, nv_error *err)
{
    const file_layout *layout = output->layout;
    parquet_file_totals totals;
    NV_TRY(parquet_file_writer_finish(output->parquet, &totals, err));
    if (output->finisher)
        storage_finisher_add(output->finisher, g_steal_pointer(&output->stream));
    else
        NV_TRY(storage_writer_finish(output->stream, err));
    storage_writer_free(g_steal_pointer(&output->stream));

    int64_t *offsets = nv_arena_make(output->arena, int64_t, totals.row_group_count);
    for (size_t i = 0; i < totals.row_group_count; i++)
        offsets[i] = totals.row_group_offsets[i];
    *out = (data_file){
        .path = output->path,
        .format = "PARQUET",
        .spec = layout->output->spec,
        .partition = partition_copy(layout->output->spec, layout->output->partition, output->arena),
        .record_count = totals.row_count,
        .file_size = totals.size,
        .split_offsets = offsets,
        .split_offset_count = totals.row_group_count,
    };
    for (size_t first = 0, end = 0; first < layout->schema.column_count; first = end) {
        int64_t stored_size = 0;
        for (; end < layout->schema.column_count && layout->columns[end].field == layout->columns[first].field; end++)
            stored_size += totals.columns[end].stored_size;
        add_metrics(&out->metrics, &layout->columns[first], &totals.columns[first], stored_size, output->arena);
    }
    parquet_file_writer_restart(output->parquet);
    return NV_OK;
}
