#include "support/unit.h"

#include "formats/parquet/kernels.h"
#include "formats/parquet/page_decoder.h"
#include "formats/parquet/rle.h"

#include <math.h>

enum { COUNT = 3000, ROOM = COUNT + NV_BUFFER_SLACK };

/* Runs of every length among noise. */
static void fill(GRand *random, uint32_t *values, size_t count, unsigned width)
{
    for (size_t i = 0; i < count;) {
        uint32_t next = width ? g_rand_int(random) >> (32 - width) : 0;
        for (int run = g_rand_int_range(random, 0, 20) ? 1 : g_rand_int_range(random, 1, 90); run-- && i < count;)
            values[i++] = next;
    }
}

static void bits_are_packed_from_the_lowest_up(void **state G_GNUC_UNUSED)
{
    nv_error err;
    const uint32_t indices[ROOM] = {0, 1, 2, 3, 4, 5, 6, 7};
    const uint8_t levels[ROOM] = {0, 1, 2, 3, 4, 5, 6, 7};
    g_auto(nv_buffer) out = {0};
    assert_ok(rle_encode_indices(&out, indices, 8, 3, &err));
    assert_ok(rle_encode_bytes(&out, levels, 8, 3, &err));
    assert_int_equal(out.size, 8);
    assert_memory_equal(out.data, "\x03\x88\xc6\xfa\x03\x88\xc6\xfa", 8);
}

static void runs_of_every_width_decode_in_pieces_of_any_size(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 33 * 20; round++) {
        unsigned width = round % 33;
        size_t count = (size_t)g_rand_int_range(random, 1, round % 2 ? COUNT : 40);
        uint32_t values[ROOM] = {0};
        uint32_t decoded[ROOM];
        uint8_t bytes[ROOM] = {0};
        uint8_t decoded_bytes[ROOM];
        fill(random, values, count, width);
        for (size_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)values[i];
        g_auto(nv_buffer) wide = {0};
        g_auto(nv_buffer) narrow = {0};
        assert_ok(rle_encode_indices(&wide, values, count, width, &err));
        assert_ok(rle_encode_bytes(&narrow, bytes, count, MIN(width, 8), &err));

        rle_decoder from_wide = rle_decoder_over(nv_buffer_bytes(&wide), width);
        rle_decoder from_narrow = rle_decoder_over(nv_buffer_bytes(&narrow), MIN(width, 8));
        for (size_t done = 0, piece; done < count; done += piece) {
            piece = (size_t)g_rand_int_range(random, 1, (int)MIN(count - done, 700) + 1);
            assert_true(rle_decode_indices(&from_wide, decoded + done, piece));
            assert_true(rle_decode_bytes(&from_narrow, decoded_bytes + done, piece));
        }
        assert_memory_equal(decoded, values, count * sizeof *values);
        assert_memory_equal(decoded_bytes, bytes, count);
        assert_false(rle_decode_indices(&from_wide, decoded, 8));
    }
}

static void assert_same_range(parquet_range a, parquet_range b)
{
    assert_memory_equal(&a, &b, sizeof a);
}

static void the_best_kernels_agree_with_the_portable_ones(void **state G_GNUC_UNUSED)
{
    const parquet_kernels *both[] = {parquet_kernels_portable(), parquet_kernels_best()};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (unsigned round = 0; round < 33 * 10; round++) {
        unsigned width = round % 33;
        size_t count = (size_t)g_rand_int_range(random, 1, COUNT / 2);
        uint32_t values[ROOM] = {0};
        uint32_t packed[2][ROOM];
        uint32_t out[2][ROOM];
        fill(random, values, COUNT, width);
        for (size_t k = 0; k < 2; k++) {
            both[k]->pack((uint8_t *)packed[k], values, count / 8, width);
            both[k]->unpack(out[k], (const uint8_t *)packed[k], count / 8, width);
            assert_memory_equal(out[k], values, count / 8 * 32);
        }
        assert_memory_equal(packed[0], packed[1], count / 8 * width);

        const uint8_t *bytes = (const uint8_t *)values + round % 3;
        assert_int_equal(both[0]->largest_index(values, count), both[1]->largest_index(values, count));
        assert_int_equal(both[0]->largest_level(bytes, count), both[1]->largest_level(bytes, count));
        assert_int_equal(both[0]->count_level(bytes, count, 0), both[1]->count_level(bytes, count, 0));
        assert_same_range(both[0]->range_int32(bytes, count), both[1]->range_int32(bytes, count));
        assert_same_range(both[0]->range_int64(bytes, count), both[1]->range_int64(bytes, count));
        assert_same_range(both[0]->range_float(bytes, count), both[1]->range_float(bytes, count));
        assert_same_range(both[0]->range_double(bytes, count), both[1]->range_double(bytes, count));

        fill(random, packed[0], count, 10);
        for (size_t k = 0; k < 2; k++) {
            both[k]->gather_32(out[k], bytes, packed[0], count / 2);
            both[k]->gather_64(out[k] + count / 2, bytes, packed[0], count / 2);
        }
        assert_memory_equal(out[0], out[1], count / 2 * 12);
    }
}

static void float_bounds_leave_out_nans_and_order_the_zeros(void **state G_GNUC_UNUSED)
{
    nv_error err;
    const parquet_type type = {.physical = PARQUET_DOUBLE};
    const double values[] = {NAN, 0.0, -NAN, -0.0};
    parquet_summary summary;
    parquet_summary_init(&summary, &type, NULL);
    assert_ok(parquet_summary_add_values(&summary, (parquet_values){(const uint8_t *)values, 8, 1}, &err));
    assert_null(summary.statistics.min.data);
    assert_ok(parquet_summary_add_values(&summary, (parquet_values){(const uint8_t *)values, 32, 4}, &err));
    assert_int_equal(summary.statistics.nan_count, 3); /* R26 */
    assert_memory_equal(summary.statistics.min.data, &values[3], 8);
    assert_memory_equal(summary.statistics.max.data, &values[1], 8);
    parquet_summary_free(&summary);
}

static void a_shortened_bound_still_encloses_and_is_still_text(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][3] = {
        {"abcdef", "abcd", "abce"},
        {"abc\xe2\x82\xac", "abc", "abd"},
        {"a\xe2\x82\xacz", "a\xe2\x82\xac", "a\xe2\x82\xad"},
        {"a\xed\x9f\xbfz", "a\xed\x9f\xbf", "b"},
        {"\xf4\x8f\xbf\xbfz", "\xf4\x8f\xbf\xbf", "\xf4\x8f\xbf\xbfz"},
    };
    const parquet_type type = {.physical = PARQUET_BYTE_ARRAY, .annotation = PARQUET_STRING};
    uint8_t room[PARQUET_BOUND_ROOM];
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        for (size_t upper = 0; upper <= 1; upper++) {
            nv_bytes bound = parquet_stored_bound(room, &type, nv_bytes_of_text(CASES[i][0]), upper, 4);
            assert_true(nv_bytes_equal(bound, nv_bytes_of_text(CASES[i][1 + upper])));
        }
    }
}

static void deprecated_bit_packed_levels_are_read_from_the_highest_bit(void **state G_GNUC_UNUSED)
{
    nv_error err;
    const parquet_node column = {.type.physical = PARQUET_INT32, .definition_level = 7};
    const uint8_t body[ROOM] = {0x05, 0x39, 0x77, 42};
    const parquet_page page = {.entry_count = 8,
                               .stored_size = 7,
                               .uncompressed_size = 7,
                               .definition_encoding = PARQUET_BIT_PACKED,
                               .body = body};
    g_autoptr(parquet_page_decoder) decoder = NULL;
    parquet_batch batch;
    assert_ok(parquet_page_decoder_new(&decoder, NULL, &err));
    parquet_page_decoder_begin_chunk(decoder, &column, CODEC_NONE);
    assert_ok(parquet_page_decoder_open(decoder, &page, &err));
    assert_ok(parquet_page_decoder_next(decoder, &batch, 100, &err));
    assert_memory_equal(batch.definitions, "\0\1\2\3\4\5\6\7", 8);
    assert_int_equal(batch.values.count, 1);
    assert_int_equal(nv_load_u32(batch.values.data), 42);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_are_packed_from_the_lowest_up),
        cmocka_unit_test(runs_of_every_width_decode_in_pieces_of_any_size),
        cmocka_unit_test(the_best_kernels_agree_with_the_portable_ones),
        cmocka_unit_test(float_bounds_leave_out_nans_and_order_the_zeros),
        cmocka_unit_test(a_shortened_bound_still_encloses_and_is_still_text),
        cmocka_unit_test(deprecated_bit_packed_levels_are_read_from_the_highest_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
