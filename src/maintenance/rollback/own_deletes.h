/* Another engine may have planned, while the inputs were out of the table, to drop their delete files as dangling or to
 * rewrite them without the inputs' rows. Java's library would commit that after a rollback, and those rows would come
 * back. So the rollback deletes them again, in files that no such plan can know. */
#pragma once

#include "maintenance/job.h"
#include "maintenance/rollback/file_swap.h"

/* Adds to `swap->own_deletes` a position delete file or vector for each input of which an exposed delete removes rows,
 * and takes out the vectors that these replace. Without a `job` nothing is written, and the entries serve only to be
 * counted. NV_REFUSED when the rows cannot be found. They live as long as `arena`, and are listed on failure too. */
NV_MUST_USE nv_status own_deletes_add(file_swap *swap, const maintenance_job *job, const table_io *io,
                                      const table_metadata *metadata, nv_arena *arena, nv_error *err);
/* C7 */
void own_deletes_discard(const file_swap *swap, const maintenance_job *job);
