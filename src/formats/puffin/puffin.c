#include "formats/puffin/puffin.h"

#include "formats/codec.h"

#include <lz4frame.h>

static const char MAGIC[] = "PFA1";

enum {
    MAGIC_SIZE = 4,
    FOOTER_FRAMING = MAGIC_SIZE + PUFFIN_TRAILER_SIZE,
    FLAG_COMPRESSED_FOOTER = 1,
    LARGEST_FOOTER = 256 << 20, /* once unpacked */
    LARGEST_BLOB = 1 << 30,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LZ4F_dctx, LZ4F_freeDecompressionContext)

static nv_status lz4_frame_unpack(nv_buffer *out, size_t limit, nv_bytes frame, nv_error *err)
{
    g_autoptr(LZ4F_dctx) context = NULL;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return nv_fail(err, NV_NO_MEMORY, "no memory for an lz4 context");
    nv_cursor in = nv_cursor_over(frame);
    out->size = 0;
    while (frame.size > 0) {
        NV_TRY(nv_buffer_reserve(out, 64 << 10, err));
        size_t read = nv_cursor_left(&in);
        size_t written = out->capacity - out->size;
        size_t wanted = LZ4F_decompress(context, out->data + out->size, &written, in.at, &read, NULL);
        if (LZ4F_isError(wanted) || (wanted > 0 && read == 0 && written == 0))
            break;
        nv_cursor_take(&in, read);
        out->size += written;
        if (out->size > limit || (wanted == 0 && nv_cursor_left(&in) > 0))
            break;
        if (wanted == 0)
            return NV_OK;
    }
    return nv_fail(err, NV_CORRUPT, "its lz4 data is corrupt");
}

static nv_status lz4_frame_pack(nv_buffer *out, nv_bytes content, nv_error *err)
{
    LZ4F_preferences_t preferences = {.frameInfo.contentSize = content.size};
    size_t room = LZ4F_compressFrameBound(content.size, &preferences);
    NV_TRY(nv_buffer_reserve(out, room, err));
    size_t size = LZ4F_compressFrame(out->data + out->size, room, content.data, content.size, &preferences);
    if (LZ4F_isError(size))
        return nv_fail(err, NV_NO_MEMORY, "lz4 compression failed");
    out->size += size;
    return NV_OK;
}

static nv_status fail_codec(const puffin_blob *blob, nv_error *err)
{
    return nv_fail(err, NV_UNSUPPORTED, "a Puffin blob has the unknown codec \"%s\"", blob->codec);
}

nv_status puffin_blob_unpack(nv_buffer *out, const puffin_blob *blob, nv_bytes stored, nv_error *err)
{
    out->size = 0;
    if (!blob->codec)
        return nv_buffer_append(out, stored.data, stored.size, err);
    if (strcmp(blob->codec, "zstd") == 0)
        return codec_decompress_unsized(out, LARGEST_BLOB, CODEC_ZSTD, stored, err);
    if (strcmp(blob->codec, "lz4") == 0)
        return lz4_frame_unpack(out, LARGEST_BLOB, stored, err);
    return fail_codec(blob, err);
}

nv_status puffin_footer_size(int64_t *out, nv_bytes tail, int64_t file_size, nv_error *err)
{
    if (tail.size < PUFFIN_TRAILER_SIZE || memcmp(tail.data + tail.size - MAGIC_SIZE, MAGIC, MAGIC_SIZE) != 0)
        return nv_fail(err, NV_CORRUPT, "it does not end as a Puffin file does");
    int32_t payload_size = (int32_t)nv_load_u32(tail.data + tail.size - PUFFIN_TRAILER_SIZE);
    *out = (int64_t)payload_size + FOOTER_FRAMING;
    if (payload_size < 0 || *out + MAGIC_SIZE > file_size)
        return nv_fail(err, NV_CORRUPT, "its Puffin footer is larger than the file");
    return NV_OK;
}

static nv_status read_properties(const json_t **out, const json_t *owner, nv_error *err)
{
    json_t *properties = NULL;
    NV_TRY(nv_json_maybe_object(&properties, owner, "properties", err));
    const char *key;
    json_t *item;
    json_object_foreach (properties, key, item)
        if (!json_is_string(item))
            return nv_fail(err, NV_CORRUPT, "the property \"%s\" is not a string", key);
    *out = properties;
    return NV_OK;
}

static nv_status read_blob(puffin_blob *out, const json_t *json, int64_t footer_offset, nv_arena *arena, nv_error *err)
{
    json_t *fields;
    NV_TRY(nv_json_need_text(&out->type, json, "type", err));
    NV_TRY(nv_json_need_array(&fields, json, "fields", err));
    NV_TRY(nv_json_need_int(&out->snapshot_id, json, "snapshot-id", err));
    NV_TRY(nv_json_need_int(&out->sequence_number, json, "sequence-number", err));
    NV_TRY(nv_json_need_int(&out->offset, json, "offset", err));
    NV_TRY(nv_json_need_int(&out->length, json, "length", err));
    NV_TRY(nv_json_maybe_text(&out->codec, json, "compression-codec", err));
    NV_TRY(read_properties(&out->properties, json, err));
    if (out->offset < MAGIC_SIZE || out->length < 0 || out->length > footer_offset - out->offset)
        return nv_fail(err, NV_CORRUPT, "a blob lies outside the file");

    out->field_count = json_array_size(fields);
    int32_t *ids = nv_arena_make(arena, int32_t, out->field_count);
    for (size_t i = 0; i < out->field_count; i++) {
        const json_t *id = json_array_get(fields, i);
        ids[i] = (int32_t)json_integer_value(id);
        if (!json_is_integer(id) || ids[i] != json_integer_value(id))
            return nv_fail(err, NV_CORRUPT, "\"fields\" holds something other than a field id");
    }
    out->fields = ids;
    return NV_OK;
}

static nv_status read_payload(puffin_footer *out, nv_bytes text, int64_t footer_offset, nv_arena *arena, nv_error *err)
{
    json_t *json;
    json_t *list;
    NV_TRY(nv_json_parse(&json, text, err));
    nv_json_own(arena, json);
    NV_TRY(nv_json_need_array(&list, json, "blobs", err));
    puffin_blob *blobs = nv_arena_make(arena, puffin_blob, json_array_size(list));
    *out = (puffin_footer){.blobs = blobs, .blob_count = json_array_size(list)};
    for (size_t i = 0; i < out->blob_count; i++)
        NV_TRY(read_blob(&blobs[i], json_array_get(list, i), footer_offset, arena, err));
    return read_properties(&out->properties, json, err);
}

nv_status puffin_footer_read(puffin_footer *out, nv_bytes tail, int64_t file_size, nv_arena *arena, nv_error *err)
{
    int64_t size;
    NV_TRY(puffin_footer_size(&size, tail, file_size, err));
    if ((size_t)size > tail.size || memcmp(tail.data + tail.size - size, MAGIC, MAGIC_SIZE) != 0)
        return nv_fail(err, NV_CORRUPT, "its Puffin footer does not begin where its size says");
    nv_cursor in = nv_cursor_over(nv_bytes_of(tail.data + tail.size - size, (size_t)size));
    nv_cursor_take(&in, MAGIC_SIZE);
    nv_bytes payload = nv_cursor_take(&in, (size_t)size - FOOTER_FRAMING);
    nv_cursor_u32(&in);
    uint32_t flags = nv_cursor_u32(&in);
    if (flags & ~(uint32_t)FLAG_COMPRESSED_FOOTER)
        return nv_fail(err, NV_UNSUPPORTED, "its Puffin footer has the unknown flags 0x%x", flags);

    g_auto(nv_buffer) unpacked = {0};
    if (flags & FLAG_COMPRESSED_FOOTER) {
        NV_TRY_IN(lz4_frame_unpack(&unpacked, LARGEST_FOOTER, payload, err), err, "in its Puffin footer");
        payload = nv_buffer_bytes(&unpacked);
    }
    NV_TRY_IN(read_payload(out, payload, file_size - size, arena, err), err, "in its Puffin footer");
    return NV_OK;
}

void puffin_writer_clear(puffin_writer *writer)
{
    nv_buffer_free(&writer->pending);
    json_decref(g_steal_pointer(&writer->blobs));
    writer->size = 0;
}

static nv_status append(puffin_writer *writer, const void *data, size_t size, nv_error *err)
{
    NV_TRY(nv_buffer_append(&writer->pending, data, size, err));
    writer->size += (int64_t)size;
    return NV_OK;
}

static nv_status begin(puffin_writer *writer, nv_error *err)
{
    if (!writer->blobs)
        writer->blobs = json_array();
    return writer->size > 0 ? NV_OK : append(writer, MAGIC, MAGIC_SIZE, err);
}

nv_status puffin_writer_add_stored(puffin_writer *writer, puffin_blob *blob, nv_bytes stored, nv_error *err)
{
    NV_TRY(begin(writer, err));
    blob->offset = writer->size;
    blob->length = (int64_t)stored.size;
    json_t *fields = json_array();
    for (size_t i = 0; i < blob->field_count; i++)
        json_array_append_new(fields, json_integer(blob->fields[i]));
    json_t *json =
        json_pack("{s:s, s:o, s:I, s:I, s:I, s:I, s:s*, s:o*}", "type", blob->type, "fields", fields, "snapshot-id",
                  (json_int_t)blob->snapshot_id, "sequence-number", (json_int_t)blob->sequence_number, "offset",
                  (json_int_t)blob->offset, "length", (json_int_t)blob->length, "compression-codec", blob->codec,
                  "properties", json_deep_copy(blob->properties));
    if (json_array_append_new(writer->blobs, json) != 0)
        return nv_fail(err, NV_UNSUPPORTED, "a Puffin blob cannot be described in JSON");
    return append(writer, stored.data, stored.size, err);
}

nv_status puffin_writer_add(puffin_writer *writer, puffin_blob *blob, nv_bytes content, nv_error *err)
{
    if (!blob->codec)
        return puffin_writer_add_stored(writer, blob, content, err);
    g_auto(nv_buffer) packed = {.budget = writer->pending.budget};
    if (strcmp(blob->codec, "zstd") == 0)
        NV_TRY(codec_compress(&packed, CODEC_ZSTD, CODEC_DEFAULT_LEVEL, content, err));
    else if (strcmp(blob->codec, "lz4") == 0)
        NV_TRY(lz4_frame_pack(&packed, content, err));
    else
        return fail_codec(blob, err);
    return puffin_writer_add_stored(writer, blob, nv_buffer_bytes(&packed), err);
}

/* The footer stays uncompressed, since Iceberg's Java library cannot read lz4. */
nv_status puffin_writer_finish(puffin_writer *writer, int64_t *footer_size, nv_error *err)
{
    NV_TRY(begin(writer, err));
    g_autoptr(json_t) json =
        json_pack("{s:O, s:{s:s}}", "blobs", writer->blobs, "properties", "created-by", "neve " NEVE_VERSION);
    g_auto(nv_buffer) payload = {.budget = writer->pending.budget};
    NV_TRY(nv_json_write(&payload, json, false, err));
    if (payload.size > LARGEST_FOOTER)
        return nv_fail(err, NV_UNSUPPORTED, "a Puffin footer of %zu bytes is too large", payload.size);
    uint32_t size_and_flags[] = {(uint32_t)payload.size, 0};
    NV_TRY(append(writer, MAGIC, MAGIC_SIZE, err));
    NV_TRY(append(writer, payload.data, payload.size, err));
    NV_TRY(append(writer, size_and_flags, sizeof size_and_flags, err));
    *footer_size = (int64_t)payload.size + FOOTER_FRAMING;
    return append(writer, MAGIC, MAGIC_SIZE, err);
}
