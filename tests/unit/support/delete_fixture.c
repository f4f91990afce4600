#include "support/delete_fixture.h"

#include "base/units.h"
#include "engine/deletes/resolve.h"
#include "engine/rows.h"
#include "storage/local.h"
#include "support/unit.h"

#define FIELD(id, name, type) "{'id': " #id ", 'name': '" name "', 'required': false, 'type': '" type "'}"
#define SCHEMA(id, small, more)                                                                                     \
    "{'type': 'struct', 'schema-id': " #id                                                                          \
    ", 'fields': [" FIELD(1, "id", "long") "," FIELD(2, "name", "string") "," FIELD(3, "real", "double") "," FIELD( \
        4, "flag", "boolean") "," FIELD(5, "small", small) "," FIELD(6, "code", "fixed[12]") more "]}"
#define BUCKETS(id) \
    "{'spec-id': " #id ", 'fields': [{'source-id': 1, 'field-id': 1000, 'name': 'b', 'transform': 'bucket[8]'}]}"

json_t *delete_fixture_json(delete_fixture *test, const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    return nv_json_own(test->arena, json_loads(quoted, 0, NULL));
}

void delete_fixture_init(delete_fixture *test, const char *folder)
{
    static const char *const SCHEMAS[] = {SCHEMA(1, "long", ""), SCHEMA(0, "int", "," FIELD(7, "dropped", "int"))};
    static const char *const SPECS[] = {BUCKETS(1), BUCKETS(1), BUCKETS(2), "{'spec-id': 0, 'fields': []}"};
    nv_error err;
    *test = (delete_fixture){.arena = nv_arena_new(NULL)};
    nv_budget_init(&test->budget, 256 * NV_MB);
    test->runtime = (nv_runtime){.pool = nv_pool_new(3), .budget = &test->budget, .clock = nv_clock_system()};
    test->environment = (rewrite_environment){.runtime = &test->runtime, local_storage_new(), 256 * NV_MB};
    for (size_t i = 0; i < G_N_ELEMENTS(SCHEMAS); i++)
        assert_ok(table_schema_from_json(&test->schemas[i], delete_fixture_json(test, SCHEMAS[i]), test->arena, &err));
    for (int i = 0; i < PLACE_COUNT; i++) {
        value *tuple = nv_arena_make(test->arena, value, 1);
        *tuple = value_of_integer(i == PLACE_TWO);
        test->places[i].tuple = tuple;
        assert_ok(partition_spec_from_json(&test->places[i].spec, delete_fixture_json(test, SPECS[i]), test->schemas, 2,
                                           test->arena, &err));
    }
    test->output = (output_settings){.schema = test->schemas[0],
                                     .properties = delete_fixture_json(test, "{}"),
                                     .table_location = folder,
                                     .target_file_size = NV_GB,
                                     .max_file_size = 2 * NV_GB};
}

void delete_fixture_clear(delete_fixture *test)
{
    nv_pool_free(test->runtime.pool);
    storage_free(test->environment.store);
    nv_arena_free(test->arena);
    assert_int_equal(test->budget.used, 0);
}

const output_settings *delete_fixture_output(delete_fixture *test, int place)
{
    test->output.spec = test->places[place].spec;
    test->output.partition = test->places[place].tuple;
    test->output.name_prefix = nv_arena_printf(test->arena, "%08x-%d", g_random_int(), test->names++);
    return &test->output;
}

static data_file write_rows(delete_fixture *test, int place, const value *rows, size_t row_count)
{
    nv_error err;
    data_file file;
    assert_ok(data_file_write_rows(&file, delete_fixture_output(test, place), rows, row_count, &test->environment,
                                   test->arena, &err));
    file.metrics = (file_metrics){0};
    return file;
}

rewrite_input *delete_fixture_add_data(delete_fixture *test, int place, int64_t sequence_number, const value *rows,
                                       size_t row_count)
{
    data_file file = write_rows(test, place, rows, row_count);
    rewrite_input *input = NV_ARENA_PUSH(test->arena, test->inputs, test->input_count);
    *input = (rewrite_input){.path = file.path,
                             .file_size = file.file_size,
                             .record_count = file.record_count,
                             .data_sequence_number = sequence_number,
                             .spec = file.spec,
                             .partition = file.partition};
    return input;
}

static data_file *add_delete_file(delete_fixture *test, data_file file, int64_t sequence_number)
{
    source_delete *added = NV_ARENA_PUSH(test->arena, test->deletes, test->delete_count);
    *added = (source_delete){file, sequence_number};
    return &added->file;
}

data_file *delete_fixture_add_deletes(delete_fixture *test, int place, int64_t sequence_number, const int32_t *ids,
                                      const value *rows, size_t row_count)
{
    data_file file = write_rows(test, place, rows, row_count);
    file.content = ids ? CONTENT_EQUALITY_DELETES : CONTENT_POSITION_DELETES;
    int32_t *copy = NULL;
    for (; ids && *ids; ids++)
        *NV_ARENA_PUSH(test->arena, copy, file.equality_id_count) = *ids;
    file.equality_ids = copy;
    return add_delete_file(test, file, sequence_number);
}

data_file *delete_fixture_add_sets(delete_fixture *test, int place, int64_t sequence_number, delete_form form,
                                   const file_deletes *deletes, size_t count)
{
    nv_error err;
    written_deletes written;
    data_file *last = NULL;
    assert_ok(deletes_write(&written, delete_fixture_output(test, place), form, deletes, count, &test->environment,
                            test->arena, &err));
    for (size_t i = 0; i < written.count; i++)
        last = add_delete_file(test, written.files[i], sequence_number);
    return last;
}

nv_status delete_fixture_resolve(const row_set *const **out, delete_fixture *test, nv_error *err)
{
    row_source source = {
        .schema = test->schemas[0],
        .known_schemas = test->schemas,
        .known_schema_count = G_N_ELEMENTS(test->schemas),
        .properties = test->output.properties,
        .inputs = test->inputs,
        .input_count = test->input_count,
        .deletes = test->deletes,
        .delete_count = test->delete_count,
        .only_reading = test->only_reading,
    };
    return deletes_resolve(out, &source, &test->environment, test->arena, err);
}
