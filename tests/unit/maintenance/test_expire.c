#include "base/units.h"
#include "maintenance/expire/expire.h"
#include "maintenance/job.h"
#include "state/events.h"
#include "support/lake.h"

#include <inttypes.h>
#include <stdio.h>

#define ALL_BUT_HEAD "older_than=0s retain_last=1"

static operation_result expire(test_lake *lake, const char *assignments)
{
    return lake_run(lake, expire_run, expire_settings(), expire_options_default(), assignments);
}

static bool has_snapshot(test_lake *lake, int64_t id)
{
    return table_metadata_snapshot(lake_load(lake), id) != NULL;
}

/* Appends data/0 and data/1, and replaces them with data/2. Returns the first snapshot. */
static int64_t make_compacted(test_lake *lake)
{
    int64_t first = lake_append(lake);
    lake_append(lake);
    lake_land(lake, lake_compaction(lake));
    return first;
}

static void e4_e6_only_files_that_no_retained_snapshot_has_live_are_deleted(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    make_compacted(lake);
    lake_write(lake, "data/.0.parquet.crc", "crc");
    int files = lake_count(lake, "*");
    lake->context.dry_run = true;
    operation_result planned = expire(lake, ALL_BUT_HEAD);
    assert_outcome(planned, OUTCOME_PLANNED, "would expire 2 snapshots and delete 6 files");
    assert_int_equal(lake_count(lake, "*"), files);

    lake->context.dry_run = false;
    operation_result done = expire(lake, ALL_BUT_HEAD);
    assert_outcome(done, OUTCOME_SUCCESS, "expired 2 snapshots");
    assert_true(json_equal(planned.details, done.details));
    assert_int_equal(lake_count(lake, "*/data/*"), 1);
    lake_assert_sound(lake);
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SKIPPED, "within retention");

    state_deletion *deletions;
    size_t count;
    assert_ok(state_deletions_list(&deletions, &count, lake->context.state, &(state_filter){0}, lake->arena, &err));
    assert_int_equal(count, 6);
    assert_non_null(strstr(deletions[0].location, "/snap-"));
    assert_non_null(strstr(deletions[5].location, ".parquet"));
}

static void e3_the_default_keeps_a_week_or_ten_and_a_rewrite_leaves_no_more_to_do(void **state)
{
    test_lake *lake = *state;
    for (int i = 0; i < 12; i++)
        lake_append(lake);
    assert_outcome(expire(lake, ""), OUTCOME_SKIPPED, "7 days, or the newest 10");
    lake->clock.now_ms += 8 * NV_DAY_MS;
    assert_outcome(expire(lake, ""), OUTCOME_SUCCESS, "expired 2 snapshots");
    lake_land(lake, lake_compaction(lake));
    assert_outcome(expire(lake, ""), OUTCOME_SKIPPED, "within retention");
    lake->clock.now_ms += 2 * NV_HOUR_MS;
    assert_outcome(expire(lake, ""), OUTCOME_SUCCESS, "expired 1 snapshot");
}

static void e2_e3_refs_keep_their_snapshots_by_their_own_settings(void **state)
{
    test_lake *lake = *state;
    int64_t ids[6];
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        ids[i] = lake_append(lake);
    lake_land(lake, lake_compaction(lake));
    lake_set_ref(lake, (snapshot_ref){"tag", ids[0], .is_tag = true});
    lake_set_ref(lake, (snapshot_ref){"branch", ids[3], .min_snapshots_to_keep = {true, 2}});
    lake_set_ref(lake, (snapshot_ref){"stale", ids[4], .is_tag = true, .max_ref_age_ms = {true, 1}});
    lake_set_property(lake, "history.expire.min-snapshots-to-keep", "0"); /* F16 */
    assert_outcome(expire(lake, "older_than=0s"), OUTCOME_SUCCESS, "expired 3 snapshots, 1 ref");
    assert_true(has_snapshot(lake, ids[0]) && has_snapshot(lake, ids[2]) && has_snapshot(lake, ids[3]));
    assert_null(table_metadata_ref(lake_load(lake), "stale"));
    assert_false(lake_has(lake, "data/4.parquet"));
    lake_assert_sound(lake);
}

static void e3_e11_a_rolled_back_snapshot_stays_for_its_age_and_then_its_grace(void **state)
{
    test_lake *lake = *state;
    int64_t first = lake_append(lake);
    int64_t second = lake_append(lake);
    lake->clock.now_ms += 3 * NV_DAY_MS;
    lake_set_ref(lake, (snapshot_ref){MAIN_BRANCH, first, .is_tag = false});
    assert_outcome(expire(lake, "older_than=1d retain_last=1"), OUTCOME_SKIPPED, "only just superseded");
    lake->clock.now_ms += 2 * NV_HOUR_MS;
    assert_outcome(expire(lake, "retain_last=1"), OUTCOME_SKIPPED, "within retention");
    assert_outcome(expire(lake, "older_than=1d retain_last=1"), OUTCOME_SUCCESS, "expired 1 snapshot");
    assert_false(has_snapshot(lake, second));
    lake_assert_sound(lake);
}

static void e8_the_chain_to_each_writers_checkpoint_stays_for_a_limited_time(void **state)
{
    test_lake *lake = *state;
    static const char *const KEYS[] = {"flink.job-id", "flink.job-id", "kafka.connect.offsets.topic.group"};
    int64_t ids[G_N_ELEMENTS(KEYS)];
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        snapshot_builder *builder = lake_builder(lake, SNAPSHOT_APPEND, MAIN_BRANCH);
        snapshot_builder_set_summary(builder, KEYS[i], "writer");
        ids[i] = lake_land(lake, builder);
        lake->clock.now_ms += NV_DAY_MS;
    }
    lake_append(lake);
    operation_result result = expire(lake, ALL_BUT_HEAD);
    assert_outcome(result, OUTCOME_SUCCESS, "expired 1 snapshot");
    assert_detail(result, "kept_for_checkpoints", 2);
    assert_outcome(expire(lake, ALL_BUT_HEAD " max_checkpoint_age=36h"), OUTCOME_SUCCESS, "expired 1 snapshot");
    assert_true(has_snapshot(lake, ids[2]));
}

static void e11_a_job_holds_its_chain_only_while_it_runs(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake_append(lake);
    int64_t planned = lake_append(lake);
    const table_metadata *metadata = lake_load(lake);
    maintenance_job *job;
    assert_ok(job_begin(&job, &lake->context, "compact", metadata, table_metadata_snapshot(metadata, planned), &err));
    lake_append(lake);
    lake_append(lake);
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SUCCESS, "expired 1 snapshot");
    job_end(job);
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SUCCESS, "expired 2 snapshots");
}

static void named_snapshots_expire_unless_they_are_needed(void **state)
{
    test_lake *lake = *state;
    int64_t first = lake_append(lake);
    int64_t head = lake_append(lake);
    assert_outcome(expire(lake, nv_arena_printf(lake->arena, "snapshot_ids=%" PRId64 ",%" PRId64, first, head)),
                   OUTCOME_SKIPPED, "a branch or tag names it");
    assert_outcome(expire(lake, "snapshot_ids=12"), OUTCOME_FAILED, "no snapshot 12");
    assert_outcome(expire(lake, nv_arena_printf(lake->arena, "snapshot_ids=%" PRId64, first)), OUTCOME_SUCCESS,
                   "1 snapshot");
    lake_assert_sound(lake);
}

static void rival_tags_oldest(void *lake)
{
    lake_set_ref(lake, (snapshot_ref){"late", lake_load(lake)->snapshots[0].id, .is_tag = true});
}

static void e5_a_tag_that_appears_meanwhile_keeps_its_files(void **state)
{
    test_lake *lake = *state;
    make_compacted(lake);
    lake->catalog.rival = rival_tags_oldest;
    lake->catalog.races = 1;
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SUCCESS, "expired 1 snapshot");
    assert_false(lake_has(lake, "data/1.parquet"));
    lake_assert_sound(lake);
}

static void rival_registers_old_file(void *lake)
{
    lake_register(lake, nv_arena_printf(((test_lake *)lake)->arena, "file:%s", lake_path(lake, "data//0.parquet")), 0);
}

static void e5_e6_a_file_registered_again_under_another_spelling_stays(void **state)
{
    test_lake *lake = *state;
    make_compacted(lake);
    lake->catalog.rival = rival_registers_old_file;
    lake->catalog.races = 1;
    assert_detail(expire(lake, ALL_BUT_HEAD), "deleted_data_files", 1);
    lake_assert_sound(lake);
}

static void rival_disables_gc(void *lake)
{
    lake_set_property(lake, "gc.enabled", "false");
}

static void e1_gc_is_checked_on_every_attempt(void **state)
{
    test_lake *lake = *state;
    int64_t first = make_compacted(lake);
    lake->catalog.rival = rival_disables_gc;
    lake->catalog.races = 1;
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SKIPPED, "gc.enabled");
    assert_true(has_snapshot(lake, first));
}

static void e4_an_unknown_outcome_deletes_nothing_and_a_lost_reply_is_seen_through(void **state)
{
    test_lake *lake = *state;
    make_compacted(lake);
    lake->catalog.fault = FAULT_LOSE_REQUEST;
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_UNKNOWN, "may or may not");
    lake_assert_sound(lake);
    lake->catalog.fault = FAULT_LOSE_REPLY;
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SUCCESS, "deleted 6 files");
}

static void e5_unreadable_retained_metadata_stops_it_before_the_commit(void **state)
{
    test_lake *lake = *state;
    int64_t first = make_compacted(lake);
    lake->store.fail_reads = lake_scan(lake).list.manifests[0].path;
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_FAILED, lake->store.fail_reads);
    lake->store.fail_reads = NULL;
    assert_true(has_snapshot(lake, first));
    lake_assert_sound(lake);
}

static void e4_broken_history_expires_and_a_failed_delete_is_partial(void **state)
{
    test_lake *lake = *state;
    lake_append(lake);
    const char *first_manifest = lake_scan(lake).list.manifests[0].path;
    make_compacted(lake);
    assert_int_equal(remove(first_manifest), 0);
    lake->store.fail_removes = "*/1.parquet";
    operation_result result = expire(lake, ALL_BUT_HEAD);
    assert_outcome(result, OUTCOME_PARTIAL, "1.parquet");
    assert_non_null(strstr(result.notes[0], first_manifest));
    assert_false(lake_has(lake, "data/2.parquet"));
    lake_assert_sound(lake);
}

static void e6_e9_delete_files_and_statistics_go_only_with_their_last_user(void **state)
{
    test_lake *lake = *state;
    int64_t first = lake_append(lake);
    data_file deletes = lake_data_file(lake, lake_write(lake, "data/deletes.parquet", "PAR1"), 1);
    deletes.content = CONTENT_POSITION_DELETES;
    snapshot_builder *builder = lake_builder(lake, SNAPSHOT_APPEND, MAIN_BRANCH);
    snapshot_builder_add_file(builder, &deletes);
    int64_t second = lake_land(lake, builder);
    int64_t head = lake_append(lake);
#define ENTRY "{'snapshot-id': %" PRId64 ", 'statistics-path': '%s', 'file-size-in-bytes': 1}"
    const char *shared = lake_write(lake, "metadata/shared.stats", "s");
    lake_patch(lake, nv_arena_printf(lake->arena,
                                     "{'statistics': [" ENTRY "," ENTRY "], 'partition-statistics': [" ENTRY "]}",
                                     second, shared, head, shared, first, lake_write(lake, "metadata/old.stats", "s")));
    assert_detail(expire(lake, ALL_BUT_HEAD), "deleted_statistics_files", 1);
    assert_false(lake_has(lake, "metadata/old.stats"));
    assert_int_equal(lake_load(lake)->statistics_count, 1);
    assert_int_equal(lake_scan(lake).count, 3);
    lake_assert_sound(lake);
}

static void e10_only_layout_that_nothing_needs_is_removed(void **state)
{
    test_lake *lake = *state;
    lake_append(lake);
#define ID "{'id': 1, 'name': 'id', 'required': false, 'type': 'long'}"
#define PART "{'id': 2, 'name': 'part', 'required': false, 'type': 'long'}"
    /* Spec 0 still has files, and schema 1 is the last to define its column. */
    lake_patch(
        lake, "{'current-schema-id': 2, 'default-spec-id': 2, 'schemas': ["
              "{'type': 'struct', 'schema-id': 0, 'fields': [" ID "," PART "]},"
              "{'type': 'struct', 'schema-id': 1, 'fields': [" PART "," ID "]},"
              "{'type': 'struct', 'schema-id': 2, 'fields': [" ID "]}], 'partition-specs': ["
              "{'spec-id': 0, 'fields': [{'source-id': 2, 'field-id': 1000, 'name': 'part', 'transform': 'identity'}]},"
              "{'spec-id': 1, 'fields': [{'source-id': 1, 'field-id': 1001, 'name': 'id', 'transform': 'identity'}]},"
              "{'spec-id': 2, 'fields': []}]}");
    lake_append(lake);
    assert_outcome(expire(lake, "clean_expired_metadata=true"), OUTCOME_SUCCESS, "expired 1 partition spec");
    assert_outcome(expire(lake, ALL_BUT_HEAD " clean_expired_metadata=true"), OUTCOME_SUCCESS, "1 snapshot, 1 schema");
    assert_non_null(table_metadata_schema(lake_load(lake), 1));
    lake_assert_sound(lake);
}

static void e12_imported_files_stay_unless_asked_for(void **state)
{
    test_lake *lake = *state;
    for (int asked = 0; asked < 2; asked++) {
        const char *imported = lake_write(lake, "../orders2/imported.parquet", "PAR1");
        lake_register(lake, imported, 0);
        lake_land(lake, lake_compaction(lake));
        operation_result result = expire(lake, asked ? ALL_BUT_HEAD " delete_outside_location=true" : ALL_BUT_HEAD);
        assert_detail(result, "kept_outside_location", !asked);
        assert_int_equal(lake_has(lake, imported), !asked);
    }
}

static void e12_a_table_that_shares_its_location_needs_an_owner(void **state)
{
    test_lake *lake = *state;
    make_compacted(lake);
    lake_create(lake, "twin", nv_arena_printf(lake->arena, "file://%s/", lake->location), 2);
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SKIPPED, "db.twin");
    assert_outcome(expire(lake, ALL_BUT_HEAD " owns_files=true"), OUTCOME_SUCCESS, "expired 2");
}

static void e9_the_next_row_id_outlives_the_snapshots_that_raised_it(void **state)
{
    test_lake *lake = *state;
    make_compacted(lake);
    lake_patch(lake, "{'format-version': 3, 'next-row-id': 70}");
    assert_outcome(expire(lake, ALL_BUT_HEAD), OUTCOME_SUCCESS, "expired");
    assert_int_equal(table_metadata_next_row_id(lake_load(lake)), 70);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_lake(e4_e6_only_files_that_no_retained_snapshot_has_live_are_deleted),
        unit_test_in_lake(e3_the_default_keeps_a_week_or_ten_and_a_rewrite_leaves_no_more_to_do),
        unit_test_in_lake(e2_e3_refs_keep_their_snapshots_by_their_own_settings),
        unit_test_in_lake(e3_e11_a_rolled_back_snapshot_stays_for_its_age_and_then_its_grace),
        unit_test_in_lake(e8_the_chain_to_each_writers_checkpoint_stays_for_a_limited_time),
        unit_test_in_lake(e11_a_job_holds_its_chain_only_while_it_runs),
        unit_test_in_lake(named_snapshots_expire_unless_they_are_needed),
        unit_test_in_lake(e5_a_tag_that_appears_meanwhile_keeps_its_files),
        unit_test_in_lake(e5_e6_a_file_registered_again_under_another_spelling_stays),
        unit_test_in_lake(e1_gc_is_checked_on_every_attempt),
        unit_test_in_lake(e4_an_unknown_outcome_deletes_nothing_and_a_lost_reply_is_seen_through),
        unit_test_in_lake(e5_unreadable_retained_metadata_stops_it_before_the_commit),
        unit_test_in_lake(e4_broken_history_expires_and_a_failed_delete_is_partial),
        unit_test_in_lake(e6_e9_delete_files_and_statistics_go_only_with_their_last_user),
        unit_test_in_lake(e10_only_layout_that_nothing_needs_is_removed),
        unit_test_in_lake(e12_imported_files_stay_unless_asked_for),
        unit_test_in_lake(e12_a_table_that_shares_its_location_needs_an_owner),
        unit_test_in_lake(e9_the_next_row_id_outlives_the_snapshots_that_raised_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
