/* Counts what a snapshot changes, for its summary (C14). Private to this folder. */
#pragma once

#include "iceberg/data_file.h"
#include "iceberg/metadata.h"

typedef struct snapshot_summary snapshot_summary;

/* Lives as long as `arena`, and so must the files given to it. */
snapshot_summary *snapshot_summary_new(nv_arena *arena);
void snapshot_summary_add_file(snapshot_summary *summary, const data_file *file);
void snapshot_summary_remove_file(snapshot_summary *summary, const data_file *file);
bool snapshot_summary_is_empty(const snapshot_summary *summary);

/* Adds the changes and the new totals to `out`. `parent` is NULL for a first snapshot. Partitions are listed one by
 * one when there are at most `partition_limit`. */
void snapshot_summary_write(json_t *out, const snapshot_summary *summary, const table_snapshot *parent,
                            int64_t partition_limit);
void snapshot_summary_set_count(json_t *out, const char *key, int64_t count);
