/* Partition statistics files: what each partition holds, from the manifests alone (S6). */
#pragma once

#include "iceberg/manifest_list.h"

/* Some spec has a field, and every transform is known. */
bool partition_stats_apply_to(const table_metadata *metadata);

/* Writes a durable file in the metadata folder, with `unique` in its name. `list` is the snapshot's, and has a live
 * file. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status partition_stats_write(statistics_file *out, int64_t *partition_count, const table_io *io,
                                            const table_metadata *metadata, const table_snapshot *snapshot,
                                            const manifest_list *list, const char *unique, nv_arena *arena,
                                            nv_error *err);
