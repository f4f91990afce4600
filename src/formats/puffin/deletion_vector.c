#include "formats/puffin/deletion_vector.h"

#include "formats/codec.h"

#include <inttypes.h>

static const uint8_t MAGIC[] = {0xd1, 0xd3, 0x39, 0x64};
/* The reserved id of the metadata column `_pos`. */
static const int32_t ROW_POSITION_ID = INT32_MAX - 2;

nv_status deletion_vector_read(row_set **out, nv_bytes blob, nv_budget *budget, nv_error *err)
{
    nv_cursor in = nv_cursor_over(blob);
    nv_bytes body = nv_cursor_take(&in, __builtin_bswap32(nv_cursor_u32(&in)));
    uint32_t checksum = __builtin_bswap32(nv_cursor_u32(&in));
    if (in.failed || nv_cursor_left(&in) > 0)
        return nv_fail(err, NV_CORRUPT, "the deletion vector does not have the length that the manifest states");
    if (body.size < sizeof MAGIC || memcmp(body.data, MAGIC, sizeof MAGIC) != 0)
        return nv_fail(err, NV_CORRUPT, "the deletion vector lacks its magic bytes");
    if (codec_crc32(body) != checksum)
        return nv_fail(err, NV_CORRUPT, "the deletion vector fails its checksum");
    return row_set_read(out, nv_bytes_of(body.data + sizeof MAGIC, body.size - sizeof MAGIC), budget, err);
}

nv_status deletion_vector_write(int64_t *offset, int64_t *length, puffin_writer *writer, const char *data_file_path,
                                const row_set *rows, nv_error *err)
{
    g_auto(nv_buffer) content = {.budget = writer->pending.budget};
    NV_TRY(nv_buffer_reset_to(&content, 4, err));
    NV_TRY(nv_buffer_append(&content, MAGIC, sizeof MAGIC, err));
    NV_TRY(row_set_write(rows, &content, err));
    nv_bytes body = nv_bytes_of(content.data + 4, content.size - 4);
    if (body.size > INT32_MAX)
        return nv_fail(err, NV_UNSUPPORTED, "the deletion vector of %s is larger than 2 GB", data_file_path);
    nv_store_u32(content.data, __builtin_bswap32((uint32_t)body.size));
    uint32_t checksum = __builtin_bswap32(codec_crc32(body));
    NV_TRY(nv_buffer_append(&content, &checksum, sizeof checksum, err));

    g_autofree char *cardinality = g_strdup_printf("%" PRId64, row_set_count(rows));
    g_autoptr(json_t) properties =
        json_pack("{s:s, s:s}", "referenced-data-file", data_file_path, "cardinality", cardinality);
    if (!properties)
        return nv_fail(err, NV_CORRUPT, "the path %s is not UTF-8", data_file_path);
    puffin_blob blob = {
        .type = "deletion-vector-v1",
        .fields = &ROW_POSITION_ID,
        .field_count = 1,
        .snapshot_id = -1,
        .sequence_number = -1,
        .properties = properties,
    };
    NV_TRY(puffin_writer_add(writer, &blob, nv_buffer_bytes(&content), err));
    *offset = blob.offset;
    *length = blob.length;
    return NV_OK;
}
