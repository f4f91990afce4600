#include "base/random.h"
#include "base/units.h"
#include "maintenance/rewrite_manifests/entry_sort.h"
#include "maintenance/rewrite_manifests/rewrite_manifests.h"
#include "support/lake.h"

#define TARGET_SIZE "commit.manifest.target-size-bytes"

static operation_result rewrite(test_lake *lake, const char *assignments)
{
    return lake_run(lake, rewrite_manifests_run, rewrite_manifests_settings(), rewrite_manifests_options_default(),
                    assignments);
}

/* One entry in each partition from 0, dealt out over the manifests like cards. */
static void scatter(test_lake *lake, int manifests, int entries_each)
{
    data_file file = lake_data_file(lake, NULL, 0);
    for (int i = 0; i < manifests; i++) {
        snapshot_builder *builder = lake_builder(lake, SNAPSHOT_APPEND, MAIN_BRANCH);
        for (int j = 0; j < entries_each; j++) {
            nv_uuid name = nv_random_uuid();
            value partition = value_of_integer((int64_t)j * manifests + i);
            file.path = name.text;
            file.partition = &partition;
            snapshot_builder_add_file(builder, &file);
        }
        lake_land(lake, builder);
    }
}

static const manifest_entry *find_entry(const lake_snapshot *snapshot, const char *path)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        if (strcmp(snapshot->entries[i].file.path, path) == 0)
            return &snapshot->entries[i];
    }
    fail_msg("%s is gone", path);
    abort();
}

static void m2_m3_m5_entries_keep_their_numbers_and_their_content_apart(void **state)
{
    test_lake *lake = *state;
    assert_outcome(rewrite(lake, ""), OUTCOME_SKIPPED, "no manifests");
    for (int i = 0; i < 4; i++) {
        snapshot_builder *builder = lake_builder(lake, SNAPSHOT_APPEND, MAIN_BRANCH);
        data_file file = lake_data_file(lake, nv_arena_printf(lake->arena, "%d.parquet", i), -i);
        file.content = i % 2 ? CONTENT_POSITION_DELETES : CONTENT_DATA;
        file.metrics.value_counts = (field_counts){&(field_count){1, i}, 1};
        snapshot_builder_add_file(builder, &file);
        lake_land(lake, builder);
    }
    lake_snapshot before = lake_scan(lake);
    assert_outcome(rewrite(lake, "min_input_manifests=5"), OUTCOME_SKIPPED, "only 4 manifests");
    lake->context.dry_run = true;
    assert_outcome(rewrite(lake, ""), OUTCOME_PLANNED, "would rewrite 4 manifests into about 2");
    lake->context.dry_run = false;
    assert_outcome(rewrite(lake, ""), OUTCOME_SUCCESS, "rewrote 4 manifests into 2");

    lake_snapshot after = lake_scan(lake);
    assert_int_equal(after.count, before.count);
    for (size_t i = 0; i < before.count; i++) {
        const manifest_entry *old = &before.entries[i];
        const manifest_entry *kept = find_entry(&after, old->file.path);
        assert_int_equal(kept->status, ENTRY_EXISTING);
        assert_int_equal(kept->snapshot_id, old->snapshot_id);
        assert_int_equal(kept->data_sequence_number, old->data_sequence_number);
        assert_int_equal(kept->file_sequence_number, old->file_sequence_number);
        assert_true(json_equal(nv_json_own(lake->arena, data_file_to_json(&kept->file)),
                               nv_json_own(lake->arena, data_file_to_json(&old->file))));
    }
    assert_outcome(rewrite(lake, ""), OUTCOME_SKIPPED, "would not improve the 2 manifests");
}

static void f9_a_file_listed_twice_stays_listed_twice(void **state)
{
    test_lake *lake = *state;
    lake_register(lake, "twice.parquet", 0);
    lake_register(lake, "twice.parquet", 0);
    assert_outcome(rewrite(lake, ""), OUTCOME_SUCCESS, "into 1");
    assert_int_equal(lake_scan(lake).count, 2);
}

static void f14_entries_stay_in_manifests_of_their_own_spec(void **state)
{
    test_lake *lake = *state;
    scatter(lake, 2, 1);
    lake_patch(
        lake,
        "{'default-spec-id': 1, 'partition-specs': [{'spec-id': 1, 'fields': []},"
        "{'spec-id': 0, 'fields': [{'source-id': 2, 'field-id': 1000, 'name': 'part', 'transform': 'identity'}]}]}");
    scatter(lake, 3, 1);
    assert_outcome(rewrite(lake, "spec_id=7"), OUTCOME_FAILED, "no partition spec 7");
    assert_outcome(rewrite(lake, "sort_by=part"), OUTCOME_FAILED, "not a field of partition spec 1");
    assert_outcome(rewrite(lake, "spec_id=0 sort_by=part"), OUTCOME_SUCCESS, "rewrote 2 manifests into 1");
    assert_outcome(rewrite(lake, ""), OUTCOME_SUCCESS, "rewrote 3 manifests into 1");
    manifest_list list = lake_scan(lake).list;
    assert_int_equal(list.count, 2);
    for (size_t i = 0; i < list.count; i++)
        assert_int_equal(manifest_live_files(&list.manifests[i]), list.manifests[i].spec_id == 0 ? 2 : 3);
}

static void f15_scattered_manifests_come_out_clustered_and_near_the_target(void **state)
{
    enum { TARGET = 32 << 10 };
    test_lake *lake = *state;
    scatter(lake, 5, 1200);
    lake_set_property(lake, TARGET_SIZE, nv_arena_printf(lake->arena, "%d", TARGET));
    assert_outcome(rewrite(lake, ""), OUTCOME_SUCCESS, "rewrote 5 manifests");
    lake_snapshot after = lake_scan(lake);
    assert_int_equal(after.count, 6000);
    for (size_t i = 0; i < after.count; i++)
        assert_int_equal(after.entries[i].file.partition[0].integer, i);
    for (size_t i = 0; i + 1 < after.list.count; i++)
        assert_in_range(after.list.manifests[i].length, TARGET * 3 / 4, TARGET * 5 / 4);
    assert_outcome(rewrite(lake, ""), OUTCOME_SKIPPED, "would not improve");

    /* Full manifests are not rewritten for the sake of a few new ones. */
    scatter(lake, 2, 1);
    assert_in_range(json_integer_value(json_object_get(rewrite(lake, "").details, "rewritten_manifests")), 2, 3);
    assert_outcome(rewrite(lake, ""), OUTCOME_SKIPPED, "would not improve");
}

static void f6_a_target_that_cannot_be_met_is_tried_once(void **state)
{
    test_lake *lake = *state;
    scatter(lake, 1, 3);
    lake_set_property(lake, TARGET_SIZE, "100");
    assert_outcome(rewrite(lake, ""), OUTCOME_SUCCESS, "rewrote 1 manifest");
    assert_outcome(rewrite(lake, ""), OUTCOME_SKIPPED, "");
}

static nv_status expect_next_partition(void *next, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    assert_int_equal(entry->file.partition[0].integer, (*(int64_t *)next)++);
    return NV_OK;
}

static void f15_entries_that_do_not_fit_in_memory_are_sorted_in_passes(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    scatter(lake, 4, 500);
    const table_metadata *metadata = lake_load(lake);
    manifest_group group = {metadata->spec, lake_scan(lake).list, (const size_t[]){0}};
    size_t peaks[2];
    for (size_t tight = 0; tight < 2; tight++) {
        int64_t next = 0;
        lake->budget.peak = lake->budget.used;
        assert_ok(entry_sort_visit(lake->context.io, metadata, &group, tight ? 128 * NV_KB : NV_GB,
                                   expect_next_partition, &next, &err));
        assert_int_equal(next, 2000);
        peaks[tight] = lake->budget.peak;
    }
    assert_true(peaks[1] + 512 * NV_KB < peaks[0]);
}

static void m3_an_append_meanwhile_is_kept(void **state)
{
    test_lake *lake = *state;
    scatter(lake, 3, 1);
    lake->catalog.rival = lake_rival_appends;
    lake->catalog.races = 1;
    assert_outcome(rewrite(lake, ""), OUTCOME_SUCCESS, "rewrote 3 manifests into 1");
    assert_int_equal(lake_scan(lake).count, 4);
}

static void m3_a_manifest_replaced_meanwhile_is_a_conflict(void **state)
{
    test_lake *lake = *state;
    lake_append(lake);
    lake_append(lake);
    lake->catalog.rival = lake_rival_compacts;
    lake->catalog.races = 1;
    assert_outcome(rewrite(lake, ""), OUTCOME_CONFLICT, ".avro");
    assert_int_equal(lake_scan(lake).count, 1);
}

static void c7_a_failure_half_way_leaves_no_file(void **state)
{
    test_lake *lake = *state;
    scatter(lake, 2, 3);
    lake_set_property(lake, TARGET_SIZE, "100");
    int files = lake_count(lake, "*");
    lake->store.fail_creates = "*-m2.avro";
    assert_outcome(rewrite(lake, ""), OUTCOME_FAILED, "injected");
    assert_int_equal(lake_count(lake, "*"), files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_lake(m2_m3_m5_entries_keep_their_numbers_and_their_content_apart),
        unit_test_in_lake(f9_a_file_listed_twice_stays_listed_twice),
        unit_test_in_lake(f14_entries_stay_in_manifests_of_their_own_spec),
        unit_test_in_lake(f15_scattered_manifests_come_out_clustered_and_near_the_target),
        unit_test_in_lake(f6_a_target_that_cannot_be_met_is_tried_once),
        unit_test_in_lake(f15_entries_that_do_not_fit_in_memory_are_sorted_in_passes),
        unit_test_in_lake(m3_an_append_meanwhile_is_kept),
        unit_test_in_lake(m3_a_manifest_replaced_meanwhile_is_a_conflict),
        unit_test_in_lake(c7_a_failure_half_way_leaves_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
