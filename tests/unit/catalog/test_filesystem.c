#include "catalog/filesystem.h"
#include "storage/location.h"
#include "support/lake.h"

#include <stdio.h>
#include <unistd.h>

/* Stores the lake's table as a filesystem table's file of this name. */
static void store_as(test_lake *lake, const char *name)
{
    g_autofree char *text = json_dumps(lake_load(lake)->json, 0);
    lake_write(lake, name, text);
}

typedef struct {
    catalog *source;
    const table_metadata *metadata;
} opened_table;

static opened_table open_at(test_lake *lake, const char *location)
{
    nv_error err;
    opened_table table = {filesystem_catalog_new(location, lake->context.io), NULL};
    nv_arena_own(lake->arena, table.source, (GDestroyNotify)catalog_free);
    assert_ok(catalog_load(table.source, &table.metadata, &lake->context.name, NULL, lake->arena, &err));
    return table;
}

static nv_status touch(test_lake *lake, opened_table table, nv_error *err)
{
    const table_metadata *committed;
    table_change change = table_change_new(table.metadata, lake->arena);
    table_change_set_property(&change, "touched", "yes");
    return catalog_commit(table.source, &committed, &lake->context.name, table.metadata, &change, lake->arena, err);
}

static void the_highest_version_wins_whatever_the_hint_says(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    store_as(lake, "metadata/v2.metadata.json");
    store_as(lake, "metadata/v10.metadata.json.gz");
    store_as(lake, "metadata/old/v99.metadata.json");
    lake_write(lake, "metadata/version-hint.text", "2");
    lake_write(lake, "metadata/.version-hint.text.crc", "stale");
    opened_table table = open_at(lake, lake->location);
    assert_string_equal(location_name(table.metadata->metadata_location), "v10.metadata.json.gz");

    assert_ok(touch(lake, table, &err));
    g_autofree char *hint = NULL;
    assert_true(g_file_get_contents(lake_path(lake, "metadata/version-hint.text"), &hint, NULL, NULL));
    assert_string_equal(hint, "11");
    assert_true(lake_has(lake, "metadata/v11.metadata.json"));
    assert_false(lake_has(lake, "metadata/.version-hint.text.crc"));
}

static void c2_a_successor_under_any_name_is_a_conflict(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    store_as(lake, "metadata/v1.metadata.json");
    opened_table table = open_at(lake, lake->location);
    store_as(lake, "metadata/v2.gz.metadata.json");
    assert_fails(touch(lake, table, &err), NV_CONFLICT, "another writer");

    /* Writers have moved on, and deleted the base and its successor. */
    store_as(lake, "metadata/v3.metadata.json");
    assert_int_equal(remove(lake_path(lake, "metadata/v1.metadata.json")), 0);
    assert_int_equal(remove(lake_path(lake, "metadata/v2.gz.metadata.json")), 0);
    assert_fails(touch(lake, table, &err), NV_CONFLICT, "another writer");
    assert_int_equal(lake_count(lake, "*/v2*"), 0);
}

static void c7_a_hint_that_cannot_be_written_does_not_fail_the_commit(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    store_as(lake, "metadata/v1.metadata.json");
    lake->store.fail_creates = "*/version-hint.text";
    assert_ok(touch(lake, open_at(lake, lake->location), &err));
    assert_non_null(json_object_get(open_at(lake, lake->location).metadata->properties, "touched"));
}

static void c15_only_a_filesystem_table_in_its_own_place_is_writable(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    assert_fails(touch(lake, open_at(lake, lake->location), &err), NV_REFUSED, "belongs to a catalog");
    store_as(lake, "metadata/v1.metadata.json");
    assert_fails(touch(lake, open_at(lake, lake_path(lake, "metadata/v1.metadata.json")), &err), NV_REFUSED,
                 "read-only");
    store_as(lake, "../copy/metadata/v1.metadata.json");
    assert_fails(touch(lake, open_at(lake, lake_path(lake, "../copy")), &err), NV_REFUSED, "copied or moved");

    assert_int_equal(symlink(lake->location, lake_path(lake, "../link")), 0);
    assert_ok(touch(lake, open_at(lake, nv_arena_printf(lake->arena, "file://%s/db//link/", lake->folder)), &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_lake(the_highest_version_wins_whatever_the_hint_says),
        unit_test_in_lake(c2_a_successor_under_any_name_is_a_conflict),
        unit_test_in_lake(c7_a_hint_that_cannot_be_written_does_not_fail_the_commit),
        unit_test_in_lake(c15_only_a_filesystem_table_in_its_own_place_is_writable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
