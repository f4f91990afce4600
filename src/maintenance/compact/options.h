/* The options of compaction, under the names of Spark's `rewrite_data_files`. */
#pragma once

#include "base/json.h"
#include "maintenance/compact/binpack.h"
#include "maintenance/expire/retention.h"
#include "maintenance/settings.h"

typedef enum { ORDER_NONE, ORDER_BYTES_ASC, ORDER_BYTES_DESC, ORDER_FILES_ASC, ORDER_FILES_DESC } job_order;
#define JOB_ORDER_CHOICES "none|bytes-asc|bytes-desc|files-asc|files-desc"

/* Compares two groups by their bytes and files. */
int job_order_compare(job_order order, int64_t bytes, size_t files, int64_t other_bytes, size_t other_files);

/* Which delete files that apply to nothing a commit removes. By default, those that it leaves so itself. */
typedef enum { DANGLING_KEEP, DANGLING_REMOVE_ALL, DANGLING_REMOVE_OWN } dangling_policy;

typedef enum { REMEDY_NOT_WEIGHED, REMEDY_MERGE, REMEDY_MERGE_AND_CONVERT } delete_remedy;

enum { COMPACT_UNSET = -1 };

/* Start from compact_options_default. */
typedef struct {
    const char *branch;
    const char *where;   /* a row filter, or NULL */
    binpack_rules rules; /* sizes that are COMPACT_UNSET follow the table */
    int64_t delete_file_threshold;
    double delete_ratio_threshold;
    dangling_policy dangling;
    int64_t output_spec_id;
    int64_t settle_time_ms;
    bool verify;
    int64_t max_files_to_rewrite;
    int64_t max_concurrent_groups;
    job_order order;
    bool partial_progress;
    int64_t max_commits;
    int64_t max_failed_commits;
    bool use_starting_sequence_number; /* always (R5) */
    retention_options retention;       /* only to say how long the replaced files will stay */

    /* What `rewrite-deletes` can do next, to be weighed against rewriting the data. */
    delete_remedy delete_remedy;
    /* For planning groups again after they lost a race. */
    GHashTable *only_paths; /* a set, or NULL */
    bool keep_specs;        /* unless `output_spec_id` is set */

    /* Accepted so that Spark's option lists carry over; a run that is given one says that it had no effect. */
    const char *sort_setting;
} compact_options;

compact_options compact_options_default(void);
const setting_table *compact_settings(void);

/* For the `where` setting. */
NV_MUST_USE nv_status filter_check_syntax(const char *text, nv_error *err);

/* Spark's defaults, with every size unset. */
binpack_rules binpack_rules_default(void);
/* Fills in the unset sizes from the target, and that from the property. Contradictions are NV_USAGE. */
NV_MUST_USE nv_status binpack_rules_resolve(binpack_rules *rules, const json_t *properties, const char *target_property,
                                            int64_t default_target, nv_error *err);
/* The rules for a table with these properties. Sizes that contradict one another are NV_USAGE. */
NV_MUST_USE nv_status compact_rules_resolve(binpack_rules *out, const compact_options *options,
                                            const json_t *properties, nv_error *err);
