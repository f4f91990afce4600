/* Takes data files, or delete files, out of a head's manifests (M2, M4), and remembers its work for the next head.
 * Private to this folder. */
#pragma once

#include "iceberg/file_changes.h"
#include "iceberg/manifest_series.h"
#include "iceberg/snapshot_summary.h"

typedef struct file_removal file_removal;

/* Lives as long as `changes`. */
file_removal *file_removal_new(file_changes *changes, manifest_output *output, manifest_content content);

/* These three come before the first file_removal_apply. They keep the pointers that they are given. */

/* The file's group is refused unless the file is live at head exactly once, as it was planned (R1, R3, R23). `holder`
 * may be NULL. */
void file_removal_require(file_removal *removal, const changed_file *file, const manifest_file *holder);
/* A file that goes if it is there. */
void file_removal_allow(file_removal *removal, const manifest_entry *entry);
/* Delete files go too if they name only a file that `data` removes, whenever they were added (R14). */
void file_removal_follow(file_removal *removal, const file_removal *data);

/* Takes back file_removal_allow. */
void file_removal_spare(file_removal *removal, const manifest_entry *entry);
bool file_removal_has(const file_removal *removal, const data_file *file);

/* Yields the manifests of `head` with every one that holds a removed file replaced; they live as long as `arena` and
 * `head`. The files are counted in `summary`. */
NV_MUST_USE nv_status file_removal_apply(manifest_list *out, file_removal *removal, const table_metadata *current,
                                         const manifest_list *head, snapshot_summary *summary, nv_arena *arena,
                                         nv_error *err);
