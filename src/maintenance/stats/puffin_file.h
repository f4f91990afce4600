/* A stored Puffin file, read a blob at a time. Errors name the file. */
#pragma once

#include "formats/puffin/puffin.h"
#include "iceberg/table_io.h"

typedef struct {
    const table_io *io;
    const char *path;
    int64_t size;
    int64_t footer_size;
    puffin_footer footer;
} puffin_file;

/* `*out` lives as long as `arena` and `path`. */
NV_MUST_USE nv_status puffin_file_open(puffin_file *out, const table_io *io, const char *path, nv_arena *arena,
                                       nv_error *err);
/* Replaces the content of `out` with a blob's stored bytes. Of the file, this needs only `io` and `path`. */
NV_MUST_USE nv_status puffin_file_read_stored(nv_buffer *out, const puffin_file *file, int64_t offset, int64_t length,
                                              nv_error *err);
/* The same, decompressed. */
NV_MUST_USE nv_status puffin_file_read_blob(nv_buffer *out, const puffin_file *file, const puffin_blob *blob,
                                            nv_error *err);
