#include "support/unit.h"

#include "base/pool.h"

#include <stdatomic.h>

typedef struct {
    nv_pool *pool;
    atomic_size_t total;
    atomic_size_t running;
    atomic_bool too_wide;
} tally;

static nv_status add_index(void *context, size_t index, nv_error *err G_GNUC_UNUSED)
{
    ((tally *)context)->total += index;
    return NV_OK;
}

static nv_status run_inner_loop(void *context, size_t index G_GNUC_UNUSED, nv_error *err)
{
    tally *counts = context;
    if (++counts->running > 2)
        counts->too_wide = true;
    nv_status status = nv_pool_for(counts->pool, 100, add_index, counts, err);
    counts->running--;
    return status;
}

static void nested_loops_run_every_step_once_and_keep_their_width(void **state G_GNUC_UNUSED)
{
    nv_error err;
    for (unsigned threads = 1; threads <= 6; threads++) {
        g_autoptr(nv_pool) pool = nv_pool_new(threads);
        tally counts = {.pool = pool};
        assert_ok(nv_pool_for_at_most(pool, 2, 200, run_inner_loop, &counts, &err));
        assert_int_equal(counts.total, 200 * 4950);
        assert_false(counts.too_wide);
    }
}

static nv_status fail_from_ten(void *context, size_t index, nv_error *err)
{
    ((tally *)context)->total++;
    return index < 10 ? NV_OK : nv_fail(err, NV_IO, "step %zu failed", index);
}

static void a_failure_stops_the_loop_and_the_first_is_reported(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(nv_pool) pool = nv_pool_new(4);
    tally counts = {0};
    assert_fails(nv_pool_for(pool, 100000, fail_from_ten, &counts, &err), NV_IO, "step 10 failed");
    assert_in_range(counts.total, 11, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_run_every_step_once_and_keep_their_width),
        cmocka_unit_test(a_failure_stops_the_loop_and_the_first_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
