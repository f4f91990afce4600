#include "support/unit.h"

#include "storage/local.h"
#include "storage/mapped.h"

static storage *mapped_by(const char *const *texts, nv_arena *arena)
{
    nv_error err;
    prefix_mapping *mappings = NULL;
    size_t count = 0;
    for (; *texts; texts++) {
        prefix_mapping *next = NV_ARENA_PUSH(arena, mappings, count);
        assert_ok(prefix_mapping_parse(next, *texts, arena, &err));
    }
    storage *local = nv_arena_own(arena, local_storage_new(), (GDestroyNotify)storage_free);
    return nv_arena_own(arena, mapped_storage_new(local, mappings, count), (GDestroyNotify)storage_free);
}

static void the_longest_prefix_of_whole_names_decides_under_any_spelling(void **state G_GNUC_UNUSED)
{
    static const char *const MAPPINGS[] = {
        "s3://lake/db/t=/none/t", "s3://lake=/none/lake/", "file:/old/env=a=/none/a", "./rel=/none/rel",
        "/none/up=/none/up/copy", "/twice=/none/first",    "/twice/=/none/last",      NULL,
    };
    static const char *const CASES[][2] = {
        {"s3a://lake/db/t/data/x%2F?", "/none/t/data/x%2F?"},
        {"s3://lake/db/t2/x", "/none/lake/db/t2/x"},
        {"s3://lake2/x", "s3://lake2/x"},
        {"file:///old//env=a/x", "/none/a/x"},
        {"/old/env=ab/x", "/old/env=ab/x"},
        {"rel/x", "/none/rel/x"},
        {"/rel/x", "/rel/x"},
        {"/none/up/x", "/none/up/copy/x"},
        {"/none/up/copy/x", "/none/up/copy/x"},
        {"/twice", "/none/last"},
    };
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    storage *store = mapped_by(MAPPINGS, arena);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *place = store->operations->place_of(store, CASES[i][0]);
        assert_string_equal(place, CASES[i][1]);
    }
}

static nv_status note_entry(void *seen, const storage_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    g_string_append(seen, entry->location);
    return NV_OK;
}

static void c15_files_keep_their_recorded_names_and_cannot_be_changed(void **state)
{
    nv_error err;
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    const char *folder = *state;
    const char *stored = nv_arena_printf(arena, "%s/f", folder);
    storage *store = mapped_by((const char *[]){nv_arena_printf(arena, "s3://lake/t=%s", folder), NULL}, arena);
    assert_true(g_file_set_contents(stored, "rows", -1, NULL));

    uint8_t room[8];
    storage_read read = {.location = "s3://lake/t/f", .length = sizeof room, .into = room};
    assert_ok(storage_read_now(store, &read, &err));
    assert_int_equal(read.received, 4);
    assert_string_equal(read.location, "s3://lake/t/f");
    g_autoptr(GString) seen = g_string_new(NULL);
    assert_ok(storage_list(store, "s3://lake/t", note_entry, seen, &err));
    assert_string_equal(seen->str, "s3://lake/t/f");

    nv_bytes other = nv_bytes_of_text("x");
    assert_fails(storage_write_file(store, "s3://lake/t/g", other, &err), NV_REFUSED, "--map-prefix");
    assert_fails(storage_publish(store, stored, other, true, &err), NV_REFUSED, "--map-prefix");
    assert_fails(storage_remove(store, stored, &err), NV_REFUSED, "--map-prefix");
    assert_true(g_file_test(stored, G_FILE_TEST_EXISTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_prefix_of_whole_names_decides_under_any_spelling),
        unit_test_in_folder(c15_files_keep_their_recorded_names_and_cannot_be_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
