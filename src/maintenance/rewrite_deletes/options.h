/* The options of `rewrite-deletes`, under the names of Spark's `rewrite_position_delete_files`. */
#pragma once

#include "base/key_set.h"
#include "iceberg/metadata.h"
#include "maintenance/compact/options.h"

typedef enum { CONVERSION_OFF, CONVERSION_ON, CONVERSION_UNSET } conversion_choice;

/* Start from rewrite_deletes_options_default. */
typedef struct {
    const char *branch;
    const char *where;   /* a filter, or NULL */
    binpack_rules rules; /* for position delete files */
    conversion_choice conversion;
    int64_t settle_time_ms;
    bool verify;
    int64_t max_files_to_rewrite;
    int64_t max_concurrent_groups;
    job_order order;
    bool partial_progress;
    int64_t max_commits;

    /* Then only what pays is done, conversion must be enabled, and the sizes that were given are compaction's. */
    bool within_maintain;
    /* In a dry run, the data files that compaction would have replaced by now; or NULL. */
    const nv_key_set *compacted_paths;
    /* When groups are planned again, the set of their partition_keys; else NULL. */
    GHashTable *only_partitions;
} rewrite_deletes_options;

rewrite_deletes_options rewrite_deletes_options_default(void);
const setting_table *rewrite_deletes_settings(void);

/* Whether equality deletes are converted: as the option says, else the table, else only outside `maintain` (R17). */
NV_MUST_USE nv_status rewrite_deletes_converts(bool *out, const rewrite_deletes_options *options,
                                               const table_metadata *metadata, nv_error *err);
NV_MUST_USE nv_status rewrite_deletes_rules(binpack_rules *out, const rewrite_deletes_options *options,
                                            const json_t *properties, nv_error *err);
