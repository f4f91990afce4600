/* The statistics that a table's metadata records, and how far behind a snapshot they are. Reads no file. */
#pragma once

#include "iceberg/metadata.h"

#define THETA_BLOB_TYPE "apache-datasketches-theta-v1"
/* On neve's sketches: the column's type when it was scanned, which a snapshot's schema does not tell. */
#define SKETCHED_TYPE_PROPERTY "neve.type"

/* The statistics file of a snapshot, or of its nearest ancestor that has one. */
typedef struct {
    const statistics_file *file; /* NULL when there is none, and then nothing else is set */
    const json_t *entry;         /* as the metadata lists it */
    const table_snapshot *snapshot;
    int64_t commits_since;
    int64_t records_since; /* that those added or deleted, going by their summaries; -1 if one does not say */
    bool same_rows;        /* those were all rewrites */
    bool only_grown;       /* rewrites and appends, whose files a newer sequence number tells apart */
} recorded_stats;

recorded_stats recorded_stats_find(const table_metadata *metadata, const table_snapshot *snapshot, bool of_partitions);
/* Of exactly this snapshot, or NULL. */
const statistics_file *recorded_stats_file(const table_metadata *metadata, int64_t snapshot_id, bool of_partitions);
const json_t *recorded_stats_entry(const table_metadata *metadata, const statistics_file *file);

typedef enum {
    SKETCH_UNUSABLE,   /* absent, or of other rows or another type */
    SKETCH_EXTENSIBLE, /* exact for the rows of its snapshot, all of which are still there */
    SKETCH_CURRENT,
} sketch_state;

sketch_state recorded_sketch_state(const recorded_stats *recorded, const table_metadata *metadata,
                                   const schema_field *field);
/* The field that a member of `blob-metadata` sketches, or -1 for another kind of blob. */
int32_t recorded_blob_sketched_field(const json_t *blob);

/* What a branch has statistics on, however old. */
typedef struct {
    const int32_t *field_ids; /* of the current schema */
    size_t field_count;
    bool partitions;
} stats_coverage;

/* The result lives as long as `arena`, and keeps nothing of `metadata`. */
stats_coverage stats_coverage_of(const table_metadata *metadata, const char *branch, nv_arena *arena);

typedef struct {
    int64_t sketched_columns;
    int64_t stale_columns;
    bool needs_scan; /* otherwise they only have to be attached to the head */
    bool has_partitions;
    bool stale_partitions;
    int64_t commits_behind; /* 0 unless something is stale */
    int64_t records_behind; /* or -1 */
} stats_staleness;

/* Of the main branch. `has_files` tells whether its head has any live file. */
stats_staleness stats_staleness_of(const table_metadata *metadata, bool has_files);
