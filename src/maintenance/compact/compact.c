#include "maintenance/compact/compact.h"

#include "base/units.h"
#include "maintenance/compact/rewrite.h"
#include "maintenance/removal.h"

typedef struct {
    int64_t groups;
    int64_t input_files;
    int64_t input_bytes;
    int64_t output_files;
    int64_t output_bytes;
    int64_t route_bytes[ROUTE_COUNT];
} committed_work;

static void note_idle_settings(operation_result *out, const compact_options *options)
{
    if (options->delete_file_threshold != COMPACT_UNSET || options->delete_ratio_threshold >= 0 ||
        options->remove_dangling_deletes)
        operation_note(out, "The settings about deletes had no effect: neve leaves delete files, and the data files "
                            "that they may apply to, as they are.");
    if (options->sort_setting)
        operation_note(out, "The settings about sorting had no effect: binpack keeps the order of rows.");
}

static nv_status check_branch(const table_metadata *metadata, const char *branch, nv_error *err)
{
    const snapshot_ref *ref = table_metadata_ref(metadata, branch);
    if (ref && ref->is_tag)
        return nv_fail(err, NV_REFUSED, "\"%s\" is a tag, and only a branch can be rewritten", branch);
    return NV_OK;
}

/* R3: a commit removes files by path, so it could not tell the two entries apart. */
static nv_status check_duplicates(const table_measurements *measured, nv_error *err)
{
    if (measured->duplicate_files == 0)
        return NV_OK;
    nv_error_set(err, NV_REFUSED, "%s is listed more than once, so scans return its rows twice",
                 measured->duplicate_path);
    nv_error_set_hint(err, "Remove the extra entry, or rewrite the table, with the engine that added it.");
    return NV_REFUSED;
}

static nv_status explain_idle(operation_result *out, const compact_plan *plan, const compact_options *options,
                              nv_arena *arena, nv_error *err)
{
    const char *obstacles = compact_plan_describe_obstacles(plan, arena);
    if (obstacles)
        return nv_fail(err, NV_REFUSED, "left alone %s", obstacles);
    if (plan->measured.totals.data_files == 0)
        return operation_conclude(out, OUTCOME_SKIPPED, "the table has no data files");
    if (plan->selected_files == 0)
        return operation_conclude(out, OUTCOME_SKIPPED, "no file matches the filter");
    if (plan->candidate_files == 0)
        return operation_conclude(out, OUTCOME_SKIPPED, "every file is as near the %s target as it can be",
                                  nv_format_size(plan->rules.target_file_size).text);
    if (options->max_files_to_rewrite == 1)
        return operation_conclude(out, OUTCOME_SKIPPED, "max-files-to-rewrite leaves no two files to merge");
    if (plan->measured.fullest_partition->data_files == 1)
        return operation_conclude(out, OUTCOME_SKIPPED, "%s is one file already",
                                  plan->measured.partitions == 1 ? "the table" : "each partition");
    return operation_conclude(out, OUTCOME_SKIPPED, "no partition has %s or more small files, or enough to fill %s",
                              nv_format_count(plan->rules.min_input_files).text,
                              nv_format_size(plan->rules.target_file_size).text);
}

static const char *obstacle_clause(const compact_plan *plan, nv_arena *arena)
{
    const char *obstacles = compact_plan_describe_obstacles(plan, arena);
    return obstacles ? nv_arena_printf(arena, ", leaving alone %s", obstacles) : "";
}

static nv_status explain_plan(operation_result *out, const compact_plan *plan, nv_arena *arena)
{
    operation_count(out, "groups", (int64_t)plan->group_count);
    operation_count(out, "input_files", plan->input_files);
    operation_count(out, "input_bytes", plan->input_bytes);
    operation_count(out, "expected_output_files", plan->expected_outputs);
    return operation_conclude(out, OUTCOME_PLANNED, "would rewrite %s (%s) into about %s, for a target of %s%s",
                              nv_format_counted(plan->input_files, "file").text, nv_format_size(plan->input_bytes).text,
                              nv_format_count(plan->expected_outputs).text,
                              nv_format_size(plan->rules.target_file_size).text, obstacle_clause(plan, arena));
}

static void abandon_written(compaction *self, group_batch batch, const nv_error *cause)
{
    compaction_note_setback(self, cause);
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.runs[i].state == GROUP_WRITTEN)
            compaction_abandon(self, &batch.runs[i], cause);
    }
}

/* Whatever goes wrong is left in `self->setback`. */
static void run_batches(compaction *self)
{
    const compact_options *options = self->options;
    size_t total = self->plan->group_count;
    size_t batch_size = options->partial_progress ? 1 + (total - 1) / (size_t)options->max_commits : total;
    int64_t failed_commits = 0;
    for (size_t first = 0; first < total; first += batch_size) {
        group_batch batch = {&self->runs[first], MIN(batch_size, total - first)};
        nv_error cause;
        if (compaction_write(self, batch, &cause) != NV_OK) {
            abandon_written(self, batch, &cause);
            return;
        }
        if (compaction_commit(self, batch, &cause) != NV_OK) {
            abandon_written(self, batch, &cause);
            if (self->job->unresolved || cause.status == NV_CANCELLED || ++failed_commits > options->max_failed_commits)
                return;
        }
    }
}

static committed_work sum_committed(const compaction *self)
{
    committed_work work = {0};
    for (const group_run *run = self->runs; run < self->runs + self->plan->group_count; run++) {
        if (run->state != GROUP_COMMITTED)
            continue;
        work.groups++;
        work.input_files += (int64_t)run->group->input_count;
        work.input_bytes = nv_add_capped(work.input_bytes, run->group->bytes);
        work.output_files += (int64_t)run->result.output_count;
        for (size_t i = 0; i < run->result.output_count; i++)
            work.output_bytes += run->result.outputs[i].file_size;
        for (rewrite_route route = 0; route < ROUTE_COUNT; route++)
            work.route_bytes[route] += run->result.route_bytes[route];
    }
    return work;
}

static void report_routes(operation_result *out, const committed_work *work)
{
    static const char *const PHRASES[ROUTE_COUNT] = {
        [ROUTE_COPY] = "copied",
        [ROUTE_SPLICE] = "spliced",
        [ROUTE_MERGE_DICTIONARIES] = "merged by dictionary",
        [ROUTE_REENCODE] = "re-encoded",
    };
    json_t *routes = json_object();
    g_autoptr(GString) taken = g_string_new(NULL);
    for (rewrite_route route = 0; route < ROUTE_COUNT; route++) {
        int64_t bytes = work->route_bytes[route];
        json_object_set_new(routes, rewrite_route_name(route), json_integer(bytes));
        if (bytes > 0)
            g_string_append_printf(taken, "%s%s %s", taken->len ? ", " : "", nv_format_size(bytes).text,
                                   PHRASES[route]);
    }
    json_object_set_new(out->details, "route_bytes", routes);
    if (taken->len > 0)
        operation_note(out, "Pages: %s.", taken->str);
}

/* They stay for as long as the snapshot that the rewrite superseded (C7, E3, E11). */
static void report_replaced_files(operation_result *out, const compaction *self)
{
    retention_rules rules;
    nv_error unusable;
    int64_t now = operation_now_ms(self->context);
    if (removal_check_allowed(self->metadata, &unusable) != NV_OK ||
        retention_rules_resolve(&rules, &self->options->retention, self->metadata, now, &unusable) != NV_OK) {
        operation_note(out, "The replaced files stay, because snapshots cannot expire: %s.", unusable.message);
        return;
    }
    rules = retention_rules_of_branch(&rules, table_metadata_ref(self->metadata, self->options->branch));
    int64_t until =
        MAX(nv_add_capped(self->plan->snapshot->timestamp_ms, rules.max_age_ms), nv_add_capped(now, rules.grace_ms));
    int64_t commits = MAX(rules.min_count - 1, 0);
    operation_count(out, "replaced_files_stay_until_ms", until);
    operation_count(out, "replaced_files_stay_for_commits", commits);

    g_autoptr(GString) wait = g_string_new(NULL);
    if (until > now)
        g_string_append_printf(wait, ": at least %s", nv_format_age(until - now).text);
    if (commits > 0)
        g_string_append_printf(wait, "%s %s", wait->len ? " and" : ": at least",
                               nv_format_counted(commits, "more commit").text);
    operation_note(out, "The replaced files stay until their snapshots expire%s.",
                   wait->len ? wait->str : ", which the next run can do");
}

static nv_status report(operation_result *out, const compaction *self, nv_error *err)
{
    committed_work work = sum_committed(self);
    int64_t abandoned = (int64_t)self->plan->group_count - work.groups;
    operation_count(out, "groups", work.groups);
    operation_count(out, "abandoned_groups", abandoned);
    operation_count(out, "commits", self->commits);
    operation_count(out, "input_files", work.input_files);
    operation_count(out, "input_bytes", work.input_bytes);
    operation_count(out, "output_files", work.output_files);
    operation_count(out, "output_bytes", work.output_bytes);
    *err = self->setback;
    if (work.groups == 0)
        return nv_error_status(err);

    out->changed = true;
    report_routes(out, &work);
    report_replaced_files(out, self);
    operation_conclude(out, OUTCOME_SUCCESS, "rewrote %s (%s) into %s (%s)%s",
                       nv_format_counted(work.input_files, "file").text, nv_format_size(work.input_bytes).text,
                       nv_format_count(work.output_files).text, nv_format_size(work.output_bytes).text,
                       obstacle_clause(self->plan, self->arena));
    if (abandoned == 0)
        return NV_OK;
    return nv_wrap(err, "%s, but not %s of the %s", out->reason, nv_format_count(abandoned).text,
                   nv_format_counted((int64_t)self->plan->group_count, "group").text);
}

nv_status compact_run(operation_result *out, const table_totals **measured, const operation_context *context,
                      const table_metadata *metadata, const compact_options *options, nv_arena *arena, nv_error *err)
{
    compact_plan plan;
    NV_TRY(operation_check_table(context, metadata, err));
    NV_TRY(check_branch(metadata, options->branch, err));
    operation_progress(context, "planning", 0, 0);
    NV_TRY(compact_plan_build(&plan, context->io, metadata, options, PLAN_TO_RUN, arena, err));
    *measured = memcpy(nv_arena_make(out->arena, table_totals, 1), &plan.measured.totals, sizeof **measured);
    NV_TRY(check_duplicates(&plan.measured, err));
    note_idle_settings(out, options);
    if (plan.group_count == 0)
        return explain_idle(out, &plan, options, arena, err);

    NV_TRY(compact_plan_check_writable(&plan, metadata, err));
    if (context->dry_run)
        return explain_plan(out, &plan, arena);

    g_autoptr(maintenance_job) job = NULL;
    NV_TRY(job_begin(&job, context, out->operation, metadata, plan.snapshot, err));
    compaction self = {context, metadata, options, &plan, job, .arena = arena};
    self.runs = nv_arena_make(arena, group_run, plan.group_count);
    for (size_t i = 0; i < plan.group_count; i++)
        self.runs[i].group = &plan.groups[i];
    run_batches(&self);
    return report(out, &self, err);
}
