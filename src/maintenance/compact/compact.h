/* Binpack compaction: merges small files and splits oversized ones, without changing a row or the order of rows. */
#pragma once

#include "maintenance/compact/options.h"
#include "maintenance/operation.h"
#include "maintenance/totals.h"

/* Groups that lose a race with another writer, or whose files the engine refuses, are abandoned and the others are
 * committed. Any other failure commits nothing, unless partial progress is enabled.
 *
 * Planning measures the table, so once it has succeeded `*measured` is set. It lives as long as `out`. */
NV_MUST_USE nv_status compact_run(operation_result *out, const table_totals **measured,
                                  const operation_context *context, const table_metadata *metadata,
                                  const compact_options *options, nv_arena *arena, nv_error *err);
