/* Table and partition statistics for query planners (S1 to S6). */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/settings.h"
#include "maintenance/stats/recorded.h"

typedef struct {
    const char *branch;
    const char *columns; /* between commas, or NULL */
    bool recompute;
    bool within_maintain;   /* then only statistics that the branch has, or had, are computed */
    stats_coverage earlier; /* what it had when the run began: expiry takes statistics along with their snapshots */
} stats_options;

stats_options stats_options_default(void);
const setting_table *stats_settings(void);

NV_MUST_USE nv_status stats_run(operation_result *out, const operation_context *context, const table_metadata *metadata,
                                const stats_options *options, nv_arena *arena, nv_error *err);

/* After a commit that changed no rows, gives the branch's head the sketches that its rows had, and partition statistics
 * if they had those (S5). Reads no data file. The rewrite stands whatever happens, so a failure is only noted. */
void stats_follow_rewrite(operation_result *rewrite, const operation_context *context, const table_metadata *metadata,
                          const char *branch);
