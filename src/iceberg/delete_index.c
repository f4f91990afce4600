#include "iceberg/delete_index.h"

#include "iceberg/reserved_fields.h"
#include "iceberg/scan.h"

/* What metrics prove about a column of one file. */
typedef struct {
    const schema_field *field;
    bool may_have_null;
    value lower; /* null when unknown */
    value upper;
} key_range;

typedef struct {
    manifest_entry entry;
    nv_bytes first_path; /* absent when unknown */
    nv_bytes last_path;
    key_range *keys; /* those of an equality delete's columns whose bounds can be relied on */
    size_t key_count;
} indexed_delete;

/* Delete files of one kind and reach, from the highest sequence number down, so that a walk can stop early. */
typedef struct {
    const indexed_delete **deletes;
    size_t count;
} scope;

/* Each delete file is in one scope. */
struct delete_index {
    nv_arena *arena;
    const table_metadata *metadata; /* NULL unless bounds are used */
    const manifest_entry **entries;
    size_t count;
    GHashTable *vectors_by_path;
    GHashTable *positions_by_path;
    GHashTable *positions_by_partition;
    GHashTable *equalities_by_partition;
    scope global;
};

struct delete_selection {
    const delete_index *index;
    nv_arena *arena;
    GHashTable *selected;
    GHashTable *settled; /* by scope, how many of its first deletes are all selected */
    const manifest_entry **entries;
    size_t count;
};

delete_index *delete_index_new(nv_arena *arena)
{
    delete_index *index = nv_arena_make(arena, delete_index, 1);
    *index = (delete_index){
        .arena = arena,
        .vectors_by_path = nv_arena_table(arena, g_str_hash, g_str_equal),
        .positions_by_path = nv_arena_table(arena, g_str_hash, g_str_equal),
        .positions_by_partition = nv_arena_table(arena, partition_key_hash, partition_key_equal),
        .equalities_by_partition = nv_arena_table(arena, partition_key_hash, partition_key_equal),
    };
    return index;
}

void delete_index_use_bounds(delete_index *index, const table_metadata *metadata)
{
    index->metadata = metadata;
}

static bool decides_reach(const data_file *file, int32_t field_id)
{
    for (size_t i = 0; i < file->equality_id_count; i++) {
        if (file->equality_ids[i] == field_id)
            return true;
    }
    return field_id == FIELD_DELETE_FILE_PATH.id && !file->referenced_data_file;
}

static field_bounds deciding_bounds(const data_file *file, field_bounds bounds, nv_arena *arena)
{
    field_bound *kept = nv_arena_make(arena, field_bound, file->equality_id_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < bounds.count && count <= file->equality_id_count; i++) {
        if (decides_reach(file, bounds.items[i].field_id))
            kept[count++] = (field_bound){bounds.items[i].field_id, nv_arena_bytes(arena, bounds.items[i].bound)};
    }
    return (field_bounds){kept, count};
}

manifest_entry delete_entry_copy(const manifest_entry *entry, nv_arena *arena)
{
    const data_file *file = &entry->file;
    manifest_entry copy = *entry;
    copy.file.metrics = (file_metrics){0};
    copy = manifest_entry_copy(&copy, arena);
    copy.file.metrics.lower_bounds = deciding_bounds(file, file->metrics.lower_bounds, arena);
    copy.file.metrics.upper_bounds = deciding_bounds(file, file->metrics.upper_bounds, arena);
    field_count *nulls = nv_arena_make(arena, field_count, file->equality_id_count);
    for (size_t i = 0; i < file->equality_id_count; i++) {
        int32_t id = file->equality_ids[i];
        nulls[i] = (field_count){id, field_counts_find(file->metrics.null_value_counts, id)};
    }
    copy.file.metrics.null_value_counts = (field_counts){nulls, file->equality_id_count};
    return copy;
}

static value read_bound(field_bounds bounds, const schema_field *field)
{
    value bound;
    nv_error ignored;
    nv_status status = value_from_bytes(&bound, &field->type, field_bounds_find(bounds, field->id), &ignored);
    return status == NV_OK ? bound : (value){0};
}

static key_range read_range(const file_metrics *metrics, const schema_field *field)
{
    return (key_range){field, field_counts_find(metrics->null_value_counts, field->id) != 0,
                       read_bound(metrics->lower_bounds, field), read_bound(metrics->upper_bounds, field)};
}

/* R10: bounds leave out NaN, and writers disagree on the order of UUIDs. */
static bool bounds_prove_much(const field_type *type)
{
    return type->kind <= TYPE_BINARY && type->kind != TYPE_UUID && !type_is_floating(type);
}

static void read_keys(indexed_delete *deletes, const table_metadata *metadata, nv_arena *arena)
{
    const data_file *file = &deletes->entry.file;
    deletes->keys = nv_arena_make(arena, key_range, file->equality_id_count);
    for (size_t i = 0; i < file->equality_id_count; i++) {
        const schema_field *field = NULL;
        for (size_t s = 0; !field && s < metadata->schema_count; s++)
            field = table_schema_find_id(metadata->schemas[s], file->equality_ids[i]);
        if (field && bounds_prove_much(&field->type))
            deletes->keys[deletes->key_count++] = read_range(&file->metrics, field);
    }
}

static scope *scope_for(delete_index *index, const data_file *file)
{
    bool by_equality = file->content == CONTENT_EQUALITY_DELETES;
    if (by_equality && partition_spec_is_unpartitioned(file->spec))
        return &index->global;
    void *key = nv_arena_text_of(index->arena, data_file_only_target(file));
    GHashTable *table = data_file_is_deletion_vector(file) ? index->vectors_by_path : index->positions_by_path;
    if (!key) {
        table = by_equality ? index->equalities_by_partition : index->positions_by_partition;
        key = nv_arena_make(index->arena, partition_key, 1);
        *(partition_key *)key = (partition_key){file->spec, file->partition};
    }
    scope *found = g_hash_table_lookup(table, key);
    if (!found) {
        found = nv_arena_make(index->arena, scope, 1);
        g_hash_table_insert(table, key, found);
    }
    return found;
}

static void insert_in_order(scope *into, const indexed_delete *added, nv_arena *arena)
{
    size_t low = 0;
    for (size_t high = into->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (into->deletes[middle]->entry.data_sequence_number >= added->entry.data_sequence_number)
            low = middle + 1;
        else
            high = middle;
    }
    *NV_ARENA_PUSH(arena, into->deletes, into->count) = added;
    memmove((void *)&into->deletes[low + 1], (void *)&into->deletes[low], (into->count - 1 - low) * sizeof(void *));
    into->deletes[low] = added;
}

const manifest_entry *delete_index_add(delete_index *index, const manifest_entry *entry)
{
    indexed_delete *added = nv_arena_make(index->arena, indexed_delete, 1);
    added->entry = delete_entry_copy(entry, index->arena);
    const data_file *file = &added->entry.file;
    if (file->content == CONTENT_POSITION_DELETES) {
        added->first_path = field_bounds_find(file->metrics.lower_bounds, FIELD_DELETE_FILE_PATH.id);
        added->last_path = field_bounds_find(file->metrics.upper_bounds, FIELD_DELETE_FILE_PATH.id);
    } else if (index->metadata) {
        read_keys(added, index->metadata, index->arena);
    }
    insert_in_order(scope_for(index, file), added, index->arena);
    *NV_ARENA_PUSH(index->arena, index->entries, index->count) = &added->entry;
    return &added->entry;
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
    delete_index_use_bounds(*out, metadata);
    return scan_manifests(io, metadata, list, &options, add_visited, *out, err);
}

delete_list delete_index_all(const delete_index *index)
{
    return (delete_list){index->entries, index->count};
}

/* The search for one data file's deletes. */
typedef struct {
    const manifest_entry *data;
    nv_bytes path;
    key_range key;               /* of the column that was last asked about, which is nearly always the same */
    GPtrArray *list;             /* takes every match, or is NULL */
    delete_selection *selection; /* likewise; without either, the first match ends the search */
    const manifest_entry *found;
} query;

/* Some writers shorten an upper bound without raising it, so text that merely continues it is not above it. */
static bool is_above(value item, value upper)
{
    if (item.kind == VALUE_NULL || upper.kind != item.kind)
        return false;
    if (item.kind == VALUE_BYTES)
        item.bytes.size = MIN(item.bytes.size, upper.bytes.size);
    return value_compare(item, upper) > 0;
}

static bool may_reach(query *search, const indexed_delete *deletes)
{
    if (deletes->entry.file.content == CONTENT_POSITION_DELETES)
        return nv_bytes_compare(search->path, deletes->first_path) >= 0 &&
               !is_above(value_of_bytes(search->path), value_of_bytes(deletes->last_path));
    const file_metrics *metrics = &search->data->file.metrics;
    for (size_t i = 0; i < deletes->key_count && metrics->lower_bounds.count > 0; i++) {
        const key_range *deleted = &deletes->keys[i];
        if (search->key.field != deleted->field)
            search->key = read_range(metrics, deleted->field);
        if (!(deleted->may_have_null && search->key.may_have_null) &&
            (is_above(deleted->lower, search->key.upper) || is_above(search->key.lower, deleted->upper)))
            return false;
    }
    return true;
}

static void search_scope(query *search, const scope *within, int64_t lowest_number)
{
    delete_selection *selection = search->selection;
    if (!within || within->count == 0 || (search->found && !search->list && !selection))
        return;
    size_t first = selection ? GPOINTER_TO_SIZE(g_hash_table_lookup(selection->settled, within)) : 0;
    size_t settled = first;
    for (size_t i = first; i < within->count && within->deletes[i]->entry.data_sequence_number >= lowest_number; i++) {
        const manifest_entry *entry = &within->deletes[i]->entry;
        if (!may_reach(search, within->deletes[i])) {
            settled += selection && settled == i && delete_selection_has(selection, entry);
            continue;
        }
        search->found = entry;
        settled += settled == i;
        if (search->list)
            g_ptr_array_add(search->list, (void *)entry);
        else if (!selection)
            return;
        else if (g_hash_table_add(selection->selected, (void *)entry))
            *NV_ARENA_PUSH(selection->arena, selection->entries, selection->count) = entry;
    }
    if (selection && settled > first)
        g_hash_table_insert(selection->settled, (void *)within, GSIZE_TO_POINTER(settled));
}

static const scope *look_up(GHashTable *table, const void *key)
{
    return g_hash_table_size(table) > 0 ? g_hash_table_lookup(table, key) : NULL;
}

static const manifest_entry *search_index(const delete_index *index, query search)
{
    const data_file *file = &search.data->file;
    const partition_key partition = {file->spec, file->partition};
    int64_t number = search.data->data_sequence_number;
    search.path = nv_bytes_of_text(file->path);
    const scope *vectors = look_up(index->vectors_by_path, file->path);
    search_scope(&search, vectors, INT64_MIN);
    if (!vectors) {
        search_scope(&search, look_up(index->positions_by_path, file->path), number);
        search_scope(&search, look_up(index->positions_by_partition, &partition), number);
    }
    if (number < INT64_MAX) {
        search_scope(&search, look_up(index->equalities_by_partition, &partition), number + 1);
        search_scope(&search, &index->global, number + 1);
    }
    return search.found;
}

const manifest_entry *delete_index_find(const delete_index *index, const manifest_entry *data)
{
    return search_index(index, (query){.data = data});
}

void delete_index_list(const delete_index *index, const manifest_entry *data, GPtrArray *out)
{
    search_index(index, (query){.data = data, .list = out});
}

delete_selection *delete_selection_new(const delete_index *index, nv_arena *arena)
{
    delete_selection *selection = nv_arena_make(arena, delete_selection, 1);
    *selection = (delete_selection){
        .index = index,
        .arena = arena,
        .selected = nv_arena_table(arena, NULL, NULL),
        .settled = nv_arena_table(arena, NULL, NULL),
    };
    return selection;
}

void delete_selection_add(delete_selection *selection, const manifest_entry *data)
{
    search_index(selection->index, (query){.data = data, .selection = selection});
}

bool delete_selection_has(const delete_selection *selection, const manifest_entry *deletes)
{
    return g_hash_table_contains(selection->selected, deletes);
}

delete_list delete_selection_list(const delete_selection *selection)
{
    return (delete_list){selection->entries, selection->count};
}
