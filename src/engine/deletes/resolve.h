/* Reduces every kind of delete file to the deleted positions of each data file. */
#pragma once

#include "engine/source.h"
#include "formats/row_set.h"

/* `*out` has a set for each input, NULL where no row is deleted, and lives as long as `arena`. Of data files only the
 * columns that equality deletes match on are decoded, and without such deletes none is opened. Keys beyond
 * `environment->memory` spill. A delete file that is unreadable or contradicts the metadata fails with its name; one
 * that its manifest says is not Parquet or Puffin, or is encrypted, is NV_UNSUPPORTED. */
NV_MUST_USE nv_status deletes_resolve(const row_set *const **out, const row_source *source,
                                      const rewrite_environment *environment, nv_arena *arena, nv_error *err);
