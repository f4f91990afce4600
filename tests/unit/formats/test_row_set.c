#include "support/unit.h"

#include "formats/row_set.h"

enum { SPAN = 5 << 16 };

/* The model is an array of flags for the positions from `base` on. */
static void fill_at_random(row_set *set, bool *model, int64_t base, GRand *random)
{
    nv_error err;
    for (int step = g_rand_int_range(random, 0, 8); step > 0; step--) {
        int32_t first = g_rand_int_range(random, 0, SPAN);
        int32_t longest = 1 << g_rand_int_range(random, 1, 18);
        int32_t length = g_rand_int_range(random, 0, MIN(SPAN - first, longest) + 1);
        if (g_rand_boolean(random)) {
            assert_ok(row_set_add_range(set, base + first, length, &err));
            memset(model + first, true, (size_t)length);
            continue;
        }
        size_t count = (size_t)length >> g_rand_int_range(random, 0, 8);
        g_autofree int64_t *positions = g_new(int64_t, count);
        for (size_t i = 0; i < count; i++) {
            positions[i] = base + first + g_rand_int_range(random, 0, length);
            model[positions[i] - base] = true;
        }
        assert_ok(row_set_add(set, positions, count, &err));
    }
}

static void assert_agrees(const row_set *set, const bool *model, int64_t base, GRand *random)
{
    g_autofree int64_t *expected = g_new(int64_t, SPAN);
    g_autofree int64_t *listed = g_new(int64_t, SPAN);
    g_autofree size_t *below = g_new(size_t, SPAN);
    size_t count = 0;
    for (int i = 0; i < SPAN; i++) {
        below[i] = count;
        if (model[i])
            expected[count++] = base + i;
    }
    assert_int_equal(row_set_count(set), count);
    assert_int_equal(row_set_last(set), count ? expected[count - 1] : -1);
    assert_int_equal(row_set_list(set, 0, INT64_MAX, listed, SPAN), count);
    assert_int_equal(memcmp(listed, expected, count * sizeof *listed), 0);
    for (int i = 0; i < 200; i++) {
        int32_t first = i < 5 ? i << 16 : g_rand_int_range(random, 0, SPAN);
        int32_t end = g_rand_int_range(random, first, SPAN);
        size_t capacity = (size_t)g_rand_int_range(random, 1, 2000);
        assert_int_equal(row_set_contains(set, base + first), model[first]);
        assert_int_equal(row_set_count_below(set, base + first), below[first]);
        size_t found = row_set_list(set, base + first, base + end, listed, capacity);
        assert_int_equal(found, MIN(capacity, below[end] - below[first]));
        assert_int_equal(memcmp(listed, expected + below[first], found * sizeof *listed), 0);
    }
}

static void a_set_agrees_with_an_array_of_flags(void **state G_GNUC_UNUSED)
{
    nv_error err;
    nv_budget budget;
    nv_budget_init(&budget, SIZE_MAX);
    for (uint32_t seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        int64_t base = seed % 2 ? (INT64_C(1) << 32) - (2 << 16) : 0;
        g_autoptr(row_set) set = row_set_new(&budget);
        g_autofree bool *model = g_new0(bool, SPAN);
        for (int round = 0; round < 3; round++) {
            g_autoptr(row_set) other = row_set_new(&budget);
            g_autofree bool *other_model = g_new0(bool, SPAN);
            fill_at_random(set, model, base, random);
            fill_at_random(other, other_model, base, random);
            bool unite = g_rand_boolean(random);
            assert_ok(unite ? row_set_unite(set, other, &err) : row_set_subtract(set, other, &err));
            for (int i = 0; i < SPAN; i++)
                model[i] = other_model[i] ? unite : model[i];
            assert_agrees(set, model, base, random);

            g_auto(nv_buffer) bytes = {0};
            assert_ok(row_set_write(set, &bytes, &err));
            row_set_free(g_steal_pointer(&set));
            assert_ok(row_set_read(&set, nv_buffer_bytes(&bytes), &budget, &err));
        }
        assert_agrees(set, model, base, random);
    }
    assert_int_equal(budget.used, 0);
}

static void no_set_is_an_empty_one(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_auto(nv_buffer) bytes = {0};
    assert_int_equal(row_set_count(NULL), 0);
    assert_int_equal(row_set_count_below(NULL, 9), 0);
    assert_int_equal(row_set_last(NULL), -1);
    assert_false(row_set_contains(NULL, 0));
    assert_int_equal(row_set_list(NULL, 0, 9, (int64_t[1]){0}, 1), 0);
    assert_ok(row_set_write(NULL, &bytes, &err));
    assert_int_equal(bytes.size, 8);
    assert_int_equal(nv_load_u64(bytes.data), 0);
}

static void a_set_stops_at_the_budget(void **state G_GNUC_UNUSED)
{
    nv_error err;
    nv_budget budget;
    nv_budget_init(&budget, 64 << 10);
    g_autoptr(row_set) set = row_set_new(&budget);
    int64_t position = 0;
    while (position < 100000000 && row_set_add(set, &position, 1, &err) == NV_OK)
        position += 7;
    assert_in_range(position, 400000, 600000);
    assert_int_equal(err.status, NV_NO_MEMORY);
}

/* Java writes an empty bitmap for each high half that is skipped. */
static void empty_bitmaps_are_read(void **state G_GNUC_UNUSED)
{
    nv_error err;
    const uint32_t words[] = {2, 0, /* key */ 0, 12346, 0, /* key */ 1, 12346, 1, 1 << 16, 16, 5 | 9 << 16};
    g_autoptr(row_set) set = NULL;
    assert_ok(row_set_read(&set, nv_bytes_of(words, sizeof words), NULL, &err));
    assert_int_equal(row_set_count(set), 2);
    assert_int_equal(row_set_last(set), (INT64_C(1) << 32) + 9);
}

static void assert_rejected_or_sound(nv_bytes bytes)
{
    nv_error err;
    g_autoptr(row_set) set = NULL;
    if (row_set_read(&set, bytes, NULL, &err) != NV_OK) {
        assert_int_equal(err.status, NV_CORRUPT);
        return;
    }
    size_t count = (size_t)row_set_count(set);
    g_autofree int64_t *listed = g_new(int64_t, count + 1);
    assert_int_equal(row_set_list(set, 0, INT64_MAX, listed, count + 1), count);
    for (size_t i = 1; i < count; i++)
        assert_true(listed[i - 1] < listed[i]);
}

static void damaged_bytes_never_give_an_unsound_set(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(row_set) set = row_set_new(NULL);
    assert_ok(row_set_add(set, (int64_t[]){3, 9, 70000, 140000, INT64_C(1) << 33}, 5, &err));
    assert_ok(row_set_add_range(set, 200000, 50, &err));
    assert_ok(row_set_add_range(set, 200100, 50, &err));
    for (int64_t position = 1 << 20; position < (1 << 20) + 8400; position += 2)
        assert_ok(row_set_add(set, &position, 1, &err));
    g_auto(nv_buffer) bytes = {0};
    assert_ok(row_set_write(set, &bytes, &err));

    for (size_t at = 0; at < bytes.size; at += at < 100 || at + 40 > bytes.size ? 1 : 23) {
        row_set *none;
        g_autofree uint8_t *cut = g_memdup2(bytes.data, at);
        assert_fails(row_set_read(&none, nv_bytes_of(cut, at), NULL, &err), NV_CORRUPT, "Roaring");
        for (int bit = 0; bit < 8; bit++) {
            g_autofree uint8_t *flipped = g_memdup2(bytes.data, bytes.size);
            flipped[at] ^= (uint8_t)(1 << bit);
            assert_rejected_or_sound(nv_bytes_of(flipped, bytes.size));
        }
    }
    row_set *none;
    assert_ok(nv_buffer_append(&bytes, "", 1, &err));
    assert_fails(row_set_read(&none, nv_buffer_bytes(&bytes), NULL, &err), NV_CORRUPT, "Roaring");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_agrees_with_an_array_of_flags),
        cmocka_unit_test(no_set_is_an_empty_one),
        cmocka_unit_test(a_set_stops_at_the_budget),
        cmocka_unit_test(empty_bitmaps_are_read),
        cmocka_unit_test(damaged_bytes_never_give_an_unsound_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
