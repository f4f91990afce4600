/* Binpack compaction: merges small files, splits oversized ones and applies deletes, without changing a visible row. */
#pragma once

#include "base/key_set.h"
#include "maintenance/compact/options.h"
#include "maintenance/operation.h"
#include "maintenance/totals.h"

/* What planning tells the steps that follow. */
typedef struct {
    const table_totals *totals; /* set once planning has succeeded; it lives as long as the result */
    /* If it is not NULL and the table has deletes, a dry run adds the paths of the files that it would replace. */
    nv_key_set *planned_inputs;
} compact_findings;

/* Groups that another writer overtakes are planned and written again, a few times at most. Those, and groups whose
 * files the engine refuses, do not hold up the others. Any other failure commits nothing, unless partial progress is
 * enabled. */
NV_MUST_USE nv_status compact_run(operation_result *out, compact_findings *found, const operation_context *context,
                                  const table_metadata *metadata, const compact_options *options, nv_arena *arena,
                                  nv_error *err);
