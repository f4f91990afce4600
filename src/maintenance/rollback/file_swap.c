#include "maintenance/rollback/file_swap.h"

#include "iceberg/delete_index.h"
#include "iceberg/scan.h"
#include "maintenance/rollback/later_deletes.h"
#include "maintenance/rollback/rewrite_choice.h"

typedef struct {
    file_swap *swap;
    const table_io *io;
    const table_metadata *metadata;
    const rewrite_diff *diff;
    nv_arena *arena;
    bool deletes_returned; /* since the rewrite, if only for a while */

    nv_key_set live; /* the head's delete files and outputs */
    GHashTable *input_paths;
    GHashTable *with_vector;  /* the paths of data files whose deletion vector stays */
    delete_index *added;      /* the rewrite's own delete files */
    entry_list later;         /* delete files that neither the rewrite nor its parent had */
    entry_list lost;          /* delete files of the parent that the head lacks */
    delete_index *lost_index; /* the same, in the same order */
    delete_selection *needed; /* those that a file will miss */
    delete_selection *on_newer_files;
} planner;

static void planner_clear(planner *self)
{
    nv_key_set_free(&self->live);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(planner, planner_clear)

static nv_status scan(planner *self, const manifest_list *list, scan_options options, manifest_visitor visit,
                      nv_error *err)
{
    return scan_manifests(self->io, self->metadata, list, &options, visit, self, err);
}

static bool is_from_rewrite(const planner *self, const manifest_entry *entry)
{
    return entry_set_has(&self->diff->after, entry) && !entry_set_has(&self->diff->before, entry);
}

static bool is_vector_of_input(const planner *self, const data_file *file)
{
    return data_file_is_deletion_vector(file) && file->referenced_data_file &&
           g_hash_table_contains(self->input_paths, file->referenced_data_file);
}

static nv_status note_head_delete(void *context, const manifest_entry *entry, nv_error *err)
{
    planner *self = context;
    NV_TRY(entry_set_add(&self->live, entry, NULL, err));
    if (is_from_rewrite(self, entry)) {
        const manifest_entry *copy = delete_index_add(self->added, entry);
        *NV_ARENA_PUSH(self->arena, self->swap->leaving_deletes.items, self->swap->leaving_deletes.count) = *copy;
        return NV_OK;
    }
    if (data_file_is_deletion_vector(&entry->file) && entry->file.referenced_data_file)
        g_hash_table_add(self->with_vector, nv_arena_text(self->arena, entry->file.referenced_data_file));
    if (is_vector_of_input(self, &entry->file))
        entry_list_add(&self->swap->live_vectors, entry, self->arena);
    if (!entry_set_has(&self->diff->before, entry))
        *NV_ARENA_PUSH(self->arena, self->later.items, self->later.count) = delete_entry_copy(entry, self->arena);
    return NV_OK;
}

static void note_exposure(const planner *self, const manifest_entry *entry)
{
    const data_file *file = &entry->file;
    bool is_vector = data_file_is_deletion_vector(file);
    if (is_vector && !is_vector_of_input(self, file))
        return;
    bool may_have_returned = self->deletes_returned && !is_vector; /* a vector comes back only with its data file */
    if (entry_set_has(&self->diff->after, entry) || entry_set_has(&self->live, entry) || may_have_returned) {
        delete_index_add(self->swap->exposed, entry);
    } else if (is_vector) {
        manifest_entry *copy = nv_arena_make(self->arena, manifest_entry, 1);
        *copy = delete_entry_copy(entry, self->arena);
        g_hash_table_insert(self->swap->unexposed_vectors, (void *)copy->file.referenced_data_file, copy);
    }
}

static nv_status note_old_delete(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    planner *self = context;
    note_exposure(self, entry);
    if (!entry_set_has(&self->live, entry)) {
        entry_list_add(&self->lost, entry, self->arena);
        delete_index_add(self->lost_index, entry);
    }
    return NV_OK;
}

static nv_status note_head_data(void *context, const manifest_entry *entry, nv_error *err)
{
    planner *self = context;
    if (g_hash_table_contains(self->input_paths, entry->file.path))
        return nv_fail(err, NV_REFUSED, "its input %s is in the table again", entry->file.path);
    if (is_from_rewrite(self, entry)) {
        entry_list_add(&self->swap->outputs, entry, self->arena);
        return entry_set_add(&self->live, entry, NULL, err);
    }
    const manifest_entry *leaving = delete_index_find(self->added, entry);
    if (entry_set_has(&self->diff->after, entry)) {
        /* It loses a delete file, so it needs all that it had before. */
        if (leaving) {
            delete_selection_add(self->needed, entry);
            entry_list_add(&self->swap->with_other_deletes, entry, self->arena);
        }
        return NV_OK;
    }
    /* Nothing is known of how the rewrite would have treated a file that came after it. */
    if (leaving)
        return nv_fail(err, NV_REFUSED, "its delete file %s may be needed by %s, which came later", leaving->file.path,
                       entry->file.path);
    delete_selection_add(self->on_newer_files, entry);
    return NV_OK;
}

static nv_status check_still_live(void *context, const manifest_entry *entry, nv_error *err)
{
    const planner *self = context;
    if (!is_from_rewrite(self, entry) || entry_set_has(&self->live, entry))
        return NV_OK;
    nv_error_set(err, NV_REFUSED, "a later commit has replaced or removed its output %s", entry->file.path);
    nv_error_set_hint(err, "If that commit was a rewrite, roll it back first.");
    return NV_REFUSED;
}

/* Why a lost delete file cannot be added again, as the end of a sentence; or NULL. */
static const char *obstacle_to(const planner *self, const manifest_entry *lost)
{
    if (lost->file.content == CONTENT_EQUALITY_DELETES)
        return delete_selection_has(self->on_newer_files, lost) ? "would also apply to files that came later" : NULL;
    bool forbidden = self->metadata->format_version > 2 && !data_file_is_deletion_vector(&lost->file);
    return forbidden ? "is a position delete file, which cannot be added to a v3 table" : NULL; /* R16 */
}

static nv_status choose_deletes(planner *self, nv_error *err)
{
    delete_list indexed = delete_index_all(self->lost_index);
    for (size_t i = 0; i < indexed.count; i++) {
        const manifest_entry *lost = indexed.entries[i];
        const char *obstacle = obstacle_to(self, lost);
        bool needed = delete_selection_has(self->needed, lost);
        if (needed && obstacle)
            return nv_fail(err, NV_REFUSED, "%s would have to come back, but %s", lost->file.path, obstacle);
        /* A newer vector includes the old one (R16). What else the rewrite dropped comes back where it is harmless. */
        bool wanted = data_file_is_deletion_vector(&lost->file)
                          ? needed && !g_hash_table_contains(self->with_vector, lost->file.referenced_data_file)
                          : needed || (!obstacle && !entry_set_has(&self->diff->after, lost));
        entry_list *restored = &self->swap->restored_deletes;
        if (wanted)
            *NV_ARENA_PUSH(self->arena, restored->items, restored->count) = self->lost.items[i];
    }
    return NV_OK;
}

/* R23: rows from before an upgrade to v3 got their ids in the outputs, and would get others in the inputs. */
static nv_status check_row_ids(const file_swap *swap, nv_error *err)
{
    bool assigned = false;
    for (size_t i = 0; i < swap->outputs.count; i++)
        assigned |= swap->outputs.items[i].file.first_row_id.present;
    for (size_t i = 0; assigned && i < swap->inputs.count; i++) {
        if (!swap->inputs.items[i].file.first_row_id.present)
            return nv_fail(err, NV_REFUSED, "its rows have been given ids, which they would lose in its input %s",
                           swap->inputs.items[i].file.path);
    }
    return NV_OK;
}

nv_status file_swap_plan(file_swap *out, const table_io *io, const table_metadata *metadata, const rewrite_diff *diff,
                         const table_snapshot *newest, const manifest_list *head, nv_arena *arena, nv_error *err)
{
    *out = (file_swap){.inputs = diff->inputs,
                       .exposed = delete_index_new(arena),
                       .unexposed_vectors = nv_arena_table(arena, g_str_hash, g_str_equal)};
    delete_index_use_bounds(out->exposed, metadata);
    g_auto(planner) self = {
        out,
        io,
        metadata,
        diff,
        arena,
        .deletes_returned = rewrite_choice_deletes_returned(metadata, newest, diff->rewrite),
        .live.slots.budget = io->runtime->budget,
        .input_paths = nv_arena_table(arena, g_str_hash, g_str_equal),
        .with_vector = nv_arena_table(arena, g_str_hash, g_str_equal),
        .added = delete_index_new(arena),
        .lost_index = delete_index_new(arena),
    };
    for (size_t i = 0; i < out->inputs.count; i++)
        g_hash_table_add(self.input_paths, (void *)out->inputs.items[i].file.path);
    NV_TRY(scan(&self, head, (scan_options){.content = SCAN_DELETES, .flags = MANIFEST_WITH_METRICS}, note_head_delete,
                err));
    NV_TRY(scan(&self, &diff->list_before, (scan_options){.content = SCAN_DELETES, .flags = MANIFEST_TO_COPY},
                note_old_delete, err));
    self.needed = delete_selection_new(self.lost_index, arena);
    self.on_newer_files = delete_selection_new(self.lost_index, arena);
    for (size_t i = 0; i < out->inputs.count; i++)
        delete_selection_add(self.needed, &out->inputs.items[i]);
    NV_TRY(scan(&self, head, (scan_options){.content = SCAN_DATA}, note_head_data, err));

    manifest_list written = manifests_missing_from(&diff->list_before, &diff->list_after, arena);
    NV_TRY(later_deletes_check(out, &self.later, io, metadata, diff->rewrite, err));
    NV_TRY(scan(&self, &written, (scan_options){0}, check_still_live, err));
    NV_TRY(check_row_ids(out, err));
    return choose_deletes(&self, err);
}
