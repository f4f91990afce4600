/* Delete files made cheaper to read, without rewriting data (R12 to R17). */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/rewrite_deletes/options.h"

/* Merges position deletes, converts equality deletes and drops dangling ones. Groups that another writer overtakes are
 * planned and written again, a few times at most, and do not hold up the others. Any other failure ends the run. */
NV_MUST_USE nv_status rewrite_deletes_run(operation_result *out, const operation_context *context,
                                          const table_metadata *metadata, const rewrite_deletes_options *options,
                                          nv_arena *arena, nv_error *err);
