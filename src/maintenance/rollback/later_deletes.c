#include "maintenance/rollback/later_deletes.h"

#include "engine/deletes/resolve.h"
#include "maintenance/row_sources.h"

typedef struct {
    const table_io *io;
    const table_metadata *metadata;
    const table_snapshot *rewrite;
    const entry_list *deletes;
    nv_arena *arena;
    rewrite_input *files; /* the outputs, then the inputs */
    size_t file_count;
    size_t output_count;
} checker;

static void add_files(checker *self, const entry_list *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        *NV_ARENA_PUSH(self->arena, self->files, self->file_count) = row_source_input_of(&entries->items[i]);
}

/* Nothing records where a row went, so a position on one side cannot be found on the other. Bounds are often too coarse
 * to rule a delete file out (F3), so those that remain are read. */
static nv_status check_positions(const checker *self, nv_error *err)
{
    delete_index *index = delete_index_new(self->arena);
    for (size_t i = 0; i < self->deletes->count; i++) {
        if (self->deletes->items[i].file.content == CONTENT_POSITION_DELETES)
            delete_index_add(index, &self->deletes->items[i]);
    }
    row_source source = row_source_of(self->metadata, self->files, self->file_count, index, self->arena);
    if (source.delete_count == 0)
        return NV_OK;
    const nv_runtime *runtime = self->io->runtime;
    rewrite_environment environment = {runtime, self->io->store, .memory = nv_budget_available(runtime->budget) / 2};
    const row_set *const *deleted;
    NV_TRY(deletes_resolve(&deleted, &source, &environment, self->arena, err));
    for (size_t i = 0; i < self->file_count; i++) {
        if (deleted[i])
            return nv_fail(err, NV_REFUSED, "rows of its %s %s have since been deleted by position, and %s",
                           i < self->output_count ? "output" : "input", self->files[i].path,
                           i < self->output_count ? "would come back" : "would be lost");
    }
    return NV_OK;
}

static bool spans_specs(const checker *self)
{
    for (size_t i = 1; i < self->file_count; i++) {
        if (self->files[i].spec->id != self->files[0].spec->id)
            return true;
    }
    return false;
}

/* The inputs may still hold a column that was dropped before the rewrite. */
static bool outputs_may_lack(const checker *self, int32_t field_id)
{
    const table_metadata *metadata = self->metadata;
    optional_int id = self->rewrite->schema_id;
    const table_schema *then = id.present ? table_metadata_schema(metadata, (int32_t)id.value) : NULL;
    then = then ? then : metadata->schema;
    bool is_older = false;
    for (size_t i = 0; i < metadata->schema_count; i++)
        is_older |= metadata->schemas[i]->id < then->id && table_schema_find_id(metadata->schemas[i], field_id);
    return is_older && !table_schema_find_id(then, field_id);
}

/* R25: how an equality delete could tell the sides apart, as the end of a sentence; or NULL. */
static const char *distinction_of(const checker *self, const manifest_entry *deletes, bool rows_may_have_moved)
{
    const data_file *file = &deletes->file;
    if (deletes->data_sequence_number <= self->rewrite->sequence_number)
        return "has a sequence number from before the rewrite";
    if (rows_may_have_moved && !partition_spec_is_unpartitioned(file->spec))
        return "covers one partition spec, and the rewrite may have moved rows between specs";
    for (size_t i = 0; i < file->equality_id_count; i++) {
        if (outputs_may_lack(self, file->equality_ids[i]))
            return "matches on a column that the rewrite dropped";
    }
    return NULL;
}

static nv_status check_equalities(const checker *self, nv_error *err)
{
    bool moved = spans_specs(self);
    delete_index *index = delete_index_new(self->arena);
    for (const manifest_entry *at = self->deletes->items; at < self->deletes->items + self->deletes->count; at++) {
        if (at->file.content == CONTENT_EQUALITY_DELETES && distinction_of(self, at, moved))
            delete_index_add(index, at);
    }
    for (size_t i = 0; i < self->file_count; i++) {
        manifest_entry data = row_source_entry_of(&self->files[i]);
        const manifest_entry *found = delete_index_find(index, &data);
        if (found)
            return nv_fail(err, NV_REFUSED, "the later equality delete %s might delete other rows: it %s",
                           found->file.path, distinction_of(self, found, moved));
    }
    return NV_OK;
}

nv_status later_deletes_check(const file_swap *swap, const entry_list *deletes, const table_io *io,
                              const table_metadata *metadata, const table_snapshot *rewrite, nv_error *err)
{
    if (deletes->count == 0)
        return NV_OK;
    g_autoptr(nv_arena) arena = nv_arena_new(io->runtime->budget);
    checker self = {io, metadata, rewrite, deletes, arena, .output_count = swap->outputs.count};
    add_files(&self, &swap->outputs);
    add_files(&self, &swap->inputs);
    NV_TRY(check_equalities(&self, err));
    return check_positions(&self, err);
}
