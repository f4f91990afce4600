#include "maintenance/rollback/rewrite_diff.h"

#include "iceberg/scan.h"

#include <xxhash.h>

void entry_list_add(entry_list *list, const manifest_entry *entry, nv_arena *arena)
{
    manifest_entry copy = manifest_entry_copy(entry, arena);
    *NV_ARENA_PUSH(arena, list->items, list->count) = copy;
}

static uint64_t space_of(const manifest_entry *entry)
{
    const optional_int *offset = &entry->file.content_offset;
    int64_t numbers[] = {entry->data_sequence_number, offset->present ? offset->value : -1};
    return XXH3_64bits(numbers, sizeof numbers);
}

nv_status entry_set_add(nv_key_set *set, const manifest_entry *entry, bool *is_new, nv_error *err)
{
    return nv_key_set_add(set, space_of(entry), nv_bytes_of_text(entry->file.path), is_new, err);
}

bool entry_set_has(const nv_key_set *set, const manifest_entry *entry)
{
    return nv_key_set_has(set, space_of(entry), nv_bytes_of_text(entry->file.path));
}

manifest_list manifests_missing_from(const manifest_list *other, const manifest_list *list, nv_arena *arena)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < other->count; i++)
        g_hash_table_add(paths, (void *)other->manifests[i].path);
    manifest_file *missing = NULL;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (manifest_live_files(&list->manifests[i]) > 0 && !g_hash_table_contains(paths, list->manifests[i].path))
            *NV_ARENA_PUSH(arena, missing, count) = list->manifests[i];
    }
    return (manifest_list){.manifests = missing, .count = count};
}

typedef struct {
    rewrite_diff *diff;
    nv_arena *arena;
} reader;

static nv_status add_once(nv_key_set *set, const manifest_entry *entry, nv_error *err)
{
    bool is_new;
    NV_TRY(entry_set_add(set, entry, &is_new, err));
    return is_new ? NV_OK : nv_fail(err, NV_REFUSED, "%s is listed more than once", entry->file.path);
}

static nv_status note_before(void *context, const manifest_entry *entry, nv_error *err)
{
    return add_once(&((reader *)context)->diff->before, entry, err);
}

static nv_status note_after(void *context, const manifest_entry *entry, nv_error *err)
{
    rewrite_diff *diff = ((reader *)context)->diff;
    diff->added_files += !entry_set_has(&diff->before, entry);
    return add_once(&diff->after, entry, err);
}

static nv_status note_removed(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    reader *self = context;
    if (entry_set_has(&self->diff->after, entry))
        return NV_OK;
    if (entry->file.content == CONTENT_DATA)
        entry_list_add(&self->diff->inputs, entry, self->arena);
    else
        self->diff->removed_deletes++;
    return NV_OK;
}

static void rewrite_diff_clear(void *object)
{
    rewrite_diff *diff = object;
    nv_key_set_free(&diff->before);
    nv_key_set_free(&diff->after);
}

nv_status rewrite_diff_read(const rewrite_diff **out, const table_io *io, const table_metadata *metadata,
                            const table_snapshot *rewrite, nv_arena *arena, nv_error *err)
{
    rewrite_diff *diff = nv_arena_own(arena, nv_arena_make(arena, rewrite_diff, 1), rewrite_diff_clear);
    diff->rewrite = rewrite;
    diff->before.slots.budget = diff->after.slots.budget = io->runtime->budget;
    const table_snapshot *parent = table_metadata_parent(metadata, rewrite);
    NV_TRY(manifest_list_read(&diff->list_before, io, metadata, parent, arena, err));
    NV_TRY(manifest_list_read(&diff->list_after, io, metadata, rewrite, arena, err));
    /* A file that is lost from a list would pass for one that the rewrite added or removed. */
    NV_TRY(manifest_list_check_whole(&diff->list_before, parent, err));
    NV_TRY(manifest_list_check_whole(&diff->list_after, rewrite, err));

    reader self = {diff, arena};
    manifest_list replaced = manifests_missing_from(&diff->list_after, &diff->list_before, arena);
    NV_TRY(scan_manifests(io, metadata, &diff->list_before, &(scan_options){0}, note_before, &self, err));
    NV_TRY(scan_manifests(io, metadata, &diff->list_after, &(scan_options){0}, note_after, &self, err));
    NV_TRY(
        scan_manifests(io, metadata, &replaced, &(scan_options){.flags = MANIFEST_TO_COPY}, note_removed, &self, err));
    *out = diff;
    return NV_OK;
}
