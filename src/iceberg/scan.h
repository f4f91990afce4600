/* Reads many manifests in parallel, in bounded memory. */
#pragma once

#include "iceberg/expression.h"
#include "iceberg/manifest.h"

typedef enum { SCAN_EVERYTHING, SCAN_DATA, SCAN_DELETES } scan_content;

typedef struct {
    scan_content content;
    unsigned flags;           /* as for manifest_read */
    const expression *filter; /* bound, or NULL; it leaves out only data files */
} scan_options;

/* Visits the entries of the list's manifests, on the calling thread and in the order of the list. A snapshot's live
 * files are those of its manifest_list_read. `entry->manifest` points into `list`. */
NV_MUST_USE nv_status scan_manifests(const table_io *io, const table_metadata *metadata, const manifest_list *list,
                                     const scan_options *options, manifest_visitor visit, void *context, nv_error *err);
