#include "maintenance/compact/publish.h"

#include "maintenance/commit.h"
#include "maintenance/row_sources.h"

nv_status publish_groups(publish_result *out, const publication *work, nv_arena *arena, nv_error *err)
{
    snapshot_builder *builder;
    NV_TRY(snapshot_builder_new(&builder, SNAPSHOT_REWRITE_FILES, work->job->context->io, work->planned, work->branch,
                                arena, err));
    for (const finished_group *group = work->groups; group < work->groups + work->group_count; group++) {
        for (size_t i = 0; i < group->task->source.input_count; i++) {
            manifest_entry entry = row_source_entry_of(&group->task->source.inputs[i]);
            entry.manifest = group->manifests ? group->manifests[i] : NULL;
            snapshot_builder_remove_file(builder, &entry);
        }
        for (size_t i = 0; i < group->result->output_count; i++)
            snapshot_builder_add_file(builder, &group->result->outputs[i]);
    }
    *out = (publish_result){.snapshot_id = snapshot_builder_id(builder)};
    return commit_snapshot(&out->committed, work->job, work->planned, builder, arena, err);
}
