#include "iceberg/delete_index.h"
#include "support/scratch_table.h"

static manifest_entry entry_of(data_file file, file_content content, int64_t sequence_number)
{
    file.content = content;
    return (manifest_entry){.file = file, .data_sequence_number = sequence_number};
}

static bool applies(scratch_table *table, manifest_entry deletes, data_file file, int64_t sequence_number)
{
    delete_index *index = delete_index_new(table->arena);
    manifest_entry data = entry_of(file, CONTENT_DATA, sequence_number);
    delete_index_add(index, &deletes);
    return delete_index_find(index, &data) != NULL;
}

static void r4_positions_reach_their_own_commit_and_equalities_do_not(void **state)
{
    data_file file = scratch_file(*state, "a", "x");
    assert_true(applies(*state, entry_of(file, CONTENT_POSITION_DELETES, 5), file, 5));
    assert_false(applies(*state, entry_of(file, CONTENT_POSITION_DELETES, 5), file, 6));
    assert_true(applies(*state, entry_of(file, CONTENT_EQUALITY_DELETES, 5), file, 4));
    assert_false(applies(*state, entry_of(file, CONTENT_EQUALITY_DELETES, 5), file, 5));
}

static void r6_only_unpartitioned_equality_deletes_leave_their_partition(void **state)
{
    scratch_table *table = *state;
    data_file file = scratch_file(table, "a", "x");
    assert_false(applies(table, entry_of(scratch_file(table, "d", "y"), CONTENT_EQUALITY_DELETES, 5), file, 1));
    scratch_table_edit(table, "{'default-spec-id':1,'partition-specs':[{'spec-id':1,'fields':"
                              "[{'name':'r','transform':'identity','source-id':2}]}]}");
    assert_false(applies(table, entry_of(scratch_file(table, "d", "x"), CONTENT_EQUALITY_DELETES, 5), file, 1));
    scratch_table_edit(table, "{'default-spec-id':2,'partition-specs':[{'spec-id':2,'fields':"
                              "[{'name':'r','transform':'void','source-id':2}]}]}");
    assert_true(applies(table, entry_of(scratch_file(table, "d", NULL), CONTENT_EQUALITY_DELETES, 5), file, 1));
    assert_false(applies(table, entry_of(scratch_file(table, "d", NULL), CONTENT_POSITION_DELETES, 5), file, 1));
}

static void r7_r10_paths_rule_out_a_position_delete_only_on_proof(void **state)
{
    enum { PATH_FIELD = 2147483546 };
    static const struct {
        const char *lower;
        const char *upper;
        bool applies;
    } CASES[] = {
        {"/t/b", "/t/b", true},  {"/t/a", "/t/a", false}, {"/t/a", "/t/c", true},
        {"/t/c", "/t/d", false}, {"/s", "/t/a", false},   {"/s", "/t", true},
    };
    data_file file = scratch_file(*state, "/t/b", "x");
    manifest_entry deletes = entry_of(file, CONTENT_POSITION_DELETES, 5);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        manifest_entry bounded = deletes;
        const field_bound lower = {PATH_FIELD, nv_bytes_of_text(CASES[i].lower)};
        const field_bound upper = {PATH_FIELD, nv_bytes_of_text(CASES[i].upper)};
        bounded.file.metrics = (file_metrics){.lower_bounds = {&lower, 1}, .upper_bounds = {&upper, 1}};
        assert_int_equal(applies(*state, bounded, file, 1), CASES[i].applies);
    }
    deletes.file.referenced_data_file = "/t/b";
    assert_true(applies(*state, deletes, file, 1));
    deletes.file.referenced_data_file = "file:/t/b";
    assert_false(applies(*state, deletes, file, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(r4_positions_reach_their_own_commit_and_equalities_do_not),
        unit_test_on_table(r6_only_unpartitioned_equality_deletes_leave_their_partition),
        unit_test_on_table(r7_r10_paths_rule_out_a_position_delete_only_on_proof),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
