/* Sorts manifest entries by partition, in bounded memory. When they do not all fit, the manifests are read again for
 * each stretch of the order that does. */
#pragma once

#include "iceberg/manifest.h"
#include "maintenance/rewrite_manifests/manifest_plan.h"

/* Visits the live entries of the group's manifests, read with MANIFEST_TO_COPY: by partition, then by data sequence
 * number, then as they were. It holds about `memory` bytes of them at most. */
NV_MUST_USE nv_status entry_sort_visit(const table_io *io, const table_metadata *metadata, const manifest_group *group,
                                       size_t memory, manifest_visitor visit, void *context, nv_error *err);
