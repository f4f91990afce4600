#include "iceberg/delete_index.h"
#include "support/scratch_table.h"

#include <inttypes.h>

/* Three snapshots and manifests: a and k, then b, all in region x; then y in region y. */
static void fill(scratch_table *table)
{
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
    const data_file files[] = {scratch_file(table, "a", "x"), scratch_file(table, "k", "x")};
    snapshot_builder_add_file(builder, &files[0]);
    snapshot_builder_add_file(builder, &files[1]);
    snapshot_builder_set_summary(builder, "flink.job-id", "job");
    scratch_table_commit(table, builder);
    scratch_table_append(table, scratch_file(table, "b", "x"));
    scratch_table_append(table, scratch_file(table, "y", "y"));
}

static snapshot_builder *plan_merge(scratch_table *table, const char *first, const char *second, const char *output)
{
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_REWRITE_FILES);
    data_file merged = scratch_file(table, output, "x");
    merged.record_count = 20;
    snapshot_builder_remove_file(builder, scratch_table_entry(table, first));
    snapshot_builder_remove_file(builder, scratch_table_entry(table, second));
    snapshot_builder_add_file(builder, &merged);
    return builder;
}

static snapshot_builder *plan_manifest_rewrite(scratch_table *table, size_t entries_to_lose)
{
    nv_error err;
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_REWRITE_MANIFESTS);
    size_t count;
    const manifest_entry *entries = scratch_table_entries(table, MANIFEST_TO_COPY, &count);
    for (size_t i = 0; i < count; i++) {
        snapshot_builder_replace_manifest(builder, entries[i].manifest);
        if (i >= entries_to_lose)
            assert_ok(snapshot_builder_keep_entry(builder, &entries[i], &err));
    }
    return builder;
}

static nv_status attempt(scratch_table *table, snapshot_builder *builder, nv_error *err)
{
    table_change change;
    return snapshot_builder_build(&change, builder, table->metadata, table->arena, err);
}

static void assert_live(scratch_table *table, const char *paths)
{
    size_t count;
    scratch_table_entries(table, 0, &count);
    g_auto(GStrv) expected = g_strsplit(paths, " ", -1);
    assert_int_equal(count, g_strv_length(expected));
    for (size_t i = 0; i < count; i++)
        assert_int_not_equal(scratch_table_entry(table, expected[i])->status, ENTRY_DELETED);
}

static void add_deletes(scratch_table *table, file_content content, const char *region, const char *referenced)
{
    static const int32_t PRICE = 3;
    data_file file = scratch_file(table, nv_arena_printf(table->arena, "deletes-%d", table->version), region);
    file.content = content;
    file.referenced_data_file = referenced;
    file.equality_ids = &PRICE;
    file.equality_id_count = content == CONTENT_EQUALITY_DELETES;
    scratch_table_append(table, file);
}

static void m2_m4_m6_r5_a_rewrite_records_every_number(void **state)
{
    scratch_table *table = *state;
    fill(table);
    const manifest_entry *before = scratch_table_entry(table, "k");
    const char *untouched = scratch_table_entry(table, "y")->manifest->path;
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    scratch_table_append(table, scratch_file(table, "late", "x"));
    scratch_table_commit(table, builder);
    assert_live(table, "ab k y late");

    const manifest_entry *output = scratch_table_entry(table, "ab");
    assert_int_equal(output->data_sequence_number, 3);
    assert_int_equal(output->file_sequence_number, 5);
    assert_int_equal(output->manifest->min_sequence_number, 3);
    const manifest_entry *kept = scratch_table_entry(table, "k");
    assert_int_equal(kept->status, ENTRY_EXISTING);
    assert_int_equal(kept->snapshot_id, before->snapshot_id);
    assert_int_equal(kept->file_sequence_number, 1);
    assert_int_equal(kept->manifest->min_sequence_number, 1);
    const manifest_entry *removed = scratch_table_entry(table, "b");
    assert_int_equal(removed->status, ENTRY_DELETED);
    assert_int_equal(removed->snapshot_id, snapshot_builder_id(builder));
    assert_int_equal(removed->manifest->added_snapshot_id, snapshot_builder_id(builder));
    assert_int_equal(removed->data_sequence_number, 2);
    assert_int_equal(removed->manifest->file_counts[ENTRY_DELETED], 2);
    assert_string_equal(scratch_table_entry(table, "y")->manifest->path, untouched);

    size_t count;
    scratch_table_append(table, scratch_file(table, "next", "x"));
    scratch_table_entries(table, MANIFEST_WITH_DELETED, &count);
    assert_int_equal(count, 5);
}

static void c14_the_summary_counts_from_the_parent(void **state)
{
    scratch_table *table = *state;
    fill(table);
    scratch_table_edit(table, "{'properties':{'write.summary.partition-limit':'1'}}");
    scratch_table_commit(table, plan_merge(table, "a", "b", "ab"));
    assert_json_equal(
        table_metadata_head(table->metadata, MAIN_BRANCH)->summary,
        scratch_json(table,
                     "{'operation':'replace','added-data-files':'1','deleted-data-files':'2','added-records':'20',"
                     "'deleted-records':'20','added-files-size':'100','removed-files-size':'200',"
                     "'changed-partition-count':'1','total-data-files':'3','total-records':'40',"
                     "'total-files-size':'300','total-delete-files':'0','total-position-deletes':'0',"
                     "'total-equality-deletes':'0','manifests-created':'3','manifests-kept':'1',"
                     "'manifests-replaced':'2','engine-name':'neve','engine-version':'" NEVE_VERSION "',"
                     "'partition-summaries-included':'true','partitions.region=x':'added-data-files=1,"
                     "deleted-data-files=2,added-records=20,deleted-records=20,added-files-size=100,"
                     "removed-files-size=200'}"));
}

static void f4_c7_a_retry_reads_only_what_is_new(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    for (int i = 0; i < 3; i++) {
        assert_ok(attempt(table, builder, &err));
        scratch_table_append(table, scratch_file(table, &"123"[i], "x"));
    }
    table->reads = 0;
    scratch_table_commit(table, builder);
    assert_int_equal(table->reads, 2); /* the list, and the newest manifest */
    assert_live(table, "ab k y 123 23 3");

    size_t count;
    const written_file *files = snapshot_builder_files(builder, &count);
    assert_int_equal(count, 3 + 4);
    for (size_t i = 0; i < count; i++) {
        if (!files[i].in_last_attempt)
            assert_ok(storage_remove(table->store, files[i].location, &err));
        assert_int_equal(files[i].in_last_attempt, i < 3 || i == count - 1);
    }
    assert_live(table, "ab k y 123 23 3");
}

static void f4_inputs_are_found_again_after_their_manifests_change(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    scratch_table_append(table, scratch_file(table, "c", "x"));
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    assert_ok(attempt(table, builder, &err));
    scratch_table_commit(table, plan_merge(table, "k", "c", "kc"));
    assert_ok(attempt(table, builder, &err));
    scratch_table_commit(table, plan_manifest_rewrite(table, 0));
    scratch_table_commit(table, builder);
    assert_live(table, "ab kc y");
}

static void r1_a_removed_input_or_a_rollback_is_refused(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    const table_metadata *base = table->metadata;
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    snapshot_builder *second = plan_merge(table, "a", "b", "ab");
    snapshot_builder *third = plan_merge(table, "a", "b", "ab");
    assert_ok(attempt(table, builder, &err));
    scratch_table_commit(table, plan_merge(table, "k", "b", "kb"));
    assert_fails(attempt(table, builder, &err), NV_REFUSED, "another writer removed b");
    scratch_table_append(table, scratch_file(table, "b", "x"));
    assert_fails(attempt(table, second, &err), NV_REFUSED, "b was added to the table more than once");

    table->metadata = base;
    scratch_table_edit(table, nv_arena_printf(table->arena, "{'refs':null,'current-snapshot-id':%" PRId64 "}",
                                              table_metadata_head(base, MAIN_BRANCH)->parent_id));
    assert_fails(attempt(table, third, &err), NV_REFUSED, "rolled back");
}

static void r2_only_deletes_that_would_miss_the_output_are_refused(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    snapshot_builder *losers[4];
    for (size_t i = 0; i < G_N_ELEMENTS(losers); i++)
        losers[i] = plan_merge(table, "a", "b", "ab");
    add_deletes(table, CONTENT_POSITION_DELETES, "y", NULL);
    add_deletes(table, CONTENT_POSITION_DELETES, "x", "k");
    add_deletes(table, CONTENT_EQUALITY_DELETES, "x", NULL);
    assert_ok(attempt(table, builder, &err));

    const table_metadata *harmless = table->metadata;
    for (int i = 0; i < 2; i++) {
        add_deletes(table, CONTENT_POSITION_DELETES, "x", i ? "b" : NULL);
        assert_fails(attempt(table, losers[i], &err), NV_REFUSED, "may delete rows of");
        scratch_table_commit(table, plan_manifest_rewrite(table, 0));
        assert_fails(attempt(table, losers[i + 2], &err), NV_REFUSED, "may delete rows of");
        table->metadata = harmless;
    }

    /* F1 */
    delete_index *index;
    scratch_table_commit(table, builder);
    manifest_list list = scratch_table_manifests(table);
    assert_ok(delete_index_read(&index, table->io, table->metadata, &list, table->arena, &err));
    assert_int_equal(delete_index_find(index, scratch_table_entry(table, "ab"))->file.content,
                     CONTENT_EQUALITY_DELETES);
}

static void r25_an_equality_delete_on_a_dropped_column_is_refused(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    scratch_table_edit(table, "{'current-schema-id':1,'schemas':["
                              "{'schema-id':0,'fields':[{'id':3,'name':'price','type':'double'}]},"
                              "{'schema-id':1,'fields':[{'id':2,'name':'region','type':'string'}]}]}");
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    add_deletes(table, CONTENT_EQUALITY_DELETES, "x", NULL);
    assert_fails(attempt(table, builder, &err), NV_REFUSED, "may delete rows of");
}

static void r3_f9_lost_rows_and_duplicates_are_refused(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    snapshot_builder_remove_file(builder, scratch_table_entry(table, "k"));
    assert_fails(attempt(table, builder, &err), NV_REFUSED, "30 rows with 20");
    assert_fails(attempt(table, plan_merge(table, "a", "a", "aa"), &err), NV_REFUSED, "more than once");
    builder = plan_merge(table, "a", "b", "ab");
    scratch_table_append(table, scratch_file(table, "a", "x"));
    assert_fails(attempt(table, builder, &err), NV_REFUSED, "a was added to the table more than once");
}

static void c1_c6_c10_the_table_and_branch_must_be_the_planned_ones(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    const table_metadata *base = table->metadata;
    snapshot_builder *builder = plan_merge(table, "a", "b", "ab");
    scratch_table_edit(table, "{'table-uuid':'other'}");
    assert_fails(attempt(table, builder, &err), NV_REFUSED, "replaced");
    table->metadata = base;
    scratch_table_edit(table, "{'format-version':3}");
    assert_fails(attempt(table, builder, &err), NV_REFUSED, "format v3");

    table->metadata = base;
    snapshot_ref ref = *table_metadata_ref(base, MAIN_BRANCH);
    table_change change = table_change_new(base, table->arena);
    ref.min_snapshots_to_keep = (optional_int){true, 9};
    table_change_set_ref(&change, &ref);
    table_change_set_ref(&change, &(snapshot_ref){.name = "v1", .snapshot_id = ref.snapshot_id, .is_tag = true});
    scratch_table_apply(table, &change);
    scratch_table_commit(table, builder);
    assert_int_equal(table_metadata_ref(table->metadata, MAIN_BRANCH)->min_snapshots_to_keep.value, 9); /* C3 */
    assert_fails(attempt(table, builder, &err), NV_OUTCOME_UNKNOWN, "earlier attempt");
    assert_fails(snapshot_builder_new(&builder, SNAPSHOT_APPEND, table->io, table->metadata, "v1", table->arena, &err),
                 NV_REFUSED, "is a tag");
}

static void m3_a_manifest_rewrite_keeps_exactly_the_live_entries(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    fill(table);
    assert_fails(attempt(table, plan_manifest_rewrite(table, 1), &err), NV_REFUSED, "3 entries");
    snapshot_builder *winner = plan_manifest_rewrite(table, 0);
    snapshot_builder *loser = plan_manifest_rewrite(table, 0);
    scratch_table_append(table, scratch_file(table, "late", "x"));
    scratch_table_commit(table, winner);
    assert_live(table, "a k b y late");
    assert_int_equal(scratch_table_manifests(table).count, 2);
    assert_int_equal(scratch_table_entry(table, "b")->data_sequence_number, 2);
    assert_fails(attempt(table, loser, &err), NV_REFUSED, "another writer replaced manifest");
}

static void manifests_roll_at_the_target_and_filter_in_parallel(void **state)
{
    enum { FILES = 6000, TARGET = 40000 };
    scratch_table *table = *state;
    scratch_table_edit(table, "{'properties':{'commit.manifest.target-size-bytes':'40000'}}");
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
    for (int i = 0; i < FILES; i++) {
        g_autofree char *path = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)&i, sizeof i);
        data_file file = scratch_file(table, path, "x");
        snapshot_builder_add_file(builder, &file);
    }
    scratch_table_commit(table, builder);
    manifest_list list = scratch_table_manifests(table);
    assert_true(list.count > 3);
    for (size_t i = 0; i + 1 < list.count; i++)
        assert_in_range(list.manifests[i].length, TARGET * 0.8, TARGET * 1.5);

    size_t count;
    const manifest_entry *entries = scratch_table_entries(table, 0, &count);
    data_file merged = scratch_file(table, "merged", "x");
    merged.record_count *= FILES / 2;
    builder = scratch_table_begin(table, SNAPSHOT_REWRITE_FILES);
    snapshot_builder_add_file(builder, &merged);
    for (size_t i = 0; i < count; i += 2)
        snapshot_builder_remove_file(builder, &entries[i]);
    scratch_table_commit(table, builder);
    scratch_table_entries(table, 0, &count);
    assert_int_equal(count, FILES / 2 + 1);
}

static void v1_manifests_keep_number_zero_after_an_upgrade(void **state)
{
    scratch_table *table = *state;
    scratch_table_recreate(table, 1, NULL, "[{'name':'region','transform':'identity','source-id':2}]");
    fill(table);
    scratch_table_append(table, scratch_file(table, "c", "x"));
    scratch_table_commit(table, plan_merge(table, "a", "b", "ab"));
    scratch_table_edit(table, "{'format-version':2,'last-sequence-number':0}");
    scratch_table_commit(table, plan_merge(table, "k", "c", "kc"));
    assert_live(table, "ab kc y");
    assert_int_equal(scratch_table_entry(table, "ab")->data_sequence_number, 0);
    assert_int_equal(scratch_table_entry(table, "kc")->data_sequence_number, 0);
    assert_int_equal(scratch_table_entry(table, "kc")->manifest->min_sequence_number, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(m2_m4_m6_r5_a_rewrite_records_every_number),
        unit_test_on_table(c14_the_summary_counts_from_the_parent),
        unit_test_on_table(f4_c7_a_retry_reads_only_what_is_new),
        unit_test_on_table(f4_inputs_are_found_again_after_their_manifests_change),
        unit_test_on_table(r1_a_removed_input_or_a_rollback_is_refused),
        unit_test_on_table(r2_only_deletes_that_would_miss_the_output_are_refused),
        unit_test_on_table(r25_an_equality_delete_on_a_dropped_column_is_refused),
        unit_test_on_table(r3_f9_lost_rows_and_duplicates_are_refused),
        unit_test_on_table(c1_c6_c10_the_table_and_branch_must_be_the_planned_ones),
        unit_test_on_table(m3_a_manifest_rewrite_keeps_exactly_the_live_entries),
        unit_test_on_table(manifests_roll_at_the_target_and_filter_in_parallel),
        unit_test_on_table(v1_manifests_keep_number_zero_after_an_upgrade),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
