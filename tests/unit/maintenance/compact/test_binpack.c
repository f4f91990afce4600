#include "maintenance/compact/options.h"

#include "support/unit.h"

static const binpack_rules RULES = {
    .target_file_size = 100,
    .min_file_size = 75,
    .max_file_size = 180,
    .min_input_files = 5,
    .max_group_size = INT64_MAX,
    .max_group_files = INT64_MAX,
    .max_group_memory = INT64_MAX,
};

/* The groups as `first+count`, between spaces. A negative size is that of an indivisible file. */
static void assert_groups(binpack_rules rules, const int64_t *sizes, size_t count, const char *expected)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    binpack_file *files = nv_arena_make(arena, binpack_file, count);
    for (size_t i = 0; i < count; i++)
        files[i] = (binpack_file){.size = llabs(sizes[i]), .indivisible = sizes[i] < 0};
    binpack_group *groups;
    size_t group_count = binpack_plan(&groups, &rules, files, count, arena);
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < group_count; i++)
        g_string_append_printf(found, "%s%zu+%zu", i ? " " : "", groups[i].first, groups[i].file_count);
    assert_string_equal(found->str, expected);
}

#define SIZES(...) (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

static void only_files_outside_the_band_are_candidates(void **state G_GNUC_UNUSED)
{
    assert_true(binpack_is_candidate(&RULES, &(binpack_file){.size = 74}));
    assert_false(binpack_is_candidate(&RULES, &(binpack_file){.size = 75}));
    assert_false(binpack_is_candidate(&RULES, &(binpack_file){.size = 180}));
    assert_true(binpack_is_candidate(&RULES, &(binpack_file){.size = 181}));
    assert_false(binpack_is_candidate(&RULES, &(binpack_file){.size = 181, .indivisible = true})); /* F6 */
}

static void a_group_needs_enough_files_or_enough_bytes(void **state G_GNUC_UNUSED)
{
    assert_groups(RULES, SIZES(1, 1, 1, 1), "");
    assert_groups(RULES, SIZES(1, 1, 1, 1, 1), "0+5");
    assert_groups(RULES, SIZES(50, 50), "");
    assert_groups(RULES, SIZES(50, 51), "0+2");
    assert_groups(RULES, SIZES(181), "0+1");
}

static void one_small_file_is_rewritten_only_on_demand(void **state G_GNUC_UNUSED)
{
    binpack_rules rules = RULES;
    rules.min_input_files = 1;
    assert_groups(rules, SIZES(10), "");
    assert_groups(rules, SIZES(-500), "");
    rules.rewrite_all = true;
    assert_groups(rules, SIZES(10), "0+1");
}

static void limits_cut_groups_between_neighbours(void **state G_GNUC_UNUSED)
{
    binpack_rules rules = RULES;
    rules.min_input_files = 2;
    rules.max_group_files = 3;
    assert_groups(rules, SIZES(1, 1, 1, 1, 1, 1, 1), "0+3 3+3");
    rules.max_group_size = 200;
    assert_groups(rules, SIZES(70, 70, 70, 900, 10, 10), "0+2 3+1 4+2");
}

static void absurd_sizes_do_not_overflow(void **state G_GNUC_UNUSED)
{
    assert_groups(RULES, SIZES(INT64_MAX, INT64_MAX), "0+1 1+1");
}

static void a_small_remainder_is_expected_in_the_last_file(void **state G_GNUC_UNUSED)
{
    assert_int_equal(binpack_expected_outputs(&RULES, 5), 1);
    assert_int_equal(binpack_expected_outputs(&RULES, 200), 2);
    assert_int_equal(binpack_expected_outputs(&RULES, 230), 2);
    assert_int_equal(binpack_expected_outputs(&RULES, 290), 3);
}

static void sizes_come_from_the_options_then_the_table(void **state G_GNUC_UNUSED)
{
    nv_error err;
    binpack_rules rules;
    compact_options options = compact_options_default();
    g_autoptr(json_t) properties = json_pack("{ss}", "write.target-file-size-bytes", "1000");
    assert_ok(compact_rules_resolve(&rules, &options, properties, &err));
    assert_int_equal(rules.min_file_size, 750);
    assert_int_equal(rules.max_file_size, 1800);

    options.rules.target_file_size = INT64_MAX;
    assert_ok(compact_rules_resolve(&rules, &options, properties, &err));
    assert_int_equal(rules.max_file_size, INT64_MAX);

    options = compact_options_default();
    options.rules.min_file_size = 1000;
    assert_fails(compact_rules_resolve(&rules, &options, properties, &err), NV_USAGE, "min-file-size-bytes");
    options = compact_options_default();
    options.rules.max_file_size = 1000;
    assert_fails(compact_rules_resolve(&rules, &options, properties, &err), NV_USAGE, "max-file-size-bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_files_outside_the_band_are_candidates),
        cmocka_unit_test(a_group_needs_enough_files_or_enough_bytes),
        cmocka_unit_test(one_small_file_is_rewritten_only_on_demand),
        cmocka_unit_test(limits_cut_groups_between_neighbours),
        cmocka_unit_test(absurd_sizes_do_not_overflow),
        cmocka_unit_test(a_small_remainder_is_expected_in_the_last_file),
        cmocka_unit_test(sizes_come_from_the_options_then_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
