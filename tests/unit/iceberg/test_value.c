#include "iceberg/calendar.h"
#include "iceberg/transform.h"
#include "support/scratch_table.h"

#include <math.h>

static field_type type_of(const char *name)
{
    nv_error err;
    field_type type;
    assert_ok(type_parse(&type, name, &err));
    return type;
}

static value value_of(scratch_table *table, const field_type *type, const char *text)
{
    nv_error err;
    value item;
    assert_ok(value_from_text(&item, type, nv_bytes_of_text(text), table->arena, &err));
    return item;
}

static void values_round_trip_as_text_json_and_bytes(void **state)
{
    static const char *const CASES[][3] = {
        {"boolean", "true", "01"},
        {"int", "-2147483648", "00000080"},
        {"long", "9223372036854775807", "FFFFFFFFFFFFFF7F"},
        {"long", "1000", "E803000000000000"},
        {"float", "0.1", "CDCCCC3D"},
        {"float", "-Infinity", "000080FF"},
        {"double", "-0.0", "0000000000000080"},
        {"double", "NaN", "000000000000F87F"},
        {"double", "0.30000000000000004", "343333333333D33F"},
        {"decimal(9,2)", "14.20", "058C"},
        {"decimal(9, 2)", "-0.01", "FF"},
        {"decimal(9, 2)", "1.28", "0080"},
        {"decimal(9, 2)", "0.00", "00"},
        {"decimal(38, 0)", "-99999999999999999999999999999999999999", "B4C4B357A5793B85F675DDC000000001"},
        {"date", "1969-12-31", "FFFFFFFF"},
        {"date", "+5881580-07-11", "FFFFFF7F"},
        {"time", "00:00:00.000001", "0100000000000000"},
        {"timestamp", "1969-12-31T23:59:59.999999", "FFFFFFFFFFFFFFFF"},
        {"timestamptz", "-290308-12-21T19:59:05.224192+00:00", "0000000000000080"},
        {"timestamp_ns", "1970-01-01T00:00:00.000000002", "0200000000000000"},
        {"string", "", ""},
        {"string", "\xc3\xa9", "C3A9"},
        {"string", "\xff", "FF"},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "F79C3E09677C4BBDA4793F349CB785E7"},
        {"fixed[2]", "00FF", "00FF"},
    };
    scratch_table *table = *state;
    nv_error err;
    const field_type binary = type_of("binary");
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        field_type type = type_of(CASES[i][0]);
        value item = value_of(table, &type, CASES[i][1]);
        value back;
        value_scratch scratch;
        assert_string_equal(value_to_text(item, &type, table->arena), CASES[i][1]);

        nv_bytes bytes = value_to_bytes(item, &type, &scratch);
        assert_string_equal(value_to_text(value_of_bytes(bytes), &binary, table->arena), CASES[i][2]);
        assert_ok(value_from_bytes(&back, &type, bytes, &err));
        assert_int_equal(value_compare(item, back), 0);

        g_autoptr(json_t) json = value_to_json(item, &type);
        g_autofree char *text = json_dumps(json, JSON_ENCODE_ANY);
        assert_ok(value_from_json(&back, &type, scratch_json(table, text), table->arena, &err));
        assert_int_equal(value_compare(item, back), 0);
    }
}

static void text_that_is_not_exactly_a_value_is_refused(void **state)
{
    static const char *const CASES[][2] = {
        {"int", "2147483648"},
        {"long", "9223372036854775808"},
        {"long", "1.5"},
        {"long", ""},
        {"decimal(4, 2)", "1.234"},
        {"decimal(4, 2)", "100"},
        {"date", "2026-02-29"},
        {"date", "2026-00-10"},
        {"time", "24:00:00"},
        {"timestamp", "2026-01-01T00:00:00.0000001"},
        {"uuid", "f79c"},
        {"binary", "ABC"},
        {"boolean", "yes"},
        {"double", "1x"},
    };
    scratch_table *table = *state;
    nv_error err;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        field_type type = type_of(CASES[i][0]);
        value item;
        assert_fails(value_from_text(&item, &type, nv_bytes_of_text(CASES[i][1]), table->arena, &err), NV_USAGE,
                     "is not a valid");
    }
}

static void r22_old_bounds_decode_by_length(void **state G_GNUC_UNUSED)
{
    nv_error err;
    value item;
    field_type type = type_of("long");
    assert_ok(value_from_bytes(&item, &type, nv_bytes_of(&(int32_t){-5}, 4), &err));
    assert_true(item.integer == -5);
    assert_fails(value_from_bytes(&item, &type, nv_bytes_of("abc", 3), &err), NV_CORRUPT, "3 bytes");
    type = type_of("double");
    assert_ok(value_from_bytes(&item, &type, nv_bytes_of(&(float){1.5F}, 4), &err));
    assert_true(item.real == 1.5);
    type = type_of("timestamp_ns");
    assert_ok(value_from_bytes(&item, &type, nv_bytes_of(&(int32_t){1}, 4), &err));
    assert_true(item.integer == INT64_C(86400000000000));
    assert_fails(value_from_bytes(&item, &type, nv_bytes_of(&(int32_t){INT32_MAX}, 4), &err), NV_CORRUPT, "4 bytes");
}

static void r9_nans_are_equal_and_zeros_are_not(void **state G_GNUC_UNUSED)
{
    const double ascending[] = {-INFINITY, -1, -0.0, 0.0, 1, INFINITY, NAN};
    for (size_t i = 1; i < G_N_ELEMENTS(ascending); i++)
        assert_true(value_compare(value_of_real(ascending[i - 1]), value_of_real(ascending[i])) < 0);
    assert_int_equal(value_compare(value_of_real(NAN), value_of_real(-NAN)), 0);
    assert_int_equal(value_hash(value_of_real(NAN), 1), value_hash(value_of_real(-NAN), 1));
    assert_true(value_compare((value){0}, value_of_integer(INT64_MIN)) < 0);
}

static void the_calendar_agrees_with_glib(void **state G_GNUC_UNUSED)
{
    enum { JULIAN_1970 = 719163 };
    for (int64_t days = 1 - JULIAN_1970; days < 1000000; days += 3) {
        GDate expected = {0};
        g_date_set_julian(&expected, (guint32)(days + JULIAN_1970));
        calendar_date date = calendar_date_of(days);
        assert_true(date.year == g_date_get_year(&expected) && date.month == (int)g_date_get_month(&expected) &&
                    date.day == g_date_get_day(&expected) && calendar_days_of(date) == days);
    }
}

static void decimal_sizes_are_the_least_that_fit(void **state G_GNUC_UNUSED)
{
    decimal_digits largest = 0;
    for (int32_t precision = 1; precision <= TYPE_MAX_PRECISION; precision++) {
        value_scratch scratch;
        largest = largest * 10 + 9;
        assert_int_equal(type_decimal_size(precision),
                         value_to_bytes(value_of_decimal(largest), &(field_type){.kind = TYPE_DECIMAL}, &scratch).size);
    }
}

/* From the spec's appendix on 32-bit hashes. */
static void hashes_match_the_spec(void **state)
{
    static const struct {
        const char *type;
        const char *text;
        int32_t hash;
    } CASES[] = {
        {"int", "34", 2017239379},
        {"long", "34", 2017239379},
        {"decimal(9, 2)", "14.20", -500754589},
        {"date", "2017-11-16", -653330422},
        {"time", "22:31:08", -662762989},
        {"timestamp", "2017-11-16T22:31:08", -2047944441},
        {"timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810},
        {"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
        {"string", "iceberg", 1210000089},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
        {"binary", "00010203", -188683207},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        field_type type = type_of(CASES[i].type);
        assert_int_equal(transform_hash(&type, value_of(*state, &type, CASES[i].text)), CASES[i].hash);
    }
}

static void r24_transforms_round_down(void **state)
{
    static const char *const CASES[][4] = {
        {"bucket[16]", "decimal(9, 2)", "14.20", "3"},
        {"truncate[10]", "int", "-1", "-10"},
        {"truncate[10]", "long", "19", "10"},
        {"truncate[50]", "decimal(9, 2)", "10.65", "10.50"},
        {"truncate[50]", "decimal(9, 2)", "-0.01", "-0.50"},
        {"truncate[2]", "string", "\xe2\x82\xac\xc3\xa9x", "\xe2\x82\xac\xc3\xa9"},
        {"truncate[3]", "binary", "0102030405", "AQID"},
        {"year", "date", "1969-12-31", "1969"},
        {"month", "timestamp", "1969-12-31T23:59:59.999999", "1969-12"},
        {"day", "timestamptz", "2026-03-14T00:30:00+01:00", "2026-03-13"},
        {"hour", "timestamp_ns", "1969-12-31T23:59:59.999999999", "1969-12-31-23"},
        {"void", "long", "1", "null"},
    };
    scratch_table *table = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        transform function = transform_parse(CASES[i][0]);
        field_type source = type_of(CASES[i][1]);
        field_type result_type = transform_result_type(function, &source);
        assert_true(transform_accepts(function, &source));
        value result = transform_apply(function, &source, value_of(table, &source, CASES[i][2]));
        assert_string_equal(transform_result_text(function, &result_type, result, table->arena), CASES[i][3]);
        assert_int_equal(transform_apply(function, &source, (value){0}).kind, VALUE_NULL);
    }
    assert_int_equal(transform_parse("bucket[0]").kind, TRANSFORM_UNKNOWN);
    assert_int_equal(transform_parse("yearly").kind, TRANSFORM_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(values_round_trip_as_text_json_and_bytes),
        unit_test_on_table(text_that_is_not_exactly_a_value_is_refused),
        cmocka_unit_test(r22_old_bounds_decode_by_length),
        cmocka_unit_test(r9_nans_are_equal_and_zeros_are_not),
        cmocka_unit_test(the_calendar_agrees_with_glib),
        cmocka_unit_test(decimal_sizes_are_the_least_that_fit),
        unit_test_on_table(hashes_match_the_spec),
        unit_test_on_table(r24_transforms_round_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
