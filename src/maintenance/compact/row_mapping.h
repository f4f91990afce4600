/* Follows deleted rows from a finished task's inputs to where it wrote them. One thread at a time. */
#pragma once

#include "engine/task.h"
#include "formats/row_set.h"

typedef struct row_mapping row_mapping;

/* Lives as long as `arena`, and so must the task and its result. */
row_mapping *row_mapping_new(const rewrite_task *task, const rewrite_result *result, nv_budget *budget,
                             nv_arena *arena);

/* Whether `rows` has every position of the input that has been mapped. If not, the outputs' sets are too large. */
NV_MUST_USE nv_status row_mapping_is_within(bool *out, const row_mapping *mapping, size_t input, const row_set *rows,
                                            nv_error *err);
/* Forgets every position that has been mapped. */
void row_mapping_clear(row_mapping *mapping);
/* Maps those of an input's positions that the task wrote, and that are not mapped yet. NV_REFUSED when there are some,
 * and the result does not tell where they went. */
NV_MUST_USE nv_status row_mapping_add(row_mapping *mapping, size_t input, const row_set *rows, nv_error *err);

/* An output's mapped positions: all of them, and those since row_mapping_settle. Either may be NULL. */
const row_set *row_mapping_all(const row_mapping *mapping, size_t output);
const row_set *row_mapping_recent(const row_mapping *mapping, size_t output);
void row_mapping_settle(row_mapping *mapping);
