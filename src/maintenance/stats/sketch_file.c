#include "maintenance/stats/sketch_file.h"

#include "base/units.h"
#include "engine/sketch.h"
#include "maintenance/row_sources.h"

#include <inttypes.h>

typedef struct {
    const operation_context *context;
    const sketch_plan *plan;
    theta_sketch *sketches; /* one for each of the plan's fields */
    int64_t scanned_files;
    int64_t passed_files;

    puffin_writer puffin;
    storage_writer *stream;
} sketch_job;

/* A source is scanned in slices, between which progress is shown. Deletes would be read again for each. */
enum { SLICE_FILES = 256 };

static void sketch_job_clear(sketch_job *job)
{
    for (size_t i = 0; i < job->plan->field_count; i++)
        theta_sketch_free(&job->sketches[i]);
    puffin_writer_clear(&job->puffin);
    storage_writer_free(job->stream);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sketch_job, sketch_job_clear)

static int32_t sketched_field(const puffin_blob *blob)
{
    return strcmp(blob->type, THETA_BLOB_TYPE) == 0 && blob->field_count == 1 ? blob->fields[0] : -1;
}

/* Spark cannot plan with a sketch of a column that the table no longer has. */
static bool was_dropped(const sketch_plan *plan, int32_t field_id)
{
    return field_id >= 0 && !table_schema_find_id(plan->metadata->schema, field_id);
}

static nv_status load_recorded_sketch(sketch_job *job, size_t index, nv_error *err)
{
    const puffin_file *file = &job->plan->previous;
    const schema_field *field = job->plan->fields[index];
    for (const puffin_blob *blob = file->footer.blobs; blob < file->footer.blobs + file->footer.blob_count; blob++) {
        if (sketched_field(blob) != field->id)
            continue;
        g_auto(nv_buffer) content = {.budget = file->io->runtime->budget};
        NV_TRY(puffin_file_read_blob(&content, file, blob, err));
        return theta_sketch_unite(&job->sketches[index], nv_buffer_bytes(&content), err);
    }
    return nv_fail(err, NV_CORRUPT, "the file has none");
}

static nv_status load_recorded_sketches(sketch_job *job, nv_error *err)
{
    for (size_t i = 0; i < job->plan->field_count; i++) {
        if (load_recorded_sketch(job, i, err) != NV_OK) {
            nv_error_set_hint(err, "Run neve stats with -o recompute=true.");
            return nv_wrap(err, "the sketch of \"%s\" in %s", job->plan->fields[i]->path, job->plan->previous.path);
        }
    }
    return NV_OK;
}

/* A rewrite's outputs are at least as new as its inputs, so the newer files hold every appended row. The old rows that
 * some also hold are in the sketch already. */
static nv_status scan_source(void *context, const row_source *source, nv_error *err)
{
    sketch_job *job = context;
    const sketch_plan *plan = job->plan;
    const table_io *io = job->context->io;
    g_autofree rewrite_input *inputs = g_new(rewrite_input, source->input_count);
    size_t count = 0;
    for (size_t i = 0; i < source->input_count; i++) {
        if (!plan->extends || source->inputs[i].data_sequence_number > plan->recorded.snapshot->sequence_number)
            inputs[count++] = source->inputs[i];
    }
    job->passed_files += (int64_t)(source->input_count - count);

    rewrite_environment environment = {io->runtime, io->store, .memory = nv_budget_available(io->runtime->budget)};
    row_source slice = *source;
    for (size_t done = 0; done < count; done += slice.input_count) {
        operation_progress(job->context, "sketching files", job->scanned_files + job->passed_files,
                           MAX(table_snapshot_count(plan->snapshot, "total-data-files"), 0));
        slice.inputs = inputs + done;
        slice.input_count = source->delete_count > 0 ? count : MIN(count - done, SLICE_FILES);
        NV_TRY(sketch_columns(job->sketches, plan->fields, plan->field_count, &slice, &environment, err));
        job->scanned_files += (int64_t)slice.input_count;
    }
    return NV_OK;
}

static nv_status drain(sketch_job *job, nv_error *err)
{
    nv_bytes pending = nv_buffer_bytes(&job->puffin.pending);
    job->puffin.pending.size = 0;
    return storage_writer_append(job->stream, &pending, 1, err);
}

static nv_status add_sketch(sketch_job *job, size_t index, nv_error *err)
{
    const schema_field *field = job->plan->fields[index];
    g_auto(nv_buffer) content = {.budget = job->puffin.pending.budget};
    int64_t estimate;
    NV_TRY(theta_sketch_write(&job->sketches[index], &content, &estimate, err));
    g_autoptr(json_t) properties = json_pack("{so ss}", "ndv", json_sprintf("%" PRId64, estimate),
                                             SKETCHED_TYPE_PROPERTY, type_name(&field->type).text);
    /* Hashes do not compress. */
    puffin_blob blob = {.type = THETA_BLOB_TYPE,
                        .fields = &field->id,
                        .field_count = 1,
                        .snapshot_id = job->plan->snapshot->id,
                        .sequence_number = job->plan->snapshot->sequence_number,
                        .properties = properties};
    NV_TRY(puffin_writer_add(&job->puffin, &blob, nv_buffer_bytes(&content), err));
    return drain(job, err);
}

static bool is_replaced(const sketch_plan *plan, int32_t field_id)
{
    for (size_t i = 0; i < plan->field_count; i++) {
        if (plan->fields[i]->id == field_id)
            return true;
    }
    return false;
}

static nv_status carry_blobs(sketch_job *job, nv_error *err)
{
    const sketch_plan *plan = job->plan;
    g_auto(nv_buffer) stored = {.budget = job->puffin.pending.budget};
    for (size_t i = 0; plan->recorded.same_rows && i < plan->previous.footer.blob_count; i++) {
        puffin_blob blob = plan->previous.footer.blobs[i];
        if (is_replaced(plan, sketched_field(&blob)) || was_dropped(plan, sketched_field(&blob)))
            continue;
        NV_TRY(puffin_file_read_stored(&stored, &plan->previous, blob.offset, blob.length, err));
        NV_TRY(puffin_writer_add_stored(&job->puffin, &blob, nv_buffer_bytes(&stored), err));
        NV_TRY(drain(job, err));
    }
    return NV_OK;
}

/* The metadata repeats what the footer says of each blob, but for where and how it is stored. */
static json_t *describe_blobs(const puffin_writer *writer)
{
    json_t *blobs = json_deep_copy(writer->blobs);
    size_t i;
    json_t *blob;
    json_array_foreach (blobs, i, blob) {
        json_object_del(blob, "offset");
        json_object_del(blob, "length");
        json_object_del(blob, "compression-codec");
    }
    return blobs;
}

nv_status sketch_file_write(json_t **out, int64_t *scanned_files, const operation_context *context,
                            const sketch_plan *plan, const char *path, nv_arena *arena, nv_error *err)
{
    nv_budget *budget = context->io->runtime->budget;
    g_auto(sketch_job) job = {context, plan, nv_arena_make(arena, theta_sketch, plan->field_count),
                              .puffin.pending.budget = budget};
    for (size_t i = 0; i < plan->field_count; i++)
        job.sketches[i] = theta_sketch_empty(budget);
    if (plan->extends)
        NV_TRY(load_recorded_sketches(&job, err));
    row_source_reader reader = {.visit = scan_source, .context = &job};
    NV_TRY(row_sources_read(context->io, plan->metadata, plan->snapshot, &reader, err));
    *scanned_files = job.scanned_files;

    NV_TRY(storage_create(context->io->store, &job.stream, path, err));
    for (size_t i = 0; i < plan->field_count; i++)
        NV_TRY(add_sketch(&job, i, err));
    NV_TRY(carry_blobs(&job, err));
    int64_t footer_size;
    NV_TRY(puffin_writer_finish(&job.puffin, &footer_size, err));
    NV_TRY(drain(&job, err));
    NV_TRY(storage_writer_finish(job.stream, err));
    *out = nv_json_own(arena,
                       json_pack("{sI ss sI sI so}", "snapshot-id", (json_int_t)plan->snapshot->id, "statistics-path",
                                 path, "file-size-in-bytes", (json_int_t)job.puffin.size, "file-footer-size-in-bytes",
                                 (json_int_t)footer_size, "blob-metadata", describe_blobs(&job.puffin)));
    return NV_OK;
}

/* Spark takes only the file of the very snapshot that it reads, and Trino that of the nearest ancestor. Neither looks
 * at a blob's own snapshot, which therefore goes on naming the one that was scanned. */
json_t *sketch_file_share(const sketch_plan *plan, nv_arena *arena)
{
    json_t *entry = nv_json_own(arena, json_deep_copy(plan->recorded.entry));
    json_object_set_new(entry, "snapshot-id", json_integer(plan->snapshot->id));
    json_t *blobs = json_object_get(entry, "blob-metadata");
    for (size_t i = json_array_size(blobs); i-- > 0;) {
        if (was_dropped(plan, recorded_blob_sketched_field(json_array_get(blobs, i))))
            json_array_remove(blobs, i);
    }
    return entry;
}
