#include "maintenance/delete_load.h"

#include "base/units.h"
#include "iceberg/scan.h"

#include <math.h>

/* Such files are few, and costly to rewrite for nothing, so each of their deletes is looked at. */
#define LARGE_FILE (32 * NV_MB)

bool delete_is_global(const data_file *deletes)
{
    return deletes->content == CONTENT_EQUALITY_DELETES && partition_spec_is_unpartitioned(deletes->spec);
}

static int64_t *rows_of_partition(const delete_load *load, const data_file *file)
{
    return g_hash_table_lookup(load->partition_rows, &(partition_key){file->spec, file->partition});
}

static nv_status count_rows(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    int64_t *rows = rows_of_partition(context, &entry->file);
    if (rows)
        *rows = nv_add_capped(*rows, entry->file.record_count);
    return NV_OK;
}

nv_status delete_load_read(delete_load *out, const table_io *io, const table_metadata *metadata,
                           const manifest_list *list, nv_arena *arena, nv_error *err)
{
    *out = (delete_load){0};
    bool has_deletes = false;
    for (const manifest_file *manifest = list->manifests; manifest < list->manifests + list->count; manifest++) {
        if (manifest->content == MANIFEST_DELETES)
            has_deletes |= !manifest_is_spent(manifest);
        else
            out->table_rows = nv_add_capped(nv_add_capped(out->table_rows, manifest->row_counts[ENTRY_ADDED]),
                                            manifest->row_counts[ENTRY_EXISTING]);
    }
    if (!has_deletes)
        return NV_OK;
    NV_TRY(delete_index_read(&out->index, io, metadata, list, arena, err));
    out->partition_rows = nv_arena_table(arena, partition_key_hash, partition_key_equal);
    delete_list all = delete_index_all(out->index);
    for (size_t i = 0; i < all.count; i++) {
        const data_file *file = &all.entries[i]->file;
        out->any_unreadable |= !data_file_is_readable(file);
        if (data_file_only_target(file).data || delete_is_global(file) || rows_of_partition(out, file))
            continue;
        partition_key *key = nv_arena_make(arena, partition_key, 1);
        *key = (partition_key){file->spec, file->partition};
        g_hash_table_insert(out->partition_rows, key, nv_arena_make(arena, int64_t, 1));
    }
    /* Whether an unreadable file is in the way must be told exactly. */
    out->outline = out->any_unreadable ? NULL : delete_outline_new(out->index, arena);
    if (g_hash_table_size(out->partition_rows) == 0)
        return NV_OK;
    return scan_manifests(io, metadata, list, &(scan_options){.content = SCAN_DATA}, count_rows, out, err);
}

bool data_file_is_readable(const data_file *file)
{
    return (data_file_is_parquet(file) || data_file_is_deletion_vector(file)) && file->key_metadata.size == 0;
}

/* Without column sizes, the whole file. */
static int64_t key_bytes_of(const data_file *file, const data_file *equality)
{
    int64_t total = 0;
    for (size_t i = 0; i < equality->equality_id_count; i++) {
        int64_t size = field_counts_find(file->metrics.column_sizes, equality->equality_ids[i]);
        total = nv_add_capped(total, size < 0 ? file->file_size : size);
    }
    return MIN(total, file->file_size);
}

static int64_t whole(double amount)
{
    return (int64_t)CLAMP(round(amount), 0, 0x1p62);
}

/* A position delete file that was committed before a data file hardly names it. That is no proof (R4), but estimates
 * go by it: else compaction would select its own outputs again (F6). */
static bool predates(const manifest_entry *deletes, const manifest_entry *data)
{
    return deletes->file_sequence_number != NO_SEQUENCE_NUMBER &&
           deletes->file_sequence_number < data->file_sequence_number;
}

static double share_of(const data_file *file, const int64_t *scope_rows)
{
    return scope_rows ? MIN((double)MAX(file->record_count, 1) / (double)MAX(*scope_rows, 1), 1) : 1;
}

delete_burden delete_burden_of(GPtrArray *deletes, const delete_load *load, const manifest_entry *data)
{
    const data_file *file = &data->file;
    delete_burden burden = {0};
    if (!load->index)
        return burden;
    g_ptr_array_set_size(deletes, 0);
    burden.rough = load->outline && file->file_size < LARGE_FILE && data_file_is_readable(file);
    if (burden.rough)
        delete_outline_list(load->outline, data, deletes);
    else
        delete_index_list(load->index, data, deletes);
    double of_partition = share_of(file, rows_of_partition(load, file));
    double of_table = share_of(file, &load->table_rows);
    double rows = 0;
    double position_bytes = 0;
    double equality_bytes = 0;
    for (size_t i = 0; i < deletes->len; i++) {
        delete_run run = burden.rough ? *(const delete_run *)deletes->pdata[i] : delete_run_of(deletes->pdata[i]);
        const manifest_entry *each = run.entry;
        deletes->pdata[i] = (gpointer)each;
        const data_file *own = &each->file;
        double share;
        if (own->content == CONTENT_EQUALITY_DELETES) {
            share = delete_is_global(own) ? of_table : of_partition;
            equality_bytes += share * (double)run.bytes;
            burden.most_rows = file->record_count; /* one key can match every row */
            burden.key_bytes = burden.key_bytes > 0 ? burden.key_bytes : key_bytes_of(file, own);
        } else {
            share = data_file_only_target(own).data ? 1 : predates(each, data) ? 0 : of_partition;
            position_bytes += share * (double)run.bytes;
            burden.most_rows = nv_add_capped(burden.most_rows, own->record_count);
        }
        burden.files += share > 0 ? run.files : 0;
        rows += share * (double)run.records;
        burden.unreadable |= load->any_unreadable && !data_file_is_readable(own);
    }
    burden.most_rows = CLAMP(burden.most_rows, 0, MAX(file->record_count, 0));
    burden.expected_rows = MIN(whole(rows), burden.most_rows);
    burden.position_bytes = whole(position_bytes);
    burden.equality_bytes = whole(ceil(equality_bytes));
    return burden;
}

int64_t delete_burden_memory(const delete_burden *burden, int64_t record_count)
{
    /* A Roaring bitmap takes two bytes for each position, or a bit for each row if that is less. */
    enum { EMPTY_SET = 256 };
    return EMPTY_SET + MIN(MIN(burden->most_rows, INT64_MAX / 2) * 2, MAX(record_count, 0) / 8);
}

int64_t delete_key_memory(const data_file *deletes)
{
    enum { BYTES_PER_SLOT = 24, DECOMPRESSED = 2 };
    if (deletes->content != CONTENT_EQUALITY_DELETES)
        return 0;
    return whole(BYTES_PER_SLOT * (double)deletes->record_count + DECOMPRESSED * (double)deletes->file_size);
}

int64_t delete_memory_limit(const nv_budget *budget)
{
    /* A task holds each set up to three times: to work with, serialised, and in its result. */
    return (int64_t)((budget ? budget->limit : SIZE_MAX) / 16);
}
