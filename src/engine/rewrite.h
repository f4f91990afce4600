/* Writes the rows of a task's inputs, in order, to files of one partition. */
#pragma once

#include "engine/task.h"
#include "formats/row_set.h"

/* The task's deletes are not looked at: `dropped` has, for each input, the positions to leave out, or NULL. Adds to the
 * outputs and the route counts of `*result`, also on failure, as rewrite_task_run describes. */
NV_MUST_USE nv_status rewrite_rows(rewrite_result *result, const rewrite_task *task, const row_set *const *dropped,
                                   const rewrite_environment *environment, nv_arena *arena, nv_error *err);
