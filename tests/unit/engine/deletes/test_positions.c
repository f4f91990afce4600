#include "support/unit.h"

#include "iceberg/reserved_fields.h"
#include "support/delete_fixture.h"
#include "support/faults.h"

enum { FILES = 5, ROWS = 300000 };

/* Position deletes never open a data file, so these need not exist. */
static void start(delete_fixture *test, const char *folder)
{
    delete_fixture_init(test, folder);
    g_autofree char *deep = g_strnfill(5000, 'd');
    for (int i = 0; i < FILES; i++)
        *NV_ARENA_PUSH(test->arena, test->inputs, test->input_count) = (rewrite_input){
            .path = nv_arena_printf(test->arena, "/%s/%d.parquet", i == 2 ? deep : "t", FILES - i),
            .record_count = ROWS,
            .data_sequence_number = 5,
            .spec = test->places[PLACE_ONE].spec,
            .partition = test->places[PLACE_ONE].tuple,
        };
}

static const row_set *every(delete_fixture *test, int64_t step)
{
    nv_error err;
    row_set *set = nv_arena_own(test->arena, row_set_new(NULL), (GDestroyNotify)row_set_free);
    for (int64_t position = step - 1; position < ROWS; position += step)
        assert_ok(row_set_add(set, &position, 1, &err));
    return set;
}

static void assert_same(const row_set *found, const row_set *expected)
{
    nv_error err;
    g_autoptr(row_set) both = row_set_new(NULL);
    assert_ok(row_set_unite(both, found, &err));
    assert_ok(row_set_unite(both, expected, &err));
    assert_int_equal(row_set_count(found), row_set_count(expected));
    assert_int_equal(row_set_count(both), row_set_count(expected));
}

/* R15, R18 */
static void what_is_written_is_read_back_in_every_form(void **state)
{
    nv_error err;
    for (int run = 0; run < 6; run++) {
        delete_form form = (delete_form)(run / 2);
        bool split = run % 2;
        g_auto(delete_fixture) test;
        start(&test, *state);
        test.output.target_file_size = split ? 20000 : test.output.target_file_size;
        const row_set *sets[FILES] = {every(&test, 3), NULL, every(&test, 1000), every(&test, ROWS), every(&test, 11)};
        file_deletes deletes[FILES];
        for (size_t i = 0; i < FILES; i++)
            deletes[i] = (file_deletes){test.inputs[i].path, sets[i]};
        delete_fixture_add_sets(&test, PLACE_ONE, 5, form, deletes, FILES);

        nv_bytes previous = {0};
        for (size_t i = 0; form != DELETES_AS_VECTORS && i < test.delete_count; i++) {
            const data_file *file = &test.deletes[i].file;
            nv_bytes lower = field_bounds_find(file->metrics.lower_bounds, FIELD_DELETE_FILE_PATH.id);
            assert_true(nv_bytes_compare(previous, lower) <= 0);
            previous = field_bounds_find(file->metrics.upper_bounds, FIELD_DELETE_FILE_PATH.id);
            assert_true(g_str_has_suffix(nv_arena_text_of(test.arena, lower), ".parquet"));
            assert_int_equal(file->referenced_data_file != NULL, nv_bytes_equal(lower, previous));
        }
        if (form == DELETES_FOR_PARTITION)
            assert_int_equal(test.delete_count > 1, split);
        else
            assert_int_equal(test.delete_count, FILES - 1);
        if (form == DELETES_AS_VECTORS)
            assert_int_equal(test.deletes[0].file.path != test.deletes[FILES - 2].file.path, split);

        const row_set *const *found;
        assert_ok(delete_fixture_resolve(&found, &test, &err));
        assert_null(found[1]);
        for (size_t i = 0; i < FILES; i++)
            assert_same(found[i], sets[i]);
    }
}

/* A file as other writers may make it: optional columns, any order, and no bounds. */
static data_file *add_rows(delete_fixture *test, int place, int64_t sequence_number, const value *rows, size_t count)
{
    nv_error err;
    json_t *schema =
        delete_fixture_json(test, "{'type': 'struct', 'schema-id': 0, 'fields': ["
                                  "{'id': 2147483546, 'name': 'file_path', 'required': false, 'type': 'string'},"
                                  "{'id': 2147483545, 'name': 'pos', 'required': false, 'type': 'long'}]}");
    assert_ok(table_schema_from_json(&test->output.schema, schema, test->arena, &err));
    return delete_fixture_add_deletes(test, place, sequence_number, NULL, rows, count);
}

static data_file *add_one(delete_fixture *test, int place, int64_t sequence_number, const char *path, int64_t position)
{
    return add_rows(test, place, sequence_number, (value[]){value_of_text(path), value_of_integer(position)}, 1);
}

/* R7 */
static void rows_may_come_in_any_order_and_name_other_files(void **state)
{
    enum { COUNT = 9000 };
    nv_error err;
    for (int plain = 0; plain < 2; plain++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(1);
        g_auto(delete_fixture) test;
        start(&test, *state);
        if (plain)
            test.output.properties = delete_fixture_json(&test, "{'write.parquet.dict-size-bytes': '0'}");
        const value paths[] = {value_of_text("/t/5.parquet"), value_of_text("/t/4.parquet"),
                               value_of_text("file:///t/5.parquet"), value_of_bytes(nv_bytes_of("/t/5.parquet", 13))};
        g_autoptr(row_set) first = row_set_new(NULL);
        g_autoptr(row_set) second = row_set_new(NULL);
        value *rows = nv_arena_make(test.arena, value, 2 * (size_t)COUNT);
        for (size_t i = 0, path = 0; i < COUNT; i++) {
            path = g_rand_int(random) % 5 ? path : g_rand_int(random) % G_N_ELEMENTS(paths);
            int64_t position = g_rand_int_range(random, 0, plain ? ROWS : 2000);
            rows[2 * i] = paths[path];
            rows[2 * i + 1] = value_of_integer(position);
            if (path < 2)
                assert_ok(row_set_add(path ? second : first, &position, 1, &err));
        }
        add_rows(&test, PLACE_ONE, 5, rows, COUNT);
        const row_set *const *found;
        assert_ok(delete_fixture_resolve(&found, &test, &err));
        assert_same(found[0], first);
        assert_same(found[1], second);
    }
}

static data_file *add_vector(delete_fixture *test, int place, int64_t sequence_number, size_t input)
{
    file_deletes deletes = {test->inputs[input].path, every(test, ROWS)};
    return delete_fixture_add_sets(test, place, sequence_number, DELETES_AS_VECTORS, &deletes, 1);
}

/* R4, R6, R11 */
static void a_position_applies_only_within_its_scope(void **state)
{
    nv_error err;
    g_auto(delete_fixture) test;
    start(&test, *state);
    add_one(&test, PLACE_ONE, 5, test.inputs[0].path, 0);
    add_one(&test, PLACE_ONE, 4, test.inputs[0].path, 1);
    add_one(&test, PLACE_TWO, 6, test.inputs[0].path, 2);
    add_one(&test, PLACE_OTHER_SPEC, 6, test.inputs[0].path, 3);
    add_one(&test, PLACE_UNPARTITIONED, 6, test.inputs[0].path, 4);
    add_one(&test, PLACE_ONE, 6, test.inputs[1].path, 5);
    add_vector(&test, PLACE_ONE, 7, 1);
    const row_set *const *found;
    assert_ok(delete_fixture_resolve(&found, &test, &err));
    assert_int_equal(row_set_last(found[0]), 0);
    assert_same(found[1], every(&test, ROWS));
}

/* The newest delete file must be named. All are then forgotten. */
static void assert_corrupt(delete_fixture *test, const char *words)
{
    nv_error err;
    const row_set *const *found;
    assert_fails(delete_fixture_resolve(&found, test, &err), NV_CORRUPT, words);
    assert_non_null(strstr(err.message, test->deletes[test->delete_count - 1].file.path));
    test->deletes = NULL;
    test->delete_count = 0;
}

static void contradictions_name_the_delete_file(void **state)
{
    g_auto(delete_fixture) test;
    start(&test, *state);
    const char *path = test.inputs[0].path;
    add_one(&test, PLACE_ONE, 5, path, ROWS);
    assert_corrupt(&test, "position 300000");
    add_one(&test, PLACE_ONE, 5, path, -1);
    assert_corrupt(&test, "position -1");
    add_one(&test, PLACE_ONE, 5, test.inputs[1].path, 0)->referenced_data_file = path;
    assert_corrupt(&test, "covers only");
    add_one(&test, PLACE_TWO, 5, path, 0)->referenced_data_file = path;
    assert_corrupt(&test, "another partition");

    add_vector(&test, PLACE_ONE, 5, 0);
    add_vector(&test, PLACE_ONE, 6, 0);
    assert_corrupt(&test, "two deletion vectors");
    add_vector(&test, PLACE_ONE, 4, 0);
    assert_corrupt(&test, "older than");
    add_vector(&test, PLACE_OTHER_SPEC, 5, 0);
    assert_corrupt(&test, "another partition");
    add_vector(&test, PLACE_ONE, 5, 0)->record_count++;
    assert_corrupt(&test, "manifest says 2");
    add_vector(&test, PLACE_ONE, 5, 0)->content_size.value--;
    assert_corrupt(&test, "length");
    add_vector(&test, PLACE_ONE, 5, 0)->content_offset.value = 1 << 20;
    assert_corrupt(&test, "ends before");
    add_vector(&test, PLACE_ONE, 5, 0)->content_offset.present = false;
    assert_corrupt(&test, "no valid offset");
    add_vector(&test, PLACE_ONE, 5, 0)->referenced_data_file = NULL;
    assert_corrupt(&test, "names no data file");
    add_vector(&test, PLACE_ONE, 5, 0);
    test.inputs[0].record_count--;
    assert_corrupt(&test, "position 299999");
}

static void a_null_path_or_position_is_an_error(void **state)
{
    nv_error err;
    for (int column = 0; column < 2; column++) {
        g_auto(delete_fixture) test;
        start(&test, *state);
        value row[] = {value_of_text(test.inputs[0].path), value_of_integer(1)};
        row[column] = (value){0};
        const char *path = add_rows(&test, PLACE_ONE, 5, row, 1)->path;
        const row_set *const *found;
        assert_fails(delete_fixture_resolve(&found, &test, &err), NV_REFUSED, path);
    }
}

static void a_path_with_an_added_host_is_read_but_not_rewritten(void **state)
{
    nv_error err;
    g_auto(delete_fixture) test;
    start(&test, *state);
    add_one(&test, PLACE_ONE, 5, "hdfs://localhost:20500/t/5.parquet", 8)->referenced_data_file = "/t/5.parquet";
    const row_set *const *found;
    test.only_reading = true;
    assert_ok(delete_fixture_resolve(&found, &test, &err));
    assert_int_equal(row_set_last(found[0]), 8);
    test.only_reading = false;
    assert_corrupt(&test, "covers only /t/5.parquet");
}

/* C7 */
static void a_failed_write_lists_the_finished_files(void **state)
{
    nv_error err;
    for (delete_form form = DELETES_FOR_EACH_FILE; form <= DELETES_AS_VECTORS; form++) {
        g_auto(delete_fixture) test;
        start(&test, *state);
        faulty_storage faulty = faulty_storage_over(test.environment.store);
        faulty.fail_creates = "*-00002.*";
        rewrite_environment environment = {.runtime = &test.runtime, .store = &faulty.base, .memory = 16 << 20};
        test.output.target_file_size = 1;
        file_deletes deletes[] = {{"/t/a", every(&test, 5)}, {"/t/b", every(&test, 5)}};
        written_deletes written;
        assert_int_not_equal(deletes_write(&written, delete_fixture_output(&test, PLACE_ONE), form, deletes, 2,
                                           &environment, test.arena, &err),
                             NV_OK);
        assert_int_equal(written.count, 1);
        assert_true(g_file_test(written.files[0].path, G_FILE_TEST_IS_REGULAR));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_folder(what_is_written_is_read_back_in_every_form),
        unit_test_in_folder(rows_may_come_in_any_order_and_name_other_files),
        unit_test_in_folder(a_position_applies_only_within_its_scope),
        unit_test_in_folder(contradictions_name_the_delete_file),
        unit_test_in_folder(a_null_path_or_position_is_an_error),
        unit_test_in_folder(a_path_with_an_added_host_is_read_but_not_rewritten),
        unit_test_in_folder(a_failed_write_lists_the_finished_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
