/* A task's layout, which for a variant column depends on how the inputs shred it. */
#pragma once

#include "engine/layout.h"

/* As file_layout_build, but a variant stays shredded if every input that has it shreds it in the same way (P10). To
 * learn that, footers are read until each variant has been seen to differ. */
NV_MUST_USE nv_status file_layout_for_task(const file_layout **out, const rewrite_task *task,
                                           const rewrite_environment *environment, nv_arena *arena, nv_error *err);
