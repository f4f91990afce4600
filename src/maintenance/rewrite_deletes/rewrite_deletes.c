#include "maintenance/rewrite_deletes/rewrite_deletes.h"

#include "base/units.h"
#include "maintenance/rewrite_deletes/execute.h"
#include "maintenance/rewrite_rounds.h"

static void note_left_alone(operation_result *out, const delete_plan *plan, nv_arena *arena)
{
    if (plan->unconverted_files > 0)
        operation_note(out,
                       "Left alone %s: converting them is not enabled. Set neve.convert-equality-deletes on the table, "
                       "or pass -o convert-equality-deletes=true.",
                       nv_format_counted(plan->unconverted_files, "equality delete file").text);
    if (plan->far_reaching_files > 0)
        operation_note(out, "Left alone %s, for reaching partitions that this run may not change.",
                       nv_format_counted(plan->far_reaching_files, "global equality delete file").text);
    if (plan->settling_partitions > 0)
        operation_note(out, "Left alone %s.", settling_describe(&plan->settling, plan->settling_partitions, arena));
    if (plan->settling.fresh)
        operation_count(out, "settling_partitions", plan->settling_partitions);
}

static const char *describe_obstacles(const delete_plan *plan, nv_arena *arena)
{
    return nv_arena_printf(arena, "%s, for files that are encrypted or not Parquet, or for an unknown transform",
                           nv_format_counted(plan->obstructed_files, "delete file").text);
}

static nv_status explain_idle(operation_result *out, const delete_plan *plan, const rewrite_deletes_options *options,
                              nv_arena *arena, nv_error *err)
{
    if (plan->census.site_count == 0)
        return operation_conclude(out, OUTCOME_SKIPPED, "the table has no delete files");
    if (plan->obstructed_files > 0)
        return nv_fail(err, NV_REFUSED, "left alone %s", describe_obstacles(plan, arena));
    if (options->compacted_paths && out->note_count == 0)
        return operation_conclude(out, OUTCOME_SKIPPED, "compaction would leave no delete files worth rewriting");
    if (out->note_count > 0)
        return operation_conclude(out, OUTCOME_SKIPPED, "no delete file can be rewritten in this run");
    if (plan->form == DELETES_AS_VECTORS)
        return operation_conclude(out, OUTCOME_SKIPPED, "no delete file dangles or needs turning into vectors");
    return operation_conclude(out, OUTCOME_SKIPPED, "no delete file dangles, and no partition has %s or more to merge",
                              nv_format_count(plan->rules.min_input_files).text);
}

static void add_clause(GString *text, const char *verb, int64_t count, const char *noun)
{
    if (count > 0)
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", verb, nv_format_counted(count, noun).text);
}

static const char *describe_work(operation_result *out, const delete_tally *work, bool done, nv_arena *arena)
{
    operation_count(out, "groups", work->groups);
    operation_count(out, "converted_equality_delete_files", work->equality_files);
    operation_count(out, "rewritten_position_delete_files", work->position_files);
    operation_count(out, "dangling_delete_files", work->dangling_files);
    operation_count(out, "input_bytes", work->input_bytes);
    if (work->equality_files > 0)
        operation_note(out, "A conversion is committed as a delete, which stops a Spark streaming read unless it sets "
                            "streaming-skip-delete-snapshots.");
    g_autoptr(GString) text = g_string_new(NULL);
    add_clause(text, done ? "converted" : "convert", work->equality_files, "equality delete file");
    add_clause(text, done ? "rewrote" : "rewrite", work->position_files, "position delete file");
    add_clause(text, done ? "dropped" : "drop", work->dangling_files, "dangling delete file");
    return nv_arena_text(arena, text->str);
}

static nv_status explain_plan(operation_result *out, const delete_plan *plan, nv_arena *arena)
{
    delete_tally work = {.groups = (int64_t)plan->group_count, .dangling_files = (int64_t)plan->dangling_count};
    for (const delete_group *group = plan->groups; group < plan->groups + plan->group_count; group++) {
        work.equality_files += group->equality_files;
        work.position_files += (int64_t)group->delete_count - group->equality_files + group->vectors;
        work.input_bytes = nv_add_capped(work.input_bytes, group->bytes);
    }
    return operation_conclude(out, OUTCOME_PLANNED, "would %s", describe_work(out, &work, false, arena));
}

static void report_work(operation_result *out, const delete_rewrite *run, nv_arena *arena)
{
    const delete_tally *work = run->tally;
    out->changed = true;
    const char *text = describe_work(out, work, true, arena);
    operation_count(out, "commits", work->commits);
    operation_count(out, "output_files", work->output_files);
    operation_count(out, "output_bytes", work->output_bytes);
    if (work->output_files == 0) {
        operation_conclude(out, OUTCOME_SUCCESS, "%s", text);
        return;
    }
    if (run->options->verify)
        operation_note(out, "The new files were read back, and delete the same rows.");
    const char *noun = run->plan->form == DELETES_AS_VECTORS ? "deletion vector" : "position delete file";
    operation_conclude(out, OUTCOME_SUCCESS, "%s, and wrote %s (%s)", text,
                       nv_format_counted(work->output_files, noun).text, nv_format_size(work->output_bytes).text);
}

static GHashTable *overtaken_partitions(const delete_rewrite *last)
{
    GHashTable *partitions = nv_arena_table(last->arena, partition_key_hash, partition_key_equal);
    for (size_t g = 0; g < last->overtaken_count; g++) {
        const delete_group *group = last->overtaken[g];
        partition_key *keys = nv_arena_make(last->arena, partition_key, group->target_count + group->delete_count);
        for (size_t i = 0; i < group->target_count; i++, keys++) {
            *keys = (partition_key){group->targets[i].file->input.spec, group->targets[i].file->input.partition};
            g_hash_table_add(partitions, keys);
        }
        for (size_t i = 0; i < group->delete_count; i++, keys++) {
            *keys = (partition_key){group->deletes[i]->file.spec, group->deletes[i]->file.partition};
            g_hash_table_add(partitions, keys);
        }
    }
    return partitions;
}

/* From the table as it is now, for the partitions of the overtaken groups. */
static nv_status plan_again(delete_rewrite **out, const delete_rewrite *last, int round, nv_arena *arena, nv_error *err)
{
    const operation_context *context = last->job->context;
    rewrite_deletes_options *options = nv_arena_make(arena, rewrite_deletes_options, 1);
    *options = *last->options;
    options->only_partitions = overtaken_partitions(last);

    const table_metadata *current;
    delete_plan *plan = nv_arena_make(arena, delete_plan, 1);
    NV_TRY(rewrite_reload(&current, context, last->metadata, options->branch, arena, err));
    NV_TRY(delete_plan_build(plan, context->io, current, options, arena, err));
    const char *prefix = nv_arena_printf(arena, "%s-redo%d", last->job->name_prefix, round);
    *out = nv_arena_make(arena, delete_rewrite, 1);
    **out = (delete_rewrite){last->job, current, options, plan, prefix, last->tally, .arena = arena};
    return NV_OK;
}

static nv_status run_rounds(operation_result *out, delete_rewrite *run, nv_error *err)
{
    g_autoptr(nv_arena) held = NULL;
    int64_t redone = 0;
    NV_TRY(delete_rewrite_execute(run, err));
    for (int round = 1; run->overtaken_count > 0; round++) {
        nv_error lost_race = run->lost_race;
        if (round <= MAX_REDO_ROUNDS) {
            operation_count(out, "redone_groups", redone += (int64_t)run->overtaken_count);
            g_autoptr(nv_arena) next = nv_arena_new(run->job->context->io->runtime->budget);
            NV_TRY(plan_again(&run, run, round, next, err));
            nv_arena_free(held);
            held = g_steal_pointer(&next);
            NV_TRY(delete_rewrite_execute(run, err));
        }
        /* If the other writer left nothing to do, and nothing was done, this run has still given way. */
        if (round > MAX_REDO_ROUNDS || (run->overtaken_count == 0 && run->tally->commits == 0)) {
            *err = lost_race;
            return NV_CONFLICT;
        }
    }
    return NV_OK;
}

nv_status rewrite_deletes_run(operation_result *out, const operation_context *context, const table_metadata *metadata,
                              const rewrite_deletes_options *options, nv_arena *arena, nv_error *err)
{
    delete_plan plan;
    NV_TRY(rewrite_check_table(context, metadata, options->branch, err));
    operation_progress(context, "planning", 0, 0);
    NV_TRY(delete_plan_build(&plan, context->io, metadata, options, arena, err));
    note_left_alone(out, &plan, arena);
    if (plan.group_count == 0 && plan.dangling_count == 0)
        return explain_idle(out, &plan, options, arena, err);
    if (plan.obstructed_files > 0)
        operation_note(out, "Left alone %s.", describe_obstacles(&plan, arena));
    if (context->dry_run)
        return explain_plan(out, &plan, arena);

    g_autoptr(maintenance_job) job = NULL;
    NV_TRY(job_begin(&job, context, out->operation, metadata, plan.snapshot, err));
    delete_tally tally = {0};
    delete_rewrite run = {job, metadata, options, &plan, job->name_prefix, &tally, .arena = arena};
    nv_status status = run_rounds(out, &run, err);
    if (tally.commits == 0)
        return status;
    report_work(out, &run, arena);
    return status == NV_OK ? NV_OK : nv_wrap(err, "%s, but did not finish", out->reason);
}
