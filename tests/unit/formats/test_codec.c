#include "support/unit.h"

#include "formats/codec_effort.h"
#include "formats/codec_prepend.h"

enum { SIZE = 300000 };

static uint8_t *sample(void)
{
    uint8_t *bytes = g_malloc(SIZE);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (uint8_t)(i % 97 + i / 5000);
    return bytes;
}

static void every_codec_gives_back_its_input_and_rejects_a_cut_or_a_wrong_size(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autofree uint8_t *input = sample();
    g_autofree uint8_t *output = g_malloc(SIZE + 1);
    for (codec_kind codec = CODEC_NONE; codec <= CODEC_XZ; codec++) {
        g_auto(nv_buffer) packed = {0};
        assert_ok(codec_compress(&packed, codec, CODEC_DEFAULT_LEVEL, (nv_bytes){0}, &err));
        assert_ok(codec_decompress(output, 0, codec, nv_buffer_bytes(&packed), &err));

        packed.size = 0;
        assert_ok(codec_compress(&packed, codec, 1, nv_bytes_of(input, SIZE), &err));
        nv_bytes whole = nv_buffer_bytes(&packed);
        assert_ok(codec_check_framing(SIZE, codec, whole, &err));
        assert_ok(codec_decompress(output, SIZE, codec, whole, &err));
        assert_memory_equal(output, input, SIZE);
        assert_fails(codec_decompress(output, SIZE - 1, codec, whole, &err), NV_CORRUPT, codec_name(codec));
        assert_fails(codec_decompress(output, SIZE + 1, codec, whole, &err), NV_CORRUPT, codec_name(codec));
        assert_fails(codec_decompress(output, SIZE, codec, nv_bytes_of(whole.data, whole.size / 2), &err), NV_CORRUPT,
                     codec_name(codec));
    }
}

static void input_of_unknown_length_expands_only_up_to_a_limit(void **state G_GNUC_UNUSED)
{
    static const codec_kind CODECS[] = {CODEC_SNAPPY, CODEC_GZIP, CODEC_DEFLATE, CODEC_ZSTD, CODEC_BZIP2, CODEC_XZ};
    nv_error err;
    g_autofree uint8_t *input = sample();
    for (size_t i = 0; i < G_N_ELEMENTS(CODECS); i++) {
        g_auto(nv_buffer) packed = {0};
        g_auto(nv_buffer) output = {0};
        assert_ok(codec_compress(&packed, CODECS[i], CODEC_DEFAULT_LEVEL, nv_bytes_of(input, SIZE), &err));
        assert_fails(codec_decompress_unsized(&output, SIZE / 2, CODECS[i], nv_buffer_bytes(&packed), &err), NV_CORRUPT,
                     "expands beyond");
        assert_ok(codec_decompress_unsized(&output, SIZE_MAX, CODECS[i], nv_buffer_bytes(&packed), &err));
        assert_true(nv_bytes_equal(nv_buffer_bytes(&output), nv_bytes_of(input, SIZE)));
    }
}

static void gzip_members_and_zstd_frames_may_follow_one_another(void **state G_GNUC_UNUSED)
{
    static const codec_kind CODECS[] = {CODEC_GZIP, CODEC_ZSTD};
    nv_error err;
    for (size_t i = 0; i < G_N_ELEMENTS(CODECS); i++) {
        g_auto(nv_buffer) packed = {0};
        uint8_t output[6];
        assert_ok(codec_compress(&packed, CODECS[i], 1, nv_bytes_of_text("one"), &err));
        assert_ok(codec_compress(&packed, CODECS[i], 1, nv_bytes_of_text("two"), &err));
        assert_ok(codec_check_framing(sizeof output, CODECS[i], nv_buffer_bytes(&packed), &err));
        assert_ok(codec_decompress(output, sizeof output, CODECS[i], nv_buffer_bytes(&packed), &err));
        assert_memory_equal(output, "onetwo", sizeof output);
    }
}

static void bytes_can_be_put_before_compressed_ones(void **state G_GNUC_UNUSED)
{
    static const codec_kind CODECS[] = {CODEC_NONE, CODEC_SNAPPY, CODEC_ZSTD};
    static const size_t SIZES[] = {0, 1, 200, 5000, 70000, SIZE - 3000};
    nv_error err;
    g_autofree uint8_t *input = sample();
    g_autofree uint8_t *output = g_malloc(SIZE);
    for (size_t i = 0; i < G_N_ELEMENTS(CODECS) * G_N_ELEMENTS(SIZES) * 2; i++) {
        codec_kind codec = CODECS[i / 2 % G_N_ELEMENTS(CODECS)];
        size_t size = SIZES[i / 2 / G_N_ELEMENTS(CODECS)];
        nv_bytes literal = nv_bytes_of(input, i % 2 ? 3000 : 1);
        g_auto(nv_buffer) packed = {0};
        g_auto(nv_buffer) joined = {0};
        nv_bytes rest;
        assert_ok(codec_compress(&packed, codec, 1, nv_bytes_of(input + literal.size, size), &err));
        assert_true(codec_can_prepend(codec, nv_buffer_bytes(&packed)));
        assert_ok(codec_prepend(&joined, &rest, codec, literal, nv_buffer_bytes(&packed), size, &err));
        assert_ok(nv_buffer_append(&joined, rest.data, rest.size, &err));
        assert_ok(codec_check_framing(literal.size + size, codec, nv_buffer_bytes(&joined), &err));
        assert_ok(codec_decompress(output, literal.size + size, codec, nv_buffer_bytes(&joined), &err));
        assert_memory_equal(output, input, literal.size + size);
    }
}

static void lz4_is_read_within_hadoop_frames_of_several_blocks(void **state G_GNUC_UNUSED)
{
    static const uint8_t FRAMED[] = {0, 0, 0, 4, 0, 0, 0, 3, 0x20, 'a', 'b', 0, 0, 0, 3, 0x20, 'c', 'd'};
    nv_error err;
    uint8_t output[4];
    assert_ok(codec_decompress(output, sizeof output, CODEC_LZ4_HADOOP, nv_bytes_of(FRAMED, sizeof FRAMED), &err));
    assert_memory_equal(output, "abcd", sizeof output);
}

static double effort_of(const uint8_t *input, size_t size)
{
    nv_error err;
    g_auto(nv_buffer) packed = {0};
    assert_ok(codec_compress(&packed, CODEC_ZSTD, 3, nv_bytes_of(input, size), &err));
    assert_true(codec_decode_effort(CODEC_ZSTD, nv_bytes_of(packed.data, packed.size / 2)) > 0);
    return codec_decode_effort(CODEC_ZSTD, nv_buffer_bytes(&packed));
}

static void decoding_effort_counts_matches_and_coded_literals_and_not_stored_bytes(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autofree uint8_t *input = g_malloc(SIZE);
    for (size_t i = 0; i < SIZE; i++)
        input[i] = (uint8_t)g_rand_int(random);
    double stored = effort_of(input, SIZE);
    assert_true(stored == effort_of(input, 1));
    for (size_t i = 0; i < SIZE; i++)
        input[i] &= 0x3f;
    double literals = (effort_of(input, SIZE) - stored) / SIZE;
    assert_true(literals > 0.69 && literals < 0.72);
    for (size_t i = 0; i < SIZE; i++)
        input[i] = i % 10 < 7 ? (uint8_t)(i % 10) : (uint8_t)g_rand_int(random);
    double per_record = (effort_of(input, SIZE) - stored) / SIZE * 10;
    assert_true(per_record > 5 && per_record < 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_codec_gives_back_its_input_and_rejects_a_cut_or_a_wrong_size),
        cmocka_unit_test(input_of_unknown_length_expands_only_up_to_a_limit),
        cmocka_unit_test(bytes_can_be_put_before_compressed_ones),
        cmocka_unit_test(lz4_is_read_within_hadoop_frames_of_several_blocks),
        cmocka_unit_test(decoding_effort_counts_matches_and_coded_literals_and_not_stored_bytes),
        cmocka_unit_test(gzip_members_and_zstd_frames_may_follow_one_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
