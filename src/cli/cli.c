#include "cli/cli.h"

#include "cli/help.h"
#include "cli/session.h"

static nv_status dispatch(session *run, nv_error *err)
{
    const arguments *args = run->args;
    if (arguments_has(args, OPTION_VERSION)) {
        json_object_set_new(run->document, "version", json_string(NEVE_VERSION));
        if (!run->wants_json)
            terminal_line(&run->out, STYLE_PLAIN, "neve %s", NEVE_VERSION);
        return NV_OK;
    }
    if (arguments_has(args, OPTION_HELP)) {
        help_print(run, &run->out, args->command);
        return NV_OK;
    }
    if (!args->command) {
        help_print(run, &run->errors, NULL);
        session_raise(run, STATUS_USAGE);
        return NV_OK;
    }
    NV_TRY(session_start(run, err));
    return args->command->run(run, err);
}

int cli_run(const char *const *words, const atomic_bool *cancelled)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    arguments args;
    nv_error err;
    nv_status status = arguments_parse(&args, words, arena, &err);
    if (status != NV_OK && !err.hint[0])
        nv_error_set_hint(&err, "See neve %s%s--help.", args.command ? args.command->name : "",
                          args.command ? " " : "");

    session *run = nv_arena_make(arena, session, 1);
    session_begin(run, &args, cancelled, arena);
    if (status != NV_OK || dispatch(run, &err) != NV_OK)
        session_fail(run, NULL, &err);
    return (int)session_end(run);
}
