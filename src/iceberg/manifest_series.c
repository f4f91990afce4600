#include "iceberg/manifest_series.h"

#include "iceberg/locations.h"
#include "iceberg/manifest_writer.h"

void manifest_series_abandon(manifest_series *series)
{
    manifest_writer_free(g_steal_pointer(&series->open));
}

static void series_clear(void *argument)
{
    manifest_series *series = argument;
    manifest_series_abandon(series);
    nv_arena_free(series->arena);
}

manifest_series *manifest_series_new(manifest_output *output, nv_arena *arena)
{
    manifest_series *series = nv_arena_make(arena, manifest_series, 1);
    *series = (manifest_series){output, output->newest_series, .arena = nv_arena_new(output->io->runtime->budget)};
    output->newest_series = series;
    return nv_arena_own(arena, series, series_clear);
}

static nv_status open_next(manifest_series *series, const table_metadata *metadata, const partition_spec *spec,
                           manifest_content content, nv_error *err)
{
    manifest_output *output = series->output;
    const char *name = nv_arena_printf(series->arena, "%s-m%u.avro", output->name_prefix,
                                       atomic_fetch_add(&output->manifest_count, 1));
    const manifest_target target = {
        .location = locations_new_metadata_file(metadata->location, metadata->properties, name, series->arena),
        .spec = spec,
        .content = content,
        .snapshot_id = output->snapshot_id,
    };
    series->open_spec_id = spec->id;
    series->open_content = content;
    return manifest_writer_open(&series->open, output->io, metadata, &target, err);
}

nv_status manifest_series_add(manifest_series *series, const table_metadata *metadata, const manifest_entry *entry,
                              nv_error *err)
{
    const partition_spec *spec = entry->file.spec;
    manifest_content content = entry->file.content == CONTENT_DATA ? MANIFEST_DATA : MANIFEST_DELETES;
    if (series->open && (spec->id != series->open_spec_id || content != series->open_content ||
                         manifest_writer_size(series->open) >= series->output->target_size))
        NV_TRY(manifest_series_finish(series, err));
    if (!series->open)
        NV_TRY(open_next(series, metadata, spec, content, err));
    return manifest_writer_add(series->open, entry, err);
}

nv_status manifest_series_finish(manifest_series *series, nv_error *err)
{
    g_autoptr(manifest_writer) writer = g_steal_pointer(&series->open);
    manifest_file manifest;
    if (!writer)
        return NV_OK;
    NV_TRY(manifest_writer_finish(&manifest, writer, series->arena, err));
    *NV_ARENA_PUSH(series->arena, series->finished, series->finished_count) = manifest;
    return NV_OK;
}

void manifest_series_list(const manifest_series *series, manifest_file **manifests, size_t *count, nv_arena *arena)
{
    for (size_t i = 0; i < series->finished_count; i++)
        *NV_ARENA_PUSH(arena, *manifests, *count) = series->finished[i];
}
