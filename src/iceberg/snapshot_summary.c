#include "iceberg/snapshot_summary.h"

#include <inttypes.h>

typedef enum {
    DATA_FILES,
    RECORDS,
    FILES_SIZE,
    DELETE_FILES,
    POSITION_DELETES,
    EQUALITY_DELETES,
    POSITION_DELETE_FILES,
    EQUALITY_DELETE_FILES,
    DELETION_VECTORS,
    MEASURE_COUNT,
} measure;

static const struct {
    const char *added;
    const char *removed;
    const char *total; /* may be NULL */
} KEYS[MEASURE_COUNT] = {
    [DATA_FILES] = {"added-data-files", "deleted-data-files", "total-data-files"},
    [RECORDS] = {"added-records", "deleted-records", "total-records"},
    [FILES_SIZE] = {"added-files-size", "removed-files-size", "total-files-size"},
    [DELETE_FILES] = {"added-delete-files", "removed-delete-files", "total-delete-files"},
    [POSITION_DELETES] = {"added-position-deletes", "removed-position-deletes", "total-position-deletes"},
    [EQUALITY_DELETES] = {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"},
    [POSITION_DELETE_FILES] = {"added-position-delete-files", "removed-position-delete-files", NULL},
    [EQUALITY_DELETE_FILES] = {"added-equality-delete-files", "removed-equality-delete-files", NULL},
    [DELETION_VECTORS] = {"added-dvs", "removed-dvs", NULL},
};

typedef struct {
    partition_key partition; /* first, so that changes are their own key */
    int64_t added[MEASURE_COUNT];
    int64_t removed[MEASURE_COUNT];
} changes;

struct snapshot_summary {
    nv_arena *arena;
    changes whole;
    GHashTable *partitions;
};

snapshot_summary *snapshot_summary_new(nv_arena *arena)
{
    snapshot_summary *summary = nv_arena_make(arena, snapshot_summary, 1);
    summary->arena = arena;
    summary->partitions = nv_arena_table(arena, partition_key_hash, partition_key_equal);
    return summary;
}

static changes *changes_in_partition(snapshot_summary *summary, const data_file *file)
{
    partition_key key = {file->spec, file->partition};
    changes *found = g_hash_table_lookup(summary->partitions, &key);
    if (!found) {
        found = nv_arena_make(summary->arena, changes, 1);
        found->partition = key;
        g_hash_table_add(summary->partitions, found);
    }
    return found;
}

static void count_file(int64_t *counts, const data_file *file)
{
    bool by_position = file->content == CONTENT_POSITION_DELETES;
    counts[FILES_SIZE] += data_file_content_size(file);
    if (file->content == CONTENT_DATA) {
        counts[DATA_FILES]++;
        counts[RECORDS] += file->record_count;
    } else {
        counts[DELETE_FILES]++;
        if (data_file_is_deletion_vector(file))
            counts[DELETION_VECTORS]++;
        else
            counts[by_position ? POSITION_DELETE_FILES : EQUALITY_DELETE_FILES]++;
        counts[by_position ? POSITION_DELETES : EQUALITY_DELETES] += file->record_count;
    }
}

void snapshot_summary_add_file(snapshot_summary *summary, const data_file *file)
{
    count_file(summary->whole.added, file);
    count_file(changes_in_partition(summary, file)->added, file);
}

void snapshot_summary_remove_file(snapshot_summary *summary, const data_file *file)
{
    count_file(summary->whole.removed, file);
    count_file(changes_in_partition(summary, file)->removed, file);
}

bool snapshot_summary_is_empty(const snapshot_summary *summary)
{
    return g_hash_table_size(summary->partitions) == 0;
}

void snapshot_summary_set_count(json_t *out, const char *key, int64_t count)
{
    json_object_set_new(out, key, json_sprintf("%" PRId64, count));
}

static void write_changes(json_t *out, const changes *counted)
{
    for (measure m = 0; m < MEASURE_COUNT; m++) {
        if (counted->added[m] > 0)
            snapshot_summary_set_count(out, KEYS[m].added, counted->added[m]);
        if (counted->removed[m] > 0)
            snapshot_summary_set_count(out, KEYS[m].removed, counted->removed[m]);
    }
}

static void write_partition(void *key, void *unused G_GNUC_UNUSED, void *out)
{
    const changes *counted = key;
    if (counted->partition.spec->field_count == 0)
        return;
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    g_autoptr(json_t) counts = json_object();
    g_autoptr(GString) text = g_string_new(NULL);
    write_changes(counts, counted);
    const char *name;
    json_t *count;
    json_object_foreach (counts, name, count)
        g_string_append_printf(text, "%s%s=%s", text->len > 0 ? "," : "", name, json_string_value(count));
    const char *path = partition_path(counted->partition.spec, counted->partition.tuple, scratch);
    json_object_set_new(out, "partition-summaries-included", json_string("true"));
    json_object_set_new(out, nv_arena_printf(scratch, "partitions.%s", path), json_string(text->str));
}

void snapshot_summary_write(json_t *out, const snapshot_summary *summary, const table_snapshot *parent,
                            int64_t partition_limit)
{
    write_changes(out, &summary->whole);
    int64_t partition_count = g_hash_table_size(summary->partitions);
    snapshot_summary_set_count(out, "changed-partition-count", partition_count);
    if (partition_count <= partition_limit)
        g_hash_table_foreach(summary->partitions, write_partition, out);

    for (measure m = 0; m < MEASURE_COUNT; m++) {
        if (!KEYS[m].total)
            continue;
        int64_t total = parent ? table_snapshot_count(parent, KEYS[m].total) : 0;
        int64_t growth = summary->whole.added[m] - summary->whole.removed[m];
        if (total >= 0 && !__builtin_add_overflow(total, growth, &total) && total >= 0)
            snapshot_summary_set_count(out, KEYS[m].total, total);
    }
}
