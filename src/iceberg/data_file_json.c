/* Data files as JSON, in the shape that the REST catalog gives content files. */
#include "iceberg/data_file.h"

static const field_type BINARY = {.kind = TYPE_BINARY};
static const char *const CONTENT_NAMES[] = {"data", "position-deletes", "equality-deletes"};

typedef struct {
    const char *key;
    size_t offset;
} member;

static const member COUNTS[] = {
    {"column-sizes", offsetof(data_file, metrics.column_sizes)},
    {"value-counts", offsetof(data_file, metrics.value_counts)},
    {"null-value-counts", offsetof(data_file, metrics.null_value_counts)},
    {"nan-value-counts", offsetof(data_file, metrics.nan_value_counts)},
};

static const member BOUNDS[] = {
    {"lower-bounds", offsetof(data_file, metrics.lower_bounds)},
    {"upper-bounds", offsetof(data_file, metrics.upper_bounds)},
};

static const member OPTIONALS[] = {
    {"sort-order-id", offsetof(data_file, sort_order_id)},
    {"first-row-id", offsetof(data_file, first_row_id)},
    {"content-offset", offsetof(data_file, content_offset)},
    {"content-size-in-bytes", offsetof(data_file, content_size)},
};

#define MEMBER(type, file, which) ((type *)((const char *)(file) + (which).offset))

/* Adds to the list under `key`, which the first item creates. */
static void push(json_t *object, const char *key, json_t *item)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
}

static void push_pair(json_t *object, const char *key, int32_t field_id, json_t *item)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    push(json_object_get(object, key), "keys", json_integer(field_id));
    push(json_object_get(object, key), "values", item);
}

static void write_metrics(json_t *json, const data_file *file)
{
    for (size_t m = 0; m < G_N_ELEMENTS(COUNTS); m++) {
        const field_counts *counts = MEMBER(const field_counts, file, COUNTS[m]);
        for (size_t i = 0; i < counts->count; i++)
            push_pair(json, COUNTS[m].key, counts->items[i].field_id, json_integer(counts->items[i].count));
    }
    for (size_t m = 0; m < G_N_ELEMENTS(BOUNDS); m++) {
        const field_bounds *bounds = MEMBER(const field_bounds, file, BOUNDS[m]);
        for (size_t i = 0; i < bounds->count; i++)
            push_pair(json, BOUNDS[m].key, bounds->items[i].field_id,
                      value_to_json(value_of_bytes(bounds->items[i].bound), &BINARY));
    }
}

json_t *data_file_to_json(const data_file *file)
{
    json_t *json = json_object();
    json_object_set_new(json, "content", json_string(CONTENT_NAMES[file->content]));
    json_object_set_new(json, "file-path", nv_json_text(file->path));
    json_object_set_new(json, "file-format", nv_json_text(file->format));
    json_object_set_new(json, "spec-id", json_integer(file->spec->id));
    json_object_set_new(json, "partition", partition_to_json(file->spec, file->partition));
    json_object_set_new(json, "record-count", json_integer(file->record_count));
    json_object_set_new(json, "file-size-in-bytes", json_integer(file->file_size));
    write_metrics(json, file);
    if (file->key_metadata.data)
        json_object_set_new(json, "key-metadata", value_to_json(value_of_bytes(file->key_metadata), &BINARY));
    for (size_t i = 0; i < file->split_offset_count; i++)
        push(json, "split-offsets", json_integer(file->split_offsets[i]));
    for (size_t i = 0; i < file->equality_id_count; i++)
        push(json, "equality-ids", json_integer(file->equality_ids[i]));
    if (file->referenced_data_file)
        json_object_set_new(json, "referenced-data-file", nv_json_text(file->referenced_data_file));
    for (size_t m = 0; m < G_N_ELEMENTS(OPTIONALS); m++) {
        const optional_int *number = MEMBER(const optional_int, file, OPTIONALS[m]);
        if (number->present)
            json_object_set_new(json, OPTIONALS[m].key, json_integer(number->value));
    }
    return json;
}

/* `*out` is NULL or a list of values of `kind`. */
static nv_status need_list(json_t **out, const json_t *object, const char *key, json_type kind, nv_error *err)
{
    *out = NULL;
    NV_TRY(nv_json_maybe_array(out, object, key, err));
    for (size_t i = 0; i < json_array_size(*out); i++) {
        if (json_typeof(json_array_get(*out, i)) != kind)
            return nv_fail(err, NV_CORRUPT, "\"%s\" holds a value of the wrong type", key);
    }
    return NV_OK;
}

static int64_t integer_at(const json_t *list, size_t index)
{
    return json_integer_value(json_array_get(list, index));
}

static nv_status need_pairs(json_t **keys, json_t **values, const json_t *map, json_type kind, nv_error *err)
{
    NV_TRY(need_list(keys, map, "keys", JSON_INTEGER, err));
    NV_TRY(need_list(values, map, "values", kind, err));
    if (json_array_size(*keys) != json_array_size(*values))
        return nv_fail(err, NV_CORRUPT, "\"keys\" and \"values\" differ in length");
    return NV_OK;
}

static nv_status read_counts(field_counts *out, const json_t *map, nv_arena *arena, nv_error *err)
{
    json_t *keys;
    json_t *values;
    NV_TRY(need_pairs(&keys, &values, map, JSON_INTEGER, err));
    field_count *items = nv_arena_make(arena, field_count, json_array_size(keys));
    *out = (field_counts){items, json_array_size(keys)};
    for (size_t i = 0; i < out->count; i++)
        items[i] = (field_count){(int32_t)integer_at(keys, i), integer_at(values, i)};
    return NV_OK;
}

static nv_status read_bytes(nv_bytes *out, const json_t *json, nv_arena *arena, nv_error *err)
{
    value item;
    NV_TRY(value_from_json(&item, &BINARY, json, arena, err));
    *out = item.kind == VALUE_BYTES ? item.bytes : (nv_bytes){0};
    return NV_OK;
}

static nv_status read_bounds(field_bounds *out, const json_t *map, nv_arena *arena, nv_error *err)
{
    json_t *keys;
    json_t *values;
    NV_TRY(need_pairs(&keys, &values, map, JSON_STRING, err));
    field_bound *items = nv_arena_make(arena, field_bound, json_array_size(keys));
    *out = (field_bounds){items, json_array_size(keys)};
    for (size_t i = 0; i < out->count; i++) {
        items[i].field_id = (int32_t)integer_at(keys, i);
        NV_TRY(read_bytes(&items[i].bound, json_array_get(values, i), arena, err));
    }
    return NV_OK;
}

static nv_status read_lists(data_file *file, const json_t *json, nv_arena *arena, nv_error *err)
{
    json_t *list;
    NV_TRY(need_list(&list, json, "split-offsets", JSON_INTEGER, err));
    int64_t *offsets = nv_arena_make(arena, int64_t, json_array_size(list));
    for (; file->split_offset_count < json_array_size(list); file->split_offset_count++)
        offsets[file->split_offset_count] = integer_at(list, file->split_offset_count);
    file->split_offsets = offsets;

    NV_TRY(need_list(&list, json, "equality-ids", JSON_INTEGER, err));
    int32_t *ids = nv_arena_make(arena, int32_t, json_array_size(list));
    for (; file->equality_id_count < json_array_size(list); file->equality_id_count++)
        ids[file->equality_id_count] = (int32_t)integer_at(list, file->equality_id_count);
    file->equality_ids = ids;
    return NV_OK;
}

static nv_status read_identity(data_file *file, const json_t *json, nv_error *err)
{
    const char *content;
    int32_t spec_id;
    NV_TRY(nv_json_need_text(&file->path, json, "file-path", err));
    NV_TRY(nv_json_need_text(&file->format, json, "file-format", err));
    NV_TRY(nv_json_maybe_text(&file->referenced_data_file, json, "referenced-data-file", err));
    NV_TRY(type_need_id(&spec_id, json, "spec-id", err));
    if (spec_id != file->spec->id)
        return nv_fail(err, NV_CORRUPT, "%s has partition spec %d, not %d", file->path, spec_id, file->spec->id);
    NV_TRY(nv_json_need_text(&content, json, "content", err));
    for (file->content = CONTENT_DATA; file->content <= CONTENT_EQUALITY_DELETES; file->content++) {
        if (strcmp(content, CONTENT_NAMES[file->content]) == 0)
            return NV_OK;
    }
    return nv_fail(err, NV_CORRUPT, "content \"%s\" is unknown", content);
}

nv_status data_file_from_json(data_file *out, const json_t *json, const partition_spec *spec, nv_arena *arena,
                              nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    data_file file = {.spec = spec};
    NV_TRY(read_identity(&file, json, err));
    NV_TRY(partition_from_json(&file.partition, spec, json_object_get(json, "partition"), scratch, err));
    NV_TRY(nv_json_need_int(&file.record_count, json, "record-count", err));
    NV_TRY(nv_json_need_int(&file.file_size, json, "file-size-in-bytes", err));
    for (size_t m = 0; m < G_N_ELEMENTS(COUNTS); m++)
        NV_TRY(read_counts(MEMBER(field_counts, &file, COUNTS[m]), json_object_get(json, COUNTS[m].key), scratch, err));
    for (size_t m = 0; m < G_N_ELEMENTS(BOUNDS); m++)
        NV_TRY(read_bounds(MEMBER(field_bounds, &file, BOUNDS[m]), json_object_get(json, BOUNDS[m].key), scratch, err));
    NV_TRY(read_bytes(&file.key_metadata, json_object_get(json, "key-metadata"), scratch, err));
    NV_TRY(read_lists(&file, json, scratch, err));
    for (size_t m = 0; m < G_N_ELEMENTS(OPTIONALS); m++)
        NV_TRY(optional_int_from_json(MEMBER(optional_int, &file, OPTIONALS[m]), json, OPTIONALS[m].key, err));
    *out = data_file_copy(&file, arena);
    return NV_OK;
}
