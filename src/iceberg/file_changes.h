/* The files that a new snapshot adds and removes, and what stands against each group of them. Private to this folder.
 */
#pragma once

#include "iceberg/snapshot_builder.h"

typedef struct {
    manifest_entry entry; /* an added one as it is to be written; a removed data file has no metrics */
    size_t group;
} changed_file;

typedef struct {
    changed_file **items;
    size_t count;
} changed_files;

typedef struct {
    const char *conflict;
    /* The partition of its first data file, and whether another lies elsewhere. */
    partition_key home;
    bool moves_rows;
    int64_t rows_removed;
    int64_t rows_added;
    bool removes_equality_deletes;
    int64_t highest_removed_number;
} change_group;

typedef struct {
    snapshot_kind kind;
    nv_arena *arena;
    const table_io *io;
    const table_metadata *base;
    const table_snapshot *planned; /* NULL when appending to an empty table */
    manifest_list planned_manifests;

    changed_files added[2]; /* by manifest_content */
    changed_files removed[2];
    change_group *groups;
    size_t group_count;
} file_changes;

static inline manifest_content manifest_content_of(const data_file *file)
{
    return file->content == CONTENT_DATA ? MANIFEST_DATA : MANIFEST_DELETES;
}

size_t file_changes_begin_group(file_changes *changes);
/* Both copy the entry into the newest group. */
const changed_file *file_changes_add(file_changes *changes, const manifest_entry *entry);
const changed_file *file_changes_remove(file_changes *changes, const manifest_entry *entry);
/* The data sequence number for a file that is new to the table (R5, R15, R17), or NO_SEQUENCE_NUMBER. */
int64_t file_changes_new_number(const file_changes *changes, size_t group);

/* A group keeps the first reason that it is given. */
void file_changes_refuse(file_changes *changes, size_t group, const char *format, ...) NV_PRINTF(3);
/* NV_REFUSED when a group has been refused. */
NV_MUST_USE nv_status file_changes_verdict(const file_changes *changes, nv_error *err);
