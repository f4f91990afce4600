/* Writes entries into as many manifests as they need. Private to this folder. */
#pragma once

#include "iceberg/manifest.h"

/* What the manifests of one new snapshot share. Threads may use it at once. */
typedef struct {
    const table_io *io;
    int64_t snapshot_id;
    int64_t target_size;
    const char *name_prefix;
    atomic_uint manifest_count;
    struct manifest_series *newest_series; /* leads to every series that was begun, in use or not */
} manifest_output;

/* Has memory of its own, so that several can be written at once. */
typedef struct manifest_series {
    manifest_output *output;
    struct manifest_series *earlier;
    nv_arena *arena;
    struct manifest_writer *open;
    int32_t open_spec_id;
    manifest_content open_content;
    manifest_file *finished;
    size_t finished_count;
} manifest_series;

/* One thread at a time makes them. It lives as long as `arena`; a manifest that is still open then is removed. */
manifest_series *manifest_series_new(manifest_output *output, nv_arena *arena);
/* Starts a new manifest when the spec or content changes (M5), and at the target size. */
NV_MUST_USE nv_status manifest_series_add(manifest_series *series, const table_metadata *metadata,
                                          const manifest_entry *entry, nv_error *err);
NV_MUST_USE nv_status manifest_series_finish(manifest_series *series, nv_error *err);
/* Removes the open manifest, if there is one. */
void manifest_series_abandon(manifest_series *series);
/* Adds the finished manifests to an array that grows in `arena`. */
void manifest_series_list(const manifest_series *series, manifest_file **manifests, size_t *count, nv_arena *arena);
