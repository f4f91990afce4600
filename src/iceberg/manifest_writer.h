/* Writes one manifest as a stream, holding one block in memory. */
#pragma once

#include "iceberg/manifest.h"

typedef struct manifest_writer manifest_writer;

typedef struct {
    const char *location;
    const partition_spec *spec;
    manifest_content content;
    int64_t snapshot_id; /* that adds the manifest */
} manifest_target;

NV_MUST_USE nv_status manifest_writer_open(manifest_writer **out, const table_io *io, const table_metadata *metadata,
                                           const manifest_target *target, nv_error *err);
/* Writes the entry with the status, snapshot id and sequence numbers that it has. An ADDED one may leave the numbers to
 * the commit with NO_SEQUENCE_NUMBER. A field that the format version cannot carry is NV_UNSUPPORTED (M3). */
NV_MUST_USE nv_status manifest_writer_add(manifest_writer *writer, const manifest_entry *entry, nv_error *err);
/* About how long the file would be if it were finished now. */
int64_t manifest_writer_size(const manifest_writer *writer);
/* Makes the file durable and describes it (M6, M10). `*out` lives as long as `arena`. */
NV_MUST_USE nv_status manifest_writer_finish(manifest_file *out, manifest_writer *writer, nv_arena *arena,
                                             nv_error *err);
/* Removes the file unless it was finished. */
void manifest_writer_free(manifest_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(manifest_writer, manifest_writer_free)
