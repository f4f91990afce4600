#include "maintenance/measure.h"

#include "base/key_set.h"
#include "base/units.h"
#include "iceberg/scan.h"

typedef struct {
    table_measurements *out;
    const measure_listener *listener;
    nv_arena *arena;
    GHashTable *partitions; /* a set of measured_partition, which begins with its key */
    nv_key_set *paths;
} meter;

int64_t size_class_limit(size_t size_class)
{
    static const int64_t LIMITS[SIZE_CLASS_COUNT] = {
        NV_MB, 8 * NV_MB, 32 * NV_MB, 128 * NV_MB, 384 * NV_MB, NV_GB, INT64_MAX,
    };
    return LIMITS[size_class];
}

static void count_size(table_measurements *out, int64_t size)
{
    size_t size_class = 0;
    while (size_class + 1 < SIZE_CLASS_COUNT && size >= size_class_limit(size_class))
        size_class++;
    out->files_by_size[size_class]++;
    out->smallest_file = out->totals.data_files == 1 ? size : MIN(out->smallest_file, size);
    out->largest_file = MAX(out->largest_file, size);
}

static nv_status count_path(meter *self, const char *path, nv_error *err)
{
    bool is_new;
    NV_TRY(nv_key_set_add(self->paths, 0, nv_bytes_of_text(path), &is_new, err));
    if (!is_new && self->out->duplicate_files++ == 0)
        self->out->duplicate_path = nv_arena_text(self->arena, path);
    return NV_OK;
}

static const measured_partition *count_partition(meter *self, const data_file *file)
{
    measured_partition *partition =
        g_hash_table_lookup(self->partitions, &(partition_key){file->spec, file->partition});
    if (!partition) {
        partition = nv_arena_make(self->arena, measured_partition, 1);
        partition->key = (partition_key){file->spec, partition_copy(file->spec, file->partition, self->arena)};
        partition->index = (size_t)self->out->partitions++;
        g_hash_table_add(self->partitions, partition);
    }
    partition->data_files++;
    if (!self->out->fullest_partition || partition->data_files > self->out->fullest_partition->data_files)
        self->out->fullest_partition = partition;
    return partition;
}

static void count_deletes(table_measurements *out, const data_file *file)
{
    out->position_delete_files += file->content == CONTENT_POSITION_DELETES;
    out->deletion_vectors += data_file_is_deletion_vector(file);
    out->equality_delete_files += file->content == CONTENT_EQUALITY_DELETES;
    out->delete_records = nv_add_capped(out->delete_records, file->record_count);
    out->delete_bytes = nv_add_capped(out->delete_bytes, data_file_content_size(file));
}

static nv_status count_entry(void *context, const manifest_entry *entry, nv_error *err)
{
    meter *self = context;
    const data_file *file = &entry->file;
    table_totals_add_file(&self->out->totals, file);
    self->out->unreadable_files +=
        file->key_metadata.size > 0 || !(data_file_is_parquet(file) || data_file_is_deletion_vector(file));
    if (file->content != CONTENT_DATA) {
        count_deletes(self->out, file);
        return NV_OK;
    }
    count_size(self->out, file->file_size);
    NV_TRY(count_path(self, file->path, err));
    const measured_partition *partition = count_partition(self, file);
    if (self->listener)
        self->listener->visit(self->listener->context, entry, partition);
    return NV_OK;
}

static int by_data_files(gconstpointer left, gconstpointer right)
{
    const measured_partition *a = left;
    const measured_partition *b = right;
    return (a->data_files > b->data_files) - (a->data_files < b->data_files);
}

/* The lower median, so that one crowded partition beside one other still shows as skew. */
static int64_t median_files(GHashTable *partitions)
{
    guint count = g_hash_table_size(partitions);
    if (count == 0)
        return 0;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(partitions), by_data_files);
    const measured_partition *middle = g_list_nth_data(sorted, (count - 1) / 2);
    return middle->data_files;
}

static void measure_history(table_measurements *out, const table_metadata *metadata, const table_snapshot *snapshot)
{
    out->totals.snapshots = (int64_t)metadata->snapshot_count;
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        if (i == 0 || metadata->snapshots[i].timestamp_ms < out->oldest_snapshot_ms)
            out->oldest_snapshot_ms = metadata->snapshots[i].timestamp_ms;
    }
    /* What a commit removed stays on disk for as long as its parent is retained. */
    for (const table_snapshot *parent; snapshot && (parent = table_metadata_parent(metadata, snapshot));
         snapshot = parent)
        out->stale_bytes = nv_add_capped(out->stale_bytes, table_snapshot_count(snapshot, "removed-files-size"));
}

nv_status measure_snapshot(table_measurements *out, const table_io *io, const table_metadata *metadata,
                           const table_snapshot *snapshot, const manifest_list *list, const measure_listener *listener,
                           nv_arena *arena, nv_error *err)
{
    *out = (table_measurements){
        .totals.manifests = (int64_t)list->count,
        .metadata_bytes = metadata->file_size + list->file_size,
    };
    for (size_t i = 0; i < list->count; i++)
        out->metadata_bytes = nv_add_capped(out->metadata_bytes, list->manifests[i].length);
    measure_history(out, metadata, snapshot);

    g_autoptr(GHashTable) partitions = g_hash_table_new(partition_key_hash, partition_key_equal);
    g_auto(nv_key_set) paths = {.slots.budget = io->runtime->budget};
    meter self = {out, listener, arena, partitions, &paths};
    scan_options options = {.flags = listener ? listener->flags : 0};
    NV_TRY(scan_manifests(io, metadata, list, &options, count_entry, &self, err));
    out->median_partition_files = median_files(partitions);
    return NV_OK;
}
