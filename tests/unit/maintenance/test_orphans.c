#include "base/units.h"
#include "maintenance/job.h"
#include "maintenance/orphans/orphans.h"
#include "support/lake.h"

#include <stdio.h>
#include <unistd.h>
#include <utime.h>

#define STRAY "data/stray.parquet"
#define METADATA_FORMAT "{\"table-uuid\": \"%s\", \"metadata-log\": [{\"metadata-file\": \"%s\"}]}"
#define FLINK_JOB "0123456789abcdef0123456789abcdef"

static operation_result orphans(test_lake *lake, const char *assignments)
{
    return lake_run(lake, orphans_run, orphans_settings(), (orphans_options){0}, assignments);
}

/* Adds STRAY, and moves the clock until every file is old. */
static void litter(test_lake *lake)
{
    lake_write(lake, STRAY, "stray");
    lake->clock.now_ms += 30 * NV_DAY_MS;
}

static void set_modified(test_lake *lake, const char *path, int64_t time_ms)
{
    assert_int_equal(utime(lake_path(lake, path), &(struct utimbuf){.modtime = time_ms / 1000}), 0);
}

static void assert_only_stray_goes(test_lake *lake, const char *assignments)
{
    assert_outcome(orphans(lake, assignments), OUTCOME_SUCCESS, "deleted 1 unreferenced file (5 B)");
    assert_false(lake_has(lake, STRAY));
}

static void assert_nothing_goes(test_lake *lake, const char *assignments, operation_outcome outcome, const char *words)
{
    int files = lake_count(lake, "*");
    assert_outcome(orphans(lake, assignments), outcome, words);
    assert_int_equal(lake_count(lake, "*"), files);
}

static void o1_o4_o7_history_hints_hidden_files_and_siblings_stay(void **state)
{
    test_lake *lake = *state;
    lake_append(lake);
    lake_land(lake, lake_compaction(lake));
    lake_patch(lake,
               nv_arena_printf(lake->arena,
                               "{'statistics': [{'snapshot-id': 1, 'statistics-path': '%s', 'file-size-in-bytes': 1}]}",
                               lake_write(lake, "metadata/a.stats", "s")));
    lake_write(lake, "metadata/version-hint.text", "1");
    lake_write(lake, "_SUCCESS", "");
    lake_write(lake, "data/.staging/x.parquet", "");
    lake_write(lake, "../orders2/x.parquet", "");
    assert_int_equal(symlink(lake_path(lake, "../orders2"), lake_path(lake, "link")), 0);
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "no file is older than 7 days");
    litter(lake);
    lake->context.dry_run = true;
    assert_nothing_goes(lake, "", OUTCOME_PLANNED, "would delete 1 ");
    lake->context.dry_run = false;
    assert_only_stray_goes(lake, "");
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "in use");
    lake_assert_sound(lake);
}

static void o7_a_partition_folder_is_not_hidden(void **state)
{
    test_lake *lake = *state;
    lake_patch(lake, "{'partition-specs': [{'spec-id': 0, 'fields': ["
                     "{'source-id': 2, 'field-id': 1000, 'name': '_p', 'transform': 'identity'}]}]}");
    lake_write(lake, "data/_p=1/x.parquet", "");
    lake_write(lake, "data/_q=1/x.parquet", "");
    litter(lake);
    assert_detail(orphans(lake, ""), "deleted_files", 2);
    assert_true(lake_has(lake, "data/_q=1/x.parquet"));
}

static void o2_o3_a_file_is_known_under_every_spelling(void **state)
{
    test_lake *lake = *state;
    nv_arena *arena = lake->arena;
    lake_register(lake, nv_arena_printf(arena, "file:%s", lake_write(lake, "data/a%2Fb +#?.parquet", "")), 0);
    lake_register(lake, nv_arena_printf(arena, "file://%s", lake_write(lake, "data//b.parquet", "")), 0);
    lake_register(lake, lake_write(lake, "data/../data/./c.parquet", ""), 0);
    assert_int_equal(symlink(lake->location, lake_path(lake, "../alias")), 0);
    lake_register(lake, lake_write(lake, "../alias/data/d.parquet", ""), 0);
    assert_int_equal(symlink(lake_write(lake, "data/target.parquet", ""), lake_path(lake, "data/e.parquet")), 0);
    lake_register(lake, lake_path(lake, "data/e.parquet"), 0);
    lake_write(lake, "data/f.parquet", "");
    lake_register(lake, "relative/to/the/writer/f.parquet", 0);
    litter(lake);
    assert_only_stray_goes(lake, "");
}

static void o2_a_prefix_mismatch_stops_the_run_until_it_is_explained(void **state)
{
    test_lake *lake = *state;
    lake_register(lake, nv_arena_printf(lake->arena, "hdfs://node%s", lake_write(lake, "data/a.parquet", "")), 0);
    litter(lake);
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "hdfs://node");
    assert_nothing_goes(lake, "equal_schemes=hdfs=file", OUTCOME_SKIPPED, "mismatch");
    assert_only_stray_goes(lake, "prefix_mismatch_mode=IGNORE");
}

static void o2_declared_aliases_are_equal(void **state)
{
    test_lake *lake = *state;
    lake_register(lake, nv_arena_printf(lake->arena, "nfs://%s", lake_write(lake, "data/a.parquet", "")), 0);
    litter(lake);
    assert_only_stray_goes(lake, "equal_schemes=x=y;cifs,nfs=file");
}

static void o4_o6_only_the_tables_own_folders_are_swept(void **state)
{
    test_lake *lake = *state;
    const char *elsewhere = lake_write(lake, "../../shared/stray.parquet", "stray");
    const char *shared = nv_arena_printf(lake->arena, "location=%s/shared", lake->folder);
    litter(lake);
    assert_nothing_goes(lake, shared, OUTCOME_SKIPPED, "outside the table's location");
    lake_set_property(lake, "write.data.path", strchr(shared, '/'));
    assert_only_stray_goes(lake, "");
    assert_true(lake_has(lake, elsewhere));
    assert_only_stray_goes(lake, shared);
    assert_false(lake_has(lake, elsewhere));

    lake_patch(lake, nv_arena_printf(lake->arena, "{'location': '%s'}", lake->folder));
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "warehouse");
    lake_patch(lake, "{'location': 's3://bucket/'}");
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "root of a bucket");
}

static void o5_a_known_table_inside_the_location_is_protected(void **state)
{
    test_lake *lake = *state;
    lake_create(lake, "inner", lake_path(lake, "inner"), 2);
    litter(lake);
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "db.inner");
}

static void o5_metadata_of_an_unknown_table_or_a_second_catalog_stops_the_run(void **state)
{
    test_lake *lake = *state;
    lake_append(lake);
    const table_metadata *metadata = lake_load(lake);
    const char *file = "metadata/00002-other.metadata.json";
    litter(lake);
    lake_write(lake, file, nv_arena_printf(lake->arena, METADATA_FORMAT, "another-uuid", ""));
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "another-uuid");
    lake_write(lake, file, nv_arena_printf(lake->arena, METADATA_FORMAT, metadata->uuid, metadata->metadata_location));
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "second catalog");
    lake_write(lake, file, nv_arena_printf(lake->arena, METADATA_FORMAT, metadata->uuid, "00001-fork.metadata.json"));
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "second catalog");

    /* A commit that lost its race is only litter. */
    lake_write(lake, file,
               nv_arena_printf(lake->arena, METADATA_FORMAT, metadata->uuid, metadata->metadata_log[0].path));
    assert_detail(orphans(lake, ""), "deleted_files", 2);
}

static void o8_flinks_pending_manifests_and_their_files_stay(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    snapshot_builder *pending = lake_builder(lake, SNAPSHOT_APPEND, MAIN_BRANCH);
    data_file file = lake_data_file(lake, lake_write(lake, "data/pending.parquet", "PAR1"), 0);
    snapshot_builder_add_file(pending, &file);
    table_change change;
    assert_ok(snapshot_builder_build(&change, pending, lake_load(lake), lake->arena, &err));
    size_t count;
    const written_file *written = snapshot_builder_files(pending, &count);
    const char *manifest = lake_path(lake, "metadata/" FLINK_JOB "-operator-00000-0-7-00001.avro");
    for (size_t i = 0; i < count; i++)
        assert_int_equal(strstr(written[i].location, "/snap-") ? remove(written[i].location)
                                                               : rename(written[i].location, manifest),
                         0);

    snapshot_builder *checkpoint = lake_builder(lake, SNAPSHOT_APPEND, MAIN_BRANCH);
    snapshot_builder_set_summary(checkpoint, "flink.job-id", FLINK_JOB);
    lake_land(lake, checkpoint);
    litter(lake);
    assert_only_stray_goes(lake, "");
}

static void o9_young_files_and_files_of_unknown_age_stay(void **state)
{
    test_lake *lake = *state;
    litter(lake);
    set_modified(lake, lake_write(lake, "data/young.parquet", ""), lake->clock.now_ms - NV_HOUR_MS);
    set_modified(lake, lake_write(lake, "data/timeless.parquet", ""), 0);
    assert_nothing_goes(lake, "older_than=23h", OUTCOME_FAILED, "--force");
    operation_result result = orphans(lake, "older_than=24h");
    assert_detail(result, "deleted_files", 1);
    assert_detail(result, "kept_unknown_age", 1);
}

static void o9_a_running_jobs_files_stay_whatever_their_age(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    maintenance_job *job;
    assert_ok(job_begin(&job, &lake->context, "compact", lake_load(lake), NULL, &err));
    lake_write(lake, nv_arena_printf(lake->arena, "data/%s-00001.parquet", job->name_prefix), "");
    lake_write(lake, "metadata/attempt-m0.avro", "");
    litter(lake);
    assert_only_stray_goes(lake, "");
    job_end(job);
    assert_detail(orphans(lake, ""), "deleted_files", 2);
}

static void rival_imports_stray(void *lake)
{
    lake_register(lake, lake_path(lake, STRAY), 0);
}

static void o10_a_file_imported_during_the_listing_stays(void **state)
{
    test_lake *lake = *state;
    litter(lake);
    lake->store.after_listing = rival_imports_stray;
    assert_outcome(orphans(lake, ""), OUTCOME_SKIPPED, "in use");
    lake_assert_sound(lake);
}

static void o1_o10_any_doubt_ends_the_run_before_the_first_delete(void **state)
{
    test_lake *lake = *state;
    lake_append(lake);
    const char *old_list = lake_load(lake)->snapshots[0].manifest_list;
    lake_append(lake);
    litter(lake);
    lake->store.fail_listing_at = "*/1.parquet";
    assert_nothing_goes(lake, "", OUTCOME_FAILED, "injected");
    lake->store.fail_listing_at = NULL;
    lake->store.omit_from_listing = lake_load(lake)->metadata_location;
    assert_nothing_goes(lake, "", OUTCOME_FAILED, "lacks the current metadata file");
    lake->store.omit_from_listing = NULL;
    assert_int_equal(truncate(old_list, 100), 0);
    assert_nothing_goes(lake, "", OUTCOME_FAILED, old_list);
    lake_set_property(lake, "gc.enabled", "false");
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "gc.enabled");
}

static void a_commit_that_trims_the_log_leaves_a_second_run_nothing_to_do(void **state)
{
    test_lake *lake = *state;
    lake_set_property(lake, "write.metadata.previous-versions-max", "1");
    lake_append(lake);
    lake->clock.now_ms += 30 * NV_DAY_MS;
    assert_detail(orphans(lake, ""), "deleted_files", 1);
    lake_append(lake);
    set_modified(lake, lake_load(lake)->metadata_location, lake->clock.now_ms);
    assert_nothing_goes(lake, "", OUTCOME_SKIPPED, "only just left the metadata log");
    lake->clock.now_ms += 2 * NV_HOUR_MS;
    assert_detail(orphans(lake, ""), "deleted_files", 1);
}

static void more_orphans_than_memory_holds_are_deleted_in_passes(void **state)
{
    enum { STRAYS = 1500 };
    test_lake *lake = *state;
    for (int i = 1; i < STRAYS; i++)
        lake_write(lake, nv_arena_printf(lake->arena, "data/%0200d", i), "");
    litter(lake);
    lake->budget.limit = lake->budget.used + 512 * NV_KB;
    lake->context.dry_run = true;
    assert_in_range(json_integer_value(json_object_get(orphans(lake, "").details, "deleted_files")), 1, STRAYS - 1);
    lake->budget.limit = lake->budget.used + 512 * NV_KB;
    lake->context.dry_run = false;
    assert_detail(orphans(lake, ""), "deleted_files", STRAYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_lake(o1_o4_o7_history_hints_hidden_files_and_siblings_stay),
        unit_test_in_lake(o7_a_partition_folder_is_not_hidden),
        unit_test_in_lake(o2_o3_a_file_is_known_under_every_spelling),
        unit_test_in_lake(o2_a_prefix_mismatch_stops_the_run_until_it_is_explained),
        unit_test_in_lake(o2_declared_aliases_are_equal),
        unit_test_in_lake(o4_o6_only_the_tables_own_folders_are_swept),
        unit_test_in_lake(o5_a_known_table_inside_the_location_is_protected),
        unit_test_in_lake(o5_metadata_of_an_unknown_table_or_a_second_catalog_stops_the_run),
        unit_test_in_lake(o8_flinks_pending_manifests_and_their_files_stay),
        unit_test_in_lake(o9_young_files_and_files_of_unknown_age_stay),
        unit_test_in_lake(o9_a_running_jobs_files_stay_whatever_their_age),
        unit_test_in_lake(o10_a_file_imported_during_the_listing_stays),
        unit_test_in_lake(o1_o10_any_doubt_ends_the_run_before_the_first_delete),
        unit_test_in_lake(a_commit_that_trims_the_log_leaves_a_second_run_nothing_to_do),
        unit_test_in_lake(more_orphans_than_memory_holds_are_deleted_in_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
