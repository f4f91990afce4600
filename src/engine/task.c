#include "engine/task.h"

#include "base/units.h"
#include "engine/deletes/resolve.h"
#include "engine/layout.h"
#include "engine/repartition.h"
#include "engine/rewrite.h"

#include <inttypes.h>

const char *rewrite_route_name(rewrite_route route)
{
    static const char *const NAMES[ROUTE_COUNT] = {"copied", "spliced", "dictionaries_merged", "reencoded"};
    return NAMES[route];
}

static int64_t input_size_of(const rewrite_task *task)
{
    int64_t total = 0;
    for (size_t i = 0; i < task->source.input_count; i++)
        total += CLAMP(task->source.inputs[i].file_size, 0, 1024 * NV_GB);
    return total;
}

nv_status output_settings_check(const output_settings *output, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    const file_layout *layout;
    return file_layout_build(&layout, output, SIZE_MAX, scratch, err);
}

size_t rewrite_task_memory(const rewrite_task *task)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    const file_layout *layout;
    nv_error err;
    /* A task that cannot run fails before it needs any. */
    if (file_layout_build(&layout, &task->output, SIZE_MAX, scratch, &err) != NV_OK)
        return 1;
    return file_layout_memory(layout, input_size_of(task));
}

static nv_status record_deleted_rows(rewrite_result *out, const row_source *source, const row_set *const *deleted,
                                     nv_budget *budget, nv_arena *arena, nv_error *err)
{
    g_auto(nv_buffer) stored = {.budget = budget};
    nv_bytes *sets = NULL;
    for (size_t i = 0; i < source->input_count; i++) {
        if (!deleted[i])
            continue;
        if (!sets)
            out->deleted_rows = sets = nv_arena_make(arena, nv_bytes, source->input_count);
        stored.size = 0;
        NV_TRY(row_set_write(deleted[i], &stored, err));
        sets[i] = nv_arena_bytes(arena, nv_buffer_bytes(&stored));
        out->deleted_row_count += row_set_count(deleted[i]);
    }
    return NV_OK;
}

/* R3 */
static nv_status check_row_count(const rewrite_result *result, const row_source *source, nv_error *err)
{
    uint64_t expected = 0 - (uint64_t)result->deleted_row_count;
    uint64_t written = 0;
    for (size_t i = 0; i < source->input_count; i++)
        expected += (uint64_t)source->inputs[i].record_count;
    for (size_t i = 0; i < result->output_count; i++)
        written += (uint64_t)result->outputs[i].record_count;
    if (written != expected)
        return nv_fail(err, NV_CORRUPT,
                       "%" PRIu64 " rows were written, where the inputs less their deletes have %" PRIu64, written,
                       expected);
    return NV_OK;
}

nv_status rewrite_task_run(rewrite_result *out, const rewrite_task *task, const rewrite_environment *environment,
                           nv_arena *arena, nv_error *err)
{
    nv_budget *budget = environment->runtime->budget;
    bool moves_rows = task->output.spec->field_count > 0 && !task->output.partition;
    *out = (rewrite_result){.rows_in_order = !moves_rows};
    g_autoptr(nv_arena) scratch = nv_arena_new(budget);
    const row_set *const *deleted = nv_arena_make(scratch, const row_set *, task->source.input_count);
    if (task->source.delete_count > 0)
        NV_TRY(deletes_resolve(&deleted, &task->source, environment, scratch, err));
    NV_TRY((moves_rows ? repartition_rows : rewrite_rows)(out, task, deleted, environment, arena, err));
    NV_TRY(record_deleted_rows(out, &task->source, deleted, budget, arena, err));
    return check_row_count(out, &task->source, err);
}
