#include "support/lake.h"

#include "base/units.h"
#include "catalog/sql.h"
#include "iceberg/scan.h"
#include "storage/local.h"
#include "storage/location.h"

#include <stdio.h>

static json_t *parse(test_lake *lake, const char *text)
{
    nv_error err;
    json_t *json;
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    assert_ok(nv_json_parse(&json, nv_bytes_of_text(quoted), &err));
    return nv_json_own(lake->arena, json);
}

const table_metadata *lake_create(test_lake *lake, const char *name, const char *location, int format_version)
{
    nv_error err;
    const table_metadata *created;
    table_name full = table_name_of("db", name, lake->arena);
    table_definition definition = {
        .location = location,
        .format_version = format_version,
        .schema = parse(lake, "{'type': 'struct', 'schema-id': 0, 'fields': ["
                              "{'id': 1, 'name': 'id', 'required': false, 'type': 'long'},"
                              "{'id': 2, 'name': 'part', 'required': false, 'type': 'long'}]}"),
        .partition_fields =
            parse(lake, "[{'source-id': 2, 'field-id': 1000, 'name': 'part', 'transform': 'identity'}]"),
    };
    assert_ok(catalog_create(lake->catalog.inner, &created, &full, &definition, lake->arena, &err));
    return created;
}

int lake_setup(void **state)
{
    nv_error err;
    test_lake *lake = g_new0(test_lake, 1);
    assert_int_equal(unit_folder_setup((void **)&lake->folder), 0);
    lake->arena = nv_arena_new(NULL);
    lake->clock = fake_clock_new();
    nv_budget_init(&lake->budget, 256 * NV_MB);
    lake->runtime = (nv_runtime){nv_pool_new(2), &lake->budget, &lake->clock.base, &lake->cancelled};
    lake->store = faulty_storage_over(local_storage_new());
    lake->location = nv_arena_printf(lake->arena, "%s/db/orders", lake->folder);

    const table_io *io = table_io_new(&lake->runtime, &lake->store.base, lake->arena);
    catalog *sql;
    assert_ok(
        sql_catalog_create(&sql, "default", nv_arena_printf(lake->arena, "%s/catalog.db", lake->folder), io, &err));
    lake->catalog = faulty_catalog_over(sql);
    lake->catalog.context = lake->store.context = lake;
    lake->context = (operation_context){
        .io = io,
        .catalog = &lake->catalog.base,
        .name = table_name_of("db", "orders", lake->arena),
    };
    assert_ok(state_store_open(&lake->context.state, nv_arena_printf(lake->arena, "%s/state.db", lake->folder),
                               STATE_WRITE, &lake->runtime, &err));
    lake_create(lake, "orders", lake->location, 2);
    *state = lake;
    return 0;
}

int lake_teardown(void **state)
{
    g_autofree test_lake *lake = *state;
    state_store_close(lake->context.state);
    catalog_free(lake->catalog.inner);
    nv_arena_free(lake->arena);
    storage_free(lake->store.inner);
    nv_pool_free(lake->runtime.pool);
    return unit_folder_teardown((void **)&lake->folder);
}

const table_metadata *lake_load(test_lake *lake)
{
    nv_error err;
    const table_metadata *metadata;
    assert_ok(catalog_load(lake->catalog.inner, &metadata, &lake->context.name, NULL, lake->arena, &err));
    return metadata;
}

const table_metadata *lake_commit(test_lake *lake, const table_change *change)
{
    nv_error err;
    const table_metadata *committed;
    assert_ok(catalog_commit(lake->catalog.inner, &committed, &lake->context.name, lake_load(lake), change, lake->arena,
                             &err));
    return committed;
}

void lake_set_property(test_lake *lake, const char *key, const char *text)
{
    table_change change = table_change_new(lake_load(lake), lake->arena);
    table_change_set_property(&change, key, text);
    lake_commit(lake, &change);
}

void lake_set_ref(test_lake *lake, snapshot_ref ref)
{
    table_change change = table_change_new(lake_load(lake), lake->arena);
    table_change_set_ref(&change, &ref);
    lake_commit(lake, &change);
}

void lake_patch(test_lake *lake, const char *members)
{
    const table_metadata *metadata = lake_load(lake);
    g_autoptr(json_t) document = json_deep_copy(metadata->json);
    json_object_update(document, parse(lake, members));
    assert_int_equal(json_dump_file(document, location_local_path(metadata->metadata_location), 0), 0);
}

const char *lake_path(test_lake *lake, const char *path)
{
    return g_path_is_absolute(path) ? path : nv_arena_printf(lake->arena, "%s/%s", lake->location, path);
}

const char *lake_write(test_lake *lake, const char *path, const char *content)
{
    path = lake_path(lake, path);
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(content, file) >= 0 && fclose(file) == 0);
    return path;
}

bool lake_has(test_lake *lake, const char *path)
{
    return g_file_test(lake_path(lake, path), G_FILE_TEST_EXISTS);
}

typedef struct {
    const char *pattern;
    int count;
} file_counter;

static nv_status count_file(void *context, const storage_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    file_counter *counter = context;
    counter->count += g_pattern_match_simple(counter->pattern, entry->location);
    return NV_OK;
}

int lake_count(test_lake *lake, const char *pattern)
{
    nv_error err;
    file_counter counter = {pattern, 0};
    assert_ok(storage_list(lake->store.inner, lake->location, count_file, &counter, &err));
    return counter.count;
}

data_file lake_data_file(test_lake *lake, const char *path, int64_t part)
{
    value *partition = nv_arena_make(lake->arena, value, 1);
    *partition = value_of_integer(part);
    return (data_file){
        .path = path,
        .format = "PARQUET",
        .spec = lake_load(lake)->spec,
        .partition = partition,
        .record_count = 1,
        .file_size = 4,
    };
}

snapshot_builder *lake_builder(test_lake *lake, snapshot_kind kind, const char *branch)
{
    nv_error err;
    snapshot_builder *builder;
    assert_ok(snapshot_builder_new(&builder, kind, lake->context.io, lake_load(lake), branch, lake->arena, &err));
    return builder;
}

int64_t lake_land(test_lake *lake, snapshot_builder *builder)
{
    nv_error err;
    table_change change;
    assert_ok(snapshot_builder_build(&change, builder, lake_load(lake), lake->arena, &err));
    lake_commit(lake, &change);
    lake->clock.now_ms += NV_SECOND_MS;
    return snapshot_builder_id(builder);
}

int64_t lake_register(test_lake *lake, const char *path, int64_t part)
{
    snapshot_builder *builder = lake_builder(lake, SNAPSHOT_APPEND, MAIN_BRANCH);
    data_file file = lake_data_file(lake, path, part);
    snapshot_builder_add_file(builder, &file);
    return lake_land(lake, builder);
}

static const char *write_next_file(test_lake *lake)
{
    return lake_write(lake, nv_arena_printf(lake->arena, "data/%d.parquet", lake->files_made++), "PAR1");
}

int64_t lake_append(test_lake *lake)
{
    return lake_register(lake, write_next_file(lake), 0);
}

void lake_rival_appends(void *lake)
{
    lake_append(lake);
}

void lake_rival_compacts(void *lake)
{
    lake_land(lake, lake_compaction(lake));
}

snapshot_builder *lake_compaction(test_lake *lake)
{
    snapshot_builder *builder = lake_builder(lake, SNAPSHOT_REWRITE_FILES, MAIN_BRANCH);
    lake_snapshot inputs = lake_scan(lake);
    data_file output = lake_data_file(lake, write_next_file(lake), 0);
    output.record_count = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        if (inputs.entries[i].file.content != CONTENT_DATA)
            continue;
        snapshot_builder_remove_file(builder, &inputs.entries[i]);
        output.record_count += inputs.entries[i].file.record_count;
    }
    snapshot_builder_add_file(builder, &output);
    return builder;
}

typedef struct {
    nv_arena *arena;
    lake_snapshot *snapshot;
} entry_collector;

static nv_status collect_entry(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    entry_collector *to = context;
    *NV_ARENA_PUSH(to->arena, to->snapshot->entries, to->snapshot->count) = manifest_entry_copy(entry, to->arena);
    return NV_OK;
}

static lake_snapshot scan_snapshot(test_lake *lake, const table_metadata *metadata, const table_snapshot *snapshot)
{
    nv_error err;
    lake_snapshot scanned = {0};
    assert_ok(manifest_list_read(&scanned.list, lake->context.io, metadata, snapshot, lake->arena, &err));
    assert_ok(scan_manifests(lake->context.io, metadata, &scanned.list, &(scan_options){.flags = MANIFEST_WITH_METRICS},
                             collect_entry, &(entry_collector){lake->arena, &scanned}, &err));
    return scanned;
}

lake_snapshot lake_scan(test_lake *lake)
{
    const table_metadata *metadata = lake_load(lake);
    return scan_snapshot(lake, metadata, table_metadata_head(metadata, MAIN_BRANCH));
}

void lake_assert_sound(test_lake *lake)
{
    nv_error err;
    storage_entry entry;
    const table_metadata *metadata = lake_load(lake);
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        lake_snapshot scanned = scan_snapshot(lake, metadata, &metadata->snapshots[i]);
        for (size_t j = 0; j < scanned.count; j++)
            assert_ok(storage_stat(lake->store.inner, &entry, scanned.entries[j].file.path, &err));
    }
    for (size_t i = 0; i < metadata->statistics_count; i++)
        assert_ok(storage_stat(lake->store.inner, &entry, metadata->statistics[i].path, &err));
}

operation_result lake_begin(test_lake *lake, const setting_table *settings, void *options, const char *assignments)
{
    nv_error err;
    char **words = nv_arena_own(lake->arena, g_strsplit(assignments, " ", -1), (GDestroyNotify)g_strfreev);
    for (size_t i = 0; words[i]; i++)
        assert_ok(settings_apply(settings, options, words[i], &err));
    lake->context.neighbours = neighbours_new(lake->arena);
    return operation_begin("test", &lake->context, lake->arena);
}
