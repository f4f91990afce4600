/* Reads the manifest lists of many snapshots in parallel, a few at a time. */
#pragma once

#include "iceberg/manifest_list.h"

/* `list` lives only during the call. It is NULL when it could not be read, and `err` then says why: the visitor
 * returns that status to stop, or NV_OK to go on. */
typedef nv_status (*snapshot_list_visitor)(void *context, const table_snapshot *snapshot, const manifest_list *list,
                                           nv_error *err);

/* Visits in order, on the calling thread. */
NV_MUST_USE nv_status snapshot_lists_visit(const table_io *io, const table_metadata *metadata,
                                           const table_snapshot *const *snapshots, size_t count,
                                           snapshot_list_visitor visit, void *context, nv_error *err);
