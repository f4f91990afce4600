#include "iceberg/snapshot_drift.h"

#include "iceberg/scan.h"

/* The live entries of one manifest that matter. */
typedef struct {
    nv_arena *arena; /* NULL while there are none */
    manifest_entry *entries;
    size_t count;
    uint64_t last_used;
} known_manifest;

struct snapshot_drift {
    const table_io *io;
    manifest_content content;
    entry_test matters;
    void *context;
    GHashTable *known; /* by path */
    uint64_t measurements;
};

static void known_manifest_free(void *known)
{
    nv_arena_free(((known_manifest *)known)->arena);
    g_free(known);
}

snapshot_drift *snapshot_drift_new(const table_io *io, manifest_content content, entry_test matters, void *context,
                                   nv_arena *arena)
{
    snapshot_drift *drift = nv_arena_make(arena, snapshot_drift, 1);
    GHashTable *known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_manifest_free);
    *drift = (snapshot_drift){io, content, matters, context,
                              .known = nv_arena_own(arena, known, (GDestroyNotify)g_hash_table_unref)};
    return drift;
}

static manifest_list only_in(const manifest_list *list, const manifest_list *other, manifest_content content,
                             nv_arena *arena)
{
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < other->count; i++)
        g_hash_table_add(shared, (void *)other->manifests[i].path);
    manifest_file *own = NULL;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->manifests[i].content == content && !g_hash_table_contains(shared, list->manifests[i].path))
            *NV_ARENA_PUSH(arena, own, count) = list->manifests[i];
    }
    return (manifest_list){.manifests = own, .count = count};
}

static nv_status learn_entry(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    const snapshot_drift *drift = context;
    if (drift->matters && !drift->matters(drift->context, entry))
        return NV_OK;
    known_manifest *known = g_hash_table_lookup(drift->known, entry->manifest->path);
    if (!known->arena)
        known->arena = nv_arena_new(drift->io->runtime->budget);
    manifest_entry copy = drift->content == MANIFEST_DELETES ? delete_entry_copy(entry, known->arena)
                                                             : manifest_entry_copy(entry, known->arena);
    copy.manifest = NULL;
    *NV_ARENA_PUSH(known->arena, known->entries, known->count) = copy;
    return NV_OK;
}

static nv_status learn_manifests(snapshot_drift *drift, const table_metadata *current, const manifest_list *list,
                                 nv_arena *arena, nv_error *err)
{
    manifest_file *unknown = NULL;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!g_hash_table_contains(drift->known, list->manifests[i].path)) {
            g_hash_table_insert(drift->known, g_strdup(list->manifests[i].path), g_new0(known_manifest, 1));
            *NV_ARENA_PUSH(arena, unknown, count) = list->manifests[i];
        }
    }
    const scan_options options = {.flags = drift->content == MANIFEST_DELETES ? MANIFEST_WITH_METRICS : 0};
    nv_status status = scan_manifests(drift->io, current, &(manifest_list){.manifests = unknown, .count = count},
                                      &options, learn_entry, drift, err);
    if (status != NV_OK)
        g_hash_table_remove_all(drift->known);
    return status;
}

static nv_status list_entries(entry_list *out, snapshot_drift *drift, const table_metadata *current,
                              const manifest_list *list, nv_arena *arena, nv_error *err)
{
    *out = (entry_list){0};
    NV_TRY(learn_manifests(drift, current, list, arena, err));
    for (size_t m = 0; m < list->count; m++) {
        known_manifest *known = g_hash_table_lookup(drift->known, list->manifests[m].path);
        const partition_spec *spec = table_metadata_spec(current, list->manifests[m].spec_id);
        if (!spec && known->count > 0)
            return nv_fail(err, NV_REFUSED, "another writer removed partition spec %d", list->manifests[m].spec_id);
        known->last_used = drift->measurements;
        for (size_t i = 0; i < known->count; i++) {
            known->entries[i].file.spec = spec; /* the metadata that it was read with may be gone */
            *NV_ARENA_PUSH(arena, out->entries, out->count) = &known->entries[i];
        }
    }
    return NV_OK;
}

static guint entry_hash(gconstpointer entry)
{
    return data_file_hash(&((const manifest_entry *)entry)->file);
}

static gboolean entry_equal(gconstpointer a, gconstpointer b)
{
    const manifest_entry *left = a;
    const manifest_entry *right = b;
    return left->data_sequence_number == right->data_sequence_number && data_file_equal(&left->file, &right->file);
}

static entry_list without(entry_list list, entry_list other, nv_arena *arena)
{
    g_autoptr(GHashTable) shared = g_hash_table_new(entry_hash, entry_equal);
    for (size_t i = 0; i < other.count; i++)
        g_hash_table_add(shared, (void *)other.entries[i]);
    entry_list rest = {0};
    for (size_t i = 0; i < list.count; i++) {
        if (!g_hash_table_contains(shared, list.entries[i]))
            *NV_ARENA_PUSH(arena, rest.entries, rest.count) = list.entries[i];
    }
    return rest;
}

static gboolean is_stale(void *path G_GNUC_UNUSED, void *known, void *drift)
{
    return ((known_manifest *)known)->last_used != ((snapshot_drift *)drift)->measurements;
}

nv_status snapshot_drift_measure(drifted_files *out, snapshot_drift *drift, const table_metadata *current,
                                 const manifest_list *planned, const manifest_list *head, nv_arena *arena,
                                 nv_error *err)
{
    const manifest_list dropped = only_in(planned, head, drift->content, arena);
    const manifest_list written = only_in(head, planned, drift->content, arena);
    entry_list before;
    entry_list after;
    drift->measurements++;
    NV_TRY(list_entries(&before, drift, current, &dropped, arena, err));
    NV_TRY(list_entries(&after, drift, current, &written, arena, err));
    g_hash_table_foreach_remove(drift->known, is_stale, drift);
    *out = (drifted_files){without(after, before, arena), without(before, after, arena)};
    return NV_OK;
}
