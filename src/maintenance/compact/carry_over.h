/* Makes the outputs of finished groups lack the rows that other writers have since deleted from their inputs (R2, R16).
 * Each attempt reads only the delete files that are new to it, and writes only for the outputs that lose more rows. */
#pragma once

#include "iceberg/snapshot_builder.h"
#include "maintenance/compact/publish.h"

typedef struct carry_over carry_over;

/* Lives as long as `arena`. */
carry_over *carry_over_new(const publication *work, nv_arena *arena);
/* Yields the delete files that the outputs of the groups without a conflict now need, which last until the next call.
 * Gives a conflict, which lives as long as `arena`, to a group whose deleted rows it cannot account for. */
NV_MUST_USE nv_status carry_over_update(const data_file **files, size_t *count, carry_over *self,
                                        const delete_drift *drift, nv_arena *arena, nv_error *err);
/* Deletes the files that it wrote: all, or after a commit those that the last update did not yield (C7). */
void carry_over_discard(const carry_over *self, bool committed);
/* How many rows the files of the last update delete. */
int64_t carry_over_rows(const carry_over *self);
