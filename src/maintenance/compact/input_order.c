#include "maintenance/compact/input_order.h"

#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static bool is_temporal(const schema_field *field)
{
    return field && type_units_per_day(&field->type) > 0;
}

const schema_field *input_order_clock_column(const table_metadata *metadata)
{
    for (size_t i = 0; i < metadata->spec->field_count; i++) {
        const partition_field *field = &metadata->spec->fields[i];
        if (field->transform.kind != TRANSFORM_IDENTITY && is_temporal(field->source))
            return field->source;
    }
    /* The finest clock, and failing that a counter. */
    const schema_field *best = NULL;
    for (size_t i = 0; i < metadata->schema->field_count; i++) {
        const schema_field *field = &metadata->schema->fields[i];
        bool usable = is_temporal(field) || field->type.kind == TYPE_LONG || field->type.kind == TYPE_INT;
        if (usable && (!best || type_units_per_day(&field->type) > type_units_per_day(&best->type)))
            best = field;
    }
    return best;
}

static bool read_bound(int64_t *out, field_bounds bounds, const schema_field *column)
{
    value bound;
    nv_error unreadable;
    if (value_from_bytes(&bound, &column->type, field_bounds_find(bounds, column->id), &unreadable) != NV_OK ||
        bound.kind != VALUE_INTEGER)
        return false;
    *out = bound.integer;
    return true;
}

void input_place_set_bounds(input_place *place, const data_file *file, const schema_field *clock_column)
{
    place->bounded = read_bound(&place->lower, file->metrics.lower_bounds, clock_column) &&
                     read_bound(&place->upper, file->metrics.upper_bounds, clock_column);
}

static int by_commit(const input_place *a, const input_place *b)
{
    int order = COMPARE(a->sequence_number, b->sequence_number);
    return order ? order : COMPARE(a->commit_rank, b->commit_rank);
}

static int by_history(const void *left, const void *right)
{
    const input_place *a = left;
    const input_place *b = right;
    int order = by_commit(a, b);
    return order ? order : COMPARE(a->position, b->position);
}

static int by_bounds(const void *left, const void *right)
{
    const input_place *a = left;
    const input_place *b = right;
    return a->lower != b->lower ? COMPARE(a->lower, b->lower) : by_history(a, b);
}

static input_place *place_at(void *items, size_t index, size_t size)
{
    return (input_place *)((char *)items + index * size);
}

/* History cannot order files that share a commit, or whose v1 commits have expired. Their place in the manifests is
 * the writer's order until they are moved; then bounds decide, provided that they really set the files apart. */
static void order_ties(void *items, size_t count, size_t size)
{
    bool in_doubt = false;
    for (size_t i = 0; i < count; i++) {
        const input_place *place = place_at(items, i, size);
        if (!place->bounded)
            return;
        in_doubt |= place->moved || place->commit_rank == INT64_MIN;
    }
    if (!in_doubt)
        return;
    qsort(items, count, size, by_bounds);
    size_t overlaps = 0;
    for (size_t i = 1; i < count; i++)
        overlaps += place_at(items, i, size)->lower < place_at(items, i - 1, size)->upper;
    if (2 * overlaps >= count)
        qsort(items, count, size, by_history);
}

void input_order_sort(void *items, size_t count, size_t size)
{
    if (count < 2)
        return;
    qsort(items, count, size, by_history);
    for (size_t start = 0, end; start < count; start = end) {
        input_place *first = place_at(items, start, size);
        for (end = start + 1; end < count && by_commit(first, place_at(items, end, size)) == 0;)
            end++;
        order_ties(first, end - start, size);
    }
}
