#include "maintenance/row_sources.h"

#include "iceberg/scan.h"

/* Equality deletes are read again for every source that they reach, so sources are as large as memory allows: the files
 * that wait get a sixteenth of it, and the deleted rows, at a bit a row, an eighth. */
enum { WAITING_SHARE = 16, BITMAP_SHARE = 8, MOST_WAITING_FILES = 1 << 16 };

rewrite_input row_source_input_of(const manifest_entry *entry)
{
    return (rewrite_input){
        .path = entry->file.path,
        .file_size = entry->file.file_size,
        .record_count = entry->file.record_count,
        .data_sequence_number = entry->data_sequence_number,
        .first_row_id = entry->file.first_row_id,
        .spec = entry->file.spec,
        .partition = entry->file.partition,
    };
}

manifest_entry row_source_entry_of(const rewrite_input *input)
{
    return (manifest_entry){
        .status = ENTRY_EXISTING,
        .snapshot_id = NO_SNAPSHOT,
        .data_sequence_number = input->data_sequence_number,
        .file_sequence_number = NO_SEQUENCE_NUMBER,
        .file = {.path = input->path,
                 .format = "PARQUET",
                 .spec = input->spec,
                 .partition = input->partition,
                 .record_count = input->record_count,
                 .file_size = input->file_size,
                 .first_row_id = input->first_row_id},
    };
}

row_source row_source_with_deletes(const table_metadata *metadata, const rewrite_input *inputs, size_t input_count,
                                   delete_list deletes, nv_arena *arena)
{
    source_delete *files = nv_arena_make(arena, source_delete, deletes.count);
    for (size_t i = 0; i < deletes.count; i++) {
        const data_file *file = &deletes.entries[i]->file;
        files[i] = (source_delete){*file, deletes.entries[i]->data_sequence_number};
        /* A task does not keep the bounds that may be all that says so. */
        if (!file->referenced_data_file)
            files[i].file.referenced_data_file = nv_arena_text_of(arena, data_file_only_target(file));
    }
    return (row_source){
        .schema = metadata->schema,
        .known_schemas = metadata->schemas,
        .known_schema_count = metadata->schema_count,
        .properties = metadata->properties,
        .inputs = inputs,
        .input_count = input_count,
        .deletes = files,
        .delete_count = deletes.count,
    };
}

row_source row_source_of(const table_metadata *metadata, const rewrite_input *inputs, size_t input_count,
                         const delete_index *deletes, nv_arena *arena)
{
    if (!deletes || delete_index_all(deletes).count == 0)
        return row_source_with_deletes(metadata, inputs, input_count, (delete_list){0}, arena);
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    delete_selection *selection = delete_selection_new(deletes, scratch);
    for (size_t i = 0; i < input_count; i++) {
        manifest_entry entry = row_source_entry_of(&inputs[i]);
        delete_selection_add(selection, &entry);
    }
    return row_source_with_deletes(metadata, inputs, input_count, delete_selection_list(selection), arena);
}

typedef struct {
    const table_io *io;
    const table_metadata *metadata;
    const row_source_reader *reader;
    delete_index *deletes;
    size_t memory;

    nv_arena *waiting_arena;
    rewrite_input *waiting;
    size_t waiting_count;
} snapshot_reader;

static int compare_places(const void *a, const void *b)
{
    const rewrite_input *left = a;
    const rewrite_input *right = b;
    if (left->spec->id != right->spec->id)
        return left->spec->id < right->spec->id ? -1 : 1;
    int order = partition_compare(left->spec, left->partition, right->partition);
    return order ? order : strcmp(left->path, right->path);
}

static nv_status visit_waiting(snapshot_reader *self, nv_error *err)
{
    if (self->waiting_count > 1)
        qsort(self->waiting, self->waiting_count, sizeof *self->waiting, compare_places);
    bool has_deletes = delete_index_all(self->deletes).count > 0;
    for (size_t first = 0, end = 0; first < self->waiting_count; first = end) {
        for (size_t bitmap_bytes = 0; end < self->waiting_count; end++) {
            bitmap_bytes += (size_t)MAX(self->waiting[end].record_count, 0) / CHAR_BIT;
            if (has_deletes && end > first && bitmap_bytes > self->memory / BITMAP_SHARE)
                break;
        }
        g_autoptr(nv_arena) scratch = nv_arena_new(self->io->runtime->budget);
        row_source source = row_source_of(self->metadata, &self->waiting[first], end - first, self->deletes, scratch);
        source.only_reading = true;
        if (self->reader->schema)
            source.schema = self->reader->schema;
        NV_TRY(self->reader->visit(self->reader->context, &source, err));
    }
    self->waiting = NULL;
    self->waiting_count = 0;
    nv_arena_reset(self->waiting_arena);
    return NV_OK;
}

static nv_status pass_over(const snapshot_reader *self, const manifest_entry *entry, nv_error *err)
{
    const row_source_reader *reader = self->reader;
    if (reader->visit_unreadable)
        return reader->visit_unreadable(reader->context, entry, delete_index_find(self->deletes, entry) != NULL, err);
    if (data_file_is_parquet(&entry->file))
        return nv_fail(err, NV_UNSUPPORTED, "%s is encrypted", entry->file.path);
    return nv_fail(err, NV_UNSUPPORTED, "%s is in %s format, and neve reads only Parquet", entry->file.path,
                   entry->file.format);
}

static nv_status take_entry(void *context, const manifest_entry *entry, nv_error *err)
{
    snapshot_reader *self = context;
    nv_arena *arena = self->waiting_arena;
    if (!data_file_is_parquet(&entry->file) || entry->file.key_metadata.size > 0)
        return pass_over(self, entry, err);
    rewrite_input input = row_source_input_of(entry);
    input.path = nv_arena_text(arena, input.path);
    input.partition = partition_copy(input.spec, input.partition, arena);
    *NV_ARENA_PUSH(arena, self->waiting, self->waiting_count) = input;
    bool full = self->waiting_count == MOST_WAITING_FILES || nv_arena_size(arena) > self->memory / WAITING_SHARE;
    return full ? visit_waiting(self, err) : NV_OK;
}

nv_status row_sources_read(const table_io *io, const table_metadata *metadata, const table_snapshot *snapshot,
                           const row_source_reader *reader, nv_error *err)
{
    g_autoptr(nv_arena) arena = nv_arena_new(io->runtime->budget);
    g_autoptr(nv_arena) waiting_arena = nv_arena_new(io->runtime->budget);
    snapshot_reader self = {io, metadata, reader, .waiting_arena = waiting_arena};
    manifest_list list;
    NV_TRY(manifest_list_read(&list, io, metadata, snapshot, arena, err));
    NV_TRY(delete_index_read(&self.deletes, io, metadata, &list, arena, err));
    self.memory = nv_budget_available(io->runtime->budget);
    NV_TRY(scan_manifests(io, metadata, &list, &(scan_options){.content = SCAN_DATA}, take_entry, &self, err));
    return visit_waiting(&self, err);
}
