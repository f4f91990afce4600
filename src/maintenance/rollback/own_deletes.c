#include "maintenance/rollback/own_deletes.h"

#include "base/units.h"
#include "engine/deletes/resolve.h"
#include "engine/deletes/write.h"
#include "maintenance/delete_load.h"
#include "maintenance/removal.h"
#include "maintenance/row_sources.h"

enum { PUFFIN_SIZE = 64 * NV_MB };

typedef struct {
    file_swap *swap;
    const maintenance_job *job;
    const table_io *io;
    const table_metadata *metadata;
    nv_arena *arena;

    delete_index *sources; /* the exposed deletes, and the vectors that a new one must include (R16) */
    GHashTable *covered;   /* the paths of the inputs that get deletes of their own */
    rewrite_input *inputs; /* those that an exposed delete may apply to */
    size_t input_count;
} writer;

static nv_status find_inputs(writer *self, nv_error *err)
{
    const file_swap *swap = self->swap;
    delete_selection *used = delete_selection_new(self->sources, self->arena);
    for (const manifest_entry *at = swap->inputs.items; at < swap->inputs.items + swap->inputs.count; at++) {
        if (!delete_index_find(swap->exposed, at))
            continue;
        delete_selection_add(used, at);
        *NV_ARENA_PUSH(self->arena, self->inputs, self->input_count) = row_source_input_of(at);
    }
    /* Another engine may be turning it into vectors, and a data file can have only one (R11). */
    delete_list all = delete_selection_list(used);
    for (size_t i = 0; i < all.count && self->metadata->format_version > 2; i++) {
        const data_file *file = &all.entries[i]->file;
        if (file->content == CONTENT_POSITION_DELETES && !data_file_is_deletion_vector(file))
            return nv_fail(err, NV_REFUSED,
                           "its inputs need the position delete file %s, which cannot be renewed in a v3 table",
                           file->path);
    }
    return NV_OK;
}

static nv_status write_partition(writer *self, const rewrite_input *first, const file_deletes *deletes, size_t count,
                                 const rewrite_environment *environment, nv_arena *scratch, nv_error *err)
{
    const table_metadata *metadata = self->metadata;
    entry_list *own = &self->swap->own_deletes;
    if (!self->job) {
        for (size_t i = 0; i < count; i++)
            *NV_ARENA_PUSH(self->arena, own->items, own->count) = (manifest_entry){0};
        return NV_OK;
    }
    const output_settings output = {
        .schema = metadata->schema,
        .spec = first->spec,
        .partition = first->partition,
        .properties = metadata->properties,
        .table_location = metadata->location,
        .name_prefix = nv_arena_printf(scratch, "%s-%zu", self->job->name_prefix, own->count),
        .target_file_size = PUFFIN_SIZE,
        .max_file_size = PUFFIN_SIZE,
    };
    delete_form form = metadata->format_version > 2 ? DELETES_AS_VECTORS : DELETES_FOR_EACH_FILE;
    written_deletes written = {0};
    nv_status status = deletes_write(&written, &output, form, deletes, count, environment, scratch, err);
    for (size_t i = 0; i < written.count; i++) {
        manifest_entry entry = {.data_sequence_number = metadata->last_sequence_number + 1, .file = written.files[i]};
        entry_list_add(own, &entry, self->arena);
    }
    return status;
}

/* What was resolved includes the input's vector, so as many rows are the same rows. */
static bool vector_suffices(const writer *self, const rewrite_input *input, const row_set *rows)
{
    const manifest_entry *vector = g_hash_table_lookup(self->swap->unexposed_vectors, input->path);
    return vector && vector->file.record_count == row_set_count(rows);
}

static bool share_partition(const rewrite_input *a, const rewrite_input *b)
{
    return partition_key_equal(&(partition_key){a->spec, a->partition}, &(partition_key){b->spec, b->partition});
}

static nv_status write_chunk(writer *self, const rewrite_input *inputs, size_t count, nv_error *err)
{
    const nv_runtime *runtime = self->io->runtime;
    g_autoptr(nv_arena) scratch = nv_arena_new(runtime->budget);
    const rewrite_environment environment = {runtime, self->io->store,
                                             .memory = nv_budget_available(runtime->budget) / 2};
    row_source source = row_source_of(self->metadata, inputs, count, self->sources, scratch);
    const row_set *const *rows;
    NV_TRY(deletes_resolve(&rows, &source, &environment, scratch, err));

    file_deletes *deletes = nv_arena_make(scratch, file_deletes, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t found = 0;
        for (; end < count && share_partition(&inputs[first], &inputs[end]); end++) {
            if (row_set_count(rows[end]) == 0 || vector_suffices(self, &inputs[end], rows[end]))
                continue;
            deletes[found++] = (file_deletes){inputs[end].path, rows[end]};
            g_hash_table_add(self->covered, (void *)inputs[end].path);
        }
        if (found > 0)
            NV_TRY(write_partition(self, &inputs[first], deletes, found, &environment, scratch, err));
    }
    return NV_OK;
}

/* A set of rows takes about a bit for each row of its file at most. */
static size_t chunk_end(const writer *self, size_t first)
{
    enum { SET_OVERHEAD = 1024 };
    int64_t room = delete_memory_limit(self->io->runtime->budget);
    size_t end = first;
    while (end < self->input_count && (room -= self->inputs[end].record_count / 8 + SET_OVERHEAD) >= 0)
        end++;
    return MAX(end, first + 1);
}

static bool is_replaced(const writer *self, const manifest_entry *entry)
{
    const data_file *file = &entry->file;
    return data_file_is_deletion_vector(file) && file->referenced_data_file &&
           g_hash_table_contains(self->covered, file->referenced_data_file);
}

/* R16 */
static void take_out_old_vectors(const writer *self)
{
    file_swap *swap = self->swap;
    entry_list *restored = &swap->restored_deletes;
    size_t kept = 0;
    for (size_t i = 0; i < restored->count; i++) {
        if (!is_replaced(self, &restored->items[i]))
            restored->items[kept++] = restored->items[i];
    }
    restored->count = kept;
    for (size_t i = 0; i < swap->live_vectors.count; i++) {
        if (is_replaced(self, &swap->live_vectors.items[i]))
            entry_list_add(&swap->leaving_deletes, &swap->live_vectors.items[i], self->arena);
    }
}

nv_status own_deletes_add(file_swap *swap, const maintenance_job *job, const table_io *io,
                          const table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    writer self = {swap,
                   job,
                   io,
                   metadata,
                   arena,
                   delete_index_new(arena),
                   .covered = nv_arena_table(arena, g_str_hash, g_str_equal)};
    delete_list exposed = delete_index_all(swap->exposed);
    for (size_t i = 0; i < exposed.count; i++)
        delete_index_add(self.sources, exposed.entries[i]);
    GHashTableIter vectors;
    g_hash_table_iter_init(&vectors, swap->unexposed_vectors);
    for (void *vector; g_hash_table_iter_next(&vectors, NULL, &vector);)
        delete_index_add(self.sources, vector);

    NV_TRY(find_inputs(&self, err));
    for (size_t first = 0, end; first < self.input_count; first = end) {
        end = chunk_end(&self, first);
        NV_TRY(nv_runtime_check(io->runtime, err));
        nv_status status = write_chunk(&self, &self.inputs[first], end - first, err);
        if (status == NV_UNSUPPORTED)
            status = err->status = NV_REFUSED;
        NV_TRY_IN(status, err, "the deleted rows of its inputs must be deleted again");
    }
    take_out_old_vectors(&self);
    return NV_OK;
}

void own_deletes_discard(const file_swap *swap, const maintenance_job *job)
{
    const manifest_entry *own = swap->own_deletes.items;
    for (size_t i = 0; i < swap->own_deletes.count; i++) {
        if (i == 0 || strcmp(own[i].file.path, own[i - 1].file.path) != 0) /* vectors share files */
            removal_discard(job, &own[i].file.path, 1);
    }
}
