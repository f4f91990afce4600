/* A task's layout, where it depends on what the inputs store. */
#pragma once

#include "engine/layout.h"

/* As file_layout_build, but a variant stays shredded if every input that has it shreds it in the same way (P10). And a
 * field that would need a column of type `unknown`, which not every reader can open, is left out if no input has it.
 * Footers are read only while one of these is in doubt. */
NV_MUST_USE nv_status file_layout_for_task(const file_layout **out, const rewrite_task *task,
                                           const rewrite_environment *environment, nv_arena *arena, nv_error *err);
