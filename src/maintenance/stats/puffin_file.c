#include "maintenance/stats/puffin_file.h"

#include <inttypes.h>

nv_status puffin_file_read_stored(nv_buffer *out, const puffin_file *file, int64_t offset, int64_t length,
                                  nv_error *err)
{
    NV_TRY_IN(nv_buffer_reset_to(out, (size_t)length, err), err, "cannot read %s", file->path);
    storage_read read = {.location = file->path, .offset = offset, .length = out->size, .into = out->data};
    NV_TRY(storage_read_now(file->io->store, &read, err));
    if (read.received < read.length)
        return nv_fail(err, NV_CORRUPT, "cannot read %s: it ends within the blob at offset %" PRId64, file->path,
                       offset);
    return NV_OK;
}

nv_status puffin_file_read_blob(nv_buffer *out, const puffin_file *file, const puffin_blob *blob, nv_error *err)
{
    g_auto(nv_buffer) stored = {.budget = out->budget};
    NV_TRY(puffin_file_read_stored(&stored, file, blob->offset, blob->length, err));
    NV_TRY_IN(puffin_blob_unpack(out, blob, nv_buffer_bytes(&stored), err), err, "cannot read %s", file->path);
    return NV_OK;
}

static nv_status read_tail(nv_buffer *out, const puffin_file *file, int64_t length, nv_error *err)
{
    length = MIN(length, file->size);
    return puffin_file_read_stored(out, file, file->size - length, length, err);
}

nv_status puffin_file_open(puffin_file *out, const table_io *io, const char *path, nv_arena *arena, nv_error *err)
{
    storage_entry found;
    NV_TRY(storage_stat(io->store, &found, path, err));
    *out = (puffin_file){io, path, .size = found.size};
    g_auto(nv_buffer) tail = {.budget = io->runtime->budget};
    NV_TRY(read_tail(&tail, out, PUFFIN_TRAILER_SIZE, err));
    NV_TRY_IN(puffin_footer_size(&out->footer_size, nv_buffer_bytes(&tail), out->size, err), err, "cannot read %s",
              path);
    NV_TRY(read_tail(&tail, out, out->footer_size, err));
    NV_TRY_IN(puffin_footer_read(&out->footer, nv_buffer_bytes(&tail), out->size, arena, err), err, "cannot read %s",
              path);
    return NV_OK;
}
