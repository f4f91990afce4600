#include "maintenance/rewrite_deletes/group_write.h"

#include "base/units.h"
#include "engine/deletes/resolve.h"

typedef struct {
    group_outcome *out;
    const group_order *order;
    const rewrite_environment *environment;
    nv_arena *arena;
    GHashTable *members; /* the group's deletes, as a set */
    size_t series;       /* of files written so far, for their names */
} writer;

/* Targets whose deleted rows are in memory together. */
typedef struct {
    const delete_target *targets;
    size_t count;
    const row_set **rows; /* for each; NULL when there is nothing to write */
    nv_arena *arena;
} chunk;

size_t delete_group_memory(const delete_group *group, const delete_plan *plan)
{
    enum { FOR_READING_AND_WRITING = 32 << 20 };
    int64_t sets = 0;
    for (size_t i = 0; i < group->target_count; i++)
        sets = nv_add_capped(sets, group->targets[i].file->memory);
    int64_t total = nv_add_capped(FOR_READING_AND_WRITING, MIN(sets, plan->memory_limit));
    for (size_t i = 0; i < group->delete_count; i++)
        total = nv_add_capped(total, delete_key_memory(&group->deletes[i]->file));
    return (size_t)total;
}

/* Those of the group's deletes that may apply to the inputs, and the inputs' vectors. */
static delete_list deletes_for(const writer *self, const rewrite_input *inputs, size_t count, bool by_key,
                               nv_arena *arena)
{
    delete_selection *selection = delete_selection_new(self->order->plan->census.index, arena);
    for (size_t i = 0; i < count; i++) {
        manifest_entry entry = row_source_entry_of(&inputs[i]);
        delete_selection_add(selection, &entry);
    }
    delete_list found = delete_selection_list(selection);
    const manifest_entry **kept = nv_arena_make(arena, const manifest_entry *, found.count);
    size_t kept_count = 0;
    for (size_t i = 0; i < found.count; i++) {
        const data_file *file = &found.entries[i]->file;
        if (data_file_is_deletion_vector(file) || (g_hash_table_contains(self->members, found.entries[i]) &&
                                                   (by_key || file->content == CONTENT_POSITION_DELETES)))
            kept[kept_count++] = found.entries[i];
    }
    return (delete_list){kept, kept_count};
}

/* The two kinds of target are resolved apart, so that a data file which no key can match is not opened. */
static nv_status resolve_targets(const writer *self, chunk *part, bool by_key, nv_error *err)
{
    rewrite_input *inputs = nv_arena_make(part->arena, rewrite_input, part->count);
    size_t count = 0;
    for (size_t i = 0; i < part->count; i++) {
        if (part->targets[i].by_key == by_key)
            inputs[count++] = part->targets[i].file->input;
    }
    delete_list deletes = deletes_for(self, inputs, count, by_key, part->arena);
    row_source source = row_source_with_deletes(self->order->metadata, inputs, count, deletes, part->arena);
    const row_set *const *sets;
    NV_TRY(deletes_resolve(&sets, &source, self->environment, part->arena, err));
    for (size_t i = 0; i < part->count; i++) {
        if (part->targets[i].by_key == by_key)
            part->rows[i] = *sets++;
    }
    return NV_OK;
}

/* What was resolved includes the vector, so as many rows are the same rows. Leaving it also spares a race with a writer
 * that replaces it. */
static void settle_vectors(writer *self, chunk *part)
{
    for (size_t i = 0; i < part->count; i++) {
        const manifest_entry *vector = part->targets[i].file->vector;
        if (vector && !self->order->plan->rules.rewrite_all &&
            row_set_count(part->rows[i]) == vector->file.record_count)
            part->rows[i] = NULL;
        else if (vector)
            *NV_ARENA_PUSH(self->arena, self->out->replaced_vectors, self->out->replaced_vector_count) = vector;
    }
}

static nv_status write_partition(writer *self, const chunk *part, size_t first, size_t end, nv_error *err)
{
    const group_order *order = self->order;
    const binpack_rules *rules = &order->plan->rules;
    file_deletes *deletes = nv_arena_make(part->arena, file_deletes, end - first);
    for (size_t i = first; i < end; i++)
        deletes[i - first] = (file_deletes){part->targets[i].file->input.path, part->rows[i]};
    output_settings output = {
        .schema = order->metadata->schema,
        .spec = part->targets[first].file->input.spec,
        .partition = part->targets[first].file->input.partition,
        .properties = order->metadata->properties,
        .table_location = order->metadata->location,
        .name_prefix = binpack_name_prefix(rules, order->name_prefix, self->series++, part->arena),
        .target_file_size = rules->target_file_size,
        .min_file_size = rules->min_file_size,
        .max_file_size = rules->max_file_size,
    };
    written_deletes written;
    nv_status status =
        deletes_write(&written, &output, order->plan->form, deletes, end - first, self->environment, part->arena, err);
    for (size_t i = 0; i < written.count; i++)
        *NV_ARENA_PUSH(self->arena, self->out->added, self->out->added_count) =
            data_file_copy(&written.files[i], self->arena);
    return status;
}

static nv_status check_same_rows(const row_set *wanted, const row_set *found, const char *path, nv_budget *budget,
                                 nv_error *err)
{
    g_autoptr(row_set) both = row_set_new(budget);
    NV_TRY(row_set_unite(both, wanted, err));
    NV_TRY(row_set_unite(both, found, err));
    if (row_set_count(both) == row_set_count(wanted) && row_set_count(both) == row_set_count(found))
        return NV_OK;
    return nv_fail(err, NV_CORRUPT,
                   "verification failed: the new deletes of %s name other rows than the old (%s for %s)", path,
                   nv_format_count(row_set_count(found)).text, nv_format_count(row_set_count(wanted)).text);
}

/* Reads back the files from `first_added` on, as a reader would find them. */
static nv_status verify_chunk(const writer *self, const chunk *part, size_t first_added, nv_error *err)
{
    const table_metadata *metadata = self->order->metadata;
    delete_index *index = delete_index_new(part->arena);
    for (size_t i = first_added; i < self->out->added_count; i++)
        delete_index_add(index, &(manifest_entry){.data_sequence_number = metadata->last_sequence_number,
                                                  .file = self->out->added[i]});
    rewrite_input *inputs = nv_arena_make(part->arena, rewrite_input, part->count);
    for (size_t i = 0; i < part->count; i++)
        inputs[i] = part->targets[i].file->input;
    row_source source = row_source_of(metadata, inputs, part->count, index, part->arena);
    const row_set *const *found;
    NV_TRY_IN(deletes_resolve(&found, &source, self->environment, part->arena, err), err, "verification failed");
    for (size_t i = 0; i < part->count; i++)
        NV_TRY(check_same_rows(part->rows[i], found[i], inputs[i].path, self->environment->runtime->budget, err));
    return NV_OK;
}

static bool share_partition(const delete_target *a, const delete_target *b)
{
    const rewrite_input *left = &a->file->input;
    const rewrite_input *right = &b->file->input;
    return partition_key_equal(&(partition_key){left->spec, left->partition},
                               &(partition_key){right->spec, right->partition});
}

static nv_status write_chunk(writer *self, const delete_target *targets, size_t count, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(self->environment->runtime->budget);
    chunk part = {targets, count, nv_arena_make(scratch, const row_set *, count), scratch};
    NV_TRY(resolve_targets(self, &part, true, err));
    NV_TRY(resolve_targets(self, &part, false, err));
    settle_vectors(self, &part);
    size_t first_added = self->out->added_count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && share_partition(&targets[first], &targets[end]))
            end++;
        NV_TRY(write_partition(self, &part, first, end, err));
    }
    return self->order->verify ? verify_chunk(self, &part, first_added, err) : NV_OK;
}

nv_status delete_group_write(group_outcome *out, const group_order *order, const rewrite_environment *environment,
                             nv_arena *arena, nv_error *err)
{
    const delete_group *group = order->group;
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < group->delete_count; i++)
        g_hash_table_add(members, (gpointer)group->deletes[i]);
    *out = (group_outcome){0};
    writer self = {out, order, environment, arena, .members = members};
    for (size_t first = 0, end; first < group->target_count; first = end) {
        end = delete_group_chunk_end(group, first, order->plan->memory_limit);
        NV_TRY(nv_runtime_check(environment->runtime, err));
        NV_TRY(write_chunk(&self, &group->targets[first], end - first, err));
    }
    return NV_OK;
}
