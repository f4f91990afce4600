#include "maintenance/verify/row_count.h"

#include "base/units.h"
#include "engine/deletes/resolve.h"
#include "maintenance/row_sources.h"

/* A source is read in slices, between which progress is shown. Deletes would be read again for each. */
enum { SLICE_FILES = 256 };

typedef struct {
    row_count *out;
    const operation_context *context;
    nv_arena *arena;
    int64_t files_done;
    int64_t file_total;
} counter;

static bool is_beyond_neve(nv_status status)
{
    return status == NV_UNSUPPORTED || status == NV_REFUSED;
}

static nv_status count_recorded(counter *self, const char *path, int64_t records, int64_t deleted, nv_error *err)
{
    if (records < 0)
        return nv_fail(err, NV_UNSUPPORTED, "neve cannot read %s, and the table records no row count for it", path);
    self->out->rows.value = nv_add_capped(self->out->rows.value, records - deleted);
    return NV_OK;
}

static nv_status count_without_values(counter *self, const row_source *source, const rewrite_environment *environment,
                                      nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(environment->runtime->budget);
    const row_set *const *deleted;
    NV_TRY(deletes_resolve(&deleted, source, environment, scratch, err));
    for (size_t i = 0; i < source->input_count; i++)
        NV_TRY(count_recorded(self, source->inputs[i].path, source->inputs[i].record_count, row_set_count(deleted[i]),
                              err));
    return NV_OK;
}

static nv_status count_slice(counter *self, const row_source *slice, nv_error *err)
{
    const table_io *io = self->context->io;
    rewrite_environment environment = {io->runtime, io->store, .memory = nv_budget_available(io->runtime->budget)};
    row_count *out = self->out;
    if (!out->no_digest) {
        nv_status status = row_digest_add(&out->digest, slice, false, &environment, err);
        if (!is_beyond_neve(status)) {
            out->rows.value = out->digest.rows;
            return status;
        }
        out->no_digest = nv_arena_text(self->arena, err->message);
    }
    return count_without_values(self, slice, &environment, err);
}

static nv_status count_source(void *context, const row_source *source, nv_error *err)
{
    counter *self = context;
    row_source slice = *source;
    for (size_t done = 0; done < source->input_count; done += slice.input_count) {
        operation_progress(self->context, "reading rows", self->files_done, self->file_total);
        slice.inputs = source->inputs + done;
        slice.input_count = MIN(source->input_count - done, source->delete_count > 0 ? SIZE_MAX : SLICE_FILES);
        NV_TRY(count_slice(self, &slice, err));
        self->files_done += (int64_t)slice.input_count;
    }
    return NV_OK;
}

static nv_status count_unreadable(void *context, const manifest_entry *entry, bool has_deletes, nv_error *err)
{
    counter *self = context;
    const data_file *file = &entry->file;
    g_autofree char *why =
        data_file_is_parquet(file)
            ? g_strdup_printf("%s is encrypted", file->path)
            : g_strdup_printf("%s is in %s format, and neve reads only Parquet", file->path, file->format);
    if (has_deletes)
        return nv_fail(err, NV_UNSUPPORTED, "%s; deletes may apply to it", why);
    if (!self->out->no_digest)
        self->out->no_digest = nv_arena_text(self->arena, why);
    self->files_done++;
    return count_recorded(self, file->path, file->record_count, 0, err);
}

nv_status row_count_take(row_count *out, const operation_context *context, const table_metadata *metadata,
                         const table_snapshot *snapshot, nv_arena *arena, nv_error *err)
{
    *out = (row_count){.rows.present = true};
    counter self = {out, context, .arena = arena};
    self.file_total = snapshot ? MAX(table_snapshot_count(snapshot, "total-data-files"), 0) : 0;
    row_source_reader reader = {.visit = count_source, .visit_unreadable = count_unreadable, .context = &self};
    nv_status status = row_sources_read(context->io, metadata, snapshot, &reader, err);
    if (status != NV_OK)
        *out = (row_count){.no_digest = nv_arena_text(arena, err->message)};
    return status == NV_UNSUPPORTED ? NV_OK : status;
}
