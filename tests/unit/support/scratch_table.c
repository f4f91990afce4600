#include "support/scratch_table.h"

#include "iceberg/scan.h"
#include "storage/local.h"

static const char USUAL_SCHEMA[] = "{'type':'struct','fields':[{'id':1,'name':'id','type':'long','required':true},"
                                   "{'id':2,'name':'region','type':'string','required':false},"
                                   "{'id':3,'name':'price','type':'double','required':false}]}";

static void count_read(storage *store, storage_read *read)
{
    scratch_table *table = (scratch_table *)((const char *)store->operations - offsetof(scratch_table, counting));
    table->reads++;
    table->local->submit(store, read);
}

int scratch_table_setup(void **state)
{
    scratch_table *table = g_new0(scratch_table, 1);
    *state = table;
    if (unit_folder_setup(&table->folder) != 0)
        return -1;
    table->arena = nv_arena_new(NULL);
    table->runtime = (nv_runtime){.pool = nv_pool_new(3), .clock = nv_clock_system()};
    table->store = local_storage_new();
    table->local = table->store->operations;
    table->counting = *table->local;
    table->counting.submit = count_read;
    table->store->operations = &table->counting;
    table->io = table_io_new(&table->runtime, table->store, table->arena);
    scratch_table_recreate(table, 2, NULL, "[{'name':'region','transform':'identity','source-id':2}]");
    return 0;
}

int scratch_table_teardown(void **state)
{
    g_autofree scratch_table *table = *state;
    nv_arena_free(table->arena);
    storage_free(table->store);
    nv_pool_free(table->runtime.pool);
    return unit_folder_teardown(&table->folder);
}

json_t *scratch_json(scratch_table *table, const char *text)
{
    nv_error err;
    json_t *json;
    assert_ok(nv_json_parse(&json, nv_bytes_of_text(g_strdelimit(nv_arena_text(table->arena, text), "'", '"')), &err));
    return nv_json_own(table->arena, json);
}

const table_schema *scratch_schema(scratch_table *table, const char *text)
{
    nv_error err;
    const table_schema *schema;
    assert_ok(table_schema_from_json(&schema, scratch_json(table, text), table->arena, &err));
    return schema;
}

void scratch_table_recreate(scratch_table *table, int format_version, const char *schema, const char *partition_fields)
{
    nv_error err;
    const table_definition definition = {
        .location = table->folder,
        .format_version = format_version,
        .schema = scratch_json(table, schema ? schema : USUAL_SCHEMA),
        .partition_fields = partition_fields ? scratch_json(table, partition_fields) : NULL,
    };
    assert_ok(table_metadata_create(&table->metadata, &definition, 1000, table->arena, &err));
}

static void publish(scratch_table *table, const json_t *json)
{
    nv_error err;
    const char *location = nv_arena_printf(table->arena, "v%d.metadata.json", ++table->version);
    assert_ok(table_metadata_from_json(&table->metadata, json, location, table->arena, &err));
}

void scratch_table_edit(scratch_table *table, const char *members)
{
    g_autoptr(json_t) json = json_deep_copy(table->metadata->json);
    json_t *changes = scratch_json(table, members);
    const char *key;
    json_t *member;
    json_object_foreach (changes, key, member) {
        if (json_is_null(member))
            json_object_del(json, key);
        else
            json_object_set(json, key, member);
    }
    publish(table, json);
}

data_file scratch_file(scratch_table *table, const char *path, const char *region)
{
    value *partition = nv_arena_make(table->arena, value, MAX(table->metadata->spec->field_count, 1));
    if (region)
        partition[0] = value_of_text(region);
    return (data_file){
        .path = path,
        .format = "PARQUET",
        .spec = table->metadata->spec,
        .partition = partition,
        .record_count = 10,
        .file_size = 100,
    };
}

snapshot_builder *scratch_table_begin(scratch_table *table, snapshot_kind kind)
{
    nv_error err;
    snapshot_builder *builder;
    assert_ok(snapshot_builder_new(&builder, kind, table->io, table->metadata, MAIN_BRANCH, table->arena, &err));
    return builder;
}

void scratch_table_apply(scratch_table *table, const table_change *change)
{
    nv_error err;
    const table_metadata *next;
    assert_ok(table_change_apply(&next, change, table->metadata, 0, table->arena, &err));
    publish(table, next->json);
}

void scratch_table_commit(scratch_table *table, snapshot_builder *builder)
{
    nv_error err;
    table_change change;
    assert_ok(snapshot_builder_build(&change, builder, table->metadata, table->arena, &err));
    scratch_table_apply(table, &change);
}

const table_snapshot *scratch_table_append(scratch_table *table, data_file file)
{
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
    snapshot_builder_add_file(builder, &file);
    scratch_table_commit(table, builder);
    return table_metadata_head(table->metadata, MAIN_BRANCH);
}

manifest_list scratch_table_manifests(scratch_table *table)
{
    nv_error err;
    manifest_list list;
    const table_snapshot *head = table_metadata_head(table->metadata, MAIN_BRANCH);
    assert_ok(manifest_list_read(&list, table->io, table->metadata, head, table->arena, &err));
    return list;
}

typedef struct {
    nv_arena *arena;
    manifest_entry *entries;
    size_t count;
} collection;

static nv_status collect(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    collection *into = context;
    *NV_ARENA_PUSH(into->arena, into->entries, into->count) = manifest_entry_copy(entry, into->arena);
    return NV_OK;
}

const manifest_entry *scratch_table_entries(scratch_table *table, unsigned flags, size_t *count)
{
    nv_error err;
    manifest_list list = scratch_table_manifests(table);
    collection all = {.arena = table->arena};
    assert_ok(scan_manifests(table->io, table->metadata, &list, &(scan_options){.flags = flags}, collect, &all, &err));
    *count = all.count;
    return all.entries;
}

const manifest_entry *scratch_table_entry(scratch_table *table, const char *path)
{
    size_t count;
    const manifest_entry *entries = scratch_table_entries(table, MANIFEST_TO_COPY | MANIFEST_WITH_DELETED, &count);
    const manifest_entry *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(entries[i].file.path, path) == 0) {
            assert_null(found);
            found = &entries[i];
        }
    }
    if (!found) {
        fail_msg("no entry for %s", path);
        abort();
    }
    return found;
}

void assert_json_equal(const json_t *actual, const json_t *expected)
{
    const size_t flags = JSON_SORT_KEYS | JSON_ENCODE_ANY;
    g_autofree char *left = json_dumps(actual, flags);
    g_autofree char *right = json_dumps(expected, flags);
    assert_string_equal(left ? left : "nothing", right);
}
