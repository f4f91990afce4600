#include "maintenance/survey.h"

#include "maintenance/compact/plan.h"
#include "maintenance/maintain.h"
#include "maintenance/removal.h"
#include "maintenance/rewrite_deletes/plan.h"

static void survey_compaction(table_survey *out, const compact_plan *plan, const table_metadata *metadata,
                              nv_arena *arena)
{
    const char *obstacles = compact_plan_describe_obstacles(plan, arena);
    out->compaction.obstacle = obstacles ? nv_arena_printf(arena, "the table has %s", obstacles) : NULL;
    for (compact_obstacle obstacle = 0; obstacle < OBSTACLE_COUNT; obstacle++)
        out->compaction.obstructed_files += plan->left_alone[obstacle];
    if (plan->group_count == 0)
        return;
    nv_error refusal;
    if (plan->measured.duplicate_files > 0)
        out->compaction.refusal = "a data file is listed more than once";
    else if (compact_plan_check_writable(plan, metadata, &refusal) != NV_OK)
        out->compaction.refusal = nv_arena_text(arena, refusal.message);

    out->compaction.input_files = plan->input_files;
    out->compaction.expected_outputs = plan->expected_outputs;
    for (size_t i = 0; i < plan->group_count; i++) {
        const compact_group *group = &plan->groups[i];
        for (const compact_input *input = group->inputs; input < group->inputs + group->input_count; input++) {
            out->compaction.fullest_partition_files += input->partition == plan->measured.fullest_partition;
            out->compaction.oversized_files += input->file_size > plan->rules.max_file_size;
            out->deletes.applied_to += input->burden != NULL;
        }
    }
}

static nv_status survey_deletes(table_survey *out, const table_io *io, const table_metadata *metadata,
                                const rewrite_deletes_options *options, nv_error *err)
{
    if (out->measured.totals.delete_files == 0 || out->measured.duplicate_files > 0)
        return NV_OK;
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    delete_plan plan;
    NV_TRY(delete_plan_build(&plan, io, metadata, options, scratch, err));
    out->deletes.rewritten = (int64_t)plan.dangling_count;
    for (size_t i = 0; i < plan.group_count; i++)
        out->deletes.rewritten += (int64_t)plan.groups[i].delete_count + plan.groups[i].vectors;
    out->deletes.unconverted = plan.unconverted_files;
    out->deletes.obstructed = plan.obstructed_files + plan.far_reaching_files;
    return NV_OK;
}

static nv_status survey_manifests(table_survey *out, const table_metadata *metadata, const manifest_list *list,
                                  nv_arena *arena, nv_error *err)
{
    rewrite_manifests_options options = rewrite_manifests_options_default();
    options.min_input_manifests = MAINTAIN_MIN_MANIFESTS;
    manifest_plan plan;
    NV_TRY(manifest_plan_build(&plan, metadata, list, &options, arena, err));
    if (plan.group_count > 0) {
        out->manifests.inputs = plan.input_count;
        out->manifests.expected_outputs = plan.expected_outputs;
    }
    return NV_OK;
}

static nv_status survey_expiry(table_survey *out, const table_metadata *metadata, int64_t now_ms, nv_arena *arena,
                               nv_error *err)
{
    if (removal_check_allowed(metadata, err) == NV_REFUSED)
        return NV_OK;
    retention_options options = retention_options_default();
    retention_rules rules;
    retention_plan plan;
    NV_TRY(retention_rules_resolve(&rules, &options, metadata, now_ms, err));
    NV_TRY(retention_plan_build(&plan, &rules, metadata, NULL, 0, arena, err));
    out->expiry.snapshots = (int64_t)plan.counts[KEEP_NONE];
    out->expiry.retention_ms = retention_rules_of_branch(&rules, table_metadata_ref(metadata, MAIN_BRANCH)).max_age_ms;
    if (out->expiry.snapshots > 0 && __builtin_sub_overflow(now_ms, plan.oldest_expired_ms, &out->expiry.oldest_age_ms))
        out->expiry.oldest_age_ms = INT64_MAX;
    return NV_OK;
}

nv_status survey_table(table_survey *out, const table_io *io, const table_metadata *metadata, nv_arena *arena,
                       nv_error *err)
{
    maintenance_request request = maintenance_request_default(MAINTAIN_STEPS);
    bool converts;
    NV_TRY(rewrite_deletes_converts(&converts, &request.rewrite_deletes, metadata, err));
    request.compact.delete_remedy = converts ? REMEDY_MERGE_AND_CONVERT : REMEDY_MERGE;
    /* What a table needs does not depend on when it was last written. */
    request.compact.settle_time_ms = request.rewrite_deletes.settle_time_ms = 0;
    compact_plan plan;
    NV_TRY(compact_plan_build(&plan, io, metadata, &request.compact, PLAN_TO_COUNT, arena, err));
    *out = (table_survey){.measured = plan.measured};
    nv_error refusal;
    if (operation_check_format(metadata, &refusal) != NV_OK)
        out->refusal = nv_arena_text(arena, refusal.message);
    survey_compaction(out, &plan, metadata, arena);
    NV_TRY(survey_deletes(out, io, metadata, &request.rewrite_deletes, err));
    NV_TRY(survey_manifests(out, metadata, &plan.manifests, arena, err));
    out->statistics =
        stats_staleness_of(metadata, plan.measured.totals.data_files + plan.measured.totals.delete_files > 0);
    return survey_expiry(out, metadata, io->runtime->clock->now_ms(io->runtime->clock), arena, err);
}
