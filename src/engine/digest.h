/* A fingerprint of rows that depends on every value, and on neither their order nor the files that hold them. Users
 * keep digests, so the definition in docs/statistics.md must never change. */
#pragma once

#include "engine/task.h"

typedef struct {
    int64_t rows;
    uint64_t sum[2]; /* the low word first */
} row_digest;

typedef struct {
    char text[33];
} row_digest_label;

/* Adds the source's rows, less the deleted ones, to `*digest`. `with_lineage` takes in the row lineage columns. */
NV_MUST_USE nv_status row_digest_add(row_digest *digest, const row_source *source, bool with_lineage,
                                     const rewrite_environment *environment, nv_error *err);
/* In hexadecimal. */
row_digest_label row_digest_format(const row_digest *digest);
/* Reads a finished task's inputs and outputs again. NV_CORRUPT when their rows differ. */
NV_MUST_USE nv_status rewrite_result_verify(const rewrite_task *task, const rewrite_result *result,
                                            const rewrite_environment *environment, nv_error *err);
