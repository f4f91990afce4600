#include "insight/health.h"

#include "base/units.h"
#include "support/unit.h"

/* Twenty files of this size in one manifest, which compaction would merge. */
static table_survey files_of(int64_t size)
{
    return (table_survey){
        .measured.totals = {.data_files = 20, .data_bytes = 20 * size, .records = 1000, .manifests = 1},
        .compaction = {.input_files = 20, .expected_outputs = 2},
    };
}

/* The insights as `kind:severity`, between spaces. */
static void assert_insights(table_survey survey, const char *expected, health_state state)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    health_report report = health_assess(&survey, arena);
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < report.insight_count; i++)
        g_string_append_printf(found, "%s%s:%s", i ? " " : "", report.insights[i].kind,
                               insight_severity_name(report.insights[i].severity));
    assert_string_equal(found->str, expected);
    assert_int_equal(report.state, state);
    assert_int_equal(report.score == 100, report.insight_count == 0);
}

static void an_empty_table_is_healthy(void **state G_GNUC_UNUSED)
{
    assert_insights((table_survey){0}, "", HEALTH_HEALTHY);
}

static void the_average_file_size_has_two_limits(void **state G_GNUC_UNUSED)
{
    assert_insights(files_of(128 * NV_MB), "", HEALTH_HEALTHY);
    assert_insights(files_of(32 * NV_MB), "small_files:warning", HEALTH_WARNING);
    assert_insights(files_of(32 * NV_MB - 1), "small_files:critical", HEALTH_CRITICAL);
}

static void small_files_count_only_as_far_as_compaction_would_help(void **state G_GNUC_UNUSED)
{
    table_survey survey = files_of(NV_KB);
    survey.measured.totals.data_files = 1000;
    assert_insights(survey, "small_files:low", HEALTH_HEALTHY);
    survey.compaction.input_files = survey.compaction.expected_outputs = 0;
    assert_insights(survey, "", HEALTH_HEALTHY);
}

static void what_neve_leaves_alone_keeps_its_severity(void **state G_GNUC_UNUSED)
{
    table_survey survey = files_of(NV_KB);
    survey.measured.totals.data_files = 1000;
    survey.compaction.obstacle = "they are not Parquet";
    survey.compaction.obstructed_files = 5;
    assert_insights(survey, "small_files:low", HEALTH_HEALTHY);
    survey.compaction.obstructed_files = 900;
    assert_insights(survey, "small_files:critical", HEALTH_CRITICAL);

    survey = files_of(NV_KB);
    survey.refusal = "the table is encrypted";
    assert_insights(survey, "small_files:critical", HEALTH_CRITICAL);
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    insight found = health_assess(&survey, arena).insights[0];
    assert_false(found.maintainable);
    assert_non_null(strstr(found.remedy, "neve leaves this alone: the table is encrypted"));
}

static void manifests_count_only_when_a_rewrite_would_merge_them(void **state G_GNUC_UNUSED)
{
    table_survey survey = files_of(NV_GB);
    survey.measured.totals.manifests = 51;
    assert_insights(survey, "", HEALTH_HEALTHY);
    survey.manifests.inputs = 51;
    survey.manifests.expected_outputs = 1;
    assert_insights(survey, "sparse_manifests:critical many_manifests:high", HEALTH_CRITICAL);
}

static void deletes_count_by_files_or_by_records(void **state G_GNUC_UNUSED)
{
    table_survey survey = files_of(NV_GB);
    survey.deletes.applied_to = 20;
    survey.measured.totals.delete_files = 2;
    assert_insights(survey, "", HEALTH_HEALTHY);
    survey.measured.totals.delete_files = 3;
    assert_insights(survey, "deletes:warning", HEALTH_WARNING);
    survey.measured.delete_records = 301;
    assert_insights(survey, "deletes:high", HEALTH_WARNING);
    survey.measured.delete_records = 501;
    assert_insights(survey, "deletes:critical", HEALTH_CRITICAL);
}

static void assert_remedy(table_survey survey, const char *words, bool maintainable)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    insight found = health_assess(&survey, arena).insights[0];
    assert_non_null(strstr(found.remedy, words));
    assert_int_equal(found.maintainable, maintainable);
}

static void deletion_vectors_count_only_by_their_records(void **state G_GNUC_UNUSED)
{
    table_survey survey = files_of(NV_GB);
    survey.deletes.applied_to = survey.measured.totals.delete_files = survey.measured.deletion_vectors = 20;
    survey.measured.delete_records = 100;
    assert_insights(survey, "", HEALTH_HEALTHY);
    survey.measured.delete_records = 400;
    assert_insights(survey, "deletes:high", HEALTH_WARNING);
}

static void the_remedy_for_deletes_is_the_command_that_would_act(void **state G_GNUC_UNUSED)
{
    table_survey survey = files_of(NV_GB);
    survey.measured.totals.delete_files = 20;
    assert_insights(survey, "deletes:low", HEALTH_HEALTHY);
    assert_remedy(survey, "delete-file-threshold=1", false);
    survey.deletes.unconverted = 20;
    assert_remedy(survey, "run neve rewrite-deletes", false);
    survey.deletes.obstructed = 20;
    assert_insights(survey, "deletes:critical", HEALTH_CRITICAL);
    assert_remedy(survey, "neve leaves this alone", false);
    survey.deletes.rewritten = 20;
    assert_remedy(survey, "Run neve maintain", true);
}

static void statistics_are_a_warning_once_a_tenth_of_the_records_have_changed(void **state G_GNUC_UNUSED)
{
    table_survey survey = files_of(NV_GB);
    survey.statistics.sketched_columns = 3;
    assert_insights(survey, "", HEALTH_HEALTHY);
    survey.statistics = (stats_staleness){3, 3, .needs_scan = true, .commits_behind = 2, .records_behind = 100};
    assert_insights(survey, "stale_statistics:low", HEALTH_HEALTHY);
    survey.statistics.records_behind = 101;
    assert_insights(survey, "stale_statistics:warning", HEALTH_WARNING);
    assert_remedy(survey, "Run neve stats", true);
    survey.measured.unreadable_files = 1;
    assert_remedy(survey, "not Parquet", false);
}

static void skew_counts_only_when_the_fullest_partition_can_be_compacted(void **state G_GNUC_UNUSED)
{
    measured_partition fullest = {.key.spec = &(partition_spec){0}, .data_files = 22};
    table_survey survey = files_of(NV_GB);
    survey.measured.fullest_partition = &fullest;
    survey.measured.median_partition_files = 2;
    assert_insights(survey, "", HEALTH_HEALTHY);
    survey.compaction.fullest_partition_files = 22;
    assert_insights(survey, "partition_skew:warning", HEALTH_WARNING);
    fullest.data_files = 102;
    assert_insights(survey, "partition_skew:critical", HEALTH_CRITICAL);
}

static void history_is_critical_at_five_times_its_retention(void **state G_GNUC_UNUSED)
{
    table_survey survey = {.expiry = {.snapshots = 1, .oldest_age_ms = 8 * NV_DAY_MS, .retention_ms = 7 * NV_DAY_MS}};
    assert_insights(survey, "old_history:warning", HEALTH_WARNING);
    survey.expiry.oldest_age_ms = 36 * NV_DAY_MS;
    assert_insights(survey, "old_history:critical", HEALTH_CRITICAL);
    survey.expiry.snapshots = 0;
    assert_insights(survey, "", HEALTH_HEALTHY);
}

static void a_file_listed_twice_is_named(void **state G_GNUC_UNUSED)
{
    /* F9 */
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    table_survey survey = {.measured = {.duplicate_files = 1, .duplicate_path = "/t/twice.parquet"}};
    health_report report = health_assess(&survey, arena);
    assert_int_equal(report.insight_count, 1);
    assert_non_null(strstr(report.insights[0].finding, "/t/twice.parquet"));
    assert_false(report.insights[0].maintainable);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_table_is_healthy),
        cmocka_unit_test(the_average_file_size_has_two_limits),
        cmocka_unit_test(small_files_count_only_as_far_as_compaction_would_help),
        cmocka_unit_test(what_neve_leaves_alone_keeps_its_severity),
        cmocka_unit_test(manifests_count_only_when_a_rewrite_would_merge_them),
        cmocka_unit_test(deletes_count_by_files_or_by_records),
        cmocka_unit_test(deletion_vectors_count_only_by_their_records),
        cmocka_unit_test(the_remedy_for_deletes_is_the_command_that_would_act),
        cmocka_unit_test(statistics_are_a_warning_once_a_tenth_of_the_records_have_changed),
        cmocka_unit_test(skew_counts_only_when_the_fullest_partition_can_be_compacted),
        cmocka_unit_test(history_is_critical_at_five_times_its_retention),
        cmocka_unit_test(a_file_listed_twice_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
