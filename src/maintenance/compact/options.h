/* The options of compaction, under the names of Spark's `rewrite_data_files`. */
#pragma once

#include "base/json.h"
#include "maintenance/compact/binpack.h"
#include "maintenance/expire/retention.h"
#include "maintenance/settings.h"

typedef enum { ORDER_NONE, ORDER_BYTES_ASC, ORDER_BYTES_DESC, ORDER_FILES_ASC, ORDER_FILES_DESC } job_order;

enum { COMPACT_UNSET = -1 };

/* Start from compact_options_default. */
typedef struct {
    const char *branch;
    const char *where;   /* a row filter, or NULL */
    binpack_rules rules; /* sizes that are COMPACT_UNSET follow the table */
    int64_t output_spec_id;
    int64_t max_files_to_rewrite;
    int64_t max_concurrent_groups;
    job_order order;
    bool partial_progress;
    int64_t max_commits;
    int64_t max_failed_commits;
    bool use_starting_sequence_number; /* always (R5) */
    retention_options retention;       /* only to say how long the replaced files will stay */

    /* Accepted so that Spark's option lists carry over; a run that is given one says that it had no effect. */
    int64_t delete_file_threshold;
    double delete_ratio_threshold;
    bool remove_dangling_deletes;
    const char *sort_setting;
} compact_options;

compact_options compact_options_default(void);
const setting_table *compact_settings(void);

/* The rules for a table with these properties. Sizes that contradict one another are NV_USAGE. */
NV_MUST_USE nv_status compact_rules_resolve(binpack_rules *out, const compact_options *options,
                                            const json_t *properties, nv_error *err);
