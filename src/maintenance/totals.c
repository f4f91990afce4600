#include "maintenance/totals.h"

#include "base/units.h"
#include "iceberg/scan.h"

struct totals_cache {
    nv_arena *arena;
    GHashTable *by_manifest; /* path to table_totals */
};

json_t *table_totals_to_json(const table_totals *totals)
{
    if (!totals)
        return json_null();
    return json_pack("{sI sI sI sI sI sI}", "records", (json_int_t)totals->records, "data_files",
                     (json_int_t)totals->data_files, "data_bytes", (json_int_t)totals->data_bytes, "delete_files",
                     (json_int_t)totals->delete_files, "manifests", (json_int_t)totals->manifests, "snapshots",
                     (json_int_t)totals->snapshots);
}

void table_totals_add_file(table_totals *totals, const data_file *file)
{
    if (file->content != CONTENT_DATA) {
        totals->delete_files++;
        return;
    }
    totals->data_files++;
    totals->records = nv_add_capped(totals->records, file->record_count);
    totals->data_bytes = nv_add_capped(totals->data_bytes, file->file_size);
}

totals_cache *totals_cache_new(nv_arena *arena)
{
    totals_cache *cache = nv_arena_make(arena, totals_cache, 1);
    cache->arena = arena;
    cache->by_manifest = nv_arena_table(arena, g_str_hash, g_str_equal);
    return cache;
}

typedef struct {
    manifest_list list;
    table_totals *totals; /* one for each manifest */
} unseen_manifests;

static nv_status count_entry(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    const unseen_manifests *unseen = context;
    table_totals_add_file(&unseen->totals[entry->manifest - unseen->list.manifests], &entry->file);
    return NV_OK;
}

static nv_status read_unseen(totals_cache *cache, const table_io *io, const table_metadata *metadata,
                             const manifest_list *list, nv_arena *scratch, nv_error *err)
{
    manifest_file *manifests = nv_arena_make(scratch, manifest_file, list->count);
    unseen_manifests unseen = {.list.manifests = manifests};
    for (size_t i = 0; i < list->count; i++) {
        if (!g_hash_table_contains(cache->by_manifest, list->manifests[i].path))
            manifests[unseen.list.count++] = list->manifests[i];
    }
    unseen.totals = nv_arena_make(cache->arena, table_totals, unseen.list.count);
    NV_TRY(scan_manifests(io, metadata, &unseen.list, &(scan_options){0}, count_entry, &unseen, err));
    for (size_t i = 0; i < unseen.list.count; i++)
        g_hash_table_insert(cache->by_manifest, nv_arena_text(cache->arena, manifests[i].path), &unseen.totals[i]);
    return NV_OK;
}

nv_status table_totals_read(table_totals *out, totals_cache *cache, const table_io *io, const table_metadata *metadata,
                            const char *branch, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    manifest_list list;
    NV_TRY(manifest_list_read(&list, io, metadata, table_metadata_head(metadata, branch), scratch, err));
    NV_TRY(read_unseen(cache, io, metadata, &list, scratch, err));

    *out = (table_totals){.manifests = (int64_t)list.count, .snapshots = (int64_t)metadata->snapshot_count};
    for (size_t i = 0; i < list.count; i++) {
        const table_totals *part = g_hash_table_lookup(cache->by_manifest, list.manifests[i].path);
        out->data_files += part->data_files;
        out->delete_files += part->delete_files;
        out->records = nv_add_capped(out->records, part->records);
        out->data_bytes = nv_add_capped(out->data_bytes, part->data_bytes);
    }
    return NV_OK;
}
