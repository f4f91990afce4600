#include "base/units.h"
#include "maintenance/expire/expire.h"
#include "maintenance/orphans/orphans.h"
#include "support/unit.h"

static void values_reach_their_members_under_either_spelling(void **state G_GNUC_UNUSED)
{
    nv_error err;
    expire_options expire = expire_options_default();
    assert_ok(settings_apply(expire_settings(), &expire, "retain-last=3", &err));
    assert_ok(settings_apply(expire_settings(), &expire, "grace_period=2h", &err));
    assert_ok(settings_apply(expire_settings(), &expire, "clean_expired_metadata=TRUE", &err));
    assert_ok(settings_apply(expire_settings(), &expire, "stream_results=true", &err));
    assert_int_equal(expire.retention.retain_last, 3);
    assert_int_equal(expire.retention.grace_ms, 2 * NV_HOUR_MS);
    assert_true(expire.clean_expired_metadata);
    assert_null(expire.retention.older_than);

    orphans_options orphans = {0};
    assert_ok(settings_apply(orphans_settings(), &orphans, "prefix_mismatch_mode=ignore", &err));
    assert_ok(settings_apply(orphans_settings(), &orphans, "equal_schemes=a,b=c", &err));
    assert_int_equal(orphans.prefix_mismatch_mode, MISMATCH_IGNORE);
    assert_string_equal(orphans.equal_schemes, "a,b=c");
}

static void a_wrong_option_is_named(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {
        {"location", "name=value"},
        {"locations=x", "the options are older_than, location"},
        {"older_than=soon", "option older_than"},
        {"max_concurrent_deletes=0", "at least 1"},
        {"prefix_mismatch_mode=delete", "refused"},
        {"prefix_mismatch_mode=maybe", "ERROR, IGNORE"},
        {"equal_schemes=a", "a=b"},
    };
    nv_error err;
    orphans_options options = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_fails(settings_apply(orphans_settings(), &options, CASES[i][0], &err), NV_USAGE, CASES[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_reach_their_members_under_either_spelling),
        cmocka_unit_test(a_wrong_option_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
