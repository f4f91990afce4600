#include "iceberg/dangling_deletes.h"

#include "iceberg/partition_summary.h"
#include "iceberg/scan.h"

struct dangling_deletes {
    const table_io *io;
    nv_arena *arena;
    delete_index *candidates;
    partition_ranges *partitions;
    bool reach_anywhere;      /* some candidate is not bound to its partition */
    delete_selection *needed; /* NULL before the first attempt */
    GHashTable *seen;         /* the paths of data manifests */
    const file_removal *data;
};

dangling_deletes *dangling_deletes_new(const table_io *io, nv_arena *arena)
{
    dangling_deletes *self = nv_arena_make(arena, dangling_deletes, 1);
    *self = (dangling_deletes){
        .io = io,
        .arena = arena,
        .candidates = delete_index_new(arena),
        .partitions = partition_ranges_new(arena),
        .seen = nv_arena_table(arena, g_str_hash, g_str_equal),
    };
    return self;
}

void dangling_deletes_consider(dangling_deletes *self, const manifest_entry *entry)
{
    const data_file *file = &delete_index_add(self->candidates, entry)->file;
    partition_ranges_add(self->partitions, file->spec, file->partition);
    /* Java applies a delete that names one file wherever that lies. */
    self->reach_anywhere |= data_file_only_target(file).data ||
                            (file->content == CONTENT_EQUALITY_DELETES && partition_spec_is_unpartitioned(file->spec));
}

static nv_status see_data_file(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    dangling_deletes *self = context;
    if (!file_removal_has(self->data, &entry->file))
        delete_selection_add(self->needed, entry);
    return NV_OK;
}

static nv_status see_new_manifests(dangling_deletes *self, const table_metadata *current, const manifest_list *head,
                                   nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(self->io->runtime->budget);
    manifest_file *unseen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < head->count; i++) {
        const manifest_file *manifest = &head->manifests[i];
        if (!g_hash_table_contains(self->seen, manifest->path) &&
            (self->reach_anywhere || partition_ranges_may_overlap(self->partitions, manifest)))
            *NV_ARENA_PUSH(scratch, unseen, count) = *manifest;
    }
    NV_TRY(scan_manifests(self->io, current, &(manifest_list){.manifests = unseen, .count = count},
                          &(scan_options){.content = SCAN_DATA}, see_data_file, self, err));
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(self->seen, nv_arena_text(self->arena, unseen[i].path));
    return NV_OK;
}

nv_status dangling_deletes_judge(dangling_deletes *self, const table_metadata *current, const manifest_list *head,
                                 const file_removal *data, file_removal *deletes, nv_error *err)
{
    delete_list candidates = delete_index_all(self->candidates);
    bool is_first = !self->needed;
    if (is_first)
        self->needed = delete_selection_new(self->candidates, self->arena);
    if (delete_selection_list(self->needed).count == candidates.count)
        return NV_OK;
    self->data = data;
    NV_TRY(see_new_manifests(self, current, head, err));
    for (size_t i = 0; i < candidates.count && is_first; i++) {
        if (!delete_selection_has(self->needed, candidates.entries[i]))
            file_removal_allow(deletes, candidates.entries[i]);
    }
    /* By file, so one that is listed twice stays if either entry is needed. */
    delete_list needed = delete_selection_list(self->needed);
    for (size_t i = 0; i < needed.count; i++)
        file_removal_spare(deletes, needed.entries[i]);
    return NV_OK;
}
