/* Apache DataSketches judges these sketches in the end-to-end tests. */
#include "formats/theta.h"

#include "support/unit.h"

static void add_range(theta_sketch *sketch, int64_t first, int64_t end, int64_t step)
{
    nv_error err;
    for (int64_t number = first; number != end; number += step) {
        uint64_t hash = theta_hash_word((uint64_t)number, sizeof number);
        assert_ok(theta_sketch_add(sketch, &hash, 1, &err));
    }
}

static int64_t store(nv_buffer *out, theta_sketch *sketch)
{
    nv_error err;
    int64_t estimate;
    out->size = 0;
    assert_ok(theta_sketch_write(sketch, out, &estimate, &err));
    return estimate;
}

static void the_hash_of_a_word_is_that_of_the_library(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (size_t round = 0; round < 4000; round++) {
        size_t size = 1 + round % 8;
        uint64_t word = ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> (64 - 8 * size);
        uint32_t seed = g_rand_int(random);
        assert_true(nv_murmur_word(word, size, seed) == nv_murmur(nv_bytes_of(&word, size), seed));
    }
}

static void counts_are_exact_until_the_sketch_is_full_and_close_after(void **state G_GNUC_UNUSED)
{
    static const int64_t COUNTS[] = {0, 1, 2, THETA_KEPT_HASHES, THETA_KEPT_HASHES + 1, 7000, 200000};
    g_auto(nv_buffer) stored = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTS); i++) {
        g_auto(theta_sketch) sketch = theta_sketch_empty(NULL);
        add_range(&sketch, 0, COUNTS[i], 1);
        add_range(&sketch, 0, COUNTS[i] / 2, 1);
        int64_t error = COUNTS[i] > THETA_KEPT_HASHES ? COUNTS[i] / 20 : 0;
        assert_in_range(store(&stored, &sketch), COUNTS[i] - error, COUNTS[i] + error);
    }
}

static void a_union_equals_one_pass_in_any_order(void **state G_GNUC_UNUSED)
{
    static const int64_t SPLITS[][2] = {{0, 0},       {1, 1},       {1, 9},       {3000, 5000},
                                        {9000, 9000}, {9000, 9001}, {9000, 50000}};
    nv_error err;
    g_auto(nv_buffer) united = {0};
    g_auto(nv_buffer) whole = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(SPLITS); i++) {
        g_auto(theta_sketch) early = theta_sketch_empty(NULL);
        g_auto(theta_sketch) late = theta_sketch_empty(NULL);
        g_auto(theta_sketch) all = theta_sketch_empty(NULL);
        add_range(&early, 0, SPLITS[i][0], 1);
        add_range(&late, SPLITS[i][0] / 2, SPLITS[i][1], 1);
        add_range(&all, SPLITS[i][1] - 1, -1, -1);
        store(&united, &early);
        assert_ok(theta_sketch_unite(&late, nv_buffer_bytes(&united), &err));
        assert_int_equal(store(&united, &late), store(&whole, &all));
        assert_true(nv_bytes_equal(nv_buffer_bytes(&united), nv_buffer_bytes(&whole)));
    }
}

static void a_damaged_sketch_is_refused(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_auto(theta_sketch) sketch = theta_sketch_empty(NULL);
    g_auto(nv_buffer) stored = {0};
    add_range(&sketch, 0, 5, 1);
    store(&stored, &sketch);
    for (size_t size = 0; size < stored.size; size++)
        assert_fails(theta_sketch_unite(&sketch, nv_bytes_of(stored.data, size), &err), NV_CORRUPT, "theta sketch");
    stored.data[6] ^= 1; /* another seed */
    assert_fails(theta_sketch_unite(&sketch, nv_buffer_bytes(&stored), &err), NV_CORRUPT, "theta sketch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_of_a_word_is_that_of_the_library),
        cmocka_unit_test(counts_are_exact_until_the_sketch_is_full_and_close_after),
        cmocka_unit_test(a_union_equals_one_pass_in_any_order),
        cmocka_unit_test(a_damaged_sketch_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
