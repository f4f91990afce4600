/* Snapshot expiry (E1 to E12): drops what is past its retention, then deletes the files that only it used. To learn
 * cheaply what would expire, or how long replaced files stay, see maintenance/expire/retention.h. */
#pragma once

#include "maintenance/expire/retention.h"
#include "maintenance/operation.h"
#include "maintenance/settings.h"

typedef struct {
    retention_options retention;
    bool clean_expired_metadata;
    bool delete_outside_location; /* E12 */
    bool owns_files;              /* E12 */
    bool ignore_summary_totals;
    int64_t max_concurrent_deletes;
} expire_options;

expire_options expire_options_default(void);
/* `--older-than` is `older_than`, and `--retain-last` is `retain_last`. */
const setting_table *expire_settings(void);

/* A dry run reads the manifests too, so its counts of files and bytes are exact. */
NV_MUST_USE nv_status expire_run(operation_result *out, const operation_context *context,
                                 const table_metadata *metadata, const expire_options *options, nv_arena *arena,
                                 nv_error *err);
