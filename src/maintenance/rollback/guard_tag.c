#include "maintenance/rollback/guard_tag.h"

#include "maintenance/snapshot_lists.h"

#include <inttypes.h>

bool snapshot_ref_is_guard_tag(const snapshot_ref *ref)
{
    return ref->is_tag && g_str_has_prefix(ref->name, GUARD_TAG_PREFIX);
}

typedef struct {
    guard_tags *tags;
    const table_io *io;
    const table_metadata *metadata;
    nv_arena *arena;
    GHashTable *paths; /* of the delete files that are to come back */
    bool found;
} search;

static void add_tag(search *self, const table_snapshot *snapshot)
{
    *NV_ARENA_PUSH(self->arena, self->tags->items, self->tags->count) = (snapshot_ref){
        .name = nv_arena_printf(self->arena, GUARD_TAG_PREFIX "%" PRId64, snapshot->id),
        .snapshot_id = snapshot->id,
        .is_tag = true,
        .max_ref_age_ms = {true, INT64_MAX}, /* whatever the table says of other refs */
    };
}

static nv_status look_at_entry(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    search *self = context;
    self->found |= entry->status == ENTRY_DELETED && g_hash_table_contains(self->paths, entry->file.path);
    return NV_OK;
}

static nv_status look_at_snapshot(void *context, const table_snapshot *snapshot, const manifest_list *list,
                                  nv_error *err)
{
    search *self = context;
    if (!list)
        return nv_error_status(err);
    self->found = false;
    for (const manifest_file *at = list->manifests; at < list->manifests + list->count; at++) {
        if (at->content == MANIFEST_DELETES && at->added_snapshot_id == snapshot->id &&
            at->file_counts[ENTRY_DELETED] > 0)
            NV_TRY(manifest_read(self->io, self->metadata, at, MANIFEST_WITH_DELETED, look_at_entry, self, err));
    }
    if (self->found)
        add_tag(self, snapshot);
    return NV_OK;
}

nv_status guard_tags_plan(guard_tags *out, const table_io *io, const table_metadata *metadata,
                          const table_snapshot *head, const rewrite_diff *diff, const file_swap *swap, nv_arena *arena,
                          nv_error *err)
{
    *out = (guard_tags){0};
    search self = {out, io, metadata, arena, .paths = nv_arena_table(arena, g_str_hash, g_str_equal)};
    add_tag(&self, diff->rewrite);
    for (size_t i = 0; i < swap->restored_deletes.count; i++)
        g_hash_table_add(self.paths, (void *)swap->restored_deletes.items[i].file.path);
    if (g_hash_table_size(self.paths) == 0)
        return NV_OK;
    const table_snapshot **later = NULL;
    size_t count = 0;
    for (const table_snapshot *at = head; at != diff->rewrite; at = table_metadata_parent(metadata, at))
        *NV_ARENA_PUSH(arena, later, count) = at;
    return snapshot_lists_visit(io, metadata, later, count, look_at_snapshot, &self, err);
}

void guard_tags_set(const guard_tags *tags, table_change *change)
{
    for (size_t i = 0; i < tags->count; i++)
        table_change_set_ref(change, &tags->items[i]);
}
