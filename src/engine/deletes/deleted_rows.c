#include "engine/deletes/deleted_rows.h"

static void deleted_rows_clear(void *object)
{
    deleted_rows *rows = object;
    for (size_t i = 0; i < rows->count; i++)
        row_set_free(rows->sets[i]);
    pthread_mutex_destroy(&rows->lock);
}

deleted_rows *deleted_rows_new(size_t input_count, nv_budget *budget, nv_arena *arena)
{
    deleted_rows *rows = nv_arena_make(arena, deleted_rows, 1);
    *rows =
        (deleted_rows){.sets = nv_arena_make(arena, row_set *, input_count), .count = input_count, .budget = budget};
    pthread_mutex_init(&rows->lock, NULL);
    return nv_arena_own(arena, rows, deleted_rows_clear);
}

nv_status deleted_rows_merge(deleted_rows *rows, size_t input, row_set *found, nv_error *err)
{
    nv_status status = NV_OK;
    if (row_set_last(found) >= 0) {
        pthread_mutex_lock(&rows->lock);
        if (rows->sets[input])
            status = row_set_unite(rows->sets[input], found, err);
        else
            rows->sets[input] = g_steal_pointer(&found);
        pthread_mutex_unlock(&rows->lock);
    }
    row_set_free(found);
    return status;
}

nv_status row_collector_add(row_collector *collector, size_t input, const int64_t *positions, size_t count,
                            nv_error *err)
{
    if (count == 0)
        return NV_OK;
    if (input != collector->input)
        NV_TRY(row_collector_flush(collector, err));
    collector->input = input;
    if (!collector->found)
        collector->found = row_set_new(collector->rows->budget);
    return row_set_add(collector->found, positions, count, err);
}

nv_status row_collector_flush(row_collector *collector, nv_error *err)
{
    return deleted_rows_merge(collector->rows, collector->input, g_steal_pointer(&collector->found), err);
}

void row_collector_clear(row_collector *collector)
{
    row_set_free(g_steal_pointer(&collector->found));
}
