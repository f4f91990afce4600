/* What one pass over a snapshot's manifests tells about a table. No data file is opened. */
#pragma once

#include "iceberg/manifest.h"
#include "maintenance/totals.h"

enum { SIZE_CLASS_COUNT = 7 };

/* Data files in this class are smaller than the result, and at least as large as that of the class before. */
int64_t size_class_limit(size_t size_class);

/* A partition that has live data files. */
typedef struct {
    partition_key key;
    size_t index; /* counts from 0, in the order that partitions were met */
    int64_t data_files;
} measured_partition;

typedef struct {
    table_totals totals;

    int64_t smallest_file;
    int64_t largest_file;
    int64_t files_by_size[SIZE_CLASS_COUNT];
    int64_t unreadable_files; /* data or delete files in another format, or encrypted */

    int64_t partitions;
    int64_t median_partition_files;
    const measured_partition *fullest_partition; /* NULL when there are no data files */

    int64_t position_delete_files; /* with deletion vectors */
    int64_t deletion_vectors;
    int64_t equality_delete_files;
    int64_t delete_records;
    int64_t delete_bytes;

    int64_t duplicate_files;    /* entries that name a data file which is live already (F9) */
    const char *duplicate_path; /* the first of them */

    int64_t oldest_snapshot_ms; /* when there are snapshots */
    int64_t stale_bytes;        /* of files that only the branch's history uses, going by snapshot summaries */
    int64_t metadata_bytes;     /* the metadata file, the manifest list and its manifests */
} table_measurements;

/* Lets a planner share the pass. */
typedef struct {
    unsigned flags; /* as for manifest_read */
    /* Called for each live data file. `entry` lives only during the call, and `partition` as long as the result. */
    void (*visit)(void *context, const manifest_entry *entry, const measured_partition *partition);
    void *context;
} measure_listener;

/* `list` is that of `snapshot`, which may be NULL, and so may `listener`. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status measure_snapshot(table_measurements *out, const table_io *io, const table_metadata *metadata,
                                       const table_snapshot *snapshot, const manifest_list *list,
                                       const measure_listener *listener, nv_arena *arena, nv_error *err);
