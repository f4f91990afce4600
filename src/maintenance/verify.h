/* Checks that every file which a retained snapshot refers to is present and readable. Changes nothing. */
#pragma once

#include "maintenance/operation.h"

typedef struct {
    int64_t snapshots;
    int64_t manifests;
    int64_t files; /* data, delete and statistics files */
    int64_t bytes;
    int64_t unopened_files; /* of those, the ones that were only found: not Parquet, or encrypted */

    const char **problems; /* each names a file and a cause; only the first thousand are kept */
    size_t listed_problems;
    int64_t problem_count;
} verify_report;

/* A damaged table is a report with problems, not a failure. Without `every_page`, Parquet files are judged by their
 * footers. Of `context`, this needs only the I/O and the progress. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status verify_table(verify_report *out, const operation_context *context, const table_metadata *metadata,
                                   bool every_page, nv_arena *arena, nv_error *err);
