#include "support/unit.h"

#include "base/arena.h"
#include "base/pages.h"
#include "base/pool.h"
#include "base/spool.h"

static void a_buffer_over_the_budget_fails_and_keeps_its_bytes(void **state G_GNUC_UNUSED)
{
    nv_error err;
    nv_budget budget;
    nv_budget_init(&budget, 1000);
    nv_buffer buffer = {.budget = &budget};
    assert_ok(nv_buffer_append(&buffer, "kept", 4, &err));
    assert_fails(nv_buffer_reserve(&buffer, 1000, &err), NV_NO_MEMORY, "memory budget of 1000 B");
    assert_fails(nv_buffer_reserve(&buffer, SIZE_MAX, &err), NV_NO_MEMORY, "beyond any memory");
    assert_memory_equal(buffer.data, "kept", 4);
    nv_buffer_free(&buffer);
    assert_int_equal(nv_budget_available(&budget), 1000);
}

static void count_cleanup(void *counter)
{
    ++*(int *)counter;
}

static void an_arena_gives_back_all_that_it_holds(void **state G_GNUC_UNUSED)
{
    nv_budget budget;
    nv_budget_init(&budget, SIZE_MAX);
    nv_arena *arena = nv_arena_new(&budget);
    int cleanups = 0;
    size_t *items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < 100000; i++)
        *NV_ARENA_PUSH(arena, items, count) = i;
    for (size_t i = 0; i < count; i++)
        assert_int_equal(items[i], i);
    assert_true(budget.used >= count * sizeof *items);
    nv_arena_own(arena, &cleanups, count_cleanup);
    nv_arena_reset(arena);
    assert_int_equal(*nv_arena_make(arena, size_t, 1), 0);
    nv_arena_free(arena);
    assert_int_equal(cleanups, 1);
    assert_int_equal(budget.used, 0);
}

enum { WRITERS = 4, APPENDS = 40, APPEND_SIZE = 50001 };

typedef struct {
    nv_spool *spool;
    nv_buffer pieces[WRITERS];
} spool_writers;

static nv_status append_own_letter(void *context, size_t index, nv_error *err)
{
    spool_writers *writers = context;
    g_autofree char *letters = g_strnfill(APPEND_SIZE, (char)('a' + index));
    for (size_t i = 0; i < APPENDS; i++)
        NV_TRY(nv_spool_append(writers->spool, &writers->pieces[index], nv_bytes_of_text(letters), err));
    return NV_OK;
}

static void threads_that_share_a_spool_get_their_own_bytes_back(void **state G_GNUC_UNUSED)
{
    nv_error err;
    g_autoptr(nv_pool) pool = nv_pool_new(WRITERS);
    g_autoptr(nv_spool) spool = nv_spool_new(NULL);
    spool_writers writers = {.spool = spool};
    for (int round = 0; round < 2; round++, nv_spool_reset(spool)) {
        assert_ok(nv_pool_for(pool, WRITERS, append_own_letter, &writers, &err));
        for (size_t i = 0; i < WRITERS; i++) {
            size_t matching = 0;
            const nv_bytes *pieces = (const nv_bytes *)writers.pieces[i].data;
            for (size_t k = 0; k < writers.pieces[i].size / sizeof *pieces; k++) {
                for (size_t at = 0; at < pieces[k].size; at++)
                    matching += pieces[k].data[at] == 'a' + i;
            }
            assert_int_equal(matching, APPENDS * APPEND_SIZE);
            nv_buffer_free(&writers.pieces[i]);
        }
    }
}

static void returned_huge_pages_are_used_again_but_raise_no_peak(void **state G_GNUC_UNUSED)
{
    nv_error err;
    nv_budget budget;
    uint8_t *pages[3];
    nv_budget_init(&budget, (size_t)8 * NV_HUGE_PAGE);
    for (size_t i = 0; i < 3; i++)
        assert_ok(nv_budget_take_pages(&budget, &pages[i], NV_HUGE_PAGE, &err));
    pages[2][100] = 7;
    for (size_t i = 0; i < 3; i++)
        nv_budget_return_pages(&budget, pages[i], NV_HUGE_PAGE);
    assert_int_equal(budget.used, 0);

    assert_ok(nv_budget_take_pages(&budget, &pages[0], NV_HUGE_PAGE, &err));
    assert_int_equal(pages[0][100], 7);
    assert_ok(nv_budget_charge(&budget, 1, &err));
    assert_int_equal(budget.spare_size, NV_HUGE_PAGE);
    nv_budget_return_pages(&budget, pages[0], NV_HUGE_PAGE);
    nv_budget_trim(&budget);
    assert_int_equal(budget.spare_size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(returned_huge_pages_are_used_again_but_raise_no_peak),
        cmocka_unit_test(a_buffer_over_the_budget_fails_and_keeps_its_bytes),
        cmocka_unit_test(an_arena_gives_back_all_that_it_holds),
        cmocka_unit_test(threads_that_share_a_spool_get_their_own_bytes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
