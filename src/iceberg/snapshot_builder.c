#include "iceberg/snapshot_builder.h"

#include "base/random.h"
#include "base/units.h"
#include "iceberg/file_removal.h"
#include "iceberg/locations.h"
#include "iceberg/properties.h"
#include "iceberg/rewrite_validation.h"
#include "iceberg/snapshot_summary.h"

#include <inttypes.h>

struct snapshot_builder {
    snapshot_kind kind;
    nv_arena *arena;
    const table_metadata *base;
    const char *branch;
    const table_snapshot *planned; /* NULL when appending to an empty table */
    manifest_output output;
    int64_t summary_partition_limit;
    snapshot_summary *summary;
    json_t *extra_summary;

    data_file *added;
    size_t added_count;
    bool added_are_written;
    manifest_series *own; /* the added files, or the entries that a manifest rewrite keeps */
    file_removal *removal;
    GHashTable *cleared_deletes;
    GHashTable *replaced; /* the paths of the manifests that a manifest rewrite drops */

    const char **lists; /* one for each attempt */
    size_t list_count;
    GHashTable *last_attempt; /* the paths of its list and its new manifests */
};

static GHashTable *set_of_paths(nv_arena *arena)
{
    return nv_arena_own(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        (GDestroyNotify)g_hash_table_unref);
}

static nv_status check_writable(snapshot_kind kind, const table_metadata *base, const char *branch, nv_error *err)
{
    const snapshot_ref *ref = table_metadata_ref(base, branch);
    if (base->format_version > 2)
        return nv_fail(err, NV_UNSUPPORTED, "snapshots cannot be added to a v%d table", base->format_version);
    if (property_text(base->properties, "encryption.key-id", NULL))
        return nv_fail(err, NV_UNSUPPORTED, "snapshots cannot be added to an encrypted table");
    if (ref && ref->is_tag)
        return nv_fail(err, NV_REFUSED, "%s is a tag, and only branches can change", branch);
    if (!ref && (kind != SNAPSHOT_APPEND || strcmp(branch, MAIN_BRANCH) != 0))
        return nv_fail(err, NV_REFUSED, "the table has no branch %s", branch);
    return NV_OK;
}

nv_status snapshot_builder_new(snapshot_builder **out, snapshot_kind kind, const table_io *io,
                               const table_metadata *base, const char *branch, nv_arena *arena, nv_error *err)
{
    NV_TRY(check_writable(kind, base, branch, err));
    snapshot_builder *builder = nv_arena_make(arena, snapshot_builder, 1);
    *builder = (snapshot_builder){
        .kind = kind,
        .arena = arena,
        .base = base,
        .branch = nv_arena_text(arena, branch),
        .planned = table_metadata_head(base, branch),
        .output = {.io = io, .name_prefix = nv_arena_text(arena, nv_random_uuid().text)},
        .summary = snapshot_summary_new(arena),
        .extra_summary = nv_json_own(arena, json_pack("{ssss}", "engine-name", "neve", "engine-version", NEVE_VERSION)),
        .cleared_deletes = set_of_paths(arena),
        .replaced = set_of_paths(arena),
        .last_attempt = set_of_paths(arena),
    };
    builder->own = manifest_series_new(&builder->output, arena);
    builder->removal = file_removal_new(&builder->output, arena);
    while (builder->output.snapshot_id == 0 || table_metadata_snapshot(base, builder->output.snapshot_id))
        builder->output.snapshot_id = (int64_t)(nv_random_u64() >> 1);
    NV_TRY(property_int(&builder->output.target_size, base->properties, "commit.manifest.target-size-bytes", 8 * NV_MB,
                        1, err));
    NV_TRY(property_int(&builder->summary_partition_limit, base->properties, "write.summary.partition-limit", 0,
                        INT64_MIN, err));
    *out = builder;
    return NV_OK;
}

int64_t snapshot_builder_id(const snapshot_builder *builder)
{
    return builder->output.snapshot_id;
}

void snapshot_builder_set_summary(snapshot_builder *builder, const char *key, const char *text)
{
    json_object_set_new(builder->extra_summary, key, nv_json_text(text));
}

void snapshot_builder_add_file(snapshot_builder *builder, const data_file *file)
{
    data_file copy = data_file_copy(file, builder->arena);
    *NV_ARENA_PUSH(builder->arena, builder->added, builder->added_count) = copy;
    snapshot_summary_add_file(builder->summary, &copy);
}

void snapshot_builder_remove_file(snapshot_builder *builder, const manifest_entry *entry)
{
    snapshot_summary_remove_data_file(builder->summary, &file_removal_add(builder->removal, entry)->file);
}

void snapshot_builder_replace_manifest(snapshot_builder *builder, const manifest_file *manifest)
{
    g_hash_table_add(builder->replaced, g_strdup(manifest->path));
}

nv_status snapshot_builder_keep_entry(snapshot_builder *builder, const manifest_entry *entry, nv_error *err)
{
    manifest_entry kept = *entry;
    kept.status = ENTRY_EXISTING;
    return manifest_series_add(builder->own, builder->base, &kept, err);
}

/* C1, C6, C10 */
static nv_status check_same_table(const snapshot_builder *builder, const table_metadata *current, nv_error *err)
{
    const table_metadata *base = builder->base;
    if (table_metadata_snapshot(current, builder->output.snapshot_id))
        return nv_fail(err, NV_OUTCOME_UNKNOWN, "an earlier attempt seems to have added snapshot %" PRId64,
                       builder->output.snapshot_id);
    if (base->uuid && (!current->uuid || g_ascii_strcasecmp(base->uuid, current->uuid) != 0))
        return nv_fail(err, NV_REFUSED, "the table was replaced by another of the same name");
    if (current->format_version != base->format_version)
        return nv_fail(err, NV_REFUSED, "the table changed to format v%d", current->format_version);
    return check_writable(builder->kind, current, builder->branch, err);
}

static int compare_destinations(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const data_file *left = a;
    const data_file *right = b;
    int order = (left->content != CONTENT_DATA) - (right->content != CONTENT_DATA);
    if (order == 0)
        order = (left->spec->id > right->spec->id) - (left->spec->id < right->spec->id);
    return order ? order : partition_compare(left->spec, left->partition, right->partition);
}

static nv_status write_added(snapshot_builder *builder, nv_error *err)
{
    if (builder->added_are_written)
        return NV_OK;
    if (builder->added_count > 0 && (builder->own->open || builder->own->finished_count > 0))
        return nv_fail(err, NV_REFUSED, "an earlier attempt failed to write the new manifests");
    /* This sort is stable, so files keep their order within a partition. */
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(data_file));
    g_array_append_vals(files, builder->added, (guint)builder->added_count);
    g_array_sort_with_data(files, compare_destinations, NULL);
    for (size_t i = 0; i < files->len; i++) {
        const manifest_entry entry = {
            .status = ENTRY_ADDED,
            .snapshot_id = builder->output.snapshot_id,
            /* R5 */
            .data_sequence_number =
                builder->kind == SNAPSHOT_REWRITE_FILES ? builder->planned->sequence_number : NO_SEQUENCE_NUMBER,
            .file_sequence_number = NO_SEQUENCE_NUMBER,
            .file = g_array_index(files, data_file, i),
        };
        NV_TRY(manifest_series_add(builder->own, builder->base, &entry, err));
    }
    NV_TRY(manifest_series_finish(builder->own, err));
    builder->added_are_written = true;
    return NV_OK;
}

static nv_status remove_files(manifest_list *out, snapshot_builder *builder, const table_metadata *current,
                              const manifest_list *head, nv_arena *scratch, nv_error *err)
{
    rewrite_validation rewrite = {
        .io = builder->output.io,
        .base = builder->base,
        .planned = builder->planned,
        .outputs = builder->added,
        .output_count = builder->added_count,
        .cleared = builder->cleared_deletes,
    };
    rewrite.inputs = file_removal_entries(builder->removal, &rewrite.input_count);
    NV_TRY(rewrite_validation_check(&rewrite, current, table_metadata_head(current, builder->branch), head, err));
    return file_removal_apply(out, builder->removal, current, head, scratch, err);
}

static int64_t count_own_entries(const snapshot_builder *builder)
{
    int64_t count = 0;
    for (size_t i = 0; i < builder->own->finished_count; i++)
        count += manifest_live_files(&builder->own->finished[i]);
    return count;
}

/* M3 */
static nv_status remove_manifests(manifest_list *out, snapshot_builder *builder, const manifest_list *head,
                                  nv_arena *scratch, nv_error *err)
{
    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
    manifest_file *others = nv_arena_make(scratch, manifest_file, head->count);
    size_t count = 0;
    int64_t replaced_entries = 0;
    for (size_t i = 0; i < head->count; i++) {
        const manifest_file *manifest = &head->manifests[i];
        if (g_hash_table_contains(builder->replaced, manifest->path)) {
            g_hash_table_add(found, (void *)manifest->path);
            replaced_entries += manifest_live_files(manifest);
        } else {
            others[count++] = *manifest;
        }
    }
    *out = (manifest_list){.manifests = others, .count = count};

    GHashTableIter paths;
    g_hash_table_iter_init(&paths, builder->replaced);
    for (void *path; g_hash_table_iter_next(&paths, &path, NULL);) {
        if (!g_hash_table_contains(found, path))
            return nv_fail(err, NV_REFUSED, "another writer replaced manifest %s", (const char *)path);
    }
    NV_TRY(manifest_series_finish(builder->own, err));
    if (count_own_entries(builder) != replaced_entries)
        return nv_fail(err, NV_REFUSED, "the new manifests have %" PRId64 " entries, but the old ones count %" PRId64,
                       count_own_entries(builder), replaced_entries);
    return NV_OK;
}

static bool is_new(const snapshot_builder *builder, const manifest_file *manifest)
{
    return manifest->added_snapshot_id == builder->output.snapshot_id;
}

/* Validates, and yields the manifests of the new snapshot. */
static nv_status choose_manifests(manifest_list *out, snapshot_builder *builder, const table_metadata *current,
                                  const manifest_list *head, nv_arena *scratch, nv_error *err)
{
    manifest_list rest = *head;
    if (builder->kind == SNAPSHOT_REWRITE_FILES)
        NV_TRY(remove_files(&rest, builder, current, head, scratch, err));
    if (builder->kind == SNAPSHOT_REWRITE_MANIFESTS)
        NV_TRY(remove_manifests(&rest, builder, head, scratch, err));
    else
        NV_TRY(write_added(builder, err));

    manifest_file *manifests = NULL;
    size_t count = 0;
    manifest_series_list(builder->own, &manifests, &count, scratch);
    for (size_t i = 0; i < count; i++) {
        if (!table_metadata_spec(current, manifests[i].spec_id))
            return nv_fail(err, NV_REFUSED, "another writer removed partition spec %d", manifests[i].spec_id);
    }
    for (size_t i = 0; i < rest.count; i++) {
        if (is_new(builder, &rest.manifests[i]) || !manifest_is_spent(&rest.manifests[i])) /* M4 */
            *NV_ARENA_PUSH(scratch, manifests, count) = rest.manifests[i];
    }
    *out = (manifest_list){.manifests = manifests, .count = count};
    return NV_OK;
}

static const char *operation_name(const snapshot_builder *builder)
{
    size_t deletes = 0;
    for (size_t i = 0; i < builder->added_count; i++)
        deletes += builder->added[i].content != CONTENT_DATA;
    if (builder->kind != SNAPSHOT_APPEND)
        return "replace";
    return deletes == 0 ? "append" : deletes == builder->added_count ? "delete" : "overwrite";
}

static json_t *summarise(const snapshot_builder *builder, const table_snapshot *parent, const manifest_list *before,
                         const manifest_list *after)
{
    int64_t created = 0;
    for (size_t i = 0; i < after->count; i++)
        created += is_new(builder, &after->manifests[i]);
    int64_t kept = (int64_t)after->count - created;

    json_t *summary = json_pack("{ss}", "operation", operation_name(builder));
    snapshot_summary_write(summary, builder->summary, parent, builder->summary_partition_limit);
    snapshot_summary_set_count(summary, "manifests-created", created);
    snapshot_summary_set_count(summary, "manifests-kept", kept);
    snapshot_summary_set_count(summary, "manifests-replaced", (int64_t)before->count - kept);
    if (builder->kind == SNAPSHOT_REWRITE_MANIFESTS)
        snapshot_summary_set_count(summary, "entries-processed", count_own_entries(builder));
    json_object_update_missing(summary, builder->extra_summary);
    return summary;
}

/* Takes over the reference to `summary`. */
static json_t *snapshot_to_json(const table_snapshot *snapshot, const table_metadata *current, json_t *summary)
{
    json_t *json = json_pack("{sI}", "snapshot-id", (json_int_t)snapshot->id);
    if (snapshot->parent_id != NO_SNAPSHOT)
        json_object_set_new(json, "parent-snapshot-id", json_integer(snapshot->parent_id));
    if (current->format_version > 1)
        json_object_set_new(json, "sequence-number", json_integer(snapshot->sequence_number));
    json_object_set_new(json, "timestamp-ms", json_integer(snapshot->timestamp_ms));
    json_object_set_new(json, "summary", summary);
    json_object_set_new(json, "manifest-list", json_string(snapshot->manifest_list));
    json_object_set_new(json, "schema-id", json_integer(current->schema->id));
    return json;
}

/* C9, C12 */
static table_snapshot next_snapshot(const snapshot_builder *builder, const table_metadata *current,
                                    const table_snapshot *parent)
{
    const nv_clock *clock = builder->output.io->runtime->clock;
    int64_t now_ms = table_metadata_next_time(current, clock->now_ms(clock));
    const char *name = nv_arena_printf(builder->arena, "snap-%" PRId64 "-%zu-%s.avro", builder->output.snapshot_id,
                                       builder->list_count + 1, builder->output.name_prefix);
    return (table_snapshot){
        .id = builder->output.snapshot_id,
        .parent_id = parent ? parent->id : NO_SNAPSHOT,
        .sequence_number = current->format_version > 1 ? current->last_sequence_number + 1 : 0,
        .timestamp_ms = parent ? MAX(now_ms, parent->timestamp_ms) : now_ms,
        .manifest_list = locations_new_metadata_file(current->location, current->properties, name, builder->arena),
    };
}

static void record_attempt(snapshot_builder *builder, const char *list_location, const manifest_list *list)
{
    *NV_ARENA_PUSH(builder->arena, builder->lists, builder->list_count) = list_location;
    g_hash_table_remove_all(builder->last_attempt);
    g_hash_table_add(builder->last_attempt, g_strdup(list_location));
    for (size_t i = 0; i < list->count; i++) {
        if (is_new(builder, &list->manifests[i]))
            g_hash_table_add(builder->last_attempt, g_strdup(list->manifests[i].path));
    }
}

nv_status snapshot_builder_build(table_change *out, snapshot_builder *builder, const table_metadata *current,
                                 nv_arena *arena, nv_error *err)
{
    const table_io *io = builder->output.io;
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    NV_TRY(check_same_table(builder, current, err));
    const table_snapshot *parent = table_metadata_head(current, builder->branch);
    manifest_list before;
    manifest_list after;
    NV_TRY(manifest_list_read(&before, io, current, parent, scratch, err));
    NV_TRY(choose_manifests(&after, builder, current, &before, scratch, err));

    table_snapshot snapshot = next_snapshot(builder, current, parent);
    NV_TRY(manifest_list_write(&after, io, current, &snapshot, err));
    record_attempt(builder, snapshot.manifest_list, &after);

    const snapshot_ref *old_ref = table_metadata_ref(current, builder->branch);
    snapshot_ref ref = old_ref ? *old_ref : (snapshot_ref){.name = builder->branch};
    ref.snapshot_id = snapshot.id;
    *out = table_change_new(current, arena);
    table_change_require_ref(out, current, builder->branch);
    table_change_add_snapshot(out, snapshot_to_json(&snapshot, current, summarise(builder, parent, &before, &after)));
    table_change_set_ref(out, &ref);
    return NV_OK;
}

const written_file *snapshot_builder_files(const snapshot_builder *builder, size_t *count)
{
    manifest_file *manifests = NULL;
    size_t manifest_count = 0;
    size_t series_count;
    const manifest_series *const *series = file_removal_series(builder->removal, &series_count);
    manifest_series_list(builder->own, &manifests, &manifest_count, builder->arena);
    for (size_t i = 0; i < series_count; i++)
        manifest_series_list(series[i], &manifests, &manifest_count, builder->arena);

    *count = manifest_count + builder->list_count;
    written_file *files = nv_arena_make(builder->arena, written_file, *count);
    for (size_t i = 0; i < *count; i++) {
        const char *location = i < manifest_count ? manifests[i].path : builder->lists[i - manifest_count];
        files[i] = (written_file){location, g_hash_table_contains(builder->last_attempt, location)};
    }
    return files;
}
