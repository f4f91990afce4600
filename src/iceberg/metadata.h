/* One version of a table's metadata: the JSON document, and a checked view of it. Immutable. */
#pragma once

#include "iceberg/partition_spec.h"
#include "iceberg/table_io.h"

#define MAIN_BRANCH "main"
#define NO_SNAPSHOT INT64_C(-1)

typedef struct {
    int64_t id;
    int64_t parent_id;       /* or NO_SNAPSHOT; the parent may have expired */
    int64_t sequence_number; /* 0 in v1 */
    int64_t timestamp_ms;
    optional_int schema_id;
    const char *operation;          /* NULL when there is no summary */
    const json_t *summary;          /* an object of strings, or NULL */
    const char *manifest_list;      /* NULL when v1 names its manifests inline */
    const json_t *inline_manifests; /* their locations, or NULL */
} table_snapshot;

typedef struct {
    const char *name;
    int64_t snapshot_id; /* always one of the table's snapshots */
    bool is_tag;
    optional_int min_snapshots_to_keep;
    optional_int max_snapshot_age_ms;
    optional_int max_ref_age_ms;
} snapshot_ref;

typedef struct {
    int64_t snapshot_id;
    const char *path;
    int64_t file_size;
    bool of_partitions; /* from `partition-statistics` */
} statistics_file;

typedef struct {
    int64_t timestamp_ms;
    int64_t snapshot_id;
} snapshot_log_entry;

typedef struct {
    int64_t timestamp_ms;
    const char *path;
} metadata_log_entry;

typedef struct {
    const json_t *json;            /* with every member, known or not (C13) */
    const char *metadata_location; /* NULL until it is stored */
    int64_t file_size;             /* as stored, or 0 */

    const char *oversized_id; /* a snapshot id beyond 63 bits, or NULL: such a table can be read, but not written */

    int format_version;
    const char *uuid; /* may be NULL in v1 */
    const char *location;
    int64_t last_sequence_number;
    int64_t last_updated_ms;
    const json_t *properties; /* never NULL */

    const table_schema *schema;         /* the current one */
    const table_schema *const *schemas; /* the current one, then the others from newest to oldest */
    size_t schema_count;
    const partition_spec *spec; /* the default one */
    const partition_spec *const *specs;
    size_t spec_count;
    int64_t default_sort_order_id; /* 0: unsorted */

    const table_snapshot *snapshots; /* as listed */
    size_t snapshot_count;
    const table_snapshot *const *snapshots_by_id;
    const snapshot_ref *refs; /* includes `main` whenever there is a current snapshot */
    size_t ref_count;
    const statistics_file *statistics; /* both kinds */
    size_t statistics_count;
    const snapshot_log_entry *snapshot_log; /* oldest first */
    size_t snapshot_log_count;
    const metadata_log_entry *metadata_log; /* oldest first */
    size_t metadata_log_count;
} table_metadata;

/* Reads a metadata file, plain or gzip. Versions above 3 fail with NV_UNSUPPORTED (C1). `*out` lives as long as
 * `arena`. */
NV_MUST_USE nv_status table_metadata_read(const table_metadata **out, const table_io *io, const char *location,
                                          nv_arena *arena, nv_error *err);
/* As above, for a document in hand, to which the arena keeps a reference. `location` may be NULL. */
NV_MUST_USE nv_status table_metadata_from_json(const table_metadata **out, const json_t *json, const char *location,
                                               nv_arena *arena, nv_error *err);
/* Only the document, unchecked, so it may be a view's. The caller owns `*out`; `file_size` may be NULL. */
NV_MUST_USE nv_status table_metadata_read_json(json_t **out, int64_t *file_size, const table_io *io,
                                               const char *location, nv_error *err);

typedef struct {
    const char *location;
    int format_version; /* 1 to 3 */
    const json_t *schema;
    const json_t *partition_fields; /* a spec's `fields`, or NULL */
    const json_t *properties;       /* or NULL */
} table_definition;

/* The first version of a new table, not yet stored. */
NV_MUST_USE nv_status table_metadata_create(const table_metadata **out, const table_definition *definition,
                                            int64_t now_ms, nv_arena *arena, nv_error *err);

/* Replaces the content of `out` with the bytes to store, as `write.metadata.compression-codec` asks. `*extension` is
 * how the file's name must end: `.metadata.json` or `.gz.metadata.json`. */
NV_MUST_USE nv_status table_metadata_encode(nv_buffer *out, const char **extension, const table_metadata *metadata,
                                            nv_error *err);

/* These give NULL when there is no such thing. */
const table_schema *table_metadata_schema(const table_metadata *metadata, int32_t id);
const partition_spec *table_metadata_spec(const table_metadata *metadata, int32_t id);
const table_snapshot *table_metadata_snapshot(const table_metadata *metadata, int64_t id);
const snapshot_ref *table_metadata_ref(const table_metadata *metadata, const char *name);
/* The snapshot of a branch or tag. */
const table_snapshot *table_metadata_head(const table_metadata *metadata, const char *ref_name);
/* Parents never form a cycle, so a walk always ends. */
const table_snapshot *table_metadata_parent(const table_metadata *metadata, const table_snapshot *snapshot);

/* Whether a walk from `snapshot` through its parents reaches `ancestor_id` without a gap. A snapshot is its own
 * ancestor. */
bool table_metadata_descends_from(const table_metadata *metadata, const table_snapshot *snapshot, int64_t ancestor_id);
/* Whether a snapshot of `earlier` is gone, and so files that it named may be. */
bool table_metadata_expired_since(const table_metadata *metadata, const table_metadata *earlier);
/* A count from the summary, or -1 when it is absent or malformed. */
int64_t table_snapshot_count(const table_snapshot *snapshot, const char *key);
/* The first row id that a v3 table has not given out; -1 when it is absent or malformed. */
int64_t table_metadata_next_row_id(const table_metadata *metadata);
/* `now_ms`, or the newest time in the table's logs if a clock has stepped back (C12). */
int64_t table_metadata_next_time(const table_metadata *metadata, int64_t now_ms);
