#include "maintenance/compact/publish.h"

#include "maintenance/commit.h"
#include "maintenance/compact/carry_over.h"
#include "maintenance/row_sources.h"

/* One try at a snapshot for the groups that have no conflict yet. */
typedef struct {
    const publication *work;
    carry_over *carried;
    nv_arena *arena; /* for the conflicts */
    snapshot_builder *builder;
    size_t *numbers; /* the builder's number for each group, or 0 if it is left out */
} commit_round;

static size_t count_standing(const publication *work)
{
    size_t count = 0;
    for (size_t i = 0; i < work->group_count; i++)
        count += !work->groups[i].conflict;
    return count;
}

static size_t describe_group(snapshot_builder *builder, const finished_group *group, delete_selection *applied)
{
    size_t number = snapshot_builder_begin_group(builder);
    for (size_t i = 0; i < group->task->source.input_count; i++) {
        manifest_entry entry = row_source_entry_of(&group->task->source.inputs[i]);
        entry.manifest = group->manifests ? group->manifests[i] : NULL;
        snapshot_builder_remove_file(builder, &entry);
        if (applied)
            delete_selection_add(applied, &entry);
    }
    for (size_t i = 0; i < group->result->output_count; i++)
        snapshot_builder_add_file(builder, &group->result->outputs[i]);
    return number;
}

static void describe_snapshot(commit_round *round)
{
    const publication *work = round->work;
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    delete_selection *applied =
        work->deletes && !work->remove_all_dangling ? delete_selection_new(work->deletes, scratch) : NULL;
    for (size_t i = 0; i < work->group_count; i++)
        round->numbers[i] = work->groups[i].conflict ? 0 : describe_group(round->builder, &work->groups[i], applied);
    if (!work->deletes)
        return;
    delete_list candidates = applied ? delete_selection_list(applied) : delete_index_all(work->deletes);
    for (size_t i = 0; i < candidates.count; i++) {
        /* One that names only an input goes with it anyway, and judging it would take a read of every manifest. */
        if (!applied || !data_file_only_target(&candidates.entries[i]->file).data)
            snapshot_builder_remove_if_dangling(round->builder, candidates.entries[i]);
    }
}

/* The builder and the carry-over each find conflicts of their own. */
static void share_conflicts(const commit_round *round)
{
    for (size_t i = 0; i < round->work->group_count; i++) {
        finished_group *group = &round->work->groups[i];
        if (round->numbers[i] == 0)
            continue;
        if (group->conflict)
            snapshot_builder_refuse_group(round->builder, round->numbers[i], group->conflict);
        else
            group->conflict =
                nv_arena_text(round->arena, snapshot_builder_group_conflict(round->builder, round->numbers[i]));
    }
}

static nv_status carry_deletes(void *context, const data_file **files, size_t *count, const delete_drift *drift,
                               nv_error *err)
{
    const commit_round *round = context;
    share_conflicts(round);
    NV_TRY(carry_over_update(files, count, round->carried, drift, round->arena, err));
    share_conflicts(round);
    return NV_OK;
}

static nv_status commit_standing(publish_result *out, const publication *work, carry_over *carried, nv_arena *arena,
                                 nv_error *err)
{
    const table_io *io = work->job->context->io;
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    commit_round round = {work, carried, arena, .numbers = nv_arena_make(scratch, size_t, work->group_count)};
    NV_TRY(snapshot_builder_new(&round.builder, SNAPSHOT_REWRITE_FILES, io, work->planned, work->branch, scratch, err));
    snapshot_builder_set_carrier(round.builder, (delete_carrier){carry_deletes, &round});
    describe_snapshot(&round);

    nv_status status = commit_snapshot(&out->committed, work->job, work->planned, round.builder, arena, err);
    if (status == NV_CONFLICT)
        share_conflicts(&round);
    if (status != NV_OK)
        return status;
    out->snapshot_id = snapshot_builder_id(round.builder);
    out->carried_rows = carry_over_rows(carried);
    const table_snapshot *snapshot = table_metadata_snapshot(out->committed, out->snapshot_id);
    out->removed_delete_files = snapshot ? MAX(table_snapshot_count(snapshot, "removed-delete-files"), 0) : 0;
    return NV_OK;
}

nv_status publish_groups(publish_result *out, const publication *work, nv_arena *arena, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(work->job->context->io->runtime->budget);
    carry_over *carried = carry_over_new(work, scratch);
    size_t standing = count_standing(work);
    *out = (publish_result){0};
    if (standing == 0)
        return nv_fail(err, NV_CONFLICT, "there is no group to commit");
    for (;;) {
        nv_status status = commit_standing(out, work, carried, arena, err);
        size_t left = count_standing(work);
        if (status != NV_CONFLICT || left == standing || left == 0) {
            carry_over_discard(carried, status == NV_OK);
            return status;
        }
        standing = left;
    }
}
