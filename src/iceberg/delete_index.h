/* Which delete files may apply to a data file, judged from metadata alone (R4, R6, R7, R10, R11). Once it is filled,
 * several threads may query an index at once. */
#pragma once

#include "iceberg/manifest.h"

typedef struct delete_index delete_index;

/* An empty index, which lives as long as `arena`. */
delete_index *delete_index_new(nv_arena *arena);
/* Lets equality deletes that are added from now on be ruled out for data files that come with their metrics.
 * `metadata` gives the columns' types, and must outlive the index. */
void delete_index_use_bounds(delete_index *index, const table_metadata *metadata);
/* Copies the entry of a delete file, as delete_entry_copy does, and returns the copy. */
const manifest_entry *delete_index_add(delete_index *index, const manifest_entry *entry);
/* An index of the live delete files in `list`, which uses bounds. */
NV_MUST_USE nv_status delete_index_read(delete_index **out, const table_io *io, const table_metadata *metadata,
                                        const manifest_list *list, nv_arena *arena, nv_error *err);
/* A copy with only those metrics that narrow down where the delete file applies. */
manifest_entry delete_entry_copy(const manifest_entry *entry, nv_arena *arena);

/* These point at an index's own copies, so a pointer identifies a delete file. */
typedef struct {
    const manifest_entry *const *entries;
    size_t count;
} delete_list;

/* In the order in which they were added. */
delete_list delete_index_all(const delete_index *index);

/* The queries need a data file's path, spec, partition and data sequence number. A deletion vector hides the position
 * delete files of its data file. It is reported even where its partition or number contradicts the data file's, so
 * that reading it can fail (R11). */

/* A delete file that may apply to the data file, or NULL when none can. */
const manifest_entry *delete_index_find(const delete_index *index, const manifest_entry *data);
/* Appends every one to `out`, as `const manifest_entry *`. For many data files, a selection is far cheaper. */
void delete_index_list(const delete_index *index, const manifest_entry *data, GPtrArray *out);

/* The delete files that may apply to any of a set of data files, each once. It does not look again at those that it
 * holds. After every live data file has been added without metrics, the files outside it dangle (R12, R13). */
typedef struct delete_selection delete_selection;

/* Lives as long as `arena`. The index must not grow meanwhile. */
delete_selection *delete_selection_new(const delete_index *index, nv_arena *arena);
void delete_selection_add(delete_selection *selection, const manifest_entry *data);
bool delete_selection_has(const delete_selection *selection, const manifest_entry *deletes);
delete_list delete_selection_list(const delete_selection *selection);
