#include "iceberg/scan.h"
#include "support/scratch_table.h"

static const char SCHEMA[] = "{'fields':[{'id':1,'name':'id','type':'int'},{'id':2,'name':'name','type':'string'},"
                             "{'id':3,'name':'price','type':'double'},{'id':4,'name':'at','type':'timestamptz'},"
                             "{'id':5,'name':'a b','type':{'type':'struct','fields':["
                             "{'id':6,'name':'notes','type':'decimal(4,2)'}]}},"
                             "{'id':7,'name':'l','type':{'type':'list','element-id':8,'element':'int'}}]}";

typedef struct {
    const char *filter;
    bool may_match;
} verdict;

static nv_status try_filter(const expression **out, scratch_table *table, const char *text, nv_error *err)
{
    NV_TRY(expression_parse(out, text, table->arena, err));
    return expression_bind(out, *out, table->metadata->schema, table->arena, err);
}

static const expression *filter(scratch_table *table, const char *text)
{
    nv_error err;
    const expression *bound;
    assert_ok(try_filter(&bound, table, text, &err));
    return bound;
}

static void mistakes_are_explained(void **state)
{
    static const char *const CASES[][2] = {
        {"", "needs a column name at its end"},
        {"id >", "needs a number"},
        {"id = 1 name = 'a'", "needs AND, OR or the end at \"name"},
        {"(id = 1", "needs )"},
        {"name = 'open", "closing quote"},
        {"name LIKE '%a'", "% only at its end"},
        {"id IS 4", "NULL or NAN"},
        {"ID = 1", "column ID, which the table does not have"},
        {"id = 'x'", "'x' is not a valid"},
        {"name = 1", "cannot be compared"},
        {"at > 2026-03-14", "needs quotes"},
        {"id IS NAN", "does not suit"},
        {"l.element = 1", "within a list"},
    };
    scratch_table *table = *state;
    nv_error err;
    const expression *bound;
    scratch_table_recreate(table, 2, SCHEMA, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_fails(try_filter(&bound, table, CASES[i][0], &err), NV_USAGE, CASES[i][1]);
    g_autofree char *deep = g_strnfill(100000, '(');
    assert_fails(try_filter(&bound, table, deep, &err), NV_USAGE, "nested");
}

static void metrics_rule_out_a_file_only_on_proof(void **state)
{
    static const verdict CASES[] = {
        {"true", true},
        {"not true", false},
        {"id < 10", false},
        {"id <= 10", true},
        {"20 < id", false},
        {"id < 99999999999", true},
        {"id in (1, 21)", false},
        {"id IN (1, 15)", true},
        {"id not between 10 and 20", false},
        {"NOT (id >= 10 AND id <= 20) OR id IS NULL", false},
        {"id = 1 AND id = 2 OR id = 15", true},
        {"name != 'it''s'", false},
        {"name like 'it%'", true},
        {"name like 'iu%'", false},
        {"name not like 'it%'", false},
        {"name not in ('a')", true},
        {"price is not null", false},
        {"price is nan", false},
        {"price > 1", false},
        {"at = '2026-03-14'", true},
        {"\"a b\".notes > 1000.5", true},
    };
    scratch_table *table = *state;
    nv_error err;
    data_file file;
    scratch_table_recreate(table, 2, SCHEMA, NULL);
    json_t *json = scratch_json(
        table, "{'content':'data','file-path':'f','file-format':'ORC','spec-id':0,'partition':[],'record-count':5,"
               "'file-size-in-bytes':1,'value-counts':{'keys':[1,2,3],'values':[5,5,5]},"
               "'null-value-counts':{'keys':[1,2,3],'values':[0,0,5]},"
               "'lower-bounds':{'keys':[1,2],'values':['0A000000','69742773']},"
               "'upper-bounds':{'keys':[1,2],'values':['14000000','69742773']}}");
    assert_ok(data_file_from_json(&file, json, table->metadata->spec, table->arena, &err));
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        if (expression_may_match_metrics(filter(table, CASES[i].filter), &file) != CASES[i].may_match)
            fail_msg("wrong for %s", CASES[i].filter);
    }
}

static const partition_spec *partition_by(scratch_table *table, const char *function, int source_id)
{
    scratch_table_recreate(
        table, 2, SCHEMA,
        nv_arena_printf(table->arena, "[{'name':'p','transform':'%s','source-id':%d}]", function, source_id));
    return table->metadata->spec;
}

static void projection_never_loses_a_matching_row(void **state)
{
    static const char *const TRANSFORMS[] = {"identity", "bucket[3]", "truncate[4]", "void"};
    static const char *const OPERATORS[] = {"<", "<=", ">", ">=", "=", "!="};
    scratch_table *table = *state;
    for (size_t t = 0; t < G_N_ELEMENTS(TRANSFORMS); t++) {
        const partition_spec *spec = partition_by(table, TRANSFORMS[t], 1);
        for (int n = 0; n < 6 * 18; n++) {
            int literal = n / 6 - 9;
            const char *text = nv_arena_printf(table->arena, "id %s %d", OPERATORS[n % 6], literal);
            const expression *projected = expression_project(filter(table, text), spec, table->arena);
            for (int id = -12; id <= 12; id++) {
                const bool holds[] = {id < literal,  id <= literal, (id > literal),
                                      id >= literal, id == literal, id != literal};
                value tuple =
                    transform_apply(spec->fields->transform, &spec->fields->source->type, value_of_integer(id));
                bool may_match = expression_may_match_partition(projected, &tuple);
                assert_true(t == 0 ? may_match == holds[n % 6] : may_match || !holds[n % 6]);
            }
        }
    }
}

static void check_partition(scratch_table *table, value tuple, const verdict *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const expression *projected =
            expression_project(filter(table, cases[i].filter), table->metadata->spec, table->arena);
        if (expression_may_match_partition(projected, &tuple) != cases[i].may_match)
            fail_msg("wrong for %s", cases[i].filter);
    }
}

static void projection_is_tight_at_the_edges(void **state)
{
    static const verdict DAYS[] = {
        {"at < '1970-01-02'", false},
        {"at <= '1970-01-02'", true},
        {"at > '1970-01-02 23:59:59.999999Z'", false},
        {"at is null", false},
        {"id = 1", true},
        {"at = '1970-01-03T00:30+01:00'", true},
    };
    static const verdict PREFIXES[] = {
        {"name like 'a%'", true},      {"name like 'abc%'", true},     {"name like 'b%'", false},
        {"name not like 'a%'", false}, {"name not like 'abc%'", true}, {"name > 'abz'", true},
    };
    static const verdict ZEROS[] = {{"price = 0", true}, {"price < 0", false}, {"price is nan", false}};
    partition_by(*state, "day", 4);
    check_partition(*state, value_of_integer(1), DAYS, G_N_ELEMENTS(DAYS));
    partition_by(*state, "truncate[2]", 2);
    check_partition(*state, value_of_text("ab"), PREFIXES, G_N_ELEMENTS(PREFIXES));
    partition_by(*state, "identity", 3);
    check_partition(*state, value_of_real(-0.0), ZEROS, G_N_ELEMENTS(ZEROS));
}

static nv_status list_path(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    g_string_append(context, entry->file.path);
    return NV_OK;
}

static void a_filtered_scan_opens_only_manifests_that_may_match(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    scratch_table_append(table, scratch_file(table, "e", "east"));
    scratch_table_append(table, scratch_file(table, "w", "west"));
    scratch_table_append(table, scratch_file(table, "n", NULL));
    manifest_list list = scratch_table_manifests(table);
    g_autoptr(GString) paths = g_string_new(NULL);
    const scan_options options = {.filter = filter(table, "region > 'north' or region is null")};
    table->reads = 0;
    assert_ok(scan_manifests(table->io, table->metadata, &list, &options, list_path, paths, &err));
    assert_string_equal(paths->str, "nw");
    assert_int_equal(table->reads, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(mistakes_are_explained),
        unit_test_on_table(metrics_rule_out_a_file_only_on_proof),
        unit_test_on_table(projection_never_loses_a_matching_row),
        unit_test_on_table(projection_is_tight_at_the_edges),
        unit_test_on_table(a_filtered_scan_opens_only_manifests_that_may_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
