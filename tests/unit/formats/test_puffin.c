#include "support/unit.h"

#include "formats/puffin/deletion_vector.h"

#include <lz4frame.h>

static const char *const CODECS[] = {NULL, "zstd", "lz4"};

static nv_bytes stored_bytes(const puffin_writer *writer, const puffin_blob *blob)
{
    return nv_bytes_of(writer->pending.data + blob->offset, (size_t)blob->length);
}

static void write_sample(puffin_writer *writer, nv_bytes content, int64_t *footer_size)
{
    nv_error err;
    g_autoptr(json_t) properties = json_pack("{s:s}", "ndv", "7");
    for (size_t i = 0; i < G_N_ELEMENTS(CODECS); i++) {
        puffin_blob blob = {"sample", (int32_t[]){4, 2}, 2, INT64_MAX, 9, .codec = CODECS[i], .properties = properties};
        assert_ok(puffin_writer_add(writer, &blob, content, &err));
    }
    assert_ok(puffin_writer_finish(writer, footer_size, &err));
}

/* S4 */
static void blobs_come_back_in_every_codec(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    g_autofree char *text = g_strnfill(300000, 'p');
    g_auto(puffin_writer) writer = {0};
    int64_t footer_size;
    write_sample(&writer, nv_bytes_of_text(text), &footer_size);
    assert_int_equal(footer_size, nv_load_u32(writer.pending.data + writer.size - 12) + 16);

    puffin_footer footer;
    nv_bytes tail = nv_bytes_of(writer.pending.data + writer.size - footer_size, (size_t)footer_size);
    assert_ok(puffin_footer_read(&footer, tail, writer.size, arena, &err));
    assert_int_equal(footer.blob_count, G_N_ELEMENTS(CODECS));
    for (size_t i = 0; i < footer.blob_count; i++) {
        const puffin_blob *blob = &footer.blobs[i];
        g_auto(nv_buffer) content = {0};
        assert_ok(puffin_blob_unpack(&content, blob, stored_bytes(&writer, blob), &err));
        assert_true(nv_bytes_equal(nv_buffer_bytes(&content), nv_bytes_of_text(text)));
        assert_int_equal(blob->snapshot_id, INT64_MAX);
        assert_int_equal(blob->fields[1], 2);
        assert_string_equal(json_string_value(json_object_get(blob->properties, "ndv")), "7");
        if (blob->codec) {
            nv_bytes cut = nv_bytes_of(stored_bytes(&writer, blob).data, (size_t)blob->length - 1);
            assert_fails(puffin_blob_unpack(&content, blob, cut, &err), NV_CORRUPT, blob->codec);
        }
    }
}

static void a_compressed_footer_is_read(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    const char payload[] = "{\"blobs\": [], \"properties\": {\"created-by\": \"a test\"}}";
    uint8_t file[256] = "PFA1PFA1";
    size_t size = LZ4F_compressFrame(file + 8, sizeof file - 20, payload, strlen(payload), NULL);
    memcpy(file + 8 + size, (uint32_t[]){(uint32_t)size, 1, nv_load_u32(file)}, 12);
    puffin_footer footer;
    assert_ok(puffin_footer_read(&footer, nv_bytes_of(file, size + 20), (int64_t)size + 20, arena, &err));
    assert_string_equal(json_string_value(json_object_get(footer.properties, "created-by")), "a test");
}

static void a_damaged_file_yields_no_blob_outside_it(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_auto(puffin_writer) writer = {0};
    int64_t footer_size;
    write_sample(&writer, nv_bytes_of_text("some content"), &footer_size);
    size_t rejected = 0;
    for (size_t bit = 0; bit < 8 * writer.pending.size; bit++) {
        g_autoptr(nv_arena) arena = nv_arena_new(NULL);
        g_auto(nv_buffer) content = {0};
        puffin_footer footer = {0};
        writer.pending.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        bool read = puffin_footer_read(&footer, nv_buffer_bytes(&writer.pending), writer.size, arena, &err) == NV_OK;
        rejected += !read;
        for (size_t i = 0; read && i < footer.blob_count; i++) {
            const puffin_blob *blob = &footer.blobs[i];
            assert_in_range(blob->offset + blob->length, 4, writer.size - footer_size);
            rejected += puffin_blob_unpack(&content, blob, stored_bytes(&writer, blob), &err) != NV_OK;
        }
        writer.pending.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(rejected > 4 * writer.pending.size);
}

/* R18 */
static void every_bit_of_a_deletion_vector_is_checked(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(row_set) rows = row_set_new(NULL);
    assert_ok(row_set_add(rows, (int64_t[]){1, 3, 100000}, 3, &err));
    g_auto(puffin_writer) writer = {0};
    puffin_blob blob = {0};
    assert_ok(deletion_vector_write(&blob.offset, &blob.length, &writer, "/t/a.parquet", rows, &err));
    uint8_t *bytes = writer.pending.data + blob.offset;
    assert_memory_equal(bytes, ((uint8_t[]){0, 0, 0, (uint8_t)(blob.length - 8), 0xd1, 0xd3, 0x39, 0x64}), 8);

    g_autoptr(row_set) read = NULL;
    for (int64_t bit = 0; bit < 8 * blob.length; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_fails(deletion_vector_read(&read, stored_bytes(&writer, &blob), NULL, &err), NV_CORRUPT, "vector");
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_ok(deletion_vector_read(&read, stored_bytes(&writer, &blob), NULL, &err));
    assert_int_equal(row_set_count(read), 3);
    assert_int_equal(row_set_last(read), 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blobs_come_back_in_every_codec),
        cmocka_unit_test(a_compressed_footer_is_read),
        cmocka_unit_test(a_damaged_file_yields_no_blob_outside_it),
        cmocka_unit_test(every_bit_of_a_deletion_vector_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
