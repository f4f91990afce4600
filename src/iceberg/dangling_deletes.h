/* Judges, on each attempt's own set of data files, which delete files can apply to none of them (R12, R13, F12). A file
 * that one attempt needed stays, so a retry reads only new manifests. Private to this folder. */
#pragma once

#include "iceberg/file_removal.h"

typedef struct dangling_deletes dangling_deletes;

/* Lives as long as `arena`. */
dangling_deletes *dangling_deletes_new(const table_io *io, nv_arena *arena);
/* A delete file of the planning snapshot, which is copied. It cannot apply to a rewrite's outputs: it cannot name them,
 * and their sequence number is too high for its keys (R5). */
void dangling_deletes_consider(dangling_deletes *self, const manifest_entry *entry);
/* Tells `deletes` which of those files may go, given the data files of `head` less those that `data` removes. */
NV_MUST_USE nv_status dangling_deletes_judge(dangling_deletes *self, const table_metadata *current,
                                             const manifest_list *head, const file_removal *data, file_removal *deletes,
                                             nv_error *err);
