/* Whether a rewrite of data files that was planned on one snapshot may commit on a later one. That its inputs are still
 * live is checked as they are removed (iceberg/file_removal.h). Private to this folder. */
#pragma once

#include "iceberg/manifest.h"

typedef struct {
    const table_io *io;
    const table_metadata *base;
    const table_snapshot *planned;
    const manifest_entry *const *inputs;
    size_t input_count;
    const data_file *outputs;
    size_t output_count;
    GHashTable *cleared; /* owns the paths of the delete manifests that earlier attempts found harmless */
} rewrite_validation;

/* NV_REFUSED when rows would change (R1, R2, R3, R25). Reads only delete manifests that it has not seen. */
NV_MUST_USE nv_status rewrite_validation_check(const rewrite_validation *rewrite, const table_metadata *current,
                                               const table_snapshot *head, const manifest_list *manifests,
                                               nv_error *err);
