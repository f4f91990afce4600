#include "base/units.h"
#include "maintenance/commit.h"
#include "maintenance/removal.h"
#include "state/events.h"
#include "support/lake.h"

#define OUTPUT "data/2.parquet"

/* Compacts two files into OUTPUT as an operation would, discarding it after a failure. */
static nv_status compact_two(test_lake *lake, nv_error *err)
{
    lake_append(lake);
    lake_append(lake);
    const table_metadata *planned = lake_load(lake);
    const table_metadata *committed;
    snapshot_builder *builder = lake_compaction(lake);
    g_autoptr(maintenance_job) job = NULL;
    NV_TRY(job_begin(&job, &lake->context, "compact", planned, table_metadata_head(planned, MAIN_BRANCH), err));
    nv_status status = commit_snapshot(&committed, job, planned, builder, lake->arena, err);
    if (status == NV_OK)
        assert_non_null(table_metadata_snapshot(committed, snapshot_builder_id(builder)));
    else
        removal_discard(job, (const char *[]){lake_path(lake, OUTPUT)}, 1);
    return status;
}

static size_t active_job_count(test_lake *lake)
{
    nv_error err;
    active_jobs active;
    assert_ok(jobs_find_active(&active, &lake->context, lake_load(lake), lake->arena, &err));
    return active.count;
}

static const char *only_event_outcome(test_lake *lake)
{
    nv_error err;
    state_event *events;
    size_t count;
    assert_ok(state_events_list(&events, &count, lake->context.state, &(state_filter){0}, lake->arena, &err));
    assert_int_equal(count, 1);
    return events[0].outcome;
}

/* Only the appends' own files are there: one data file, manifest and list each, and the metadata files. */
static void assert_no_trace(test_lake *lake)
{
    const table_metadata *metadata = lake_load(lake);
    assert_false(lake_has(lake, OUTPUT));
    assert_int_equal(lake_count(lake, "*"), 3 * metadata->snapshot_count + metadata->metadata_log_count + 1);
    assert_int_equal(active_job_count(lake), 0);
    lake_assert_sound(lake);
}

static void c4_c7_lost_races_are_retried_and_leave_no_attempt_files(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.rival = lake_rival_appends;
    lake->catalog.races = 3;
    assert_ok(compact_two(lake, &err));
    assert_int_equal(lake->catalog.commits, 4);
    assert_int_equal(lake_scan(lake).count, 1 + 3);
    assert_int_equal(lake_count(lake, "*/snap-*"), lake_load(lake)->snapshot_count);
    assert_int_equal(active_job_count(lake), 0);
    lake_assert_sound(lake);
}

static void c4_retries_end_where_the_table_says(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake_set_property(lake, "commit.retry.num-retries", "2");
    lake->catalog.rival = lake_rival_appends;
    lake->catalog.races = 100;
    assert_fails(compact_two(lake, &err), NV_CONFLICT, "3 attempts");
    assert_int_equal(lake->catalog.commits, 3);
    assert_no_trace(lake);
}

static void c4_failed_validation_is_a_conflict_without_another_attempt(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.rival = lake_rival_compacts;
    lake->catalog.races = 1;
    assert_fails(compact_two(lake, &err), NV_CONFLICT, ".parquet");
    assert_int_equal(lake->catalog.commits, 1);
    assert_false(lake_has(lake, OUTPUT));
    assert_int_equal(lake_scan(lake).count, 1);
    lake_assert_sound(lake);
}

static void rival_replaces_table(void *lake)
{
    lake_append(lake);
    lake_patch(lake, "{'table-uuid': '00000000-0000-4000-8000-000000000000'}");
}

static void c1_another_table_of_the_same_name_is_left_alone(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.rival = rival_replaces_table;
    lake->catalog.races = 1;
    assert_fails(compact_two(lake, &err), NV_CONFLICT, "another UUID");
    assert_no_trace(lake);
}

static void c7_a_rejected_commit_is_cleaned_up_even_without_gc(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake_set_property(lake, "gc.enabled", "false");
    lake->catalog.fault = FAULT_REJECT;
    assert_fails(compact_two(lake, &err), NV_IO, "said no");
    assert_int_equal(lake->catalog.commits, 1);
    assert_no_trace(lake);
}

static void rival_interrupts(void *lake)
{
    ((test_lake *)lake)->cancelled = true;
}

static void c7_an_interrupted_commit_is_cleaned_up(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.rival = rival_interrupts;
    lake->catalog.races = 1;
    assert_fails(compact_two(lake, &err), NV_CANCELLED, "interrupted");
    lake->cancelled = false;
    assert_no_trace(lake);
}

static void c7_a_failed_clean_up_does_not_fail_the_commit(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.rival = lake_rival_appends;
    lake->catalog.races = 1;
    lake->store.fail_removes = "*";
    assert_ok(compact_two(lake, &err));
    lake_assert_sound(lake);
}

static void c5_a_lost_reply_is_found_to_be_a_success(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.fault = FAULT_LOSE_REPLY;
    assert_ok(compact_two(lake, &err));
    assert_int_equal(lake->catalog.commits, 1);
    assert_int_equal(lake_load(lake)->snapshot_count, 3);
    assert_int_equal(active_job_count(lake), 0);
    lake_assert_sound(lake);
}

static void c6_a_conflict_with_its_own_resent_request_is_a_success(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake_set_property(lake, "commit.retry.num-retries", "0");
    lake->catalog.fault = FAULT_RESEND;
    assert_ok(compact_two(lake, &err));
    assert_int_equal(lake_load(lake)->snapshot_count, 3);
    lake_assert_sound(lake);
}

static void c6_an_outcome_that_cannot_be_learnt_is_resolved_by_a_later_run(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.fault = FAULT_LOSE_REPLY;
    lake->catalog.down_after_commit = true;
    assert_fails(compact_two(lake, &err), NV_OUTCOME_UNKNOWN, "may or may not");
    lake_assert_sound(lake);

    lake->catalog.down_after_commit = false;
    assert_int_equal(active_job_count(lake), 0);
    assert_string_equal(only_event_outcome(lake), "success");
}

static void c5_c6_absence_proves_nothing_even_after_a_conflict(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake->catalog.rival = lake_rival_appends;
    lake->catalog.races = 100;
    lake->catalog.fault = FAULT_LOSE_REQUEST;
    assert_fails(compact_two(lake, &err), NV_OUTCOME_UNKNOWN, "connection was lost");
    assert_int_equal(lake->catalog.commits, 1);
    assert_true(lake_has(lake, OUTPUT));
    assert_int_equal(lake_count(lake, "*/snap-*"), lake_load(lake)->snapshot_count + 1);
    assert_int_equal(active_job_count(lake), 1);

    lake->clock.now_ms += 2 * NV_DAY_MS;
    assert_int_equal(active_job_count(lake), 0);
    assert_string_equal(only_event_outcome(lake), "failed");
    assert_true(lake_has(lake, OUTPUT));
}

static void c6_an_unresolved_job_commits_nothing_more(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake_append(lake);
    const table_metadata *planned = lake_load(lake);
    const table_metadata *committed;
    g_autoptr(maintenance_job) job = NULL;
    assert_ok(job_begin(&job, &lake->context, "compact", planned, NULL, &err));
    lake->catalog.fault = FAULT_LOSE_REQUEST;
    assert_fails(commit_snapshot(&committed, job, planned, lake_compaction(lake), lake->arena, &err),
                 NV_OUTCOME_UNKNOWN, "lost");
    lake->catalog.fault = FAULT_NONE;
    assert_fails(commit_snapshot(&committed, job, planned, lake_compaction(lake), lake->arena, &err),
                 NV_OUTCOME_UNKNOWN, "earlier");
    assert_int_equal(lake->catalog.commits, 1);
}

static void c11_trimmed_metadata_files_go_only_when_the_table_asks(void **state)
{
    test_lake *lake = *state;
    nv_error err;
    lake_set_property(lake, "write.metadata.previous-versions-max", "2");
    assert_ok(compact_two(lake, &err));
    assert_int_equal(lake_count(lake, "*.metadata.json"), 5);

    lake_set_property(lake, "write.metadata.delete-after-commit.enabled", "true");
    assert_ok(compact_two(lake, &err));
    assert_int_equal(lake_count(lake, "*.metadata.json"), 8);
    assert_int_equal(lake_count(lake, "*/00005-*.metadata.json"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_lake(c4_c7_lost_races_are_retried_and_leave_no_attempt_files),
        unit_test_in_lake(c4_retries_end_where_the_table_says),
        unit_test_in_lake(c4_failed_validation_is_a_conflict_without_another_attempt),
        unit_test_in_lake(c1_another_table_of_the_same_name_is_left_alone),
        unit_test_in_lake(c7_a_rejected_commit_is_cleaned_up_even_without_gc),
        unit_test_in_lake(c7_an_interrupted_commit_is_cleaned_up),
        unit_test_in_lake(c7_a_failed_clean_up_does_not_fail_the_commit),
        unit_test_in_lake(c5_a_lost_reply_is_found_to_be_a_success),
        unit_test_in_lake(c6_a_conflict_with_its_own_resent_request_is_a_success),
        unit_test_in_lake(c6_an_outcome_that_cannot_be_learnt_is_resolved_by_a_later_run),
        unit_test_in_lake(c5_c6_absence_proves_nothing_even_after_a_conflict),
        unit_test_in_lake(c6_an_unresolved_job_commits_nothing_more),
        unit_test_in_lake(c11_trimmed_metadata_files_go_only_when_the_table_asks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
