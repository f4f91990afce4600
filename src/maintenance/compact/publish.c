#include "maintenance/compact/rewrite.h"

#include "iceberg/delete_index.h"
#include "iceberg/scan.h"
#include "maintenance/commit.h"

/* Each round drops at least one group, and costs a pass over the manifests. */
enum { MAX_ROUNDS = 5 };

static size_t count_written(group_batch batch)
{
    size_t count = 0;
    for (size_t i = 0; i < batch.count; i++)
        count += batch.runs[i].state == GROUP_WRITTEN;
    return count;
}

static void describe_group(snapshot_builder *builder, const group_run *run)
{
    for (size_t i = 0; i < run->group->input_count; i++) {
        manifest_entry entry = compact_input_entry(run->group, &run->group->inputs[i]);
        snapshot_builder_remove_file(builder, &entry);
    }
    for (size_t i = 0; i < run->result.output_count; i++)
        snapshot_builder_add_file(builder, &run->result.outputs[i]);
}

static nv_status commit_written(compaction *self, group_batch batch, nv_error *err)
{
    const table_io *io = self->context->io;
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    snapshot_builder *builder;
    NV_TRY(snapshot_builder_new(&builder, SNAPSHOT_REWRITE_FILES, io, self->metadata, self->options->branch, scratch,
                                err));
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.runs[i].state == GROUP_WRITTEN)
            describe_group(builder, &batch.runs[i]);
    }
    const table_metadata *committed;
    NV_TRY(commit_snapshot(&committed, self->job, self->metadata, builder, scratch, err));
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.runs[i].state == GROUP_WRITTEN)
            batch.runs[i].state = GROUP_COMMITTED;
    }
    self->commits++;
    return NV_OK;
}

/* The branch as it is now. This only chooses the groups to try again; the commit path validates them (R1, R2). */
typedef struct {
    GHashTable *missing_paths;
    delete_index *position_deletes;
} head_view;

static nv_status see_entry(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    head_view *view = context;
    if (entry->file.content == CONTENT_DATA)
        g_hash_table_remove(view->missing_paths, entry->file.path);
    else if (entry->file.content == CONTENT_POSITION_DELETES)
        delete_index_add(view->position_deletes, entry);
    return NV_OK;
}

static bool has_lost_race(const head_view *view, const compact_group *group)
{
    for (size_t i = 0; i < group->input_count; i++) {
        manifest_entry entry = compact_input_entry(group, &group->inputs[i]);
        if (g_hash_table_contains(view->missing_paths, entry.file.path) ||
            delete_index_find(view->position_deletes, &entry))
            return true;
    }
    return false;
}

static nv_status abandon_losers(compaction *self, group_batch batch, const nv_error *conflict, nv_error *err)
{
    const operation_context *context = self->context;
    g_autoptr(nv_arena) scratch = nv_arena_new(context->io->runtime->budget);
    const table_metadata *current;
    manifest_list list;
    NV_TRY(catalog_load(context->catalog, &current, &context->name, self->metadata, scratch, err));
    const table_snapshot *head = table_metadata_head(current, self->options->branch);
    NV_TRY(manifest_list_read(&list, context->io, current, head, scratch, err));

    g_autoptr(GHashTable) missing_paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < batch.count; i++) {
        const compact_group *group = batch.runs[i].group;
        for (size_t j = 0; j < group->input_count; j++)
            g_hash_table_add(missing_paths, (gpointer)group->inputs[j].path);
    }
    head_view view = {missing_paths, delete_index_new(scratch)};
    scan_options options = {.flags = MANIFEST_WITH_METRICS};
    NV_TRY(scan_manifests(context->io, current, &list, &options, see_entry, &view, err));

    for (size_t i = 0; i < batch.count; i++) {
        if (batch.runs[i].state == GROUP_WRITTEN && has_lost_race(&view, batch.runs[i].group))
            compaction_abandon(self, &batch.runs[i], conflict);
    }
    return NV_OK;
}

nv_status compaction_commit(compaction *self, group_batch batch, nv_error *err)
{
    operation_progress(self->context, "committing", 0, 0);
    size_t written = count_written(batch);
    for (int round = 1; written > 0; round++) {
        nv_status status = commit_written(self, batch, err);
        if (status != NV_CONFLICT || written == 1 || round == MAX_ROUNDS)
            return status;
        nv_error conflict = *err;
        NV_TRY(abandon_losers(self, batch, &conflict, err));
        size_t left = count_written(batch);
        if (left == written || left == 0) {
            *err = conflict;
            return NV_CONFLICT;
        }
        written = left;
    }
    return NV_OK;
}
