/* Snapshots that add, replace and remove delete files, restore entries, or give out row ids. */
#include "support/scratch_table.h"

static const char BY_REGION[] = "[{'name':'region','transform':'identity','source-id':2}]";

static data_file keys(scratch_table *table, const char *path, const char *region)
{
    static const int32_t ID = 1;
    data_file file = scratch_file(table, path, region);
    file.content = CONTENT_EQUALITY_DELETES;
    file.equality_ids = &ID;
    file.equality_id_count = 1;
    return file;
}

/* In region x. A NULL target is any file there. */
static data_file positions(scratch_table *table, const char *path, const char *target)
{
    data_file file = scratch_file(table, path, "x");
    file.content = CONTENT_POSITION_DELETES;
    file.referenced_data_file = target;
    return file;
}

static data_file vector(scratch_table *table, const char *path, int64_t offset, const char *target)
{
    data_file file = positions(table, path, target);
    file.format = "PUFFIN";
    file.content_offset = (optional_int){true, offset};
    file.content_size = (optional_int){true, 30};
    return file;
}

/* Files a and b, with sequence numbers 1 and 2. */
static scratch_table *two_files(void **state, int format_version)
{
    scratch_table *table = *state;
    scratch_table_recreate(table, format_version, NULL, BY_REGION);
    scratch_table_append(table, scratch_file(table, "a", "x"));
    scratch_table_append(table, scratch_file(table, "b", "x"));
    return table;
}

static void replace(snapshot_builder *builder, scratch_table *table, const char *path, data_file with)
{
    snapshot_builder_remove_file(builder, scratch_table_entry(table, path));
    snapshot_builder_add_file(builder, &with);
}

static snapshot_builder *plan(scratch_table *table, const char *path, data_file with)
{
    bool of_data = with.content == CONTENT_DATA;
    snapshot_builder *builder = scratch_table_begin(table, of_data ? SNAPSHOT_REWRITE_FILES : SNAPSHOT_REWRITE_DELETES);
    replace(builder, table, path, with);
    return builder;
}

static snapshot_builder *plan_copy(scratch_table *table, const char *path, const char *copy)
{
    return plan(table, path, scratch_file(table, copy, "x"));
}

static snapshot_builder *plan_restore(scratch_table *table, const char *path, const manifest_entry *earlier)
{
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_RESTORE_FILES);
    snapshot_builder_remove_file(builder, scratch_table_entry(table, path));
    snapshot_builder_restore_entry(builder, earlier);
    return builder;
}

static snapshot_builder *with_dangling(snapshot_builder *builder, scratch_table *table)
{
    size_t count;
    const manifest_entry *entries = scratch_table_entries(table, MANIFEST_WITH_METRICS, &count);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].file.content != CONTENT_DATA)
            snapshot_builder_remove_if_dangling(builder, &entries[i]);
    }
    return builder;
}

static nv_status attempt(scratch_table *table, snapshot_builder *builder, nv_error *err)
{
    table_change change;
    return snapshot_builder_build(&change, builder, table->metadata, table->arena, err);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted, and with its target after a vector's path. */
static void assert_live(scratch_table *table, const char *expected)
{
    size_t count;
    const manifest_entry *entries = scratch_table_entries(table, 0, &count);
    char **names = nv_arena_make(table->arena, char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const data_file *file = &entries[i].file;
        names[i] = data_file_is_deletion_vector(file)
                       ? nv_arena_printf(table->arena, "%s:%s", file->path, file->referenced_data_file)
                       : nv_arena_text(table->arena, file->path);
    }
    qsort((void *)names, count, sizeof *names, compare_texts);
    g_autofree char *actual = g_strjoinv(" ", names);
    assert_string_equal(actual, expected);
}

static const table_snapshot *head(const scratch_table *table)
{
    return table_metadata_head(table->metadata, MAIN_BRANCH);
}

static int64_t first_row_id(scratch_table *table, const char *path)
{
    optional_int id = scratch_table_entry(table, path)->file.first_row_id;
    return id.present ? id.value : -1;
}

static void m8_m9_files_keep_their_row_ids_and_new_ones_take_the_next(void **state)
{
    scratch_table *table = two_files(state, 2);
    scratch_table_edit(table, "{'format-version':3,'next-row-id':0}");
    assert_int_equal(first_row_id(table, "a"), -1);
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
    const data_file files[] = {scratch_file(table, "c", "x"), scratch_file(table, "d", "x")};
    snapshot_builder_add_file(builder, &files[0]);
    snapshot_builder_add_file(builder, &files[1]);
    scratch_table_commit(table, builder);
    assert_int_equal(table_metadata_next_row_id(table->metadata), 40);
    assert_int_equal(first_row_id(table, "d"), 10);
    assert_int_equal(first_row_id(table, "a"), 30);

    nv_error err;
    builder = plan_copy(table, "c", "c2");
    assert_ok(attempt(table, builder, &err));
    scratch_table_append(table, scratch_file(table, "e", "x"));
    scratch_table_commit(table, builder);
    assert_int_equal(first_row_id(table, "d"), 10);
    assert_int_equal(first_row_id(table, "a"), 30);
    assert_int_equal(first_row_id(table, "e"), 40);
    assert_int_equal(first_row_id(table, "c2"), 50);
    const json_t *snapshots = json_object_get(table->metadata->json, "snapshots");
    const json_t *newest = json_array_get(snapshots, json_array_size(snapshots) - 1);
    assert_int_equal(json_integer_value(json_object_get(newest, "first-row-id")), 50);
    assert_int_equal(json_integer_value(json_object_get(newest, "added-rows")), 20);
    assert_int_equal(table_metadata_next_row_id(table->metadata), 70);
}

static void r23_ids_that_were_assigned_after_an_attempt_are_refused(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 2);
    scratch_table_edit(table, "{'format-version':3,'next-row-id':0}");
    snapshot_builder *files = plan_copy(table, "a", "a2");
    snapshot_builder *manifests = scratch_table_begin(table, SNAPSHOT_REWRITE_MANIFESTS);
    snapshot_builder_replace_manifest(manifests, scratch_table_entry(table, "a")->manifest);
    assert_ok(snapshot_builder_keep_entry(manifests, scratch_table_entry(table, "a"), &err));
    assert_ok(attempt(table, files, &err));
    assert_ok(attempt(table, manifests, &err));
    scratch_table_append(table, scratch_file(table, "c", "y"));
    assert_fails(attempt(table, files, &err), NV_REFUSED, "were given ids");
    assert_fails(attempt(table, manifests, &err), NV_REFUSED, "were given ids");
}

static void r14_c14_a_vector_goes_with_its_data_file_and_no_other(void **state)
{
    scratch_table *table = two_files(state, 3);
    scratch_table_append(table, vector(table, "p", 4, "a"));
    scratch_table_append(table, vector(table, "p", 34, "b"));
    assert_int_equal(table_snapshot_count(head(table), "added-dvs"), 1);
    assert_int_equal(table_snapshot_count(head(table), "added-position-delete-files"), -1);
    scratch_table_commit(table, plan_copy(table, "a", "a2"));
    assert_live(table, "a2 b p:b");
    assert_int_equal(table_snapshot_count(head(table), "removed-dvs"), 1);
    assert_int_equal(table_snapshot_count(head(table), "total-delete-files"), 1);
    assert_int_equal(table_snapshot_count(head(table), "total-position-deletes"), 10);
    assert_int_equal(table_snapshot_count(head(table), "total-files-size"), 230);
}

static void r16_each_version_takes_only_its_own_deletes(void **state)
{
    for (int version = 1; version <= 3; version++) {
        nv_error err;
        scratch_table *table = two_files(state, version);
        snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
        data_file file = version == 2 ? vector(table, "p", 4, "a") : positions(table, "p", "a");
        snapshot_builder_add_file(builder, &file);
        assert_fails(attempt(table, builder, &err), NV_UNSUPPORTED, "format v");
    }
}

static void r15_r17_merged_deletes_keep_their_number_and_converted_ones_do_not(void **state)
{
    scratch_table *table = two_files(state, 2);
    scratch_table_append(table, positions(table, "p3", NULL));
    scratch_table_append(table, positions(table, "p4", "a"));
    scratch_table_append(table, keys(table, "e5", "x"));
    snapshot_builder *merge = plan(table, "p4", positions(table, "merged", NULL));
    snapshot_builder_remove_file(merge, scratch_table_entry(table, "p3"));
    snapshot_builder *conversion = plan(table, "e5", positions(table, "converted", "b"));
    scratch_table_append(table, scratch_file(table, "c", "x"));
    scratch_table_append(table, positions(table, "p7", "a"));

    scratch_table_commit(table, merge);
    assert_string_equal(head(table)->operation, "replace");
    assert_int_equal(scratch_table_entry(table, "merged")->data_sequence_number, 4);
    assert_int_equal(scratch_table_entry(table, "merged")->manifest->min_sequence_number, 4);
    scratch_table_commit(table, conversion);
    assert_string_equal(head(table)->operation, "delete");
    assert_int_equal(scratch_table_entry(table, "converted")->data_sequence_number, 9);
    assert_live(table, "a b c converted merged p7");
}

static void r17_a_conversion_is_refused_when_a_file_in_its_scope_changes(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 2);
    scratch_table_append(table, scratch_file(table, "y", "y"));
    snapshot_builder *compaction = plan_copy(table, "b", "b2");
    scratch_table_append(table, keys(table, "ex", "x"));
    scratch_table_append(table, keys(table, "ey", "y"));
    snapshot_builder *conversion = plan(table, "ex", positions(table, "px", "a"));
    size_t other = snapshot_builder_begin_group(conversion);
    snapshot_builder_remove_file(conversion, scratch_table_entry(table, "ey"));
    assert_ok(attempt(table, conversion, &err));

    scratch_table_commit(table, compaction);
    assert_fails(attempt(table, conversion, &err), NV_REFUSED, "added b2, which ex may apply to");
    assert_non_null(snapshot_builder_group_conflict(conversion, 0));
    assert_null(snapshot_builder_group_conflict(conversion, other));
}

static void r16_a_new_vector_needs_its_file_live_and_its_deletes_unchanged(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 2);
    scratch_table_append(table, positions(table, "old", NULL));
    scratch_table_edit(table, "{'format-version':3,'next-row-id':0}");
    scratch_table_append(table, scratch_file(table, "c", "x"));
    snapshot_builder *builders[3];
    for (size_t i = 0; i < G_N_ELEMENTS(builders); i++)
        builders[i] = plan(table, "old", vector(table, "new", 4, "a"));
    scratch_table_append(table, vector(table, "unrelated", 4, "c"));
    const table_metadata *harmless = table->metadata;

    scratch_table_append(table, vector(table, "late", 4, "a"));
    assert_fails(attempt(table, builders[0], &err), NV_REFUSED, "added late, which may delete rows of a");
    table->metadata = harmless;
    scratch_table_commit(table, plan_copy(table, "a", "a2"));
    assert_fails(attempt(table, builders[1], &err), NV_REFUSED, "another writer removed a");
    table->metadata = harmless;
    scratch_table_commit(table, builders[2]);
    assert_live(table, "a b c new:a unrelated:c");
}

static void r15_a_merge_is_refused_when_a_file_that_it_forgot_is_restored(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 2);
    scratch_table_append(table, positions(table, "shared", NULL));
    const manifest_entry *original = scratch_table_entry(table, "a");
    scratch_table_commit(table, plan_copy(table, "a", "a2"));
    snapshot_builder *merge = plan(table, "shared", positions(table, "merged", "b"));
    snapshot_builder *restore = plan_restore(table, "a2", original);
    const table_metadata *planned = table->metadata;

    scratch_table_commit(table, plan_restore(table, "a2", original));
    assert_fails(attempt(table, merge, &err), NV_REFUSED, "added a, which shared may apply to");
    table->metadata = planned;
    scratch_table_commit(table, plan(table, "shared", positions(table, "merged", "b")));
    assert_fails(attempt(table, restore, &err), NV_REFUSED, "removed shared");
}

static void a_restored_file_has_its_old_numbers_and_row_ids(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 3);
    const manifest_entry *original = scratch_table_entry(table, "b");
    scratch_table_commit(table, plan_copy(table, "b", "b2"));
    snapshot_builder *overtaken = plan_restore(table, "b2", original);
    snapshot_builder *restore = plan_restore(table, "b2", original);
    scratch_table_append(table, keys(table, "e", "x"));
    const table_metadata *harmless = table->metadata;
    scratch_table_append(table, vector(table, "late", 4, "b2"));
    assert_fails(attempt(table, overtaken, &err), NV_REFUSED, "may delete rows of b2");

    table->metadata = harmless;
    scratch_table_commit(table, restore);
    assert_live(table, "a b e");
    assert_int_equal(scratch_table_entry(table, "b")->data_sequence_number, 2);
    assert_int_equal(scratch_table_entry(table, "b")->file_sequence_number, 2);
    assert_int_equal(scratch_table_entry(table, "b")->manifest->min_sequence_number, 2);
    assert_int_equal(first_row_id(table, "b"), 10);
}

static void an_equality_delete_is_not_restored_over_a_file_that_came_meanwhile(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 2);
    snapshot_builder *compaction = plan_copy(table, "b", "b2");
    scratch_table_append(table, keys(table, "e", "x"));
    const manifest_entry *original = scratch_table_entry(table, "e");
    scratch_table_commit(table, plan(table, "e", positions(table, "p", "a")));
    snapshot_builder *restore = plan_restore(table, "p", original);
    scratch_table_append(table, scratch_file(table, "newer", "x"));
    assert_ok(attempt(table, restore, &err));
    scratch_table_commit(table, compaction);
    assert_fails(attempt(table, restore, &err), NV_REFUSED, "added b2, which e may apply to");
}

static void r12_r13_a_delete_dangles_only_once_its_whole_scope_is_newer(void **state)
{
    scratch_table *table = two_files(state, 2);
    scratch_table_append(table, scratch_file(table, "y", "y"));
    scratch_table_append(table, keys(table, "local", "x"));
    data_file global = keys(table, "global", NULL);
    scratch_table_edit(table, "{'partition-specs':[{'spec-id':1,'fields':[]},{'spec-id':0,'fields':"
                              "[{'name':'region','transform':'identity','source-id':2}]}]}");
    global.spec = table_metadata_spec(table->metadata, 1);
    scratch_table_append(table, global);
    scratch_table_append(table, positions(table, "shared", NULL));

    snapshot_builder *both = with_dangling(plan_copy(table, "a", "a2"), table);
    replace(both, table, "b", scratch_file(table, "b2", "x"));
    const table_metadata *planned = table->metadata;
    scratch_table_commit(table, with_dangling(plan_copy(table, "a", "a2"), table));
    assert_live(table, "a2 b global local shared y");
    table->metadata = planned;
    scratch_table_commit(table, both);
    assert_live(table, "a2 b2 global y");
    scratch_table_commit(table, with_dangling(plan(table, "y", scratch_file(table, "y2", "y")), table));
    assert_live(table, "a2 b2 y2");
}

static void f12_dangling_is_judged_again_on_each_attempt(void **state)
{
    nv_error err;
    scratch_table *table = *state;
    scratch_table_append(table, scratch_file(table, "a", "x"));
    const manifest_entry *original = scratch_table_entry(table, "a");
    scratch_table_append(table, keys(table, "ex", "x"));
    snapshot_builder *pointless = scratch_table_begin(table, SNAPSHOT_REWRITE_DELETES);
    assert_fails(attempt(table, with_dangling(pointless, table), &err), NV_REFUSED, "nothing to change");
    scratch_table_append(table, keys(table, "ey", "y"));
    scratch_table_commit(table, plan_copy(table, "a", "a2"));
    snapshot_builder *builder = with_dangling(scratch_table_begin(table, SNAPSHOT_REWRITE_DELETES), table);
    assert_ok(attempt(table, builder, &err));

    scratch_table_commit(table, plan_restore(table, "a2", original));
    scratch_table_append(table, keys(table, "late", "z"));
    scratch_table_commit(table, builder);
    assert_live(table, "a ex late");
    assert_int_equal(table_snapshot_count(head(table), "removed-equality-delete-files"), 1);
}

static void r25_a_late_equality_delete_stops_only_groups_that_move_rows(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 2);
    scratch_table_edit(table, "{'default-spec-id':1,'partition-specs':[{'spec-id':1,'fields':[]},{'spec-id':0,'fields':"
                              "[{'name':'region','transform':'identity','source-id':2}]}]}");
    data_file in_place = scratch_table_entry(table, "a")->file;
    data_file local = keys(table, "local", "x");
    in_place.path = "a2";
    local.spec = in_place.spec;
    snapshot_builder *builder = plan(table, "a", in_place);
    size_t moving = snapshot_builder_begin_group(builder);
    replace(builder, table, "b", scratch_file(table, "b2", NULL));
    scratch_table_append(table, keys(table, "global", NULL));
    assert_ok(attempt(table, builder, &err));

    scratch_table_append(table, local);
    assert_fails(attempt(table, builder, &err), NV_REFUSED, "moving between partitions");
    assert_null(snapshot_builder_group_conflict(builder, 0));
    assert_non_null(snapshot_builder_group_conflict(builder, moving));
}

static void s5_statistics_replace_those_of_a_snapshot_that_still_exists(void **state)
{
    nv_error err;
    scratch_table *table = two_files(state, 2);
    const char *paths[] = {"first", "second", "expired"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const table_metadata *next;
        json_t *file = json_pack("{sIsssi}", "snapshot-id", (json_int_t)head(table)->id + (i == 2), "statistics-path",
                                 paths[i], "file-size-in-bytes", 1);
        table_change change = table_change_new(table->metadata, table->arena);
        table_change_set_statistics(&change, json_incref(file));
        table_change_set_partition_statistics(&change, file);
        if (i < 2)
            scratch_table_apply(table, &change);
        else
            assert_fails(table_change_apply(&next, &change, table->metadata, 0, table->arena, &err), NV_CONFLICT,
                         "has expired");
    }
    assert_int_equal(table->metadata->statistics_count, 2);
    assert_string_equal(table->metadata->statistics[0].path, "second");
    assert_string_equal(table->metadata->statistics[1].path, "second");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(m8_m9_files_keep_their_row_ids_and_new_ones_take_the_next),
        unit_test_on_table(r23_ids_that_were_assigned_after_an_attempt_are_refused),
        unit_test_on_table(r14_c14_a_vector_goes_with_its_data_file_and_no_other),
        unit_test_on_table(r16_each_version_takes_only_its_own_deletes),
        unit_test_on_table(r15_r17_merged_deletes_keep_their_number_and_converted_ones_do_not),
        unit_test_on_table(r17_a_conversion_is_refused_when_a_file_in_its_scope_changes),
        unit_test_on_table(r16_a_new_vector_needs_its_file_live_and_its_deletes_unchanged),
        unit_test_on_table(r15_a_merge_is_refused_when_a_file_that_it_forgot_is_restored),
        unit_test_on_table(a_restored_file_has_its_old_numbers_and_row_ids),
        unit_test_on_table(an_equality_delete_is_not_restored_over_a_file_that_came_meanwhile),
        unit_test_on_table(r12_r13_a_delete_dangles_only_once_its_whole_scope_is_newer),
        unit_test_on_table(f12_dangling_is_judged_again_on_each_attempt),
        unit_test_on_table(r25_a_late_equality_delete_stops_only_groups_that_move_rows),
        unit_test_on_table(s5_statistics_replace_those_of_a_snapshot_that_still_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
