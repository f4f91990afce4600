#include "engine/deletes/write.h"

#include "engine/deletes/position_writer.h"
#include "formats/puffin/deletion_vector.h"
#include "iceberg/locations.h"

#include <stdlib.h>

enum {
    PENDING_LIMIT = 1 << 20,
    MOST_VECTORS = 10000, /* in one Puffin file, whose footer is built in memory */
    LANE_MEMORY = 16 << 20,
};

/* Writes vectors until the file has its target size, and tells how many. */
static nv_status fill_puffin_file(data_file *out, size_t *written, storage_writer *stream, const file_deletes *deletes,
                                  size_t count, int64_t target_size, const nv_runtime *runtime, nv_error *err)
{
    g_auto(puffin_writer) puffin = {.pending.budget = runtime->budget};
    size_t done = 0;
    for (bool last = false; !last; done++) {
        data_file *file = &out[done];
        NV_TRY(nv_runtime_check(runtime, err));
        NV_TRY(deletion_vector_write(&file->content_offset.value, &file->content_size.value, &puffin,
                                     deletes[done].path, deletes[done].rows, err));
        last = done + 1 == MIN(count, MOST_VECTORS) || puffin.size >= target_size;
        int64_t footer_size;
        if (last)
            NV_TRY(puffin_writer_finish(&puffin, &footer_size, err));
        if (last || puffin.pending.size >= PENDING_LIMIT) {
            NV_TRY(storage_writer_append(stream, (nv_bytes[]){nv_buffer_bytes(&puffin.pending)}, 1, err));
            puffin.pending.size = 0;
        }
    }
    for (size_t i = 0; i < done; i++)
        out[i].file_size = puffin.size;
    *written = done;
    return storage_writer_finish(stream, err);
}

static nv_status write_vectors(written_deletes *out, const output_settings *output, const file_deletes *deletes,
                               size_t count, const rewrite_environment *environment, nv_arena *arena, nv_error *err)
{
    const value *partition = partition_copy(output->spec, output->partition, arena);
    out->files = nv_arena_make(arena, data_file, count);
    for (size_t number = 1; out->count < count; number++) {
        const char *path;
        const char *name = nv_arena_printf(arena, "%s-deletes-%05zu.puffin", output->name_prefix, number);
        NV_TRY(locations_new_data_file(&path, output->table_location, output->properties, output->spec, partition, name,
                                       arena, err));
        g_autoptr(storage_writer) stream = NULL;
        size_t written = 0;
        NV_TRY(storage_create(environment->store, &stream, path, err));
        NV_TRY(fill_puffin_file(out->files + out->count, &written, stream, deletes + out->count, count - out->count,
                                output->target_file_size, environment->runtime, err));
        for (; written > 0; written--, out->count++) {
            data_file *file = &out->files[out->count];
            file->content = CONTENT_POSITION_DELETES;
            file->path = path;
            file->format = "PUFFIN";
            file->spec = output->spec;
            file->partition = partition;
            file->record_count = row_set_count(deletes[out->count].rows);
            file->referenced_data_file = nv_arena_text(arena, deletes[out->count].path);
            file->content_offset.present = file->content_size.present = true;
        }
    }
    return NV_OK;
}

/* A share of the data files, whose delete files one thread writes. */
typedef struct {
    output_settings output;
    rewrite_environment environment;
    bool file_for_each;
    const file_deletes *deletes;
    size_t count;
    nv_arena *arena;
    written_deletes written;
} lane;

static nv_status write_lane(void *context, size_t index, nv_error *err)
{
    lane *own = (lane *)context + index;
    return position_files_write(&own->written, &own->output, own->file_for_each, own->deletes, own->count,
                                &own->environment, own->arena, err);
}

static nv_status write_position_files(written_deletes *out, const output_settings *output, bool file_for_each,
                                      const file_deletes *deletes, size_t count, const rewrite_environment *environment,
                                      nv_arena *arena, nv_error *err)
{
    const nv_runtime *runtime = environment->runtime;
    size_t width = CLAMP(environment->memory / LANE_MEMORY, 1, nv_pool_threads(runtime->pool));
    width = file_for_each ? MIN(width, count) : 1;
    g_autofree lane *lanes = g_new(lane, width);
    for (size_t i = 0; i < width; i++) {
        size_t first = count * i / width;
        lanes[i] = (lane){*output,
                          *environment,
                          file_for_each,
                          deletes + first,
                          count * (i + 1) / width - first,
                          .arena = nv_arena_new(runtime->budget)};
        lanes[i].output.name_prefix = nv_arena_printf(arena, "%s-deletes-%zu", output->name_prefix, i + 1);
        lanes[i].environment.memory /= width;
    }
    nv_status status = nv_pool_for(runtime->pool, width, write_lane, lanes, err);
    for (size_t i = 0; i < width; i++) {
        for (size_t n = 0; n < lanes[i].written.count; n++)
            *NV_ARENA_PUSH(arena, out->files, out->count) = data_file_copy(&lanes[i].written.files[n], arena);
        nv_arena_free(lanes[i].arena);
    }
    return status;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const file_deletes *)a)->path, ((const file_deletes *)b)->path);
}

nv_status deletes_write(written_deletes *out, const output_settings *output, delete_form form,
                        const file_deletes *deletes, size_t count, const rewrite_environment *environment,
                        nv_arena *arena, nv_error *err)
{
    *out = (written_deletes){0};
    g_autofree file_deletes *sorted = g_new(file_deletes, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (row_set_last(deletes[i].rows) >= 0)
            sorted[kept++] = deletes[i];
    if (kept == 0)
        return NV_OK;
    qsort(sorted, kept, sizeof *sorted, compare_paths); /* R15 */
    for (size_t i = 1; i < kept; i++)
        if (compare_paths(&sorted[i - 1], &sorted[i]) == 0)
            return nv_fail(err, NV_CORRUPT, "the data file %s is live twice", sorted[i].path);

    if (form == DELETES_AS_VECTORS)
        return write_vectors(out, output, sorted, kept, environment, arena, err);
    return write_position_files(out, output, form == DELETES_FOR_EACH_FILE, sorted, kept, environment, arena, err);
}
