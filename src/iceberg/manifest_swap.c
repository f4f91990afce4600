#include "iceberg/manifest_swap.h"

#include <inttypes.h>

struct manifest_swap {
    nv_arena *arena;
    const table_metadata *base;
    GHashTable *replaced; /* their first row ids as planned, by path */
    manifest_series *written;
    int64_t kept_count;
    manifest_file *restored;
    size_t restored_count;
};

manifest_swap *manifest_swap_new(manifest_output *output, const table_metadata *base, nv_arena *arena)
{
    manifest_swap *swap = nv_arena_make(arena, manifest_swap, 1);
    *swap = (manifest_swap){arena, base, nv_arena_table(arena, g_str_hash, g_str_equal),
                            .written = manifest_series_new(output, arena)};
    return swap;
}

void manifest_swap_replace(manifest_swap *swap, const manifest_file *manifest)
{
    if (g_hash_table_contains(swap->replaced, manifest->path))
        return;
    optional_int *first_row_id = nv_arena_make(swap->arena, optional_int, 1);
    *first_row_id = manifest->first_row_id;
    g_hash_table_insert(swap->replaced, nv_arena_text(swap->arena, manifest->path), first_row_id);
}

nv_status manifest_swap_keep(manifest_swap *swap, const manifest_entry *entry, nv_error *err)
{
    manifest_entry kept = *entry;
    kept.status = ENTRY_EXISTING;
    swap->kept_count++;
    return manifest_series_add(swap->written, swap->base, &kept, err);
}

void manifest_swap_restore(manifest_swap *swap, const manifest_file *manifest)
{
    if (!manifest_is_spent(manifest))
        *NV_ARENA_PUSH(swap->arena, swap->restored, swap->restored_count) = manifest_file_copy(manifest, swap->arena);
}

static nv_status check_restored(const manifest_swap *swap, GHashTable *staying, bool had_row_ids, nv_error *err)
{
    for (size_t i = 0; i < swap->restored_count; i++) {
        const manifest_file *manifest = &swap->restored[i];
        if (!g_hash_table_add(staying, (void *)manifest->path))
            return nv_fail(err, NV_REFUSED, "manifest %s would be listed twice", manifest->path);
        if (had_row_ids && manifest->content == MANIFEST_DATA && !manifest->first_row_id.present)
            return nv_fail(err, NV_REFUSED, "manifest %s lacks the ids that its rows have since been given",
                           manifest->path);
    }
    return NV_OK;
}

nv_status manifest_swap_apply(manifest_list *out, manifest_swap *swap, const manifest_list *head, nv_arena *arena,
                              nv_error *err)
{
    manifest_file *manifests = NULL;
    size_t count = 0;
    NV_TRY(manifest_series_finish(swap->written, err));
    manifest_series_list(swap->written, &manifests, &count, arena);
    for (size_t i = 0; i < swap->restored_count; i++)
        *NV_ARENA_PUSH(arena, manifests, count) = swap->restored[i];
    int64_t new_entries = 0;
    for (size_t i = 0; i < count; i++)
        new_entries += manifest_live_files(&manifests[i]);

    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) staying = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t old_entries = 0;
    bool had_row_ids = false;
    for (size_t i = 0; i < head->count; i++) {
        const manifest_file *manifest = &head->manifests[i];
        const optional_int *first_row_id = g_hash_table_lookup(swap->replaced, manifest->path);
        g_hash_table_add(first_row_id ? found : staying, (void *)manifest->path);
        if (!first_row_id) {
            *NV_ARENA_PUSH(arena, manifests, count) = *manifest;
            continue;
        }
        if (!optional_int_equal(*first_row_id, manifest->first_row_id)) /* R23 */
            return nv_fail(err, NV_REFUSED, "the rows of manifest %s were given ids meanwhile", manifest->path);
        had_row_ids |= first_row_id->present;
        old_entries += manifest_live_files(manifest);
    }
    *out = (manifest_list){.manifests = manifests, .count = count};

    GHashTableIter paths;
    g_hash_table_iter_init(&paths, swap->replaced);
    for (void *path; g_hash_table_iter_next(&paths, &path, NULL);) {
        if (!g_hash_table_contains(found, path))
            return nv_fail(err, NV_REFUSED, "another writer replaced manifest %s", (const char *)path);
    }
    if (new_entries != old_entries)
        return nv_fail(err, NV_REFUSED, "the new manifests have %" PRId64 " entries, but the old ones count %" PRId64,
                       new_entries, old_entries);
    return check_restored(swap, staying, had_row_ids, err);
}

int64_t manifest_swap_kept_count(const manifest_swap *swap)
{
    return swap->kept_count;
}

int64_t manifest_swap_restored_count(const manifest_swap *swap)
{
    return (int64_t)swap->restored_count;
}
