/* What a manifest records about a data or delete file. Zeroed members are absent. */
#pragma once

#include "iceberg/partition_spec.h"

typedef enum { CONTENT_DATA, CONTENT_POSITION_DELETES, CONTENT_EQUALITY_DELETES } file_content;

typedef struct {
    int32_t field_id;
    int64_t count;
} field_count;

typedef struct {
    const field_count *items;
    size_t count;
} field_counts;

typedef struct {
    int32_t field_id;
    nv_bytes bound; /* see value_to_bytes */
} field_bound;

typedef struct {
    const field_bound *items;
    size_t count;
} field_bounds;

typedef struct {
    field_counts column_sizes;
    field_counts value_counts;
    field_counts null_value_counts;
    field_counts nan_value_counts;
    field_bounds lower_bounds;
    field_bounds upper_bounds;
} file_metrics;

typedef struct {
    file_content content;
    const char *path;
    const char *format; /* as stored: PARQUET, AVRO, ORC or PUFFIN, in any case */
    const partition_spec *spec;
    const value *partition; /* one value for each field of `spec` */
    int64_t record_count;
    int64_t file_size;
    file_metrics metrics;
    nv_bytes key_metadata;
    const int64_t *split_offsets;
    size_t split_offset_count;
    const int32_t *equality_ids;
    size_t equality_id_count;
    optional_int sort_order_id;
    optional_int first_row_id;
    const char *referenced_data_file;
    optional_int content_offset; /* of a deletion vector */
    optional_int content_size;
} data_file;

/* -1 when the field has none. */
int64_t field_counts_find(field_counts counts, int32_t field_id);
/* Absent when the field has none. */
nv_bytes field_bounds_find(field_bounds bounds, int32_t field_id);

bool data_file_is_parquet(const data_file *file);
bool data_file_is_deletion_vector(const data_file *file);
/* A deletion vector counts its blob, not the Puffin file that it shares (C14). */
int64_t data_file_content_size(const data_file *file);
/* The path of the one data file that position deletes are stated to name, or absent. */
nv_bytes data_file_only_target(const data_file *file);

/* For a GHashTable whose keys are files: the same path, and for deletion vectors the same offset and length (R14). */
guint data_file_hash(gconstpointer file);
gboolean data_file_equal(gconstpointer a, gconstpointer b);

/* Copies everything but the spec into `arena`. */
data_file data_file_copy(const data_file *file, nv_arena *arena);
/* The caller owns the result. */
json_t *data_file_to_json(const data_file *file);
/* The exact reverse. `spec` must be the file's. */
NV_MUST_USE nv_status data_file_from_json(data_file *out, const json_t *json, const partition_spec *spec,
                                          nv_arena *arena, nv_error *err);
