/* The files to take out of the head, and to put back, so that a rewrite is undone and every row stays as it is.
 *
 * A `replace` has the rows of its parent. So its inputs, under the deletes that the parent had, hold the rows of its
 * outputs under its own. That stays true at the head if every later delete treats the two sides alike. */
#pragma once

#include "iceberg/delete_index.h"
#include "maintenance/rollback/rewrite_diff.h"

typedef struct {
    entry_list outputs; /* these two as the head has them */
    entry_list leaving_deletes;
    entry_list inputs; /* these two as the rewrite's parent had them */
    entry_list restored_deletes;
    entry_list with_other_deletes; /* data files that stay, and may lose one of `leaving_deletes` */
    entry_list own_deletes;        /* new files; this and the rest are for own_deletes.h */

    delete_index *exposed;         /* the parent's deletes that may have been in the table without the inputs */
    GHashTable *unexposed_vectors; /* its other vectors, by the path of their input */
    entry_list live_vectors;       /* the head's vectors that name an input */
} file_swap;

/* Reads metadata, and those new position delete files that may name either side. NV_REFUSED says why no swap is safe.
 * `head` is the list of `newest`, a descendant of the rewrite. `*out` lives as long as `arena` and the arguments. */
NV_MUST_USE nv_status file_swap_plan(file_swap *out, const table_io *io, const table_metadata *metadata,
                                     const rewrite_diff *diff, const table_snapshot *newest, const manifest_list *head,
                                     nv_arena *arena, nv_error *err);
