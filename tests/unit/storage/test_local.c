#include "support/unit.h"

#include "base/arena.h"
#include "storage/local.h"
#include "storage/location.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void every_spelling_of_a_local_file_gives_its_literal_path(void **state G_GNUC_UNUSED)
{
    static const char *const SPELLINGS[] = {"/a/%2F b#?", "file:/a/%2F b#?", "file:///a/%2F b#?",
                                            "FILE://localhost/a/%2F b#?"};
    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++)
        assert_string_equal(location_local_path(SPELLINGS[i]), "/a/%2F b#?"); /* O2, O3 */
    assert_string_equal(location_local_path("t/at=10:30/x"), "t/at=10:30/x");
    assert_null(location_local_path("s3://bucket/a"));
}

static void a_file_is_never_overwritten_and_an_unfinished_one_vanishes(void **state)
{
    nv_error err;
    g_autoptr(storage) store = local_storage_new();
    g_autofree char *location = g_strdup_printf("file:%s/new/folders/f", (char *)*state);
    g_auto(nv_buffer) content = {0};
    storage_writer *writer;
    assert_ok(storage_create(store, &writer, location, &err));
    storage_writer_free(writer);
    assert_fails(storage_read_file(store, &content, location, 0, &err), NV_NOT_FOUND, location);

    assert_ok(storage_write_file(store, location, nv_bytes_of_text("first"), &err));
    assert_fails(storage_write_file(store, location, nv_bytes_of_text("x"), &err), NV_EXISTS, location);     /* C8 */
    assert_fails(storage_publish(store, location, nv_bytes_of_text("x"), false, &err), NV_EXISTS, location); /* C2 */
    assert_ok(storage_read_file(store, &content, location, 2, &err));
    assert_true(nv_bytes_equal(nv_buffer_bytes(&content), nv_bytes_of_text("first")));

    assert_ok(storage_publish(store, location, nv_bytes_of_text("second"), true, &err));
    assert_ok(storage_read_file(store, &content, location, 1000, &err));
    assert_true(nv_bytes_equal(nv_buffer_bytes(&content), nv_bytes_of_text("second")));
    assert_ok(storage_remove(store, location, &err));
    assert_ok(storage_remove(store, location, &err)); /* E4 */
}

static void many_parts_are_written_and_read_back_by_range_from_a_cold_cache(void **state)
{
    enum { PARTS = 700, PART = 16001 };
    nv_error err;
    g_autoptr(storage) store = local_storage_new();
    g_autofree char *path = g_build_filename(*state, "f", NULL);
    g_autofree uint8_t *written = g_malloc((size_t)PARTS * PART);
    g_autofree uint8_t *read = g_malloc0((size_t)PARTS * PART + 10);
    for (size_t i = 0; i < (size_t)PARTS * PART; i++)
        written[i] = (uint8_t)(i * 7 + i / 251);
    nv_bytes parts[PARTS];
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = nv_bytes_of(written + i * PART, PART);
    g_autoptr(storage_writer) writer = NULL;
    assert_ok(storage_create(store, &writer, path, &err));
    assert_ok(storage_writer_append(writer, parts, PARTS, &err));
    assert_ok(storage_writer_finish(writer, &err));

    int descriptor = open(path, O_RDONLY);
    assert_int_equal(posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED), 0);
    close(descriptor);
    storage_read reads[PARTS];
    for (size_t i = 0; i < PARTS; i++) {
        reads[i] = (storage_read){.location = path,
                                  .offset = (int64_t)i * PART,
                                  .length = PART + (i == PARTS - 1 ? 10 : 0),
                                  .into = read + i * PART};
        storage_submit(store, &reads[i]);
    }
    for (size_t i = PARTS; i-- > 0;) {
        assert_ok(storage_await(store, &reads[i], &err));
        assert_int_equal(reads[i].received, PART);
        assert_int_equal(reads[i].file_size, PARTS * PART);
    }
    assert_memory_equal(read, written, (size_t)PARTS * PART);
}

static nv_status note_entry(void *context, const storage_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    g_string_append_printf(context, "%s%s", entry->location, entry->modified_ms == STORAGE_TIME_UNKNOWN ? "?" : "");
    return NV_OK;
}

static void a_listing_stays_within_its_folder_and_admits_an_unknown_age(void **state)
{
    nv_error err;
    g_autoptr(storage) store = local_storage_new();
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    const char *root = *state;
    const char *inside = nv_arena_printf(arena, "%s/t/a/f", root);
    assert_ok(storage_write_file(store, inside, nv_bytes_of_text("x"), &err));
    assert_ok(storage_write_file(store, nv_arena_printf(arena, "%s/t2/f", root), nv_bytes_of_text("x"), &err));
    assert_int_equal(symlink("../t2", nv_arena_printf(arena, "%s/t/link", root)), 0); /* O4 */
    assert_int_equal(utimensat(AT_FDCWD, inside, (struct timespec[2]){0}, 0), 0);     /* O9 */

    g_autoptr(GString) seen = g_string_new(NULL);
    assert_ok(storage_list(store, nv_arena_printf(arena, "file://%s/t", root), note_entry, seen, &err));
    assert_ok(storage_list(store, nv_arena_printf(arena, "%s/missing", root), note_entry, seen, &err));
    assert_string_equal(seen->str, nv_arena_printf(arena, "file://%s?", inside));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_local_file_gives_its_literal_path),
        unit_test_in_folder(a_file_is_never_overwritten_and_an_unfinished_one_vanishes),
        unit_test_in_folder(many_parts_are_written_and_read_back_by_range_from_a_cold_cache),
        unit_test_in_folder(a_listing_stays_within_its_folder_and_admits_an_unknown_age),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
