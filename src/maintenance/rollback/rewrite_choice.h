/* Which commit a rollback undoes. Reads nothing but the metadata in hand. */
#pragma once

#include "iceberg/metadata.h"

/* In the summary of a rollback: the snapshot that it undid. */
#define ROLLED_BACK_KEY "neve.rolled-back-snapshot-id"

/* The newest rewrite among `head` and its ancestors that is not a rollback and has not been undone, or NULL. */
const table_snapshot *rewrite_choice_newest(const table_metadata *metadata, const table_snapshot *head);
/* NV_REFUSED, with the reason, unless `rewrite` is a `replace` in the history of `head` that has not been undone, and
 * the table still has its parent. */
NV_MUST_USE nv_status rewrite_choice_check(const table_metadata *metadata, const table_snapshot *head,
                                           const table_snapshot *rewrite, nv_error *err);
/* Whether a rollback that comes after `rewrite`, up to its descendant `head`, has added delete files. */
bool rewrite_choice_deletes_returned(const table_metadata *metadata, const table_snapshot *head,
                                     const table_snapshot *rewrite);
