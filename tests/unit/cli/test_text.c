#include "cli/echo.h"
#include "cli/grid.h"
#include "cli/progress.h"

#include "support/unit.h"

typedef struct {
    terminal term;
    char *text;
    size_t size;
} screen;

static void screen_open(screen *view, size_t width)
{
    view->term = (terminal){.stream = open_memstream(&view->text, &view->size), .interactive = true, .width = width};
}

static void assert_screen(screen *view, const char *expected)
{
    assert_int_equal(fclose(view->term.stream), 0);
    assert_string_equal(view->text, expected);
    free(view->text);
}

static void names_cannot_send_escape_sequences(void **state G_GNUC_UNUSED)
{
    screen view;
    screen_open(&view, 0);
    terminal_line(&view.term, STYLE_BAD, "%s", "a\033[2J\r\n\xff\xc2\x9b\xe2\x80\xa8é");
    assert_screen(&view, "a\\x1b[2J\\x0d\\x0a\\xff\\u009b\\u2028é\n");
}

static void paragraphs_wrap_under_their_first_word(void **state G_GNUC_UNUSED)
{
    screen view;
    screen_open(&view, 30);
    terminal_print(&view.term, STYLE_PLAIN, "neve: ");
    terminal_paragraph(&view.term, STYLE_PLAIN, "cannot read /a/path/that/is/longer/than/a/line: it is gone");
    assert_screen(&view, "neve: cannot read\n      /a/path/that/is/longer/than/a/line:\n      it is gone\n");
}

static void a_number_wraps_with_its_unit(void **state G_GNUC_UNUSED)
{
    screen view;
    screen_open(&view, 26);
    terminal_paragraph(&view.term, STYLE_PLAIN, "deleted all the files (4 KB)");
    assert_screen(&view, "deleted all the files\n(4 KB)\n");
}

static void columns_align_by_width_on_the_screen(void **state G_GNUC_UNUSED)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    screen view;
    screen_open(&view, 0);
    grid *rows = grid_new(arena, "lrl");
    grid_add_titles(rows, "table|files|");
    grid_add_titles(rows, "注文|7|x");
    grid_print(rows, &view.term, 1);
    assert_screen(&view, " table  files\n 注文       7  x\n");
}

typedef struct {
    nv_clock base;
    int64_t ms;
} stopped_clock;

static int64_t stopped_time(const nv_clock *clock)
{
    return ((const stopped_clock *)clock)->ms;
}

static void progress_waits_a_moment_and_leaves_no_trace(void **state G_GNUC_UNUSED)
{
    stopped_clock clock = {.base.monotonic_ms = stopped_time};
    screen view;
    progress_line line;
    screen_open(&view, 80);
    progress_init(&line, &view.term, &clock.base);
    progress_show(&line, "t", "work", 1, 4);
    clock.ms = 1000;
    progress_show(&line, "t", "work", 2, 4);
    progress_show(&line, "t", "work", 3, 4);
    progress_hide(&line);
    progress_clear(&line);
    assert_screen(&view, "\r\033[K  t  work  ############............  50%\r\033[K");
}

static void passwords_and_queries_of_uris_are_hidden(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {
        {"open \"pg://me:p/w@d@host:5432/db\" failed", "open \"pg://me:***@host:5432/db\" failed"},
        {"https://host/api?token=abc and more", "https://host/api?*** and more"},
        {"abfss://container@account/t", "abfss://container@account/t"},
        {"file:///lake/t/at=10:30@x/what?.parquet", "file:///lake/t/at=10:30@x/what?.parquet"},
    };
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_string_equal(echo_without_secrets(CASES[i][0], arena), CASES[i][1]);
}

static void suggested_commands_quote_what_a_shell_would_expand(void **state G_GNUC_UNUSED)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    assert_string_equal(echo_as_shell_word("sqlite:///a.db", arena), "sqlite:///a.db");
    assert_string_equal(echo_as_shell_word("sales.*", arena), "'sales.*'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_cannot_send_escape_sequences),
        cmocka_unit_test(paragraphs_wrap_under_their_first_word),
        cmocka_unit_test(a_number_wraps_with_its_unit),
        cmocka_unit_test(columns_align_by_width_on_the_screen),
        cmocka_unit_test(progress_waits_a_moment_and_leaves_no_trace),
        cmocka_unit_test(passwords_and_queries_of_uris_are_hidden),
        cmocka_unit_test(suggested_commands_quote_what_a_shell_would_expand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
