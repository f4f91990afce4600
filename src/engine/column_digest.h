/* One leaf field's part in the row digest: a hash of what it holds in each row. docs/statistics.md defines it. */
#pragma once

#include "base/murmur.h"
#include "engine/source_scan.h"

typedef struct column_digest column_digest;

/* Begins at `first_row`, which costs decoding its row group up to there. Free `*out` after a failure too. */
NV_MUST_USE nv_status column_digest_open(column_digest **out, const scanned_file *file, const schema_field *field,
                                         int64_t first_row, nv_error *err);
void column_digest_free(column_digest *self);
/* Adds the hash of each of the next `count` rows to its place in `sums`. */
NV_MUST_USE nv_status column_digest_add(column_digest *self, nv_hash128 *sums, size_t count, nv_error *err);
