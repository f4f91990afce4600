/* Builds and checks the view of a metadata document. */
#include "iceberg/metadata.h"

#include "iceberg/metadata_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NEWEST_FORMAT_VERSION = 3 };

/* Callers subtract times from one another. */
static nv_status need_time(int64_t *out, const json_t *object, const char *key, nv_error *err)
{
    NV_TRY(nv_json_need_int(out, object, key, err));
    if (*out < -INT64_MAX / 4 || *out > INT64_MAX / 4)
        return nv_fail(err, NV_CORRUPT, "\"%s\" is out of range", key);
    return NV_OK;
}

/* A writer that draws unsigned ids breaks the format, but leaves no doubt about which snapshot it means. */
static nv_status need_snapshot_id(int64_t *out, table_metadata *metadata, const json_t *object, const char *key,
                                  nv_error *err)
{
    const char *digits = json_string_value(json_object_get(object, key));
    if (!digits || !metadata_text_oversized_id(out, digits) || *out == NO_SNAPSHOT)
        return nv_json_need_int(out, object, key, err);
    metadata->oversized_id = digits;
    return NV_OK;
}

static nv_status maybe_snapshot_id(int64_t *out, table_metadata *metadata, const json_t *object, const char *key,
                                   nv_error *err)
{
    const json_t *member = json_object_get(object, key);
    *out = NO_SNAPSHOT;
    return !member || json_is_null(member) ? NV_OK : need_snapshot_id(out, metadata, object, key, err);
}

static nv_status parse_identity(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    const json_t *json = metadata->json;
    int64_t version;
    NV_TRY(nv_json_need_int(&version, json, "format-version", err));
    if (version < 1 || version > NEWEST_FORMAT_VERSION)
        return nv_fail(err, NV_UNSUPPORTED, "format version %" PRId64 " is not supported", version);
    metadata->format_version = (int)version;
    NV_TRY(nv_json_need_text(&metadata->location, json, "location", err));
    NV_TRY(need_time(&metadata->last_updated_ms, json, "last-updated-ms", err));
    NV_TRY(nv_json_maybe_text(&metadata->uuid, json, "table-uuid", err));
    NV_TRY(nv_json_maybe_int(&metadata->default_sort_order_id, json, "default-sort-order-id", err));
    if (version > 1)
        NV_TRY(nv_json_need_int(&metadata->last_sequence_number, json, "last-sequence-number", err));
    if (metadata->last_sequence_number < 0 || metadata->last_sequence_number == INT64_MAX)
        return nv_fail(err, NV_CORRUPT, "\"last-sequence-number\" is out of range");

    json_t *properties = nv_json_own(arena, json_object());
    NV_TRY(nv_json_maybe_object(&properties, json, "properties", err));
    metadata->properties = properties;
    /* Ignoring `"gc.enabled": false` would turn a safeguard off. */
    const char *key;
    json_t *setting;
    json_object_foreach (properties, key, setting) {
        if (!json_is_string(setting) && !json_is_null(setting))
            return nv_fail(err, NV_CORRUPT, "table property %s is not a string", key);
    }
    return NV_OK;
}

static int newest_schema_first(const void *a, const void *b)
{
    int32_t left = (*(const table_schema *const *)a)->id;
    int32_t right = (*(const table_schema *const *)b)->id;
    return (left < right) - (left > right);
}

/* v1 may have only `schema` and `partition-spec`, without the lists. */
static nv_status parse_schemas(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    json_t *list = NULL;
    json_t *only = NULL;
    NV_TRY(nv_json_maybe_array(&list, metadata->json, "schemas", err));
    if (json_array_size(list) == 0)
        NV_TRY(nv_json_need_object(&only, metadata->json, "schema", err));
    size_t count = only ? 1 : json_array_size(list);
    const table_schema **schemas = nv_arena_make(arena, const table_schema *, count);
    for (size_t i = 0; i < count; i++)
        NV_TRY(table_schema_from_json(&schemas[i], only ? only : json_array_get(list, i), arena, err));

    int32_t current_id = schemas[0]->id;
    if (!only)
        NV_TRY(type_need_id(&current_id, metadata->json, "current-schema-id", err));
    metadata->schemas = schemas;
    metadata->schema_count = count;
    for (size_t i = 0; i < count && !metadata->schema; i++) {
        if (schemas[i]->id == current_id) {
            metadata->schema = schemas[i];
            schemas[i] = schemas[0];
            schemas[0] = metadata->schema;
        }
    }
    if (!metadata->schema)
        return nv_fail(err, NV_CORRUPT, "the current schema, %d, is missing", current_id);
    qsort(schemas + 1, count - 1, sizeof(const table_schema *), newest_schema_first);
    return NV_OK;
}

static nv_status parse_specs(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    json_t *list = NULL;
    int32_t default_id = 0;
    NV_TRY(nv_json_maybe_array(&list, metadata->json, "partition-specs", err));
    if (json_array_size(list) > 0) {
        NV_TRY(type_need_id(&default_id, metadata->json, "default-spec-id", err));
    } else {
        json_t *fields;
        NV_TRY(nv_json_need_array(&fields, metadata->json, "partition-spec", err));
        list = nv_json_own(arena, json_pack("[{sisO}]", "spec-id", 0, "fields", fields));
    }
    const partition_spec **specs = nv_arena_make(arena, const partition_spec *, json_array_size(list));
    metadata->specs = specs;
    for (size_t i = 0; i < json_array_size(list); i++, metadata->spec_count++) {
        NV_TRY(partition_spec_from_json(&specs[i], json_array_get(list, i), metadata->schemas, metadata->schema_count,
                                        arena, err));
        if (table_metadata_spec(metadata, specs[i]->id))
            return nv_fail(err, NV_CORRUPT, "two partition specs have the id %d", specs[i]->id);
    }
    metadata->spec = table_metadata_spec(metadata, default_id);
    return metadata->spec ? NV_OK : nv_fail(err, NV_CORRUPT, "the default partition spec, %d, is missing", default_id);
}

static nv_status parse_snapshot(table_snapshot *snapshot, table_metadata *metadata, const json_t *json, nv_error *err)
{
    json_t *summary = NULL;
    NV_TRY(need_snapshot_id(&snapshot->id, metadata, json, "snapshot-id", err));
    NV_TRY(maybe_snapshot_id(&snapshot->parent_id, metadata, json, "parent-snapshot-id", err));
    NV_TRY(nv_json_maybe_int(&snapshot->sequence_number, json, "sequence-number", err));
    NV_TRY(need_time(&snapshot->timestamp_ms, json, "timestamp-ms", err));
    NV_TRY(optional_int_from_json(&snapshot->schema_id, json, "schema-id", err));
    NV_TRY(nv_json_maybe_object(&summary, json, "summary", err));
    NV_TRY(nv_json_maybe_text(&snapshot->operation, summary, "operation", err));
    snapshot->summary = summary;
    NV_TRY(nv_json_maybe_text(&snapshot->manifest_list, json, "manifest-list", err));
    if (snapshot->manifest_list)
        return NV_OK;

    snapshot->inline_manifests = json_object_get(json, "manifests");
    if (!json_is_array(snapshot->inline_manifests))
        return nv_fail(err, NV_CORRUPT, "\"manifest-list\" is missing");
    for (size_t i = 0; i < json_array_size(snapshot->inline_manifests); i++) {
        if (!json_is_string(json_array_get(snapshot->inline_manifests, i)))
            return nv_fail(err, NV_CORRUPT, "\"manifests\" holds something other than a location");
    }
    return NV_OK;
}

static int compare_snapshot_ids(const void *a, const void *b)
{
    int64_t left = (*(const table_snapshot *const *)a)->id;
    int64_t right = (*(const table_snapshot *const *)b)->id;
    return (left > right) - (left < right);
}

/* Each walk marks what it passes and stops at any mark, so only a cycle brings it back to its own. */
static nv_status check_ancestry(const table_metadata *metadata, nv_error *err)
{
    g_autofree size_t *marks = g_new0(size_t, metadata->snapshot_count);
    for (size_t walk = 1; walk <= metadata->snapshot_count; walk++) {
        const table_snapshot *at = &metadata->snapshots[walk - 1];
        for (; at && !marks[at - metadata->snapshots]; at = table_metadata_parent(metadata, at))
            marks[at - metadata->snapshots] = walk;
        if (at && marks[at - metadata->snapshots] == walk)
            return nv_fail(err, NV_CORRUPT, "snapshot %" PRId64 " is its own ancestor", at->id);
    }
    return NV_OK;
}

static nv_status parse_snapshots(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    json_t *list = NULL;
    NV_TRY(nv_json_maybe_array(&list, metadata->json, "snapshots", err));
    size_t count = json_array_size(list);
    table_snapshot *snapshots = nv_arena_make(arena, table_snapshot, count);
    const table_snapshot **by_id = nv_arena_make(arena, const table_snapshot *, count);
    for (size_t i = 0; i < count; i++) {
        NV_TRY_IN(parse_snapshot(&snapshots[i], metadata, json_array_get(list, i), err), err, "snapshot %" PRId64,
                  snapshots[i].id);
        if (metadata->format_version > 1 && snapshots[i].sequence_number > metadata->last_sequence_number)
            return nv_fail(err, NV_CORRUPT, "snapshot %" PRId64 " has a sequence number beyond the table's last one",
                           snapshots[i].id);
        by_id[i] = &snapshots[i];
    }
    qsort(by_id, count, sizeof(const table_snapshot *), compare_snapshot_ids);
    for (size_t i = 1; i < count; i++) {
        if (by_id[i - 1]->id == by_id[i]->id)
            return nv_fail(err, NV_CORRUPT, "two snapshots have the id %" PRId64, by_id[i]->id);
    }
    metadata->snapshots = snapshots;
    metadata->snapshots_by_id = by_id;
    metadata->snapshot_count = count;
    return check_ancestry(metadata, err);
}

static nv_status parse_ref(snapshot_ref *ref, table_metadata *metadata, const json_t *json, nv_error *err)
{
    const char *type;
    NV_TRY(need_snapshot_id(&ref->snapshot_id, metadata, json, "snapshot-id", err));
    NV_TRY(nv_json_need_text(&type, json, "type", err));
    ref->is_tag = g_ascii_strcasecmp(type, "tag") == 0;
    if (!ref->is_tag && g_ascii_strcasecmp(type, "branch") != 0)
        return nv_fail(err, NV_CORRUPT, "it is neither a branch nor a tag");
    NV_TRY(optional_int_from_json(&ref->min_snapshots_to_keep, json, "min-snapshots-to-keep", err));
    NV_TRY(optional_int_from_json(&ref->max_snapshot_age_ms, json, "max-snapshot-age-ms", err));
    return optional_int_from_json(&ref->max_ref_age_ms, json, "max-ref-age-ms", err);
}

static nv_status parse_refs(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    json_t *members = NULL;
    int64_t current_id;
    NV_TRY(nv_json_maybe_object(&members, metadata->json, "refs", err));
    NV_TRY(maybe_snapshot_id(&current_id, metadata, metadata->json, "current-snapshot-id", err));
    snapshot_ref *refs = nv_arena_make(arena, snapshot_ref, json_object_size(members) + 1);
    metadata->refs = refs;
    const char *name;
    json_t *member;
    json_object_foreach (members, name, member) {
        refs[metadata->ref_count].name = name;
        NV_TRY_IN(parse_ref(&refs[metadata->ref_count++], metadata, member, err), err, "ref %s", name);
    }

    const snapshot_ref *main_ref = table_metadata_ref(metadata, MAIN_BRANCH);
    if (main_ref && main_ref->snapshot_id != current_id)
        return nv_fail(err, NV_CORRUPT, "branch main and \"current-snapshot-id\" disagree");
    if (!main_ref && current_id != NO_SNAPSHOT)
        refs[metadata->ref_count++] = (snapshot_ref){.name = MAIN_BRANCH, .snapshot_id = current_id};
    for (size_t i = 0; i < metadata->ref_count; i++) {
        if (!table_metadata_snapshot(metadata, refs[i].snapshot_id))
            return nv_fail(err, NV_CORRUPT, "ref %s names snapshot %" PRId64 ", which is missing", refs[i].name,
                           refs[i].snapshot_id);
    }
    return NV_OK;
}

static nv_status parse_statistics(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    static const char *const KEYS[] = {"statistics", "partition-statistics"};
    statistics_file *files = NULL;
    for (size_t kind = 0; kind < G_N_ELEMENTS(KEYS); kind++) {
        json_t *list = NULL;
        NV_TRY(nv_json_maybe_array(&list, metadata->json, KEYS[kind], err));
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *json = json_array_get(list, i);
            statistics_file file = {.of_partitions = kind == 1};
            NV_TRY_IN(need_snapshot_id(&file.snapshot_id, metadata, json, "snapshot-id", err), err, "%s", KEYS[kind]);
            NV_TRY_IN(nv_json_need_text(&file.path, json, "statistics-path", err), err, "%s", KEYS[kind]);
            NV_TRY_IN(nv_json_maybe_int(&file.file_size, json, "file-size-in-bytes", err), err, "%s", KEYS[kind]);
            *NV_ARENA_PUSH(arena, files, metadata->statistics_count) = file;
        }
    }
    metadata->statistics = files;
    return NV_OK;
}

static nv_status parse_snapshot_log(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    json_t *list = NULL;
    NV_TRY(nv_json_maybe_array(&list, metadata->json, "snapshot-log", err));
    snapshot_log_entry *log = nv_arena_make(arena, snapshot_log_entry, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        NV_TRY(need_time(&log[i].timestamp_ms, json_array_get(list, i), "timestamp-ms", err));
        NV_TRY(need_snapshot_id(&log[i].snapshot_id, metadata, json_array_get(list, i), "snapshot-id", err));
    }
    metadata->snapshot_log = log;
    metadata->snapshot_log_count = json_array_size(list);
    return NV_OK;
}

static nv_status parse_metadata_log(table_metadata *metadata, nv_arena *arena, nv_error *err)
{
    json_t *list = NULL;
    NV_TRY(nv_json_maybe_array(&list, metadata->json, "metadata-log", err));
    metadata_log_entry *log = nv_arena_make(arena, metadata_log_entry, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        NV_TRY(need_time(&log[i].timestamp_ms, json_array_get(list, i), "timestamp-ms", err));
        NV_TRY(nv_json_need_text(&log[i].path, json_array_get(list, i), "metadata-file", err));
    }
    metadata->metadata_log = log;
    metadata->metadata_log_count = json_array_size(list);
    return NV_OK;
}

nv_status table_metadata_from_json(const table_metadata **out, const json_t *json, const char *location,
                                   nv_arena *arena, nv_error *err)
{
    table_metadata *metadata = nv_arena_make(arena, table_metadata, 1);
    metadata->json = nv_json_own(arena, json_incref((json_t *)json));
    metadata->metadata_location = nv_arena_text(arena, location);
    NV_TRY(parse_identity(metadata, arena, err));
    NV_TRY(parse_schemas(metadata, arena, err));
    NV_TRY(parse_specs(metadata, arena, err));
    NV_TRY(parse_snapshots(metadata, arena, err));
    NV_TRY(parse_refs(metadata, arena, err));
    NV_TRY(parse_statistics(metadata, arena, err));
    NV_TRY_IN(parse_snapshot_log(metadata, arena, err), err, "snapshot-log");
    NV_TRY_IN(parse_metadata_log(metadata, arena, err), err, "metadata-log");
    *out = metadata;
    return NV_OK;
}
