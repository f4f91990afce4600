#include "support/unit.h"

#include "storage/finisher.h"

enum { WRITERS = 50 };

typedef struct {
    storage_writer base;
    bool fails;
    bool finished;
    bool freed;
} fake_writer;

static nv_status fake_finish(storage_writer *base, nv_error *err)
{
    fake_writer *writer = (fake_writer *)base;
    writer->finished = !writer->fails;
    return writer->fails ? nv_fail(err, NV_CORRUPT, "the device failed") : NV_OK;
}

static void fake_free(storage_writer *base)
{
    ((fake_writer *)base)->freed = true;
}

/* C8 */
static void closing_waits_for_every_file_and_reports_any_that_failed(void **state G_GNUC_UNUSED)
{
    for (size_t failing = 0; failing <= WRITERS; failing++) {
        nv_error err;
        fake_writer writers[WRITERS];
        storage_finisher *finisher = storage_finisher_new();
        for (size_t i = 0; i < WRITERS; i++) {
            writers[i] = (fake_writer){{.finish = fake_finish, .free = fake_free}, .fails = i == failing};
            storage_finisher_add(finisher, &writers[i].base);
        }
        if (failing < WRITERS)
            assert_fails(storage_finisher_close(finisher, &err), NV_CORRUPT, "the device failed");
        else
            assert_ok(storage_finisher_close(finisher, &err));
        for (size_t i = 0; i < WRITERS; i++)
            assert_true(writers[i].freed && writers[i].finished == (i != failing));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(closing_waits_for_every_file_and_reports_any_that_failed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
