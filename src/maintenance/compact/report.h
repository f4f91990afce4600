/* What compaction tells its user. Private to this folder. */
#pragma once

#include "maintenance/compact/rewrite.h"

/* The notes that hold whether or not anything is rewritten. */
void report_decisions(operation_result *out, const compact_plan *plan, const compact_options *options, nv_arena *arena);
/* For a plan without groups. Files that are left alone for an obstacle make it a refusal. */
NV_MUST_USE nv_status report_idle(operation_result *out, const compact_plan *plan, const compact_options *options,
                                  nv_arena *arena, nv_error *err);
NV_MUST_USE nv_status report_plan(operation_result *out, const compact_plan *plan, nv_arena *arena);
/* Of the first plan's run, with the tally and the setback of all. */
NV_MUST_USE nv_status report_work(operation_result *out, const compaction *self, nv_error *err);
