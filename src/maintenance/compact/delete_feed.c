#include "maintenance/compact/delete_feed.h"

#include "engine/deletes/resolve.h"

static bool has_entry(GHashTable *entries, const manifest_entry *entry)
{
    const manifest_entry *found = entries ? g_hash_table_lookup(entries, &entry->file) : NULL;
    return found && found->data_sequence_number == entry->data_sequence_number;
}

void delete_feed_step(delete_feed *feed, delete_list files, nv_budget *budget)
{
    nv_arena *arena = nv_arena_new(budget);
    delete_feed next = {
        .planned = feed->planned,
        .arena = arena,
        .all = delete_index_new(arena),
        .fresh = delete_index_new(arena),
        .lost = delete_index_new(arena),
        .lasting = nv_arena_table(arena, data_file_hash, data_file_equal),
    };
    for (size_t i = 0; i < files.count; i++) {
        /* Only the planned metadata's specs outlive an attempt. A file in a newer one has no input in its partition. */
        manifest_entry entry = *files.entries[i];
        const partition_spec *spec = table_metadata_spec(feed->planned, entry.file.spec->id);
        entry.file.spec = spec ? spec : entry.file.spec;
        const manifest_entry *copy = delete_index_add(next.all, &entry);
        if (spec)
            g_hash_table_replace(next.lasting, (void *)&copy->file, (void *)copy);
        if (!has_entry(feed->lasting, copy))
            delete_index_add(next.fresh, copy);
    }
    if (feed->lasting) {
        GHashTableIter before;
        g_hash_table_iter_init(&before, feed->lasting);
        for (void *entry; g_hash_table_iter_next(&before, NULL, &entry);) {
            if (!has_entry(next.lasting, entry))
                delete_index_add(next.lost, entry);
        }
    }
    delete_feed_clear(feed);
    *feed = next;
}

void delete_feed_clear(delete_feed *feed)
{
    nv_arena_free(feed->arena);
    *feed = (delete_feed){.planned = feed->planned};
}

static bool reaches(const delete_index *deletes, const rewrite_input *input)
{
    if (delete_index_all(deletes).count == 0)
        return false;
    manifest_entry entry = row_source_entry_of(input);
    return delete_index_find(deletes, &entry) != NULL;
}

bool delete_feed_touches(const delete_feed *feed, const row_source *source)
{
    for (size_t i = 0; i < source->input_count; i++) {
        if (reaches(feed->fresh, &source->inputs[i]) || reaches(feed->lost, &source->inputs[i]))
            return true;
    }
    return false;
}

/* Some of a source's inputs, and which they are. */
typedef struct {
    rewrite_input *inputs;
    size_t *places;
    size_t count;
} input_subset;

static nv_status add_deleted(row_set **rows, const input_subset *subset, const delete_index *deletes,
                             const table_metadata *planned, const rewrite_environment *environment, nv_error *err)
{
    nv_budget *budget = environment->runtime->budget;
    g_autoptr(nv_arena) scratch = nv_arena_new(budget);
    row_source source = row_source_of(planned, subset->inputs, subset->count, deletes, scratch);
    const row_set *const *deleted;
    if (source.delete_count == 0)
        return NV_OK;
    NV_TRY(deletes_resolve(&deleted, &source, environment, scratch, err));
    for (size_t i = 0; i < subset->count; i++) {
        row_set **into = &rows[subset->places[i]];
        if (deleted[i] && !*into)
            *into = row_set_new(budget);
        if (deleted[i])
            NV_TRY(row_set_unite(*into, deleted[i], err));
    }
    return NV_OK;
}

nv_status delete_feed_read(row_set **rows, bool *changed, const delete_feed *feed, const row_source *source,
                           const rewrite_environment *environment, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(environment->runtime->budget);
    input_subset grown = {0};
    input_subset stale = {0};
    for (size_t i = 0; i < source->input_count; i++) {
        const rewrite_input *input = &source->inputs[i];
        /* A set cannot tell which rows a lost file gave it, so it is built again. */
        bool is_stale = reaches(feed->lost, input);
        if (!is_stale && !reaches(feed->fresh, input))
            continue;
        if (is_stale)
            g_clear_pointer(&rows[i], row_set_free);
        input_subset *subset = is_stale ? &stale : &grown;
        size_t count = subset->count;
        *NV_ARENA_PUSH(scratch, subset->inputs, count) = *input;
        *NV_ARENA_PUSH(scratch, subset->places, subset->count) = i;
        changed[i] = true;
    }
    NV_TRY(add_deleted(rows, &stale, feed->all, feed->planned, environment, err));
    return add_deleted(rows, &grown, feed->fresh, feed->planned, environment, err);
}
