#include "maintenance/compact/input_order.h"

#include "support/unit.h"

#define EXPIRED INT64_MIN
#define RANGE(from, to) .bounded = true, .lower = (from), .upper = (to)

/* `expected` has the files' original positions, as digits. */
static void assert_order(input_place *places, const char *expected)
{
    size_t count = strlen(expected);
    for (size_t i = 0; i < count; i++)
        places[i].position = i;
    input_order_sort(places, count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(places[i].position, expected[i] - '0');
}

static void sequence_numbers_come_before_everything(void **state G_GNUC_UNUSED)
{
    input_place places[] = {
        {.sequence_number = 3, RANGE(0, 1)}, {.sequence_number = 1, RANGE(8, 9)}, {.sequence_number = 2}};
    assert_order(places, "120");
}

static void v1_files_follow_their_snapshots(void **state G_GNUC_UNUSED)
{
    input_place places[] = {{.commit_rank = -1}, {.commit_rank = -2}, {.commit_rank = EXPIRED}};
    assert_order(places, "210");
}

static void one_commit_keeps_its_writers_order(void **state G_GNUC_UNUSED)
{
    input_place places[] = {{RANGE(20, 29)}, {RANGE(0, 9)}, {RANGE(10, 19)}};
    assert_order(places, "012");
}

static void bounds_restore_an_order_that_metadata_has_lost(void **state G_GNUC_UNUSED)
{
    input_place moved[] = {{.moved = true, RANGE(20, 29)}, {.moved = true, RANGE(0, 9)}, {.moved = true, RANGE(9, 20)}};
    assert_order(moved, "120");
    input_place expired[] = {{.commit_rank = EXPIRED, RANGE(5, 6)}, {.commit_rank = EXPIRED, RANGE(1, 2)}};
    assert_order(expired, "10");
}

static void bounds_that_overlap_or_are_missing_decide_nothing(void **state G_GNUC_UNUSED)
{
    input_place random[] = {
        {.moved = true, RANGE(3, 99)}, {.moved = true, RANGE(1, 97)}, {.moved = true, RANGE(2, 98)}};
    assert_order(random, "012");
    input_place partly[] = {{.moved = true, RANGE(5, 6)}, {.moved = true}, {.moved = true, RANGE(1, 2)}};
    assert_order(partly, "012");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sequence_numbers_come_before_everything),
        cmocka_unit_test(v1_files_follow_their_snapshots),
        cmocka_unit_test(one_commit_keeps_its_writers_order),
        cmocka_unit_test(bounds_restore_an_order_that_metadata_has_lost),
        cmocka_unit_test(bounds_that_overlap_or_are_missing_decide_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
