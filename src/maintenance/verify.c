#include "maintenance/verify.h"

#include "base/key_set.h"
#include "base/units.h"
#include "engine/rows.h"
#include "iceberg/manifest.h"
#include "maintenance/snapshot_lists.h"

#include <inttypes.h>

enum { MAX_LISTED_PROBLEMS = 1000, BATCH_FILES = 256 };

typedef struct {
    rewrite_input file;
    bool opened;   /* it is Parquet that neve can read */
    char *problem; /* or NULL */
} file_check;

typedef struct {
    verify_report *out;
    const operation_context *context;
    const table_metadata *metadata;
    bool every_page;
    nv_arena *arena;
    nv_arena *paths; /* of the batch */
    nv_key_set *seen;
    file_check batch[BATCH_FILES];
    size_t batch_count;
} verifier;

/* What went wrong lies with the run, and says nothing about the file. */
static bool is_fault_of_run(nv_status status)
{
    return status == NV_CANCELLED || status == NV_NO_MEMORY;
}

static void add_problem(verifier *self, const char *problem)
{
    verify_report *out = self->out;
    if (out->problem_count++ < MAX_LISTED_PROBLEMS)
        *NV_ARENA_PUSH(self->arena, out->problems, out->listed_problems) = nv_arena_text(self->arena, problem);
}

static nv_status tolerate(verifier *self, nv_status status, const nv_error *err)
{
    if (is_fault_of_run(status))
        return status;
    if (status != NV_OK)
        add_problem(self, err->message);
    return NV_OK;
}

static nv_status check_length(storage *store, const rewrite_input *file, nv_error *err)
{
    storage_entry found;
    NV_TRY(storage_stat(store, &found, file->path, err));
    if (found.size < file->file_size)
        return nv_fail(err, NV_CORRUPT, "%s has %" PRId64 " bytes, but the table records %" PRId64, file->path,
                       found.size, file->file_size);
    return NV_OK;
}

static nv_status check_file(void *context, size_t index, nv_error *err)
{
    verifier *self = context;
    file_check *check = &self->batch[index];
    const table_io *io = self->context->io;
    NV_TRY(nv_runtime_check(io->runtime, err));

    nv_status status = NV_OK;
    if (check->opened) {
        size_t memory = io->runtime->budget ? io->runtime->budget->limit : SIZE_MAX;
        rewrite_environment environment = {io->runtime, io->store,
                                           .memory = memory / nv_pool_threads(io->runtime->pool)};
        status = data_file_check(&check->file, self->every_page, &environment, err);
        check->opened = status != NV_REFUSED && status != NV_UNSUPPORTED;
    }
    if (!check->opened)
        status = check_length(io->store, &check->file, err);
    if (status != NV_OK && !is_fault_of_run(status)) {
        check->problem = g_strdup(err->message);
        return NV_OK;
    }
    return status;
}

static nv_status check_batch(verifier *self, nv_error *err)
{
    verify_report *out = self->out;
    nv_status status = nv_pool_for(self->context->io->runtime->pool, self->batch_count, check_file, self, err);
    for (size_t i = 0; i < self->batch_count; i++) {
        g_autofree char *problem = self->batch[i].problem;
        if (problem)
            add_problem(self, problem);
        out->files++;
        out->bytes = nv_add_capped(out->bytes, self->batch[i].file.file_size);
        out->unopened_files += !self->batch[i].opened;
    }
    self->batch_count = 0;
    nv_arena_reset(self->paths);
    operation_progress(self->context, "checking files", out->files, 0);
    return status;
}

static nv_status queue_file(verifier *self, rewrite_input file, bool readable, nv_error *err)
{
    bool is_new;
    NV_TRY(nv_key_set_add(self->seen, 0, nv_bytes_of_text(file.path), &is_new, err));
    if (!is_new)
        return NV_OK;
    file.path = nv_arena_text(self->paths, file.path);
    self->batch[self->batch_count++] = (file_check){.file = file, .opened = readable};
    return self->batch_count == BATCH_FILES ? check_batch(self, err) : NV_OK;
}

static nv_status queue_entry(void *context, const manifest_entry *entry, nv_error *err)
{
    const data_file *file = &entry->file;
    bool readable = data_file_is_parquet(file) && file->key_metadata.size == 0;
    rewrite_input input = {.path = file->path, .file_size = file->file_size, .record_count = file->record_count};
    return queue_file(context, input, readable, err);
}

static nv_status check_snapshot(void *context, const table_snapshot *snapshot, const manifest_list *list, nv_error *err)
{
    verifier *self = context;
    self->out->snapshots++;
    if (!list)
        return tolerate(self, nv_error_status(err), err);
    for (const manifest_file *manifest = list->manifests; manifest < list->manifests + list->count; manifest++) {
        bool is_new;
        NV_TRY(nv_key_set_add(self->seen, 0, nv_bytes_of_text(manifest->path), &is_new, err));
        if (!is_new)
            continue;
        self->out->manifests++;
        NV_TRY(
            tolerate(self, manifest_read(self->context->io, self->metadata, manifest, 0, queue_entry, self, err), err));
    }
    return tolerate(self, manifest_list_check_whole(list, snapshot, err), err);
}

nv_status verify_table(verify_report *out, const operation_context *context, const table_metadata *metadata,
                       bool every_page, nv_arena *arena, nv_error *err)
{
    g_autoptr(nv_arena) paths = nv_arena_new(context->io->runtime->budget);
    g_auto(nv_key_set) seen = {.slots.budget = context->io->runtime->budget};
    verifier self = {out, context, metadata, every_page, arena, paths, .seen = &seen};
    *out = (verify_report){0};
    NV_TRY(snapshot_lists_visit(context->io, metadata, metadata->snapshots_by_id, metadata->snapshot_count,
                                check_snapshot, &self, err));
    for (size_t i = 0; i < metadata->statistics_count; i++) {
        const statistics_file *file = &metadata->statistics[i];
        NV_TRY(queue_file(&self, (rewrite_input){.path = file->path, .file_size = file->file_size}, false, err));
    }
    return check_batch(&self, err);
}
