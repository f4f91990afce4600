#include "maintenance/compact/rewrite.h"

#include "base/units.h"
#include "maintenance/compact/publish.h"

/* The deletes are left out: a global one would be listed again for every group. */
static finished_group describe_group(const compaction *self, const group_run *run, nv_arena *arena)
{
    const compact_group *group = run->group;
    rewrite_task *task = nv_arena_make(arena, rewrite_task, 1);
    *task = compact_group_task(self->plan, group, self->metadata, self->name_prefix, false, arena);
    const manifest_file **manifests = nv_arena_make(arena, const manifest_file *, group->input_count);
    for (size_t i = 0; i < group->input_count; i++)
        manifests[i] = group->inputs[i].manifest;
    return (finished_group){task, &run->result, .manifests = manifests};
}

static void count_committed(compaction_tally *tally, const group_run *run)
{
    const compact_group *group = run->group;
    tally->groups++;
    tally->input_files += (int64_t)group->input_count;
    tally->input_bytes = nv_add_capped(tally->input_bytes, group->bytes);
    tally->moved_files += compact_group_moved_files(group);
    tally->deleted_rows += run->result.deleted_row_count;
    tally->output_files += (int64_t)run->result.output_count;
    for (size_t i = 0; i < run->result.output_count; i++)
        tally->output_bytes += run->result.outputs[i].file_size;
    for (rewrite_route route = 0; route < ROUTE_COUNT; route++)
        tally->route_bytes[route] += run->result.route_bytes[route];
}

nv_status compaction_commit(compaction *self, group_batch batch, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(self->context->io->runtime->budget);
    publication work = {
        .job = self->job,
        .planned = self->metadata,
        .branch = self->options->branch,
        .deletes = self->options->dangling == DANGLING_KEEP ? NULL : self->plan->deletes.index,
        .remove_all_dangling = self->options->dangling == DANGLING_REMOVE_ALL,
        .groups = nv_arena_make(scratch, finished_group, batch.count),
    };
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.runs[i].state == GROUP_WRITTEN)
            work.groups[work.group_count++] = describe_group(self, &batch.runs[i], scratch);
    }
    if (work.group_count == 0)
        return NV_OK;

    operation_progress(self->context, "committing", 0, 0);
    publish_result published = {0};
    nv_status status = publish_groups(&published, &work, scratch, err);
    const finished_group *next = work.groups;
    size_t overtaken = 0;
    for (group_run *run = batch.runs; run < batch.runs + batch.count; run++) {
        if (run->state != GROUP_WRITTEN)
            continue;
        const char *conflict = next++->conflict;
        if (conflict) {
            compaction_discard(self, run);
            run->state = GROUP_OVERTAKEN;
            nv_error_set(&self->lost_race, NV_CONFLICT, "%s", conflict);
            overtaken++;
        } else if (status == NV_OK) {
            run->state = GROUP_COMMITTED;
            count_committed(self->tally, run);
        }
    }
    if (status != NV_OK)
        return status == NV_CONFLICT && overtaken == work.group_count ? NV_OK : status;
    self->tally->commits++;
    self->tally->carried_rows += published.carried_rows;
    self->tally->removed_delete_files += published.removed_delete_files;
    return NV_OK;
}
