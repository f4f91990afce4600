#include "support/scratch_table.h"

static const char HISTORY[] =
    "{'last-sequence-number':3,'last-updated-ms':3000,'current-snapshot-id':3,'snapshots':["
    "{'snapshot-id':1,'sequence-number':1,'timestamp-ms':1000,'manifest-list':'l1'},"
    "{'snapshot-id':2,'sequence-number':2,'timestamp-ms':2000,'manifest-list':'l2','parent-snapshot-id':1},"
    "{'snapshot-id':3,'sequence-number':3,'timestamp-ms':3000,'manifest-list':'l3','parent-snapshot-id':2}],"
    "'refs':{'old':{'type':'tag','snapshot-id':2,'max-ref-age-ms':5}},"
    "'snapshot-log':[{'snapshot-id':1,'timestamp-ms':1000},{'snapshot-id':2,'timestamp-ms':2000},"
    "{'snapshot-id':3,'timestamp-ms':3000}],"
    "'statistics':[{'snapshot-id':2,'statistics-path':'s2'},{'snapshot-id':3,'statistics-path':'s3'}],"
    "'partition-statistics':[{'snapshot-id':2,'statistics-path':'p2'},{'snapshot-id':3,'statistics-path':'p3'}]}";

static void the_oldest_form_of_v1_loads(void **state)
{
    scratch_table *table = *state;
    scratch_table_recreate(table, 1, NULL, "[{'name':'region','transform':'identity','source-id':2}]");
    scratch_table_edit(table, "{'schemas':null,'current-schema-id':null,'partition-specs':null,'default-spec-id':null,"
                              "'table-uuid':null,'refs':null,'properties':null,'snapshots':null}");
    assert_int_equal(table->metadata->schema->field_count, 3);
    assert_int_equal(table->metadata->spec->fields[0].field_id, 1000);
    assert_null(table_metadata_head(table->metadata, MAIN_BRANCH));
    assert_int_equal(scratch_table_append(table, scratch_file(table, "a", "x"))->sequence_number, 0);
    assert_null(json_object_get(table->metadata->json, "last-sequence-number"));
}

static void c1_contradictions_and_newer_versions_are_refused(void **state)
{
    static const char *const CASES[][2] = {
        {"{'format-version':4}", "format version 4"},
        {"{'current-schema-id':9}", "current schema, 9, is missing"},
        {"{'default-spec-id':9}", "default partition spec, 9, is missing"},
        {"{'current-snapshot-id':9}", "ref main names snapshot 9"},
        {"{'refs':{'main':{'type':'branch','snapshot-id':1}}}", "disagree"},
        {"{'last-sequence-number':2}", "beyond the table's last"},
        {"{'properties':{'gc.enabled':false}}", "gc.enabled is not a string"},
        {"{'snapshots':[{'snapshot-id':3,'timestamp-ms':1}]}", "snapshot 3: \"manifest-list\" is missing"},
        {"{'snapshots':[{'snapshot-id':2,'parent-snapshot-id':3,'timestamp-ms':1,'manifests':[]},"
         "{'snapshot-id':3,'parent-snapshot-id':2,'timestamp-ms':1,'manifests':[]}]}",
         "its own ancestor"},
    };
    scratch_table *table = *state;
    nv_error err;
    const table_metadata *loaded;
    scratch_table_edit(table, HISTORY);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(json_t) json = json_deep_copy(table->metadata->json);
        json_object_update(json, scratch_json(table, CASES[i][0]));
        assert_fails(table_metadata_from_json(&loaded, json, NULL, table->arena, &err),
                     i == 0 ? NV_UNSUPPORTED : NV_CORRUPT, CASES[i][1]);
    }
}

static void c13_unknown_members_survive_a_commit_and_gzip(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    scratch_table_edit(table, "{'future':{'id':9223372036854775807}}");
    const table_metadata *base = table->metadata;
    g_autoptr(json_t) untouched = json_deep_copy(base->json);
    table_change change = table_change_new(base, table->arena);
    table_change_set_property(&change, "write.metadata.compression-codec", "gzip");
    scratch_table_apply(table, &change);
    assert_json_equal(base->json, untouched);

    g_auto(nv_buffer) bytes = {0};
    const char *extension;
    const table_metadata *loaded;
    const char *path = nv_arena_printf(table->arena, "%s/stored", (char *)table->folder);
    assert_ok(table_metadata_encode(&bytes, &extension, table->metadata, &err));
    assert_string_equal(extension, ".gz.metadata.json");
    assert_ok(storage_write_file(table->store, path, nv_buffer_bytes(&bytes), &err));
    assert_ok(table_metadata_read(&loaded, table->io, path, table->arena, &err));
    assert_int_equal(loaded->file_size, bytes.size);
    assert_json_equal(json_object_get(loaded->json, "future"), json_object_get(untouched, "future"));

    assert_ok(storage_publish(table->store, path, nv_bytes_of(bytes.data, bytes.size - 9), true, &err));
    assert_fails(table_metadata_read(&loaded, table->io, path, table->arena, &err), NV_CORRUPT, path);
}

static void c3_unmet_requirements_conflict(void **state)
{
    static const char *const EDITS[][2] = {
        {"{'current-snapshot-id':2}", "moved main"},
        {"{'refs':{'new':{'type':'tag','snapshot-id':1}}}", "moved new"},
        {"{'table-uuid':'other'}", "UUID"},
        {"{'default-spec-id':1,'partition-specs':[{'spec-id':1,'fields':[]}]}", "default-spec-id"},
    };
    scratch_table *table = *state;
    nv_error err;
    const table_metadata *next;
    scratch_table_edit(table, HISTORY);
    const table_metadata *base = table->metadata;
    table_change change = table_change_new(base, table->arena);
    table_change_require_ref(&change, base, MAIN_BRANCH);
    table_change_require_ref(&change, base, "new");
    table_change_require_layout(&change, base);
    assert_ok(table_change_apply(&next, &change, base, 0, table->arena, &err));
    for (size_t i = 0; i < G_N_ELEMENTS(EDITS); i++) {
        table->metadata = base;
        scratch_table_edit(table, EDITS[i][0]);
        assert_fails(table_change_apply(&next, &change, table->metadata, 0, table->arena, &err), NV_CONFLICT,
                     EDITS[i][1]);
    }
}

static void c9_c10_a_branch_takes_the_next_number_and_leaves_main_alone(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    const table_metadata *next;
    scratch_table_edit(table, HISTORY);
    json_t *snapshot = scratch_json(table, "{'snapshot-id':4,'sequence-number':3,'timestamp-ms':9,'manifests':[]}");
    table_change change = table_change_new(table->metadata, table->arena);
    table_change_add_snapshot(&change, json_incref(snapshot));
    table_change_set_ref(&change, &(snapshot_ref){.name = "side", .snapshot_id = 4, .max_ref_age_ms = {true, 7}});
    assert_fails(table_change_apply(&next, &change, table->metadata, 0, table->arena, &err), NV_CONFLICT, "number 3");

    json_object_set_new(snapshot, "sequence-number", json_integer(4));
    scratch_table_apply(table, &change);
    assert_int_equal(table->metadata->last_sequence_number, 4);
    assert_int_equal(table_metadata_ref(table->metadata, "side")->max_ref_age_ms.value, 7);
    assert_int_equal(table_metadata_head(table->metadata, MAIN_BRANCH)->id, 3);
    assert_int_equal(table->metadata->snapshot_log_count, 3);
}

static void c11_c12_the_log_is_trimmed_and_time_never_steps_back(void **state)
{
    scratch_table *table = *state;
    scratch_table_edit(table, HISTORY);
    scratch_table_edit(table, "{'properties':{'write.metadata.previous-versions-max':'2'},'last-updated-ms':2990}");
    for (int64_t id = 1; id <= 3; id++) {
        table_change change = table_change_new(table->metadata, table->arena);
        table_change_set_ref(&change, &(snapshot_ref){.name = MAIN_BRANCH, .snapshot_id = id});
        scratch_table_apply(table, &change);
    }
    const table_metadata *metadata = table->metadata;
    assert_int_equal(metadata->metadata_log_count, 2);
    assert_string_equal(metadata->metadata_log[1].path, "v4.metadata.json");
    assert_int_equal(metadata->last_updated_ms, 3000);
    assert_int_equal(metadata->snapshot_log[5].timestamp_ms, 3000);
}

static void e9_removing_a_snapshot_removes_what_names_it(void **state)
{
    scratch_table *table = *state;
    scratch_table_edit(table, HISTORY);
    assert_true(table_metadata_descends_from(table->metadata, table_metadata_head(table->metadata, MAIN_BRANCH), 1));
    table_change change = table_change_new(table->metadata, table->arena);
    table_change_remove_snapshots(&change, &(int64_t){2}, 1);
    table_change_remove_statistics(&change, &(statistics_file){.snapshot_id = 3, .of_partitions = true});
    scratch_table_apply(table, &change);

    const table_metadata *metadata = table->metadata;
    assert_int_equal(metadata->snapshot_count, 2);
    assert_null(table_metadata_ref(metadata, "old"));
    assert_int_equal(metadata->statistics_count, 1);
    assert_string_equal(metadata->statistics[0].path, "s3");
    assert_int_equal(metadata->snapshot_log_count, 1);
    assert_int_equal(metadata->snapshot_log[0].snapshot_id, 3);
    assert_int_equal(metadata->last_sequence_number, 3);
    assert_false(table_metadata_descends_from(metadata, table_metadata_head(metadata, MAIN_BRANCH), 1));
}

static void e10_only_unused_schemas_and_specs_can_go(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    const table_metadata *next;
    scratch_table_edit(table, "{'schemas':[{'schema-id':1,'fields':[]},{'schema-id':0,'fields':[]}],"
                              "'partition-specs':[{'spec-id':0,'fields':[]},{'spec-id':1,'fields':[]}]}");
    table_change change = table_change_new(table->metadata, table->arena);
    table_change_remove_schemas(&change, &(int64_t){1}, 1);
    table_change_remove_specs(&change, &(int64_t){1}, 1);
    scratch_table_apply(table, &change);
    assert_null(table_metadata_schema(table->metadata, 1));
    assert_null(table_metadata_spec(table->metadata, 1));
    table_change_remove_specs(&change, &(int64_t){0}, 1);
    assert_fails(table_change_apply(&next, &change, table->metadata, 0, table->arena, &err), NV_REFUSED, "in use");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(the_oldest_form_of_v1_loads),
        unit_test_on_table(c1_contradictions_and_newer_versions_are_refused),
        unit_test_on_table(c13_unknown_members_survive_a_commit_and_gzip),
        unit_test_on_table(c3_unmet_requirements_conflict),
        unit_test_on_table(c9_c10_a_branch_takes_the_next_number_and_leaves_main_alone),
        unit_test_on_table(c11_c12_the_log_is_trimmed_and_time_never_steps_back),
        unit_test_on_table(e9_removing_a_snapshot_removes_what_names_it),
        unit_test_on_table(e10_only_unused_schemas_and_specs_can_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
