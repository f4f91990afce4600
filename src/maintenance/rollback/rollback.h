/* Undoes a rewrite of files or manifests, and keeps the commits made since. It adds a `replace` snapshot instead of
 * moving the branch back, so streaming readers go on. */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/settings.h"

typedef struct {
    const char *branch;
    int64_t snapshot_id; /* of the commit to undo, or NO_SNAPSHOT for the newest rewrite */
    bool verify;         /* compare the rows of both sides first */
} rollback_options;

rollback_options rollback_options_default(void);
const setting_table *rollback_settings(void);

NV_MUST_USE nv_status rollback_run(operation_result *out, const operation_context *context,
                                   const table_metadata *metadata, const rollback_options *options, nv_arena *arena,
                                   nv_error *err);
