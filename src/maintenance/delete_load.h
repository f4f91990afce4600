/* A snapshot's delete files, and how heavily they weigh on each data file, from metadata alone. What a delete file
 * removes is taken to be spread evenly over its scope: one data file, a partition or the table. Counting only the files
 * that it may apply to would be sharper, but every compaction of some would then make the others look worse (F6). */
#pragma once

#include "maintenance/delete_outline.h"

typedef struct {
    delete_index *index;        /* NULL when there are no delete files */
    delete_outline *outline;    /* NULL unless there are very many */
    GHashTable *partition_rows; /* by partition_key, for partitions with delete files that data files share */
    int64_t table_rows;
    bool any_unreadable;
} delete_load;

/* Takes a pass over the data manifests only if there are such partitions. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status delete_load_read(delete_load *out, const table_io *io, const table_metadata *metadata,
                                       const manifest_list *list, nv_arena *arena, nv_error *err);

/* An equality delete that reaches every partition (R6). */
bool delete_is_global(const data_file *deletes);
/* Whether the engine can read a data or delete file: it is Parquet or a deletion vector, and not encrypted. */
bool data_file_is_readable(const data_file *file);

/* One data file's part of its deletes. */
typedef struct {
    int64_t files;
    int64_t expected_rows;
    int64_t most_rows;
    int64_t position_bytes;
    int64_t equality_bytes;
    int64_t key_bytes; /* of its own columns, that equality deletes match on */
    bool unreadable;   /* one of the delete files is */
    bool rough;        /* taken from the outline, without regard to bounds */
} delete_burden;

/* Also replaces the content of `deletes` with the file's, as delete_index_list gives them. A rough burden lists only
 * the newest of each run of equality deletes. */
delete_burden delete_burden_of(GPtrArray *deletes, const delete_load *load, const manifest_entry *data);
/* The most that the set of the file's deleted rows takes. */
int64_t delete_burden_memory(const delete_burden *burden, int64_t record_count);
/* About what the keys of an equality delete file take in memory; 0 for another kind. */
int64_t delete_key_memory(const data_file *deletes);
/* How much of those sets one task may hold. */
int64_t delete_memory_limit(const nv_budget *budget);
