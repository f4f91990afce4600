#include "base/units.h"
#include "state/events.h"
#include "state/jobs.h"
#include "storage/database.h"
#include "support/unit.h"

#include <sys/wait.h>
#include <unistd.h>

static nv_runtime system_runtime(void)
{
    return (nv_runtime){.clock = nv_clock_system()};
}

static const state_job JOB = {.table_uuid = "u", .operation = "compact", .name_prefix = "p", .planning_snapshot_id = 7};

static void reading_creates_nothing_and_writes_nothing(void **state)
{
    nv_error err;
    nv_runtime runtime = system_runtime();
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    g_autoptr(state_store) store = NULL;
    assert_ok(
        state_store_open(&store, nv_arena_printf(arena, "%s/a/state.db", (char *)*state), STATE_READ, &runtime, &err));
    state_event *events;
    size_t count;
    assert_ok(state_events_list(&events, &count, store, &(state_filter){0}, arena, &err));
    assert_int_equal(count, 0);
    assert_fails(state_event_record(store, &(state_event){{"c", "t", "o"}, .outcome = "success"}, &err), NV_IO,
                 "readonly");
    assert_false(g_file_test(nv_arena_printf(arena, "%s/a", (char *)*state), G_FILE_TEST_EXISTS));
}

static void a_newer_store_or_a_foreign_file_is_refused(void **state)
{
    static const struct {
        const char *script;
        nv_status status;
        const char *words;
    } CASES[] = {
        {"PRAGMA user_version = 99", NV_UNSUPPORTED, "newer release"},
        {"CREATE TABLE iceberg_tables (x)", NV_USAGE, "another program's database"},
    };
    nv_error err;
    nv_runtime runtime = system_runtime();
    state_store *store;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *path = g_strdup_printf("%s/%zu.db", (char *)*state, i);
        g_autoptr(database) db = NULL;
        assert_ok(database_open(&db, &(database_settings){"test", path, DATABASE_CREATE, 0}, &runtime, &err));
        assert_ok(database_run_script(db, CASES[i].script, &err));
        assert_fails(state_store_open(&store, path, STATE_WRITE, &runtime, &err), CASES[i].status, CASES[i].words);
        assert_fails(state_store_open(&store, path, STATE_READ, &runtime, &err), CASES[i].status, CASES[i].words);
    }
    g_autofree char *path = g_strdup_printf("%s/text", (char *)*state);
    assert_true(g_file_set_contents(path, "These are somebody's notes, and long enough to be a header.", -1, NULL));
    assert_fails(state_store_open(&store, path, STATE_WRITE, &runtime, &err), NV_CORRUPT, "not an SQLite database");
}

static void events_are_filtered_and_their_text_stays_text(void **state)
{
    nv_error err;
    nv_runtime runtime = system_runtime();
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    g_autoptr(state_store) store = NULL;
    assert_ok(
        state_store_open(&store, nv_arena_printf(arena, "%s/state.db", (char *)*state), STATE_WRITE, &runtime, &err));
    const char *odd = "db.it's [a]; --";
    g_autoptr(json_t) details = json_pack("{sI}", "id", (json_int_t)INT64_MAX);
    const state_event recorded[] = {
        {{"c", "db.ancient", "expire"}, "success", .started_ms = 0},
        {{"c", odd, "expire"}, "success", .started_ms = 400 * NV_DAY_MS, .details = details},
        {{"c", "db.b", "compact"}, "failed", "no room", .started_ms = 401 * NV_DAY_MS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(recorded); i++)
        assert_ok(state_event_record(store, &recorded[i], &err));

    state_event *events;
    size_t count;
    assert_ok(state_events_list(&events, &count, store, &(state_filter){.subject.table = "db.*"}, arena, &err));
    assert_int_equal(count, 2);
    assert_string_equal(events[0].reason, "no room");
    assert_ok(state_events_list(&events, &count, store, &(state_filter){.subject.table = odd}, arena, &err));
    assert_int_equal(count, 1);
    assert_true(json_equal(events[0].details, details));
    assert_ok(state_events_list(&events, &count, store, &(state_filter){.limit = 1}, arena, &err));
    assert_int_equal(count, 1);
}

/* Starts a process that journals a commit, and exits without ending its job. */
static pid_t start_crashing_job(const char *path)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    nv_error err;
    nv_runtime runtime = system_runtime();
    state_store *store;
    state_claim *claim;
    _exit(state_store_open(&store, path, STATE_WRITE, &runtime, &err) || state_job_begin(&claim, store, &JOB, &err) ||
          state_journal_record(claim, &(state_commit){.snapshot_id = INT64_MAX}, &err));
}

static void c6_the_journal_outlives_processes_that_share_a_new_store(void **state)
{
    enum { PROCESSES = 6 };
    nv_error err;
    g_autofree char *path = g_strdup_printf("%s/state.db", (char *)*state);
    pid_t children[PROCESSES];
    for (size_t i = 0; i < PROCESSES; i++)
        children[i] = start_crashing_job(path);
    for (size_t i = 0; i < PROCESSES; i++) {
        int status;
        assert_int_equal(waitpid(children[i], &status, 0), children[i]);
        assert_int_equal(status, 0);
    }

    nv_runtime runtime = system_runtime();
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    g_autoptr(state_store) store = NULL;
    state_claim *claim;
    state_job *jobs;
    size_t count;
    assert_ok(state_store_open(&store, path, STATE_WRITE, &runtime, &err));
    assert_ok(state_job_begin(&claim, store, &JOB, &err));
    assert_ok(state_jobs_list(&jobs, &count, store, "u", arena, &err));
    assert_int_equal(count, PROCESSES + 1);
    for (size_t i = 0; i < PROCESSES; i++) {
        assert_false(jobs[i].running);
        assert_int_equal(jobs[i].unresolved->snapshot_id, INT64_MAX);
        assert_ok(state_job_forget(store, jobs[i].id, &err));
    }
    assert_true(jobs[PROCESSES].running);
    assert_null(jobs[PROCESSES].unresolved);
    state_job_end(claim);
    assert_ok(state_jobs_list(&jobs, &count, store, "u", arena, &err));
    assert_int_equal(count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_folder(reading_creates_nothing_and_writes_nothing),
        unit_test_in_folder(a_newer_store_or_a_foreign_file_is_refused),
        unit_test_in_folder(events_are_filtered_and_their_text_stays_text),
        unit_test_in_folder(c6_the_journal_outlives_processes_that_share_a_new_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
