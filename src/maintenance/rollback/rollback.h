/* Undoes a compaction or a manifest rewrite, and keeps the commits made since. */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/settings.h"

typedef struct {
    const char *branch;
    int64_t snapshot_id; /* of the commit to undo, or NO_SNAPSHOT for the newest that can be */
} rollback_options;

rollback_options rollback_options_default(void);
const setting_table *rollback_settings(void);

NV_MUST_USE nv_status rollback_run(operation_result *out, const operation_context *context,
                                   const table_metadata *metadata, const rollback_options *options, nv_arena *arena,
                                   nv_error *err);
