/* Puffin files: blobs, then a JSON footer that describes them (S4). */
#pragma once

#include "base/json.h"

enum { PUFFIN_TRAILER_SIZE = 12 };

typedef struct {
    const char *type;
    const int32_t *fields;
    size_t field_count;
    int64_t snapshot_id;
    int64_t sequence_number;
    int64_t offset; /* these two describe the stored bytes */
    int64_t length;
    const char *codec;        /* NULL, "zstd" or "lz4"; a file that was read may name another */
    const json_t *properties; /* an object of strings, or NULL */
} puffin_blob;

typedef struct {
    const puffin_blob *blobs; /* each lies within the file, before the footer */
    size_t blob_count;
    const json_t *properties; /* or NULL */
} puffin_footer;

/* The size of the whole footer, from the last PUFFIN_TRAILER_SIZE or more bytes of a file. */
NV_MUST_USE nv_status puffin_footer_size(int64_t *out, nv_bytes tail, int64_t file_size, nv_error *err);
/* `tail` ends the file and holds at least the footer. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status puffin_footer_read(puffin_footer *out, nv_bytes tail, int64_t file_size, nv_arena *arena,
                                         nv_error *err);
/* Replaces the content of `out` with that of the blob, given its stored bytes. */
NV_MUST_USE nv_status puffin_blob_unpack(nv_buffer *out, const puffin_blob *blob, nv_bytes stored, nv_error *err);

/* `(puffin_writer){.pending.budget = b}` is a new file. */
typedef struct {
    nv_buffer pending; /* bytes for the caller to store, who may empty it at any time */
    int64_t size;      /* of the file so far */
    json_t *blobs;
} puffin_writer;

void puffin_writer_clear(puffin_writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(puffin_writer, puffin_writer_clear)
/* Compresses `content` as `blob->codec` says, and sets the blob's offset and length. */
NV_MUST_USE nv_status puffin_writer_add(puffin_writer *writer, puffin_blob *blob, nv_bytes content, nv_error *err);
/* The same for bytes as another file stores them, whatever the codec. */
NV_MUST_USE nv_status puffin_writer_add_stored(puffin_writer *writer, puffin_blob *blob, nv_bytes stored,
                                               nv_error *err);
/* `*footer_size` is what table metadata calls `file-footer-size-in-bytes`. */
NV_MUST_USE nv_status puffin_writer_finish(puffin_writer *writer, int64_t *footer_size, nv_error *err);
