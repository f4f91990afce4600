#include "maintenance/compact/evolution.h"

#include "support/unit.h"

typedef struct {
    schema_field column;
    partition_field field;
    partition_spec spec;
} one_field_spec;

static const partition_spec *spec_of(int32_t id, type_kind kind, const char *function, nv_arena *arena)
{
    one_field_spec *made = nv_arena_make(arena, one_field_spec, 1);
    made->column = (schema_field){.id = 1, .type.kind = kind};
    made->field = (partition_field){1000 + id, 1, "field", transform_parse(function), .source = &made->column};
    made->spec = (partition_spec){id, &made->field, .field_count = 1};
    return &made->spec;
}

static value apply(const partition_spec *spec, value input)
{
    return transform_apply(spec->fields->transform, &spec->fields->source->type, input);
}

static value random_value(GRand *random, type_kind kind, nv_arena *arena)
{
    static const char *const LETTERS[] = {"", "a", "é", "€"};
    int32_t pick = g_rand_int_range(random, 0, 20);
    if (pick == 0)
        return (value){0};
    int64_t small = g_rand_int_range(random, -800, 800);
    switch (kind) {
    case TYPE_STRING:
        return value_of_text(
            nv_arena_printf(arena, "%s%s%s", LETTERS[pick % 4], LETTERS[small & 3], LETTERS[pick / 5]));
    case TYPE_DECIMAL: return value_of_decimal(small);
    case TYPE_TIMESTAMP: return value_of_integer(small * 86400000000 + (pick - 10) * INT64_C(1800000000));
    case TYPE_INT: return value_of_integer(pick < 5 ? INT32_MIN + pick - 1 : small);
    default: return value_of_integer(small);
    }
}

/* R24: for every pair of transforms. Returns the pairs in which every value's new tuple was known. */
static char *check_derivations(type_kind kind, const char *names, nv_arena *arena)
{
    g_auto(GStrv) functions = g_strsplit(names, " ", -1);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) known = g_string_new(NULL);
    for (char **from = functions; *from; from++) {
        for (char **to = functions; *to; to++) {
            const partition_spec *old = spec_of(0, kind, *from, arena);
            const partition_spec *target = spec_of(1, kind, *to, arena);
            bool always = true;
            for (int i = 0; i < 300; i++) {
                value row = random_value(random, kind, arena);
                value tuple = apply(old, row);
                derived_partition derived = partition_derive(&(partition_key){old, &tuple}, target, arena);
                always &= derived.complete;
                if (derived.complete && value_compare(derived.key.tuple[0], apply(target, row)) != 0)
                    fail_msg("%s to %s is wrong", *from, *to);
            }
            if (from == to)
                assert_true(always);
            else if (always)
                g_string_append_printf(known, "%s%s>%s", known->len ? " " : "", *from, *to);
        }
    }
    return nv_arena_text(arena, known->str);
}

static void a_derived_tuple_is_the_one_that_each_row_would_give(void **state G_GNUC_UNUSED)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    assert_string_equal(check_derivations(TYPE_TIMESTAMP, "hour day month year", arena),
                        "hour>day hour>month hour>year day>month day>year month>year");
    assert_string_equal(check_derivations(TYPE_TIMESTAMP, "identity day", arena), "identity>day");
    assert_string_equal(check_derivations(TYPE_DATE, "identity day bucket[4]", arena),
                        "identity>day identity>bucket[4] day>identity");
    assert_string_equal(check_derivations(TYPE_LONG, "bucket[12] bucket[8] bucket[4] void", arena),
                        "bucket[12]>bucket[4] bucket[12]>void bucket[8]>bucket[4] bucket[8]>void bucket[4]>void");
    assert_string_equal(check_derivations(TYPE_DECIMAL, "truncate[10] truncate[15] truncate[20]", arena),
                        "truncate[10]>truncate[20]");
    assert_string_equal(check_derivations(TYPE_STRING, "truncate[1] truncate[2] bucket[2]", arena),
                        "truncate[2]>truncate[1]");
    /* The lowest integers wrap around under a width of 10, so those rows have to be looked at. */
    assert_string_equal(check_derivations(TYPE_INT, "truncate[2] truncate[10] truncate[20]", arena),
                        "truncate[2]>truncate[10] truncate[2]>truncate[20]");
}

/* Of files given as pairs of bounds. A `nulls` of -1 is unknown. */
static int64_t count_partitions(const char *function, const int64_t *bounds, size_t files, int64_t nulls)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    const partition_spec *target = spec_of(1, TYPE_LONG, function, arena);
    field_spread spread = {0};
    for (size_t i = 0; i < files; i++) {
        data_file file = {.record_count = 10, .metrics.null_value_counts = {&(field_count){1, nulls}, nulls >= 0}};
        field_bound lower = {1, nv_bytes_of(bounds ? &bounds[2 * i] : NULL, 8)};
        field_bound upper = {1, nv_bytes_of(bounds ? &bounds[2 * i + 1] : NULL, 8)};
        file.metrics.lower_bounds = (field_bounds){&lower, bounds != NULL};
        file.metrics.upper_bounds = (field_bounds){&upper, bounds != NULL};
        spread_add_file(&spread, target, &file);
    }
    derived_partition shared = partition_derive(&(partition_key){&(partition_spec){0}, NULL}, target, arena);
    return spread_count_partitions(&spread, &shared);
}

static void bounds_limit_the_number_of_new_partitions(void **state G_GNUC_UNUSED)
{
    assert_int_equal(count_partitions("truncate[10]", (int64_t[]){-1, 5, 12, 29}, 2, 0), 4);
    assert_int_equal(count_partitions("identity", (int64_t[]){7, 7}, 1, -1), 2);
    assert_int_equal(count_partitions("identity", NULL, 1, 10), 1);
    assert_int_equal(count_partitions("bucket[16]", NULL, 1, 0), 16);
    assert_int_equal(count_partitions("identity", NULL, 1, 0), INT64_MAX);
    assert_int_equal(count_partitions("identity", (int64_t[]){INT64_MIN, INT64_MAX}, 1, 0), INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_derived_tuple_is_the_one_that_each_row_would_give),
        cmocka_unit_test(bounds_limit_the_number_of_new_partitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
