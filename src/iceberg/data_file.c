#include "iceberg/data_file.h"

#include "iceberg/reserved_fields.h"

int64_t field_counts_find(field_counts counts, int32_t field_id)
{
    for (size_t i = 0; i < counts.count; i++) {
        if (counts.items[i].field_id == field_id)
            return counts.items[i].count;
    }
    return -1;
}

nv_bytes field_bounds_find(field_bounds bounds, int32_t field_id)
{
    for (size_t i = 0; i < bounds.count; i++) {
        if (bounds.items[i].field_id == field_id)
            return bounds.items[i].bound;
    }
    return (nv_bytes){0};
}

bool data_file_is_parquet(const data_file *file)
{
    return g_ascii_strcasecmp(file->format, "parquet") == 0;
}

bool data_file_is_deletion_vector(const data_file *file)
{
    return file->content == CONTENT_POSITION_DELETES && g_ascii_strcasecmp(file->format, "puffin") == 0;
}

int64_t data_file_content_size(const data_file *file)
{
    return data_file_is_deletion_vector(file) && file->content_size.present ? file->content_size.value
                                                                            : file->file_size;
}

nv_bytes data_file_only_target(const data_file *file)
{
    if (file->content != CONTENT_POSITION_DELETES)
        return (nv_bytes){0};
    if (file->referenced_data_file)
        return nv_bytes_of_text(file->referenced_data_file);
    nv_bytes first = field_bounds_find(file->metrics.lower_bounds, FIELD_DELETE_FILE_PATH.id);
    nv_bytes last = field_bounds_find(file->metrics.upper_bounds, FIELD_DELETE_FILE_PATH.id);
    return first.size > 0 && nv_bytes_equal(first, last) ? first : (nv_bytes){0};
}

guint data_file_hash(gconstpointer file)
{
    const data_file *own = file;
    return g_str_hash(own->path) + (guint)own->content_offset.value;
}

gboolean data_file_equal(gconstpointer a, gconstpointer b)
{
    const data_file *left = a;
    const data_file *right = b;
    return left->content_offset.value == right->content_offset.value &&
           left->content_size.value == right->content_size.value && strcmp(left->path, right->path) == 0;
}

static void *copy_items(const void *items, size_t count, size_t size, nv_arena *arena)
{
    return count ? memcpy(nv_arena_alloc(arena, count, size), items, count * size) : NULL;
}

static void copy_counts(field_counts *counts, nv_arena *arena)
{
    counts->items = copy_items(counts->items, counts->count, sizeof(field_count), arena);
}

static void copy_bounds(field_bounds *bounds, nv_arena *arena)
{
    field_bound *items = copy_items(bounds->items, bounds->count, sizeof(field_bound), arena);
    for (size_t i = 0; i < bounds->count; i++)
        items[i].bound = nv_arena_bytes(arena, items[i].bound);
    bounds->items = items;
}

data_file data_file_copy(const data_file *file, nv_arena *arena)
{
    data_file copy = *file;
    copy.path = nv_arena_text(arena, file->path);
    copy.format = nv_arena_text(arena, file->format);
    copy.partition = partition_copy(file->spec, file->partition, arena);
    copy_counts(&copy.metrics.column_sizes, arena);
    copy_counts(&copy.metrics.value_counts, arena);
    copy_counts(&copy.metrics.null_value_counts, arena);
    copy_counts(&copy.metrics.nan_value_counts, arena);
    copy_bounds(&copy.metrics.lower_bounds, arena);
    copy_bounds(&copy.metrics.upper_bounds, arena);
    copy.key_metadata = nv_arena_bytes(arena, file->key_metadata);
    copy.split_offsets = copy_items(file->split_offsets, file->split_offset_count, sizeof(int64_t), arena);
    copy.equality_ids = copy_items(file->equality_ids, file->equality_id_count, sizeof(int32_t), arena);
    copy.referenced_data_file = nv_arena_text(arena, file->referenced_data_file);
    return copy;
}
