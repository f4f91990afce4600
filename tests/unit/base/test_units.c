#include "support/unit.h"

#include "base/units.h"

static void sizes_are_binary_and_may_have_spaces_or_fractions(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        int64_t bytes;
    } CASES[] = {
        {"0", 0},
        {"1048576", NV_MB},
        {"512MB", 512 * NV_MB},
        {" 512 MiB ", 512 * NV_MB},
        {"64k", 64 * NV_KB},
        {"1.5gb", 1536 * NV_MB},
        {"10 bytes", 10},
    };
    static const char *const WRONG[] = {"", "MB", "-1MB", "1.5", "1,5GB", "5 MB 3", "1e3", "1..2MB", "9999999999TB"};
    nv_error err;
    int64_t bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        assert_ok(nv_parse_size(&bytes, CASES[i].text, &err));
        assert_int_equal(bytes, CASES[i].bytes);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(WRONG); i++)
        assert_fails(nv_parse_size(&bytes, WRONG[i], &err), NV_USAGE, "such as 512MB");
}

static void a_cutoff_is_an_age_with_a_unit_or_a_time_in_utc(void **state G_GNUC_UNUSED)
{
    const int64_t march_14 = INT64_C(1773446400000);
    const int64_t now = march_14 + 10 * NV_DAY_MS;
    const struct {
        const char *text;
        int64_t ms;
    } CASES[] = {
        {"0s", now},
        {"7d", now - 7 * NV_DAY_MS},
        {"1h30m", now - 90 * NV_MINUTE_MS},
        {"1.5 days", now - 36 * NV_HOUR_MS},
        {"2026-03-14", march_14},
        {"2026-03-14 00:01", march_14 + NV_MINUTE_MS},
        {"2026-03-14 00:00:00 UTC", march_14},
        {"2026-03-14T00:00:00.250Z", march_14 + 250},
        {"2026-03-14T02:00+02:00", march_14},
    };
    static const char *const WRONG[] = {"", "7", "-7d", "7 months", "2026-02-30", "14/03/2026", "yesterday"};
    nv_error err;
    int64_t ms;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        assert_ok(nv_parse_cutoff(&ms, CASES[i].text, now, &err));
        assert_int_equal(ms, CASES[i].ms);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(WRONG); i++)
        assert_fails(nv_parse_cutoff(&ms, WRONG[i], now, &err), NV_USAGE, "neither an age");
}

static void labels_round_to_what_people_read(void **state G_GNUC_UNUSED)
{
    assert_string_equal(nv_format_size(1023).text, "1023 B");
    assert_string_equal(nv_format_size(NV_MB - 1).text, "1 MB");
    assert_string_equal(nv_format_size(1536 * NV_MB).text, "1.5 GB");
    assert_string_equal(nv_format_count(-123456).text, "-123,456");
    assert_string_equal(nv_format_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
    assert_string_equal(nv_format_age(2400).text, "2.4 s");
    assert_string_equal(nv_format_age(36 * NV_HOUR_MS).text, "36 hours");
    assert_string_equal(nv_format_age(NV_DAY_MS).text, "1 day");
    assert_string_equal(nv_format_time(-1).text, "1969-12-31 23:59:59 UTC");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_binary_and_may_have_spaces_or_fractions),
        cmocka_unit_test(a_cutoff_is_an_age_with_a_unit_or_a_time_in_utc),
        cmocka_unit_test(labels_round_to_what_people_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
