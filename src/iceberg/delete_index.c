#include "iceberg/delete_index.h"

#include "iceberg/scan.h"

/* The reserved field id of a position delete's `file_path` column. */
enum { DELETED_PATH_FIELD = INT32_MAX - 101 };

typedef struct indexed_delete {
    struct indexed_delete *next;
    manifest_entry entry; /* without its metrics */
    nv_bytes first_path;  /* absent when unknown */
    nv_bytes last_path;
} indexed_delete;

/* Each delete file is in one chain, by its scope. */
struct delete_index {
    nv_arena *arena;
    GHashTable *by_path;
    GHashTable *by_partition;
    indexed_delete *global;
};

delete_index *delete_index_new(nv_arena *arena)
{
    delete_index *index = nv_arena_make(arena, delete_index, 1);
    *index = (delete_index){
        .arena = arena,
        .by_path = nv_arena_table(arena, g_str_hash, g_str_equal),
        .by_partition = nv_arena_table(arena, partition_key_hash, partition_key_equal),
    };
    return index;
}

static void chain(GHashTable *table, const void *key, indexed_delete *added)
{
    added->next = g_hash_table_lookup(table, key);
    g_hash_table_insert(table, (void *)key, added);
}

void delete_index_add(delete_index *index, const manifest_entry *entry)
{
    nv_arena *arena = index->arena;
    indexed_delete *added = nv_arena_make(arena, indexed_delete, 1);
    manifest_entry slim = *entry;
    slim.file.metrics = (file_metrics){0};
    added->entry = manifest_entry_copy(&slim, arena);
    const data_file *file = &added->entry.file;

    const char *only_path = NULL;
    if (file->content == CONTENT_POSITION_DELETES) {
        const file_metrics *metrics = &entry->file.metrics;
        added->first_path = nv_arena_bytes(arena, field_bounds_find(metrics->lower_bounds, DELETED_PATH_FIELD));
        added->last_path = nv_arena_bytes(arena, field_bounds_find(metrics->upper_bounds, DELETED_PATH_FIELD));
        only_path = file->referenced_data_file;
        if (!only_path && added->first_path.size > 0 && nv_bytes_equal(added->first_path, added->last_path))
            only_path = nv_arena_text_of(arena, added->first_path);
    }

    if (only_path) {
        added->first_path = added->last_path = (nv_bytes){0};
        chain(index->by_path, only_path, added);
    } else if (file->content == CONTENT_EQUALITY_DELETES && partition_spec_is_unpartitioned(file->spec)) {
        added->next = index->global;
        index->global = added;
    } else {
        partition_key *key = nv_arena_make(arena, partition_key, 1);
        *key = (partition_key){file->spec, file->partition};
        chain(index->by_partition, key, added);
    }
}

static nv_status add_visited(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    delete_index_add(context, entry);
    return NV_OK;
}

nv_status delete_index_read(delete_index **out, const table_io *io, const table_metadata *metadata,
                            const manifest_list *list, nv_arena *arena, nv_error *err)
{
    const scan_options options = {.content = SCAN_DELETES, .flags = MANIFEST_WITH_METRICS};
    *out = delete_index_new(arena);
    return scan_manifests(io, metadata, list, &options, add_visited, *out, err);
}

/* Some writers shorten an upper bound without raising it, so a path that merely continues it is still within. */
static bool path_is_within(const indexed_delete *deletes, const char *text)
{
    nv_bytes path = nv_bytes_of_text(text);
    nv_bytes start = nv_bytes_of(path.data, MIN(path.size, deletes->last_path.size));
    return nv_bytes_compare(path, deletes->first_path) >= 0 && nv_bytes_compare(start, deletes->last_path) <= 0;
}

static const manifest_entry *find_in_chain(const indexed_delete *deletes, const manifest_entry *data)
{
    for (; deletes; deletes = deletes->next) {
        int64_t number = deletes->entry.data_sequence_number;
        if (deletes->entry.file.content == CONTENT_EQUALITY_DELETES
                ? data->data_sequence_number < number
                : data->data_sequence_number <= number && path_is_within(deletes, data->file.path))
            return &deletes->entry;
    }
    return NULL;
}

const manifest_entry *delete_index_find(const delete_index *index, const manifest_entry *data)
{
    partition_key key = {data->file.spec, data->file.partition};
    const manifest_entry *found = find_in_chain(index->global, data);
    if (!found && g_hash_table_size(index->by_path) > 0)
        found = find_in_chain(g_hash_table_lookup(index->by_path, data->file.path), data);
    if (!found && g_hash_table_size(index->by_partition) > 0)
        found = find_in_chain(g_hash_table_lookup(index->by_partition, &key), data);
    return found;
}
