/* Manifests: streams of entries, each naming one data or delete file. */
#pragma once

#include "iceberg/data_file.h"
#include "iceberg/manifest_list.h"

/* Inherited values are resolved (M1, M8). */
typedef struct {
    entry_status status;
    int64_t snapshot_id;
    int64_t data_sequence_number;
    int64_t file_sequence_number; /* NO_SEQUENCE_NUMBER from early v2 writers */
    data_file file;
    const manifest_file *manifest; /* where it was read, or NULL */
} manifest_entry;

/* The copy shares `manifest` and the file's spec with the original. */
manifest_entry manifest_entry_copy(const manifest_entry *entry, nv_arena *arena);

/* Without flags, a read yields the live entries, and leaves out their metrics and split offsets. */
enum {
    MANIFEST_WITH_METRICS = 1 << 0,
    MANIFEST_WITH_DELETED = 1 << 1,
    MANIFEST_TO_COPY = 1 << 2, /* with metrics; a value in a field that neve does not know is NV_UNSUPPORTED (M3) */
};

/* `entry` lives only during the call. A failure ends the read. */
typedef nv_status (*manifest_visitor)(void *context, const manifest_entry *entry, nv_error *err);

/* Visits the entries in order. A truncated file may fail only after some have been visited. To read many manifests,
 * see iceberg/scan.h. */
NV_MUST_USE nv_status manifest_read(const table_io *io, const table_metadata *metadata, const manifest_file *manifest,
                                    unsigned flags, manifest_visitor visit, void *context, nv_error *err);
/* Reads the manifest at `manifest->path` to fill in what a v1 table did not record: whichever of its length, spec id,
 * snapshot id and counts are -1. */
NV_MUST_USE nv_status manifest_complete(manifest_file *manifest, const table_io *io, const table_metadata *metadata,
                                        nv_error *err);
