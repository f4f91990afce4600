/* Writes rows to the partitions that they have under another spec (R24). */
#pragma once

#include "engine/rewrite.h"

/* As rewrite_rows, for a task whose output has no partition. Within a partition, rows keep their order. */
NV_MUST_USE nv_status repartition_rows(rewrite_result *result, const rewrite_task *task, const row_set *const *dropped,
                                       const rewrite_environment *environment, nv_arena *arena, nv_error *err);
