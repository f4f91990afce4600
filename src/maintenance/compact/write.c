#include "maintenance/compact/rewrite.h"

#include "base/units.h"
#include "maintenance/removal.h"

#include <pthread.h>

/* Running fewer large tasks at once costs little, since a task's columns share the same threads. */
#define MEMORY_PER_THREAD (160 * NV_MB)

typedef struct {
    compaction *self;
    group_batch batch;
    size_t task_memory;
    pthread_mutex_t lock; /* over everything in `self` but its progress */
} batch_writer;

static rewrite_task task_of(const compaction *self, const group_run *run, nv_arena *arena)
{
    const compact_group *group = run->group;
    rewrite_input *inputs = nv_arena_make(arena, rewrite_input, group->input_count);
    for (size_t i = 0; i < group->input_count; i++)
        inputs[i] = (rewrite_input){.path = group->inputs[i].path,
                                    .file_size = group->inputs[i].file_size,
                                    .record_count = group->inputs[i].record_count,
                                    .spec = group->partition->key.spec,
                                    .partition = group->partition->key.tuple};
    output_settings output = compact_group_output(self->plan, group, self->metadata, self->job->name_prefix, arena);
    return (rewrite_task){output, {.schema = output.schema, .inputs = inputs, .input_count = group->input_count}};
}

static int gravity_of(nv_status status)
{
    switch (status) {
    case NV_OK: return 0;
    case NV_CONFLICT: return 1;
    case NV_REFUSED:
    case NV_UNSUPPORTED: return 2;
    case NV_CANCELLED: return 4;
    case NV_OUTCOME_UNKNOWN: return 5;
    default: return 3;
    }
}

void compaction_note_setback(compaction *self, const nv_error *cause)
{
    if (gravity_of(cause->status) > gravity_of(self->setback.status))
        self->setback = *cause;
}

void compaction_abandon(compaction *self, group_run *run, const nv_error *cause)
{
    for (size_t i = 0; i < run->result.output_count; i++)
        removal_discard(self->job, &run->result.outputs[i].path, 1);
    run->state = GROUP_ABANDONED;
    compaction_note_setback(self, cause);
}

static void report_progress(void *context, int64_t bytes)
{
    compaction *self = context;
    int64_t done = atomic_fetch_add(&self->bytes_done, bytes) + bytes;
    operation_progress(self->context, "rewriting files", done, self->plan->input_bytes);
}

static rewrite_result copy_result(const rewrite_result *result, nv_arena *arena)
{
    rewrite_result copy = *result;
    copy.outputs = nv_arena_make(arena, data_file, result->output_count);
    for (size_t i = 0; i < result->output_count; i++)
        copy.outputs[i] = data_file_copy(&result->outputs[i], arena);
    return copy;
}

static nv_status write_group(void *context, size_t index, nv_error *err)
{
    batch_writer *writer = context;
    compaction *self = writer->self;
    group_run *run = &writer->batch.runs[index];
    const table_io *io = self->context->io;
    NV_TRY(nv_runtime_check(io->runtime, err));

    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    rewrite_task task = task_of(self, run, scratch);
    rewrite_environment environment = {io->runtime, io->store, writer->task_memory, report_progress, self};
    rewrite_result result = {0};
    nv_status status = rewrite_task_run(&result, &task, &environment, scratch, err);

    pthread_mutex_lock(&writer->lock);
    run->result = copy_result(&result, self->arena);
    run->state = GROUP_WRITTEN;
    if (status != NV_OK)
        compaction_abandon(self, run, err);
    pthread_mutex_unlock(&writer->lock);
    bool refused = status == NV_REFUSED || status == NV_UNSUPPORTED;
    return refused || (self->options->partial_progress && status != NV_CANCELLED) ? NV_OK : status;
}

static size_t largest_task_memory(const compaction *self, group_batch batch)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    size_t largest = 1;
    for (size_t i = 0; i < batch.count; i++) {
        rewrite_task task = task_of(self, &batch.runs[i], scratch);
        size_t needed = rewrite_task_memory(&task);
        largest = MAX(largest, needed);
        nv_arena_reset(scratch);
    }
    return largest;
}

nv_status compaction_write(compaction *self, group_batch batch, nv_error *err)
{
    const nv_runtime *runtime = self->context->io->runtime;
    size_t threads = nv_pool_threads(runtime->pool);
    /* The rest is for the results, which grow while the tasks run. */
    size_t available = nv_budget_available(runtime->budget) / 8 * 7;
    size_t fitting = MIN(available, threads * (size_t)MEMORY_PER_THREAD) / largest_task_memory(self, batch);
    size_t wanted = MIN(MIN(threads, batch.count), (size_t)self->options->max_concurrent_groups);
    size_t width = MAX(MIN(fitting, wanted), 1);

    batch_writer writer = {.self = self, .batch = batch, .task_memory = available / width};
    pthread_mutex_init(&writer.lock, NULL);
    nv_status status = nv_pool_for_at_most(runtime->pool, width, batch.count, write_group, &writer, err);
    pthread_mutex_destroy(&writer.lock);
    return status;
}
