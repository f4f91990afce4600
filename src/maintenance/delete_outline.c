#include "maintenance/delete_outline.h"

#include "base/units.h"

#include <stdlib.h>

enum { RUNS_IN_A_SCOPE = 64, CROWDED_SCOPE = 512 };

struct delete_outline {
    delete_index *index;
    GHashTable *runs; /* by the entries of that index */
    nv_arena *arena;
};

delete_run delete_run_of(const manifest_entry *entry)
{
    return (delete_run){entry, 1, entry->file.record_count, data_file_content_size(&entry->file)};
}

static int compare_scopes(const data_file *a, const data_file *b)
{
    if (a->spec->id != b->spec->id)
        return a->spec->id < b->spec->id ? -1 : 1;
    return partition_compare(a->spec, a->partition, b->partition);
}

static int by_scope_then_newest(const void *left, const void *right)
{
    const manifest_entry *a = *(const manifest_entry *const *)left;
    const manifest_entry *b = *(const manifest_entry *const *)right;
    int order = compare_scopes(&a->file, &b->file);
    if (order != 0)
        return order;
    return (a->data_sequence_number < b->data_sequence_number) - (a->data_sequence_number > b->data_sequence_number);
}

static size_t scope_end(const manifest_entry *const *sorted, size_t first, size_t count)
{
    size_t end = first + 1;
    while (end < count && compare_scopes(&sorted[first]->file, &sorted[end]->file) == 0)
        end++;
    return end;
}

static void add_run(delete_outline *outline, const manifest_entry *const *entries, size_t count)
{
    delete_run *run = nv_arena_make(outline->arena, delete_run, 1);
    *run = delete_run_of(entries[0]);
    for (size_t i = 1; i < count; i++) {
        run->files++;
        run->records = nv_add_capped(run->records, entries[i]->file.record_count);
        run->bytes = nv_add_capped(run->bytes, entries[i]->file.file_size);
    }
    g_hash_table_insert(outline->runs, (gpointer)delete_index_add(outline->index, entries[0]), run);
}

delete_outline *delete_outline_new(const delete_index *index, nv_arena *arena)
{
    delete_list all = delete_index_all(index);
    g_autofree const manifest_entry **sorted = g_new(const manifest_entry *, all.count);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.entries[i]->file.content == CONTENT_EQUALITY_DELETES)
            sorted[count++] = all.entries[i];
    }
    if (count < CROWDED_SCOPE)
        return NULL;
    qsort((void *)sorted, count, sizeof(const manifest_entry *), by_scope_then_newest);
    size_t largest = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = scope_end(sorted, first, count);
        largest = MAX(largest, end - first);
    }
    if (largest < CROWDED_SCOPE)
        return NULL;

    delete_outline *outline = nv_arena_make(arena, delete_outline, 1);
    *outline = (delete_outline){delete_index_new(arena), nv_arena_table(arena, NULL, NULL), arena};
    for (size_t i = 0; i < all.count; i++) {
        if (all.entries[i]->file.content != CONTENT_EQUALITY_DELETES)
            add_run(outline, &all.entries[i], 1);
    }
    for (size_t first = 0, end; first < count; first = end) {
        end = scope_end(sorted, first, count);
        size_t length = 1 + (end - first - 1) / RUNS_IN_A_SCOPE;
        for (size_t at = first; at < end; at += length)
            add_run(outline, &sorted[at], MIN(length, end - at));
    }
    return outline;
}

void delete_outline_list(const delete_outline *outline, const manifest_entry *data, GPtrArray *out)
{
    size_t first = out->len;
    delete_index_list(outline->index, data, out);
    for (size_t i = first; i < out->len; i++)
        out->pdata[i] = g_hash_table_lookup(outline->runs, out->pdata[i]);
}
