#include "support/unit.h"

#include "base/units.h"
#include "engine/deletes/key_table.h"
#include "support/delete_fixture.h"

#include <math.h>

typedef struct {
    int place;
    int64_t sequence_number;
    size_t width; /* values in a row */
    size_t row_count;
    value *rows;
    int32_t ids[4];
} model_file;

static value random_value(int column, int32_t distinct, GRand *random, nv_arena *arena)
{
    static const double REALS[] = {0.0, -0.0, NAN, -NAN, 1.5, INFINITY};
    int32_t n = g_rand_int_range(random, 0, distinct);
    switch (column) {
    case COLUMN_ID: return value_of_integer(n % 2 ? n : n * -(INT64_C(1) << 31));
    case COLUMN_NAME: return value_of_text(n ? nv_arena_printf(arena, "%0*d", n % 997 ? n % 9 : 5000, n) : "");
    case COLUMN_REAL: return value_of_real(n < (int)G_N_ELEMENTS(REALS) ? REALS[n] : n);
    case COLUMN_FLAG: return value_of_integer(n % 2);
    case COLUMN_CODE: return value_of_text(nv_arena_printf(arena, "%012d", n));
    default: return value_of_integer(n - distinct / 2);
    }
}

/* Chooses how the fixture writes it, too. */
static model_file random_file(delete_fixture *test, bool old_schema, int32_t most_rows, int32_t distinct, GRand *random)
{
    static const char *const PROPERTIES[] = {
        "{}",
        "{'write.parquet.dict-size-bytes': '0', 'write.parquet.page-size-bytes': '3000'}",
        "{'write.parquet.dict-size-bytes': '300', 'write.parquet.page-row-limit': '77'}",
    };
    test->output.schema = test->schemas[old_schema];
    test->output.properties = delete_fixture_json(test, PROPERTIES[g_rand_int(random) % G_N_ELEMENTS(PROPERTIES)]);
    model_file file = {
        .place = g_rand_boolean(random) ? PLACE_ONE : g_rand_int_range(random, 0, PLACE_COUNT),
        .sequence_number = g_rand_int_range(random, 0, 4),
        .width = test->output.schema->field_count,
    };
    file.row_count = (size_t)g_rand_int_range(random, 1, most_rows);
    file.rows = nv_arena_make(test->arena, value, file.row_count * file.width);
    bool has_nulls = g_rand_boolean(random);
    for (size_t i = 0; i < file.row_count * file.width; i++)
        if (!has_nulls || g_rand_int(random) % 20)
            file.rows[i] = random_value((int)(i % file.width), distinct, random, test->arena);
    return file;
}

static char *key_text(const model_file *file, size_t row, const int32_t *ids)
{
    GString *text = g_string_new("");
    for (; *ids; ids++) {
        value cell = (size_t)*ids <= file->width ? file->rows[row * file->width + (size_t)*ids - 1] : (value){0};
        if (cell.kind == VALUE_BYTES)
            g_string_append_printf(text, "'%.*s'", (int)cell.bytes.size, cell.bytes.data);
        else if (cell.kind != VALUE_NULL)
            g_string_append_printf(text, "%" G_GINT64_FORMAT, value_is_nan(cell) ? -1 : cell.integer);
        g_string_append_c(text, ',');
    }
    return g_string_free(text, false);
}

static size_t assert_as_in_model(const row_set *found, const model_file *data, const model_file *deletes, size_t count)
{
    g_autofree bool *deleted = g_new0(bool, data->row_count);
    for (const model_file *file = deletes; file < deletes + count; file++) {
        if (file->sequence_number <= data->sequence_number ||
            (file->place != data->place && file->place != PLACE_UNPARTITIONED))
            continue;
        g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (size_t row = 0; row < file->row_count; row++)
            g_hash_table_add(keys, key_text(file, row, file->ids));
        for (size_t row = 0; row < data->row_count; row++) {
            g_autofree char *key = key_text(data, row, file->ids);
            deleted[row] |= g_hash_table_contains(keys, key);
        }
    }
    size_t total = 0;
    for (size_t row = 0; row < data->row_count; total += deleted[row++])
        assert_int_equal(row_set_contains(found, (int64_t)row), deleted[row]);
    assert_int_equal(row_set_count(found), total);
    assert_true(total > 0 || !found);
    return total;
}

/* R4, R6, R8, R9, R22, F11 */
static void equality_deletes_agree_with_a_model(void **state)
{
    enum { FILES = 4 };
    nv_error err;
    size_t deleted = 0;
    size_t rows = 0;
    for (uint32_t seed = 0; seed < 56; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(delete_fixture) test;
        delete_fixture_init(&test, *state);
        bool large = seed % 4 == 0;
        int32_t distinct = large ? 12000 : 4 << seed % 5;
        model_file data[FILES];
        model_file deletes[FILES];
        for (size_t i = 0; i < FILES; i++) {
            model_file *file = &data[i];
            *file = random_file(&test, g_rand_boolean(random), large ? 6000 : seed % 3 ? 300 : 8, distinct, random);
            delete_fixture_add_data(&test, file->place, file->sequence_number, file->rows, file->row_count);

            int32_t ids[G_N_ELEMENTS(file->ids)] = {(int32_t)seed % COLUMN_COUNT + 1};
            for (int more = g_rand_int_range(random, -3, 3); more > 0; more--)
                ids[more] = g_rand_int_range(random, 1, COLUMN_COUNT + 1);
            bool old = ids[0] == COLUMN_COUNT || ids[1] == COLUMN_COUNT || ids[2] == COLUMN_COUNT;
            file = &deletes[i];
            *file = random_file(&test, old || g_rand_boolean(random), large ? 6000 : 30, distinct, random);
            file->sequence_number++;
            memcpy(file->ids, ids, sizeof ids);
            delete_fixture_add_deletes(&test, file->place, file->sequence_number, ids, file->rows, file->row_count);
        }
        for (int tight = 0; tight <= large; tight++) {
            const row_set *const *found;
            test.environment.memory = tight ? 64 * NV_KB : 256 * NV_MB;
            assert_ok(delete_fixture_resolve(&found, &test, &err));
            for (size_t i = 0; i < FILES; rows += data[i++].row_count)
                deleted += assert_as_in_model(found[i], &data[i], deletes, FILES);
        }
    }
    assert_in_range(deleted, rows / 20, rows / 2);
}

/* Rows whose `name` is a long form of the numbers from `first` in steps of `step`. */
static const value *named_rows(delete_fixture *test, size_t first, size_t step, size_t count)
{
    size_t width = test->output.schema->field_count;
    value *rows = nv_arena_make(test->arena, value, count * width);
    for (size_t i = 0; i < count; i++)
        rows[i * width + COLUMN_NAME] = value_of_text(nv_arena_printf(test->arena, "%0100zu", first + i * step));
    return rows;
}

/* F10. With the least memory, partitions are themselves too large, and are split again. */
static void keys_far_beyond_the_budget_spill(void **state)
{
    enum { FILES = 4, ROWS = 20000 };
    nv_error err;
    g_auto(delete_fixture) test;
    delete_fixture_init(&test, *state);
    test.output.properties =
        delete_fixture_json(&test, "{'write.parquet.dict-size-bytes': '0', 'write.parquet.page-size-bytes': '20000'}");
    for (size_t i = 0; i < FILES; i++) {
        delete_fixture_add_data(&test, PLACE_ONE, 1, named_rows(&test, i * ROWS, 1, ROWS), ROWS);
        delete_fixture_add_deletes(&test, PLACE_ONE, 2, (int32_t[]){2, 0}, named_rows(&test, i * ROWS * 3, 3, ROWS),
                                   ROWS);
    }
    const size_t memory[] = {64 * NV_KB, 2 * NV_MB, 256 * NV_MB};
    for (size_t run = 0; run < G_N_ELEMENTS(memory); run++) {
        const row_set *const *found;
        /* In the last run the task's share allows threads, but others have taken the budget. */
        test.budget.limit = memory[run] > 2 * NV_MB ? 8 * NV_MB : 2 * NV_MB;
        test.environment.memory = memory[run];
        assert_ok(delete_fixture_resolve(&found, &test, &err));
        for (size_t n = 0; n < (size_t)FILES * ROWS; n++)
            assert_int_equal(row_set_contains(found[n / ROWS], (int64_t)(n % ROWS)), n % 3 == 0);
    }
}

/* R8 */
static void a_hash_match_alone_is_not_equality(void **state G_GNUC_UNUSED)
{
    nv_error err;
    const uint64_t hashes[] = {7, 7, 7, 7};
    const nv_bytes keys[] = {nv_bytes_of_text("a"), nv_bytes_of_text("b"), nv_bytes_of_text("ab"),
                             nv_bytes_of_text("")};
    g_autoptr(key_table) table = key_table_new(2, NV_MB, NULL);
    assert_ok(key_table_add(table, &(key_list){1, hashes, keys + 1}, 3, &err));
    assert_ok(key_table_add(table, &(key_list){2, hashes, keys + 1}, 2, &err));
    uint32_t matches[G_N_ELEMENTS(keys)];
    const key_list all = {G_N_ELEMENTS(keys), hashes, keys};
    assert_int_equal(key_table_match(table, &all, 1, matches), 2);
    assert_int_equal(key_table_match(table, &all, 2, matches), 1);
    assert_int_equal(matches[0], 1);
    key_table_raise(table, &all, 9);
    assert_int_equal(key_table_match(table, &all, 8, matches), 2);
    assert_int_equal(matches[1], 2);
}

static void assert_refused(delete_fixture *test, nv_status status, const char *words)
{
    nv_error err;
    const row_set *const *found;
    assert_fails(delete_fixture_resolve(&found, test, &err), status, words);
    assert_non_null(strstr(err.message, test->deletes[0].file.path));
}

static void a_delete_file_that_contradicts_its_entry_is_named(void **state)
{
    nv_error err;
    g_auto(delete_fixture) test;
    delete_fixture_init(&test, *state);
    delete_fixture_add_data(&test, PLACE_ONE, 1, named_rows(&test, 0, 1, 9), 9);
    data_file *file = delete_fixture_add_deletes(&test, PLACE_ONE, 2, (int32_t[]){2, 0}, named_rows(&test, 4, 1, 2), 2);
    const data_file sound = *file;

    file->equality_ids = (int32_t[]){COLUMN_DROPPED + 1};
    assert_refused(&test, NV_CORRUPT, "lacks the column \"dropped\"");
    file->equality_ids = (int32_t[]){99};
    assert_refused(&test, NV_CORRUPT, "no schema");
    file->equality_id_count = 0;
    assert_refused(&test, NV_CORRUPT, "names no column");
    *file = sound;
    file->record_count = 0;
    assert_refused(&test, NV_CORRUPT, "holds 2 rows");
    file->format = "AVRO";
    assert_refused(&test, NV_UNSUPPORTED, "AVRO");
    *file = sound;
    file->key_metadata = nv_bytes_of_text("key");
    assert_refused(&test, NV_UNSUPPORTED, "encrypted");

    const row_set *const *found;
    *file = sound;
    file->file_size += 17;
    assert_ok(delete_fixture_resolve(&found, &test, &err));
    assert_int_equal(row_set_count(found[0]), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_folder(equality_deletes_agree_with_a_model),
        unit_test_in_folder(keys_far_beyond_the_budget_spill),
        cmocka_unit_test(a_hash_match_alone_is_not_equality),
        unit_test_in_folder(a_delete_file_that_contradicts_its_entry_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
