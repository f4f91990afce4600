/* The few numbers that describe a table before and after an operation. */
#pragma once

#include "iceberg/data_file.h"
#include "iceberg/metadata.h"

typedef struct {
    int64_t records; /* before deletes */
    int64_t data_files;
    int64_t data_bytes;
    int64_t delete_files;
    int64_t manifests;
    int64_t snapshots;
} table_totals;

void table_totals_add_file(table_totals *totals, const data_file *file);
/* Null for NULL. The caller owns the result. */
json_t *table_totals_to_json(const table_totals *totals);

/* Manifests never change, so one table's totals can be taken again and again for the price of its new manifests. */
typedef struct totals_cache totals_cache;

/* Lives as long as `arena`. */
totals_cache *totals_cache_new(nv_arena *arena);
/* At the head of `branch`; a branch that does not exist is empty. */
NV_MUST_USE nv_status table_totals_read(table_totals *out, totals_cache *cache, const table_io *io,
                                        const table_metadata *metadata, const char *branch, nv_error *err);
