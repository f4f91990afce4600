/* What one snapshot changed, found by comparing its live files with its parent's. Writers differ in how they mark
 * entries, so the marks are not used. */
#pragma once

#include "base/key_set.h"
#include "iceberg/manifest.h"

typedef struct {
    manifest_entry *items;
    size_t count;
} entry_list;

/* Adds a copy. */
void entry_list_add(entry_list *list, const manifest_entry *entry, nv_arena *arena);

/* Entries are the same if their file, or deletion vector, and their data sequence number are. */
NV_MUST_USE nv_status entry_set_add(nv_key_set *set, const manifest_entry *entry, bool *is_new, nv_error *err);
bool entry_set_has(const nv_key_set *set, const manifest_entry *entry);

typedef struct {
    const table_snapshot *rewrite;
    manifest_list list_before;
    manifest_list list_after;
    nv_key_set before; /* the live entries of the parent */
    nv_key_set after;
    entry_list inputs;       /* the data files that it removed, as MANIFEST_TO_COPY reads them */
    int64_t added_files;     /* data and delete files */
    int64_t removed_deletes; /* delete files */
} rewrite_diff;

/* The table must have the parent. A file that is listed twice is NV_REFUSED (F9). `*out` lives as long as `arena`. */
NV_MUST_USE nv_status rewrite_diff_read(const rewrite_diff **out, const table_io *io, const table_metadata *metadata,
                                        const table_snapshot *rewrite, nv_arena *arena, nv_error *err);
/* The manifests of `list` that have live files and are not in `other`. The result lives as long as both and `arena`. */
manifest_list manifests_missing_from(const manifest_list *other, const manifest_list *list, nv_arena *arena);
