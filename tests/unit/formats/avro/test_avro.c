#include "formats/avro/reader.h"
#include "formats/avro/writer.h"
#include "support/unit.h"

static const char SCHEMA[] = "{\"type\":\"record\",\"name\":\"r\",\"fields\":["
                             "{\"name\":\"n\",\"type\":\"long\",\"field-id\":7},"
                             "{\"name\":\"s\",\"type\":[\"null\",\"string\"]}]}";
static const codec_kind CODECS[] = {CODEC_NONE, CODEC_DEFLATE, CODEC_SNAPPY, CODEC_ZSTD, CODEC_BZIP2, CODEC_XZ};

static int64_t number_at(int64_t index)
{
    return (int64_t)((uint64_t)index * 0x9e3779b97f4a7c15) >> (index % 64);
}

static void write_sample(avro_writer *writer, codec_kind codec, int count)
{
    nv_error err;
    const avro_header_entry header = {"colour", nv_bytes_of_text("blue")};
    assert_ok(avro_writer_open(writer, &(avro_writer_settings){SCHEMA, &header, 1, codec, 1}, NULL, &err));
    for (int i = 0; i < count; i++) {
        avro_put_integer(writer, number_at(i));
        avro_put_optional_bytes(writer, i % 2 ? nv_bytes_of_text("odd") : (nv_bytes){0});
        assert_ok(avro_writer_end_record(writer, &err));
    }
    assert_ok(avro_writer_flush(writer, &err));
}

/* Reads from a copy of exactly the file's size, so that the sanitizer sees any overrun. */
static nv_status count_records(int *count, nv_bytes file, nv_error *err)
{
    g_autofree void *copy = g_memdup2(file.data, file.size);
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    g_auto(avro_reader) reader = {0};
    NV_TRY(avro_reader_open(&reader, nv_bytes_of(copy, file.size), avro_schema_cache_new(arena), NULL, err));
    for (*count = 0;; (*count)++) {
        nv_cursor *record;
        NV_TRY(avro_reader_next(&reader, &record, err));
        if (!record)
            return NV_OK;
        avro_skip(record, reader.schema);
    }
}

static void every_codec_round_trips_across_blocks(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 20000 };
    nv_error err;
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    for (size_t c = 0; c < G_N_ELEMENTS(CODECS); c++) {
        g_auto(avro_writer) writer = {0};
        g_auto(avro_reader) reader = {0};
        nv_cursor *record;
        write_sample(&writer, CODECS[c], COUNT);
        assert_int_equal(avro_writer_size(&writer), writer.output.size);
        assert_ok(avro_reader_open(&reader, nv_buffer_bytes(&writer.output), avro_schema_cache_new(arena), NULL, &err));
        assert_true(nv_bytes_equal(avro_reader_header(&reader, "colour"), nv_bytes_of_text("blue")));
        assert_int_equal(reader.schema->fields[0].id, 7);
        for (int i = 0; i < COUNT; i++) {
            assert_ok(avro_reader_next(&reader, &record, &err));
            assert_int_equal(avro_read_integer(record, reader.schema->fields[0].type), number_at(i));
            const avro_type *held = avro_resolve(record, reader.schema->fields[1].type);
            assert_int_equal(held->kind, i % 2 ? AVRO_STRING : AVRO_NULL);
            avro_skip(record, held);
        }
        assert_ok(avro_reader_next(&reader, &record, &err));
        assert_null(record);
    }
}

static void a_cut_fails_unless_it_falls_between_blocks(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_auto(avro_writer) writer = {0};
    write_sample(&writer, CODEC_DEFLATE, 20);
    for (size_t size = 0; size < writer.output.size; size++) {
        int count;
        nv_status status = count_records(&count, nv_bytes_of(writer.output.data, size), &err);
        assert_int_equal(status, (int64_t)size == writer.header_size ? NV_OK : NV_CORRUPT);
    }
}

static void snappy_blocks_are_checksummed(void **state G_GNUC_UNUSED)
{
    nv_error err;
    int count;
    g_auto(avro_writer) writer = {0};
    write_sample(&writer, CODEC_SNAPPY, 20);
    writer.output.data[writer.output.size - AVRO_SYNC_SIZE - 1] ^= 1;
    assert_fails(count_records(&count, nv_buffer_bytes(&writer.output), &err), NV_CORRUPT, "checksum");
}

static void damaged_files_give_errors_or_every_record(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t c = 0; c < G_N_ELEMENTS(CODECS); c++) {
        g_auto(avro_writer) writer = {0};
        write_sample(&writer, CODECS[c], 50);
        for (int round = 0; round < 300; round++) {
            nv_error err;
            int count = 0;
            uint8_t *byte = &writer.output.data[g_rand_int_range(random, 0, (int)writer.output.size)];
            uint8_t flip = (uint8_t)g_rand_int_range(random, 1, 256);
            *byte ^= flip;
            nv_status status = count_records(&count, nv_buffer_bytes(&writer.output), &err);
            assert_true(status == NV_OK ? count == 50 : status == NV_CORRUPT || status == NV_UNSUPPORTED);
            *byte ^= flip;
        }
    }
}

static nv_status parse(const avro_type **out, const char *text, nv_arena *arena, nv_error *err)
{
    return avro_schema_parse(out, nv_bytes_of_text(g_strdelimit(nv_arena_text(arena, text), "'", '"')), arena, err);
}

static void every_kind_of_value_can_be_skipped(void **state G_GNUC_UNUSED)
{
    /* The array's first block has a negative count, and so a size. */
    static const uint8_t VALUE[] = {9, 9, 8, 8, 2, 3, 4, 2, 4, 2, 6, 0, 2, 2, 'k', 1, 0, 0, 0, 0x80, 0x3f, 0, 42};
    nv_error err;
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    const avro_type *type;
    assert_ok(parse(&type,
                    "{'type':'record','name':'r','namespace':'a.b','fields':["
                    "{'name':'f','type':{'type':'fixed','name':'two','size':2}},{'name':'g','type':'a.b.two'},"
                    "{'name':'e','type':{'type':'enum','name':'e','symbols':['x','y']}},"
                    "{'name':'a','type':{'type':'array','items':{'type':'int','logicalType':'date'}}},"
                    "{'name':'m','type':{'type':'map','values':'boolean'}},{'name':'x','type':'float'},"
                    "{'name':'u','type':['null','two']}]}",
                    arena, &err));
    nv_cursor cursor = nv_cursor_over(nv_bytes_of(VALUE, sizeof VALUE));
    avro_skip(&cursor, type);
    assert_false(cursor.failed);
    assert_int_equal(nv_cursor_u8(&cursor), 42);
}

static void schemas_that_could_take_forever_are_refused(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    const avro_type *type;
    assert_fails(parse(&type, "{'type':'record','name':'r','fields':[{'name':'a','type':'r'}]}", arena, &err),
                 NV_CORRUPT, "recursive");
    const char *doubling = "{'type':'record','name':'r0','fields':[]}";
    for (int i = 1; i < 40; i++)
        doubling = nv_arena_printf(
            arena, "{'type':'record','name':'r%d','fields':[{'name':'a','type':%s},{'name':'b','type':'r%d'}]}", i,
            doubling, i - 1);
    assert_fails(parse(&type, doubling, arena, &err), NV_CORRUPT, "too many");
}

static void the_cache_parses_a_text_once_and_stays_bounded(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    avro_schema_cache *cache = avro_schema_cache_new(arena);
    for (int i = 0; i < 1000; i++) {
        const avro_type *first;
        const avro_type *second;
        nv_bytes text = nv_bytes_of_text(nv_arena_printf(arena, "{\"type\":\"fixed\",\"size\":%d}", i));
        assert_ok(avro_schema_cache_parse(&first, cache, text, arena, &err));
        assert_ok(avro_schema_cache_parse(&second, cache, text, arena, &err));
        assert_int_equal(second->size, i);
        if (i == 0 || i == 999)
            assert_int_equal(first == second, i == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_codec_round_trips_across_blocks),
        cmocka_unit_test(a_cut_fails_unless_it_falls_between_blocks),
        cmocka_unit_test(snappy_blocks_are_checksummed),
        cmocka_unit_test(damaged_files_give_errors_or_every_record),
        cmocka_unit_test(every_kind_of_value_can_be_skipped),
        cmocka_unit_test(schemas_that_could_take_forever_are_refused),
        cmocka_unit_test(the_cache_parses_a_text_once_and_stays_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
