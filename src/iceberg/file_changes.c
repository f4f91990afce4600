#include "iceberg/file_changes.h"

size_t file_changes_begin_group(file_changes *changes)
{
    *NV_ARENA_PUSH(changes->arena, changes->groups, changes->group_count) = (change_group){0};
    return changes->group_count - 1;
}

static changed_file *push(file_changes *changes, changed_files *into, manifest_entry entry)
{
    changed_file *file = nv_arena_make(changes->arena, changed_file, 1);
    *file = (changed_file){entry, changes->group_count - 1};
    file->entry.manifest = NULL;
    *NV_ARENA_PUSH(changes->arena, into->items, into->count) = file;

    change_group *group = &changes->groups[file->group];
    partition_key place = {entry.file.spec, entry.file.partition};
    if (entry.file.content == CONTENT_DATA && !group->home.spec)
        group->home = place;
    else if (entry.file.content == CONTENT_DATA)
        group->moves_rows |= !partition_key_equal(&group->home, &place);
    return file;
}

const changed_file *file_changes_add(file_changes *changes, const manifest_entry *entry)
{
    manifest_content content = manifest_content_of(&entry->file);
    if (content == MANIFEST_DATA)
        changes->groups[changes->group_count - 1].rows_added += entry->file.record_count;
    return push(changes, &changes->added[content], manifest_entry_copy(entry, changes->arena));
}

const changed_file *file_changes_remove(file_changes *changes, const manifest_entry *entry)
{
    change_group *group = &changes->groups[changes->group_count - 1];
    if (entry->file.content != CONTENT_DATA) {
        group->removes_equality_deletes |= entry->file.content == CONTENT_EQUALITY_DELETES;
        group->highest_removed_number = MAX(group->highest_removed_number, entry->data_sequence_number);
        return push(changes, &changes->removed[MANIFEST_DELETES], delete_entry_copy(entry, changes->arena));
    }
    manifest_entry slim = *entry;
    slim.file.metrics = (file_metrics){0};
    group->rows_removed += entry->file.record_count;
    return push(changes, &changes->removed[MANIFEST_DATA], manifest_entry_copy(&slim, changes->arena));
}

int64_t file_changes_new_number(const file_changes *changes, size_t group)
{
    const change_group *own = &changes->groups[group];
    if (changes->kind == SNAPSHOT_REWRITE_FILES)
        return changes->planned->sequence_number;
    if (changes->kind == SNAPSHOT_REWRITE_DELETES && !own->removes_equality_deletes && own->highest_removed_number > 0)
        return own->highest_removed_number;
    return NO_SEQUENCE_NUMBER;
}

void file_changes_refuse(file_changes *changes, size_t group, const char *format, ...)
{
    if (changes->groups[group].conflict)
        return;
    va_list arguments;
    va_start(arguments, format);
    changes->groups[group].conflict = nv_arena_own(changes->arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
}

nv_status file_changes_verdict(const file_changes *changes, nv_error *err)
{
    for (size_t i = 0; i < changes->group_count; i++) {
        if (changes->groups[i].conflict)
            return nv_fail(err, NV_REFUSED, "%s", changes->groups[i].conflict);
    }
    return NV_OK;
}
