/* The planners of `compact` and `rewrite-deletes`, on tables too large to write. */
#include "maintenance/compact/plan.h"

#include "base/units.h"
#include "maintenance/rewrite_deletes/plan.h"
#include "support/scratch_table.h"

static void commit_files(scratch_table *table, file_content content, int count, int64_t rows, int64_t size)
{
    static const int32_t KEY[] = {1};
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
    for (int i = 0; i < count; i++) {
        data_file file =
            scratch_file(table, nv_arena_printf(table->arena, "/%d-%d.parquet", table->version, i), "east");
        file.content = content;
        file.record_count = rows;
        file.file_size = size;
        file.metrics = (file_metrics){0};
        file.equality_ids = content == CONTENT_EQUALITY_DELETES ? KEY : NULL;
        file.equality_id_count = content == CONTENT_EQUALITY_DELETES;
        snapshot_builder_add_file(builder, &file);
    }
    scratch_table_commit(table, builder);
}

static void limit_memory(scratch_table *table, size_t limit)
{
    table->runtime.budget = nv_arena_make(table->arena, nv_budget, 1);
    nv_budget_init(table->runtime.budget, limit);
}

static compact_plan plan_compaction(scratch_table *table, delete_remedy remedy)
{
    nv_error err;
    compact_plan plan;
    compact_options options = compact_options_default();
    options.delete_remedy = remedy;
    assert_ok(compact_plan_build(&plan, table->io, table->metadata, &options, PLAN_TO_RUN, table->arena, &err));
    return plan;
}

static delete_plan plan_deletes(scratch_table *table)
{
    nv_error err;
    delete_plan plan;
    rewrite_deletes_options options = rewrite_deletes_options_default();
    assert_ok(delete_plan_build(&plan, table->io, table->metadata, &options, table->arena, &err));
    return plan;
}

/* F10: the deleted rows of each file may take 4 MB, and a task holds 16 MB of them. */
static void groups_are_cut_so_that_their_deleted_rows_fit(void **state)
{
    scratch_table *table = *state;
    commit_files(table, CONTENT_DATA, 20, 32000000, 100 * NV_MB);
    limit_memory(table, 256 * NV_MB);
    assert_int_equal(plan_compaction(table, REMEDY_NOT_WEIGHED).group_count, 1);

    commit_files(table, CONTENT_EQUALITY_DELETES, 1, 320000000, NV_GB);
    compact_plan plan = plan_compaction(table, REMEDY_NOT_WEIGHED);
    assert_int_equal(plan.group_count, 5);
    assert_int_equal(plan.input_files, 20);
    assert_int_equal(compact_input_live_size(plan.groups->inputs), 50 * NV_MB);
}

/* The deleted rows of each file may take 1 MB, and a task holds a sixteenth of the memory. */
static void small_files_are_merged_however_few_fit_in_memory(void **state)
{
    scratch_table *table = *state;
    commit_files(table, CONTENT_DATA, 8, 8000000, NV_MB);
    commit_files(table, CONTENT_EQUALITY_DELETES, 1, 1, 100);
    limit_memory(table, 32 * NV_MB);
    compact_plan plan = plan_compaction(table, REMEDY_NOT_WEIGHED);
    assert_int_equal(plan.group_count, 4);
    assert_int_equal(plan.input_files, 8);

    limit_memory(table, 24 * NV_MB);
    plan = plan_compaction(table, REMEDY_NOT_WEIGHED);
    assert_int_equal(plan.group_count, 0);
    assert_true(plan.short_of_memory);
}

static void a_task_gets_each_delete_of_its_files_once(void **state)
{
    scratch_table *table = *state;
    commit_files(table, CONTENT_EQUALITY_DELETES, 1, 1, 100);
    commit_files(table, CONTENT_DATA, 6, 100, 1000);
    commit_files(table, CONTENT_EQUALITY_DELETES, 3, 1, 100);

    compact_plan plan = plan_compaction(table, REMEDY_NOT_WEIGHED);
    rewrite_task task = compact_group_task(&plan, plan.groups, table->metadata, "job", true, table->arena);
    assert_int_equal(task.source.input_count, 6);
    assert_int_equal(task.source.inputs[0].data_sequence_number, 2);
    assert_int_equal(task.source.delete_count, 3);
}

/* R4, R13: the estimate is rough, but what a task reads and a conversion replaces is not. */
static void an_outline_of_many_deletes_loses_none_of_them(void **state)
{
    scratch_table *table = *state;
    commit_files(table, CONTENT_DATA, 5, 1000, 1000);
    commit_files(table, CONTENT_EQUALITY_DELETES, 601, 1, 100);
    commit_files(table, CONTENT_DATA, 1, 1000, 1000);
    commit_files(table, CONTENT_EQUALITY_DELETES, 1, 1, 100);
    commit_files(table, CONTENT_POSITION_DELETES, 2, 1, 100);
    commit_files(table, CONTENT_DATA, 1, 1000, 1000);

    compact_plan plan = plan_compaction(table, REMEDY_NOT_WEIGHED);
    const compact_input *inputs = plan.groups->inputs;
    assert_true(inputs[0].burden->rough);
    assert_int_equal(inputs[0].burden->files, 604);
    assert_int_equal(inputs[0].burden->expected_rows, 604 / 7);
    assert_in_range(inputs[5].burden->files, 3, 12);
    assert_null(inputs[6].burden);
    assert_int_equal(
        compact_group_task(&plan, plan.groups, table->metadata, "job", true, table->arena).source.delete_count, 604);

    const delete_group *conversion = plan_deletes(table).groups;
    assert_int_equal(conversion->delete_count, 604);
    assert_int_equal(conversion->target_count, 6);
    for (size_t i = 0; i < conversion->target_count; i++)
        assert_true(conversion->targets[i].by_key);
}

/* The keys are large, but delete too few rows for the ratio to select a file. */
static void heavy_equality_deletes_are_converted_or_else_applied(void **state)
{
    scratch_table *table = *state;
    commit_files(table, CONTENT_DATA, 4, 10000000, 512 * NV_MB);
    commit_files(table, CONTENT_EQUALITY_DELETES, 10, 200000, 64 * NV_MB);
    assert_int_equal(plan_compaction(table, REMEDY_NOT_WEIGHED).group_count, 0);

    compact_plan converting = plan_compaction(table, REMEDY_MERGE_AND_CONVERT);
    assert_int_equal(converting.choices[0].verdict, VERDICT_DELETES);
    assert_int_equal(converting.group_count, 0);

    commit_files(table, CONTENT_EQUALITY_DELETES, 10, 200000, 64 * NV_MB);
    compact_plan applying = plan_compaction(table, REMEDY_MERGE);
    assert_int_equal(applying.choices[0].verdict, VERDICT_DATA);
    assert_int_equal(applying.input_files, 4);
}

/* F6: these could be the five files that the last merge had to write. */
static void deletes_are_not_merged_if_memory_would_cut_them_up_again(void **state)
{
    scratch_table *table = *state;
    commit_files(table, CONTENT_DATA, 40, 32000000, 512 * NV_MB);
    commit_files(table, CONTENT_POSITION_DELETES, 5, 2000000, NV_MB);

    limit_memory(table, 256 * NV_MB);
    assert_int_equal(plan_deletes(table).group_count, 0);
    limit_memory(table, NV_GB);
    assert_int_equal(plan_deletes(table).group_count, 1);
}

static void absurd_counts_do_not_overflow(void **state)
{
    scratch_table *table = *state;
    commit_files(table, CONTENT_DATA, 1, INT64_C(1) << 46, INT64_C(1) << 46);
    commit_files(table, CONTENT_DATA, 1, 0, 1);
    commit_files(table, CONTENT_POSITION_DELETES, 1, INT64_C(1) << 46, INT64_C(1) << 46);
    commit_files(table, CONTENT_EQUALITY_DELETES, 1, INT64_C(1) << 46, INT64_C(1) << 46);

    assert_int_equal(plan_compaction(table, REMEDY_MERGE).input_files, 2);
    assert_int_equal(plan_deletes(table).groups[0].delete_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(groups_are_cut_so_that_their_deleted_rows_fit),
        unit_test_on_table(small_files_are_merged_however_few_fit_in_memory),
        unit_test_on_table(a_task_gets_each_delete_of_its_files_once),
        unit_test_on_table(an_outline_of_many_deletes_loses_none_of_them),
        unit_test_on_table(heavy_equality_deletes_are_converted_or_else_applied),
        unit_test_on_table(deletes_are_not_merged_if_memory_would_cut_them_up_again),
        unit_test_on_table(absurd_counts_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
