/* Manifest lists: the manifests of one snapshot. */
#pragma once

#include "iceberg/metadata.h"

/* In new entries and manifests, a number that the commit will assign. In stored ones, a number that was not recorded.
 */
#define NO_SEQUENCE_NUMBER INT64_C(-1)

typedef enum { MANIFEST_DATA, MANIFEST_DELETES } manifest_content;
typedef enum { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED, ENTRY_STATUS_COUNT } entry_status;

typedef struct {
    bool contains_null;
    optional_int contains_nan;
    nv_bytes lower_bound; /* absent when every value is null or NaN */
    nv_bytes upper_bound;
} field_summary;

typedef struct {
    const char *path;
    int64_t length;
    int32_t spec_id;
    manifest_content content;
    int64_t sequence_number;
    int64_t min_sequence_number;
    int64_t added_snapshot_id;
    int64_t file_counts[ENTRY_STATUS_COUNT];
    int64_t row_counts[ENTRY_STATUS_COUNT];
    const field_summary *partitions; /* NULL when there are no summaries */
    size_t partition_count;
    nv_bytes key_metadata;
    optional_int first_row_id;
} manifest_file;

typedef struct {
    const manifest_file *manifests;
    size_t count;
    int64_t file_size; /* of the list itself */
} manifest_list;

static inline int64_t manifest_live_files(const manifest_file *manifest)
{
    return manifest->file_counts[ENTRY_ADDED] + manifest->file_counts[ENTRY_EXISTING];
}

/* It only records what its snapshot deleted, so later snapshots leave it out. */
static inline bool manifest_is_spent(const manifest_file *manifest)
{
    return manifest_live_files(manifest) == 0 && manifest->file_counts[ENTRY_DELETED] > 0;
}

/* Reads a snapshot's list, or its inline manifests; a NULL snapshot has an empty one. Where v1 left counts out, the
 * manifests are read to supply them, so they are always known. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status manifest_list_read(manifest_list *out, const table_io *io, const table_metadata *metadata,
                                         const table_snapshot *snapshot, nv_arena *arena, nv_error *err);
/* A list cut between two Avro blocks still parses. This fails with NV_CORRUPT when the list has fewer files than the
 * snapshot's summary counts. Some writers miscount, so reading does not insist on it; deleting must (E5, O10). */
NV_MUST_USE nv_status manifest_list_check_whole(const manifest_list *list, const table_snapshot *snapshot,
                                                nv_error *err);
/* Writes a durable list at `snapshot->manifest_list`. Manifests with NO_SEQUENCE_NUMBER take the snapshot's. */
NV_MUST_USE nv_status manifest_list_write(const manifest_list *list, const table_io *io, const table_metadata *metadata,
                                          const table_snapshot *snapshot, nv_error *err);

manifest_file manifest_file_copy(const manifest_file *manifest, nv_arena *arena);
