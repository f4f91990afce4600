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

static file_metrics metrics_of(scratch_table *table, int32_t field_id, value lower, value upper, int64_t nulls)
{
    const field_type *type = &table_schema_find_id(table->metadata->schema, field_id)->type;
    value_scratch scratch;
    field_bound *bounds = nv_arena_make(table->arena, field_bound, 2);
    field_count *count = nv_arena_make(table->arena, field_count, 1);
    bounds[0] = (field_bound){field_id, nv_arena_bytes(table->arena, value_to_bytes(lower, type, &scratch))};
    bounds[1] = (field_bound){field_id, nv_arena_bytes(table->arena, value_to_bytes(upper, type, &scratch))};
    *count = (field_count){field_id, nulls};
    return (file_metrics){
        .null_value_counts = {count, nulls >= 0}, .lower_bounds = {&bounds[0], 1}, .upper_bounds = {&bounds[1], 1}};
}

static void r10_bounds_rule_out_an_equality_delete_only_on_proof(void **state)
{
    const struct {
        int32_t field_id;
        value data[2];
        value deleted[2];
        int64_t nulls[2]; /* -1 when unknown */
        bool applies;
    } CASES[] = {
        {1, {value_of_integer(-5), value_of_integer(4)}, {value_of_integer(5), value_of_integer(9)}, {0, 3}, false},
        {1, {value_of_integer(10), value_of_integer(12)}, {value_of_integer(5), value_of_integer(9)}, {-1, 0}, false},
        {1, {value_of_integer(1), value_of_integer(5)}, {value_of_integer(5), value_of_integer(9)}, {0, 0}, true},
        {1, {value_of_integer(1), value_of_integer(4)}, {value_of_integer(5), value_of_integer(9)}, {1, -1}, true},
        {1, {value_of_integer(1), {0}}, {value_of_integer(5), value_of_integer(9)}, {0, 0}, true},
        {2, {value_of_text("a"), value_of_text("b")}, {value_of_text("c"), value_of_text("d")}, {0, 0}, false},
        {2, {value_of_text("a"), value_of_text("b")}, {value_of_text("bc"), value_of_text("d")}, {0, 0}, true},
        {3, {value_of_real(1), value_of_real(2)}, {value_of_real(5), value_of_real(9)}, {0, 0}, true},
    };
    scratch_table *table = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        int32_t id = CASES[i].field_id;
        manifest_entry data = entry_of(scratch_file(table, "a", "x"), CONTENT_DATA, 1);
        manifest_entry deletes = entry_of(scratch_file(table, "d", "x"), CONTENT_EQUALITY_DELETES, 2);
        data.file.metrics = metrics_of(table, id, CASES[i].data[0], CASES[i].data[1], CASES[i].nulls[0]);
        deletes.file.metrics = metrics_of(table, id, CASES[i].deleted[0], CASES[i].deleted[1], CASES[i].nulls[1]);
        deletes.file.equality_ids = &id;
        deletes.file.equality_id_count = 1;
        delete_index *index = delete_index_new(table->arena);
        delete_index_use_bounds(index, table->metadata);
        delete_index_add(index, &deletes);
        assert_int_equal(delete_index_find(index, &data) != NULL, CASES[i].applies);
    }
}

static void r11_a_vector_hides_position_deletes_but_not_equality_deletes(void **state)
{
    scratch_table *table = *state;
    delete_index *index = delete_index_new(table->arena);
    manifest_entry data = entry_of(scratch_file(table, "a", "x"), CONTENT_DATA, 3);
    manifest_entry deletes = entry_of(scratch_file(table, "d", "x"), CONTENT_EQUALITY_DELETES, 5);
    const manifest_entry *keys = delete_index_add(index, &deletes);
    deletes.file.content = CONTENT_POSITION_DELETES;
    delete_index_add(index, &deletes);
    deletes.file.referenced_data_file = "a";
    delete_index_add(index, &deletes);
    deletes.file.format = "PUFFIN";
    deletes.data_sequence_number = 1; /* a contradiction, which reading must get to see */
    const manifest_entry *vector = delete_index_add(index, &deletes);

    g_autoptr(GPtrArray) found = g_ptr_array_new();
    delete_index_list(index, &data, found);
    assert_int_equal(found->len, 2);
    assert_true(g_ptr_array_find(found, keys, NULL) && g_ptr_array_find(found, vector, NULL));
}

static manifest_entry random_entry(scratch_table *table, GRand *chance, file_content content)
{
    const char *path = nv_arena_printf(table->arena, "%d", g_rand_int_range(chance, 10, 40));
    data_file file = scratch_file(table, path, g_rand_boolean(chance) ? "x" : "y");
    field_bound *bounds = nv_arena_make(table->arena, field_bound, 2);
    const char *last = nv_arena_printf(table->arena, "%c%d", path[0], g_rand_int_range(chance, path[1] - '0', 10));
    bounds[0] = (field_bound){2147483546, nv_bytes_of_text(path)};
    bounds[1] = (field_bound){2147483546, nv_bytes_of_text(last)};
    if (content == CONTENT_POSITION_DELETES && g_rand_int_range(chance, 0, 4) > 0)
        file.metrics = (file_metrics){.lower_bounds = {&bounds[0], 1}, .upper_bounds = {&bounds[1], 1}};
    return entry_of(file, content, g_rand_int_range(chance, 0, 20));
}

static void lists_and_selections_agree_with_asking_about_each_pair(void **state)
{
    enum { ROUNDS = 20, DELETES = 40, DATA_FILES = 8 };
    scratch_table *table = *state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(7);
    for (int round = 0; round < ROUNDS; round++) {
        delete_index *index = delete_index_new(table->arena);
        for (int i = 0; i < DELETES; i++) {
            manifest_entry deletes =
                random_entry(table, chance, i % 3 ? CONTENT_POSITION_DELETES : CONTENT_EQUALITY_DELETES);
            delete_index_add(index, &deletes);
        }
        delete_selection *selection = delete_selection_new(index, table->arena);
        bool reached[DELETES] = {0};
        for (int n = 0; n < DATA_FILES; n++) {
            manifest_entry data = random_entry(table, chance, CONTENT_DATA);
            g_autoptr(GPtrArray) listed = g_ptr_array_new();
            delete_index_list(index, &data, listed);
            delete_selection_add(selection, &data);
            size_t count = 0;
            for (int i = 0; i < DELETES; i++) {
                const manifest_entry *deletes = delete_index_all(index).entries[i];
                bool expected = applies(table, *deletes, data.file, data.data_sequence_number);
                reached[i] |= expected;
                count += reached[i];
                assert_int_equal(g_ptr_array_find(listed, deletes, NULL), expected);
                assert_int_equal(delete_selection_has(selection, deletes), reached[i]);
            }
            assert_int_equal(delete_selection_list(selection).count, count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(r4_positions_reach_their_own_commit_and_equalities_do_not),
        unit_test_on_table(r6_only_unpartitioned_equality_deletes_leave_their_partition),
        unit_test_on_table(r7_r10_paths_rule_out_a_position_delete_only_on_proof),
        unit_test_on_table(r10_bounds_rule_out_an_equality_delete_only_on_proof),
        unit_test_on_table(r11_a_vector_hides_position_deletes_but_not_equality_deletes),
        unit_test_on_table(lists_and_selections_agree_with_asking_about_each_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
