#include "iceberg/file_update.h"

void file_update_init(file_update *update, manifest_output *output)
{
    file_changes *changes = &update->changes;
    update->output = output;
    update->dangling = dangling_deletes_new(changes->io, changes->arena);
    update->removals[MANIFEST_DATA] = file_removal_new(changes, output, MANIFEST_DATA);
    update->removals[MANIFEST_DELETES] = file_removal_new(changes, output, MANIFEST_DELETES);
    if (changes->kind == SNAPSHOT_REWRITE_FILES)
        file_removal_follow(update->removals[MANIFEST_DELETES], update->removals[MANIFEST_DATA]);
    file_changes_begin_group(changes);
}

static int compare_destinations(const void *a, const void *b)
{
    const data_file *left = &(*(const manifest_entry *const *)a)->file;
    const data_file *right = &(*(const manifest_entry *const *)b)->file;
    int order = (left->content != CONTENT_DATA) - (right->content != CONTENT_DATA);
    if (order == 0)
        order = (left->spec->id > right->spec->id) - (left->spec->id < right->spec->id);
    return order ? order : partition_compare(left->spec, left->partition, right->partition);
}

/* R16. The manifest writer turns away what older versions cannot hold. */
static nv_status check_new_file(const file_changes *changes, const data_file *file, nv_error *err)
{
    if (file->content != CONTENT_POSITION_DELETES || changes->kind == SNAPSHOT_RESTORE_FILES)
        return NV_OK;
    if (!data_file_is_deletion_vector(file) && changes->base->format_version > 2)
        return nv_fail(err, NV_UNSUPPORTED, "cannot add %s: format v3 takes only deletion vectors", file->path);
    if (data_file_is_deletion_vector(file) &&
        !(file->referenced_data_file && file->content_offset.present && file->content_size.present))
        return nv_fail(err, NV_UNSUPPORTED, "cannot add %s: a deletion vector needs its data file, offset and length",
                       file->path);
    return NV_OK;
}

/* `*out` is set only once all are written. */
static nv_status write_entries(manifest_series **out, const file_update *update, GPtrArray *entries, nv_error *err)
{
    const file_changes *changes = &update->changes;
    manifest_series *series = manifest_series_new(update->output, changes->arena);
    /* This sort is stable, so files keep their order within a partition. */
    g_ptr_array_sort(entries, compare_destinations);
    for (size_t i = 0; i < entries->len; i++) {
        const manifest_entry *entry = entries->pdata[i];
        NV_TRY(check_new_file(changes, &entry->file, err));
        NV_TRY(manifest_series_add(series, changes->base, entry, err));
    }
    NV_TRY(manifest_series_finish(series, err));
    *out = series;
    return NV_OK;
}

static nv_status write_added(file_update *update, nv_error *err)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (size_t content = 0; content < 2; content++) {
        for (size_t i = 0; i < update->changes.added[content].count; i++)
            g_ptr_array_add(entries, &update->changes.added[content].items[i]->entry);
    }
    return write_entries(&update->added, update, entries, err);
}

static bool is_carried_already(const file_update *update, const data_file *files, size_t count)
{
    bool same = update->carried && count == update->carried_count;
    for (size_t i = 0; same && i < count; i++)
        same = data_file_equal(&files[i], &update->carried_files[i]);
    return same;
}

/* They take the commit's own sequence number, which reaches the outputs (R4). Another rewrite of those must have been
 * planned after this commit, so it cannot miss them, though it looks for no deletes in a `replace`. */
static nv_status write_carried(file_update *update, const data_file *files, size_t count, nv_arena *scratch,
                               nv_error *err)
{
    nv_arena *arena = update->changes.arena;
    if (is_carried_already(update, files, count))
        return NV_OK;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    update->carried = NULL;
    update->carried_files = nv_arena_make(arena, data_file, count);
    update->carried_count = count;
    for (size_t i = 0; i < count; i++) {
        update->carried_files[i] = data_file_copy(&files[i], arena);
        manifest_entry *entry = nv_arena_make(scratch, manifest_entry, 1);
        *entry = (manifest_entry){ENTRY_ADDED, update->output->snapshot_id, NO_SEQUENCE_NUMBER, NO_SEQUENCE_NUMBER,
                                  .file = files[i]};
        g_ptr_array_add(entries, entry);
    }
    return write_entries(&update->carried, update, entries, err);
}

/* Not before all the files are known, since a group's removals decide its number. */
static void number_new_files(const file_changes *changes)
{
    for (size_t content = 0; content < 2; content++) {
        for (size_t i = 0; i < changes->added[content].count; i++) {
            changed_file *file = changes->added[content].items[i];
            if (file->entry.data_sequence_number == NO_SEQUENCE_NUMBER)
                file->entry.data_sequence_number = file_changes_new_number(changes, file->group);
        }
    }
}

/* Every check runs before the verdict, so that one attempt finds all the groups that have lost. */
static nv_status validate_and_remove(manifest_list *rest, file_update *update, const table_metadata *current,
                                     const table_snapshot *parent, const manifest_list *head, snapshot_summary *summary,
                                     nv_arena *arena, nv_error *err)
{
    file_changes *changes = &update->changes;
    file_removal *data = update->removals[MANIFEST_DATA];
    file_removal *deletes = update->removals[MANIFEST_DELETES];
    if (!update->validation) {
        number_new_files(changes);
        update->validation = rewrite_validation_new(changes, update->carrier.carry != NULL);
    }
    delete_drift drift;
    manifest_list without_data;
    NV_TRY(rewrite_validation_check(&drift, update->validation, current, parent, head, arena, err));
    NV_TRY(dangling_deletes_judge(update->dangling, current, head, data, deletes, err));
    NV_TRY(file_removal_apply(&without_data, data, current, head, summary, arena, err));
    NV_TRY(file_removal_apply(rest, deletes, current, &without_data, summary, arena, err));
    if (!update->carrier.carry)
        return file_changes_verdict(changes, err);

    const data_file *files;
    size_t count;
    NV_TRY(update->carrier.carry(update->carrier.context, &files, &count, &drift, err));
    NV_TRY(file_changes_verdict(changes, err));
    return write_carried(update, files, count, arena, err);
}

nv_status file_update_apply(manifest_list *out, file_update *update, const table_metadata *current,
                            const table_snapshot *parent, const manifest_list *head, snapshot_summary *summary,
                            nv_arena *arena, nv_error *err)
{
    const file_changes *changes = &update->changes;
    manifest_list rest = *head;
    if (changes->kind != SNAPSHOT_APPEND)
        NV_TRY(validate_and_remove(&rest, update, current, parent, head, summary, arena, err));
    if (!update->added)
        NV_TRY(write_added(update, err));

    for (size_t content = 0; content < 2; content++) {
        for (size_t i = 0; i < changes->added[content].count; i++)
            snapshot_summary_add_file(summary, &changes->added[content].items[i]->entry.file);
    }
    for (size_t i = 0; i < update->carried_count; i++)
        snapshot_summary_add_file(summary, &update->carried_files[i]);
    if (changes->kind != SNAPSHOT_APPEND && snapshot_summary_is_empty(summary))
        return nv_fail(err, NV_REFUSED, "other writers have left nothing to change");

    manifest_file *manifests = NULL;
    size_t count = 0;
    manifest_series_list(update->added, &manifests, &count, arena);
    if (update->carried)
        manifest_series_list(update->carried, &manifests, &count, arena);
    for (size_t i = 0; i < rest.count; i++)
        *NV_ARENA_PUSH(arena, manifests, count) = rest.manifests[i];
    *out = (manifest_list){.manifests = manifests, .count = count};
    return NV_OK;
}

const char *file_update_operation(const file_update *update)
{
    const file_changes *changes = &update->changes;
    const changed_files *deletes = &changes->added[MANIFEST_DELETES];
    if (changes->kind == SNAPSHOT_APPEND)
        return deletes->count == 0 ? "append" : changes->added[MANIFEST_DATA].count == 0 ? "delete" : "overwrite";
    /* R17: Java's compaction looks for new position deletes only in `delete` and `overwrite` snapshots. */
    for (size_t i = 0; i < deletes->count && changes->kind == SNAPSHOT_REWRITE_DELETES; i++) {
        if (changes->groups[deletes->items[i]->group].removes_equality_deletes)
            return "delete";
    }
    return "replace";
}
