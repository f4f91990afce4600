/* Table and partition statistics for query planners (S1 to S6). */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/settings.h"

typedef struct {
    const char *branch;
    const char *columns;  /* between commas, or NULL */
    bool within_maintain; /* then only statistics that are stale are computed */
} stats_options;

stats_options stats_options_default(void);
const setting_table *stats_settings(void);

NV_MUST_USE nv_status stats_run(operation_result *out, const operation_context *context, const table_metadata *metadata,
                                const stats_options *options, nv_arena *arena, nv_error *err);
