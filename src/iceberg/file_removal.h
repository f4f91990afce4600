/* Takes data files out of a head's manifests (M2, M4), and remembers its work for the next head. Private to this
 * folder. */
#pragma once

#include "iceberg/manifest_series.h"

typedef struct file_removal file_removal;

/* Lives as long as `arena`. */
file_removal *file_removal_new(manifest_output *output, nv_arena *arena);
/* Returns the copy that it keeps, which has no metrics. */
const manifest_entry *file_removal_add(file_removal *removal, const manifest_entry *entry);
const manifest_entry *const *file_removal_entries(const file_removal *removal, size_t *count);

/* Yields the manifests of `head` with every one that holds a removed file replaced; they live as long as `arena` and
 * `head`. NV_REFUSED unless each file is live at `head` exactly once, as it was planned (R1, R3). */
NV_MUST_USE nv_status file_removal_apply(manifest_list *out, file_removal *removal, const table_metadata *current,
                                         const manifest_list *head, nv_arena *arena, nv_error *err);
/* Every series that it has begun, whether or not it is still in use. */
const manifest_series *const *file_removal_series(const file_removal *removal, size_t *count);
