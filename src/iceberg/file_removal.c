#include "iceberg/file_removal.h"

#include "iceberg/partition_summary.h"
#include "iceberg/scan.h"

/* Each holds a scan's window in memory. */
enum { MAX_PACKS_AT_ONCE = 4 };

typedef struct {
    manifest_entry entry; /* first, so that either pointer gives the other */
    size_t times_found;   /* at the head in hand */
} removed_file;

/* Manifests of one spec that were filtered together, since every file written costs a sync. The result is good for any
 * head that still lists them all. Deleted entries go apart from the others, so that the next snapshot is rid of them.
 */
typedef struct {
    const file_removal *removal;
    const table_metadata *metadata; /* of the attempt that writes it */
    manifest_file *sources;
    size_t source_count;
    int64_t source_length;
    manifest_series *survivors;
    manifest_series *deleted;
    removed_file **found;
    size_t found_count;
    bool written;
} pack;

struct file_removal {
    manifest_output *output;
    nv_arena *arena;
    const manifest_entry **entries;
    size_t entry_count;
    GHashTable *files;      /* removed_file, by path */
    GHashTable *partitions; /* the partition_summary of the removed files, by spec id */
    GHashTable *holders;    /* the paths of manifests that are known to hold a removed file */
    GHashTable *searched;   /* the paths of manifests that need no search */
    pack **packs;
    size_t pack_count;
    const manifest_series **series;
    size_t series_count;
};

file_removal *file_removal_new(manifest_output *output, nv_arena *arena)
{
    file_removal *removal = nv_arena_make(arena, file_removal, 1);
    *removal = (file_removal){
        .output = output,
        .arena = arena,
        .files = nv_arena_table(arena, g_str_hash, g_str_equal),
        .partitions = nv_arena_table(arena, NULL, NULL),
        .holders = nv_arena_table(arena, g_str_hash, g_str_equal),
        .searched = nv_arena_table(arena, g_str_hash, g_str_equal),
    };
    return removal;
}

static void remember_path(file_removal *removal, GHashTable *paths, const manifest_file *manifest)
{
    if (!g_hash_table_contains(paths, manifest->path))
        g_hash_table_add(paths, nv_arena_text(removal->arena, manifest->path));
}

const manifest_entry *file_removal_add(file_removal *removal, const manifest_entry *entry)
{
    nv_arena *arena = removal->arena;
    manifest_entry slim = *entry;
    slim.manifest = NULL;
    slim.file.metrics = (file_metrics){0};
    removed_file *file = nv_arena_make(arena, removed_file, 1);
    file->entry = manifest_entry_copy(&slim, arena);
    *NV_ARENA_PUSH(arena, removal->entries, removal->entry_count) = &file->entry;
    g_hash_table_insert(removal->files, (void *)file->entry.file.path, file);

    void *spec_id = GINT_TO_POINTER(entry->file.spec->id);
    if (!g_hash_table_contains(removal->partitions, spec_id))
        g_hash_table_insert(removal->partitions, spec_id, partition_summary_new(entry->file.spec, arena));
    partition_summary_add(g_hash_table_lookup(removal->partitions, spec_id), entry->file.partition);
    if (entry->manifest)
        remember_path(removal, removal->holders, entry->manifest);
    return &file->entry;
}

const manifest_entry *const *file_removal_entries(const file_removal *removal, size_t *count)
{
    *count = removal->entry_count;
    return removal->entries;
}

const manifest_series *const *file_removal_series(const file_removal *removal, size_t *count)
{
    *count = removal->series_count;
    return removal->series;
}

static nv_status note_holder(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    file_removal *removal = context;
    if (g_hash_table_contains(removal->files, entry->file.path))
        remember_path(removal, removal->holders, entry->manifest);
    return NV_OK;
}

/* Reads each manifest at most once in the builder's life, and only if its partitions allow a removed file. */
static nv_status find_holders(file_removal *removal, const table_metadata *current, const manifest_list *head,
                              nv_arena *scratch, nv_error *err)
{
    manifest_file *unknown = nv_arena_make(scratch, manifest_file, head->count);
    size_t count = 0;
    for (size_t i = 0; i < head->count; i++) {
        const manifest_file *manifest = &head->manifests[i];
        const partition_summary *removed = g_hash_table_lookup(removal->partitions, GINT_TO_POINTER(manifest->spec_id));
        if (removed && !g_hash_table_contains(removal->holders, manifest->path) &&
            !g_hash_table_contains(removal->searched, manifest->path) &&
            partition_summary_may_overlap(removed, manifest))
            unknown[count++] = *manifest;
    }
    NV_TRY(scan_manifests(removal->output->io, current, &(manifest_list){.manifests = unknown, .count = count},
                          &(scan_options){.content = SCAN_DATA}, note_holder, removal, err));
    for (size_t i = 0; i < count; i++)
        remember_path(removal, removal->searched, &unknown[i]);
    return NV_OK;
}

/* Keeps the packs whose sources are all in `pending`, and takes those out of it. */
static void reuse_packs(file_removal *removal, GHashTable *pending)
{
    pack **packs = g_steal_pointer(&removal->packs);
    size_t count = removal->pack_count;
    removal->pack_count = 0;
    for (size_t p = 0; p < count; p++) {
        bool good = packs[p]->written;
        for (size_t i = 0; good && i < packs[p]->source_count; i++)
            good = g_hash_table_contains(pending, packs[p]->sources[i].path);
        for (size_t i = 0; good && i < packs[p]->source_count; i++)
            g_hash_table_remove(pending, packs[p]->sources[i].path);
        if (good)
            *NV_ARENA_PUSH(removal->arena, removal->packs, removal->pack_count) = packs[p];
    }
}

static manifest_series *new_series(file_removal *removal)
{
    manifest_series *series = manifest_series_new(removal->output, removal->arena);
    *NV_ARENA_PUSH(removal->arena, removal->series, removal->series_count) = series;
    return series;
}

static void add_to_pack(file_removal *removal, GHashTable *open_by_spec, const table_metadata *current,
                        const manifest_file *manifest)
{
    nv_arena *arena = removal->arena;
    pack *open = g_hash_table_lookup(open_by_spec, GINT_TO_POINTER(manifest->spec_id));
    if (!open || open->source_length + manifest->length > removal->output->target_size) {
        open = nv_arena_make(arena, pack, 1);
        *open = (pack){.removal = removal, .metadata = current, .survivors = new_series(removal)};
        open->deleted = new_series(removal);
        *NV_ARENA_PUSH(arena, removal->packs, removal->pack_count) = open;
        g_hash_table_insert(open_by_spec, GINT_TO_POINTER(manifest->spec_id), open);
    }
    *NV_ARENA_PUSH(arena, open->sources, open->source_count) = manifest_file_copy(manifest, arena);
    open->source_length += manifest->length;
}

static nv_status plan_packs(file_removal *removal, const table_metadata *current, const manifest_list *head,
                            nv_error *err)
{
    g_autoptr(GHashTable) pending = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < head->count; i++) {
        const char *path = head->manifests[i].path;
        if (g_hash_table_contains(removal->holders, path) && !g_hash_table_add(pending, (void *)path))
            return nv_fail(err, NV_REFUSED, "manifest %s is listed twice", path);
    }
    reuse_packs(removal, pending);
    g_autoptr(GHashTable) open_by_spec = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < head->count; i++) {
        if (g_hash_table_contains(pending, head->manifests[i].path))
            add_to_pack(removal, open_by_spec, current, &head->manifests[i]);
    }
    return NV_OK;
}

static nv_status filter_entry(void *context, const manifest_entry *entry, nv_error *err)
{
    pack *into = context;
    removed_file *removed = g_hash_table_lookup(into->removal->files, entry->file.path);
    manifest_entry copy = *entry;
    copy.status = removed ? ENTRY_DELETED : ENTRY_EXISTING;
    if (!removed)
        return manifest_series_add(into->survivors, into->metadata, &copy, err);

    if (entry->data_sequence_number != removed->entry.data_sequence_number)
        return nv_fail(err, NV_REFUSED, "%s was added to the table more than once", entry->file.path);
    *NV_ARENA_PUSH(into->deleted->arena, into->found, into->found_count) = removed;
    copy.snapshot_id = into->removal->output->snapshot_id;
    return manifest_series_add(into->deleted, into->metadata, &copy, err);
}

static nv_status filter_sources(pack *own, nv_error *err)
{
    const manifest_list sources = {.manifests = own->sources, .count = own->source_count};
    NV_TRY(scan_manifests(own->removal->output->io, own->metadata, &sources, &(scan_options){.flags = MANIFEST_TO_COPY},
                          filter_entry, own, err));
    NV_TRY(manifest_series_finish(own->survivors, err));
    return manifest_series_finish(own->deleted, err);
}

static nv_status write_pack(void *context, size_t index, nv_error *err)
{
    pack *own = ((file_removal *)context)->packs[index];
    if (own->written)
        return NV_OK;
    nv_status status = filter_sources(own, err);
    manifest_series_abandon(own->survivors);
    manifest_series_abandon(own->deleted);
    own->written = status == NV_OK;
    return status;
}

static nv_status check_found_once(const file_removal *removal, nv_error *err)
{
    for (size_t i = 0; i < removal->entry_count; i++)
        ((removed_file *)removal->entries[i])->times_found = 0;
    for (size_t p = 0; p < removal->pack_count; p++) {
        for (size_t i = 0; i < removal->packs[p]->found_count; i++)
            removal->packs[p]->found[i]->times_found++;
    }
    for (size_t i = 0; i < removal->entry_count; i++) {
        const char *path = removal->entries[i]->file.path;
        const removed_file *file = g_hash_table_lookup(removal->files, path);
        if (file->times_found == 0)
            return nv_fail(err, NV_REFUSED, "another writer removed %s", path);
        if (file->times_found > 1 || &file->entry != removal->entries[i])
            return nv_fail(err, NV_REFUSED, "%s was added to the table more than once", path);
    }
    return NV_OK;
}

nv_status file_removal_apply(manifest_list *out, file_removal *removal, const table_metadata *current,
                             const manifest_list *head, nv_arena *arena, nv_error *err)
{
    NV_TRY(find_holders(removal, current, head, arena, err));
    NV_TRY(plan_packs(removal, current, head, err));
    NV_TRY(nv_pool_for_at_most(removal->output->io->runtime->pool, MAX_PACKS_AT_ONCE, removal->pack_count, write_pack,
                               removal, err));
    NV_TRY(check_found_once(removal, err));

    manifest_file *manifests = NULL;
    size_t count = 0;
    for (size_t p = 0; p < removal->pack_count; p++) {
        manifest_series_list(removal->packs[p]->survivors, &manifests, &count, arena);
        manifest_series_list(removal->packs[p]->deleted, &manifests, &count, arena);
    }
    for (size_t i = 0; i < head->count; i++) {
        if (!g_hash_table_contains(removal->holders, head->manifests[i].path))
            *NV_ARENA_PUSH(arena, manifests, count) = head->manifests[i];
    }
    *out = (manifest_list){.manifests = manifests, .count = count};
    return NV_OK;
}
