/* Tasks and results as JSON, so that they can cross to another process. The caller owns each JSON value made here;
 * what is parsed lives as long as `arena`. */
#pragma once

#include "engine/task.h"

/* Of the table's properties it carries only those that the engine reads, so no secret travels with it. */
json_t *rewrite_task_to_json(const rewrite_task *task);
NV_MUST_USE nv_status rewrite_task_from_json(rewrite_task *out, const json_t *json, nv_arena *arena, nv_error *err);

json_t *rewrite_result_to_json(const rewrite_result *result, const rewrite_task *task);
NV_MUST_USE nv_status rewrite_result_from_json(rewrite_result *out, const json_t *json, const rewrite_task *task,
                                               nv_arena *arena, nv_error *err);
