/* Replaces manifests with others that hold the same entries (M3). Private to this folder. */
#pragma once

#include "iceberg/manifest_series.h"

typedef struct manifest_swap manifest_swap;

/* Lives as long as `arena`. The next three calls are as snapshot_builder.h describes them. */
manifest_swap *manifest_swap_new(manifest_output *output, const table_metadata *base, nv_arena *arena);
void manifest_swap_replace(manifest_swap *swap, const manifest_file *manifest);
NV_MUST_USE nv_status manifest_swap_keep(manifest_swap *swap, const manifest_entry *entry, nv_error *err);
void manifest_swap_restore(manifest_swap *swap, const manifest_file *manifest);

/* Yields the manifests of the new snapshot, which live as long as `arena` and `head`, or NV_REFUSED. */
NV_MUST_USE nv_status manifest_swap_apply(manifest_list *out, manifest_swap *swap, const manifest_list *head,
                                          nv_arena *arena, nv_error *err);
int64_t manifest_swap_kept_count(const manifest_swap *swap);
int64_t manifest_swap_restored_count(const manifest_swap *swap);
