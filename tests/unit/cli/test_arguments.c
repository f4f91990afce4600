#include "cli/request.h"

#include "base/units.h"
#include "support/unit.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void assert_refused(const char *const *words, const char *message, const char *hint)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    nv_error err;
    arguments args;
    maintenance_request request;
    nv_status status = arguments_parse(&args, words, arena, &err);
    if (status == NV_OK)
        status = request_from_arguments(&request, &args, 0, &err);
    assert_fails(status, NV_USAGE, message);
    assert_non_null(strstr(err.hint, hint));
    assert_null(strstr(err.message, "hunter2"));
}

static void options_stand_anywhere_in_either_form(void **state G_GNUC_UNUSED)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    nv_error err;
    arguments args;
    const char *const *words =
        WORDS("--uri", "u", "compact", "a.b", "--where=x = 1", "-o", "a=1", "-ob=2", "--", "--all");
    assert_ok(arguments_parse(&args, words, arena, &err));
    assert_string_equal(args.command->name, "compact");
    assert_string_equal(arguments_text(&args, OPTION_URI), "u");
    assert_string_equal(arguments_text(&args, OPTION_WHERE), "x = 1");
    assert_int_equal(args.options[OPTION_SETTING].count, 2);
    assert_string_equal(arguments_text(&args, OPTION_SETTING), "b=2");
    assert_int_equal(args.operands.count, 2);
    assert_false(arguments_has(&args, OPTION_ALL));
}

static void near_misses_get_a_suggestion(void **state G_GNUC_UNUSED)
{
    assert_refused(WORDS("helth"), "no command \"helth\"", "health");
    assert_refused(WORDS("expire-snapshots"), "no command", "expire");
    assert_refused(WORDS("compact", "--dryrun"), "no option --dryrun", "--dry-run");
    assert_refused(WORDS("maintain", "--older-than", "1d"), "does not take --older-than", "--expire-older-than");
    assert_refused(WORDS("compact", "-o", "min-input-fiels=2"), "min-input-fiels", "min-input-files");
}

static void what_is_not_supported_is_never_ignored(void **state G_GNUC_UNUSED)
{
    assert_refused(WORDS("serve"), "not supported", "");
    assert_refused(WORDS("compact", "--strategy", "zorder"), "not supported", "");
    assert_refused(WORDS("compact", "--executor=spark"), "not supported", "");
    assert_refused(WORDS("compact", "-o", "use-starting-sequence-number=false"), "refused", "");
}

static void values_are_checked_before_any_table_is_opened(void **state G_GNUC_UNUSED)
{
    assert_refused(WORDS("compact", "--where", "--dry-run"), "--where needs a value", "");
    assert_refused(WORDS("compact", "--dry-run=false"), "takes no value", "");
    assert_refused(WORDS("compact", "--target-size", "large"), "--target-size: \"large\"", "");
    assert_refused(WORDS("compact", "--target-size=1MB", "-o", "min-file-size-bytes=2MB"), "must be below", "");
    assert_refused(WORDS("maintain", "-o", "older_than=3d"), "ambiguous", "");
}

static void mistakes_do_not_echo_secrets(void **state G_GNUC_UNUSED)
{
    assert_refused(WORDS("health", "-P", "hunter2"), "NAME=VALUE", "");
    assert_refused(WORDS("health", "--url=postgresql://me:hunter2@db"), "--url", "--uri");
}

static void each_option_reaches_its_own_step(void **state G_GNUC_UNUSED)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    nv_error err;
    arguments args;
    maintenance_request request;
    const char *const *words =
        WORDS("maintain", "--expire-older-than=0s", "--retain-last=3", "--target-size=1MB", "-o", "min_input_files=2");
    assert_ok(arguments_parse(&args, words, arena, &err));
    assert_ok(request_from_arguments(&request, &args, 0, &err));
    assert_string_equal(request.expire.retention.older_than, "0s");
    assert_null(request.orphans.older_than);
    assert_int_equal(request.expire.retention.retain_last, 3);
    assert_int_equal(request.compact.rules.target_file_size, NV_MB);
    assert_int_equal(request.compact.rules.min_input_files, 2);
}

static void every_example_in_the_help_parses(void **state G_GNUC_UNUSED)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    nv_error err;
    size_t count;
    const command *commands = commands_list(&count);
    for (const command *which = commands; which < commands + count; which++) {
        for (const char *const *example = which->examples; *example; example++) {
            g_auto(GStrv) words = NULL;
            arguments args;
            maintenance_request request;
            assert_true(g_shell_parse_argv(*example, NULL, &words, NULL));
            assert_ok(arguments_parse(&args, (const char *const *)words + 1, arena, &err));
            assert_ptr_equal(args.command, which);
            assert_ok(request_from_arguments(&request, &args, 0, &err));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_stand_anywhere_in_either_form),
        cmocka_unit_test(near_misses_get_a_suggestion),
        cmocka_unit_test(what_is_not_supported_is_never_ignored),
        cmocka_unit_test(values_are_checked_before_any_table_is_opened),
        cmocka_unit_test(mistakes_do_not_echo_secrets),
        cmocka_unit_test(each_option_reaches_its_own_step),
        cmocka_unit_test(every_example_in_the_help_parses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
