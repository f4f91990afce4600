/* CRoaring 0.2 holds 32-bit values only, so a set is one bitmap for each high half that occurs. That is also how the
 * portable 64-bit form is laid out. */
#include "formats/row_set.h"

#include "formats/roaring_check.h"

#include <roaring/roaring.h>

enum {
    BATCH = 512,
    /* What the allocator and the library hold beside the values. */
    BITMAP_OVERHEAD = 128,
    CONTAINER_OVERHEAD = 64,
};

typedef struct {
    uint32_t high;
    roaring_bitmap_t *lows;
} part;

struct row_set {
    nv_budget *budget;
    size_t charged;
    size_t containers; /* when it was last charged */
    size_t added;      /* positions since then */
    part *parts;       /* by ascending `high`; some may be empty */
    size_t part_count;
};

static uint32_t high_of(int64_t position)
{
    return (uint32_t)(position >> 32);
}

static int64_t base_of(const part *piece)
{
    return (int64_t)piece->high << 32;
}

static size_t count_parts(const row_set *set)
{
    return set ? set->part_count : 0;
}

static roaring_bitmap_t *allocated(roaring_bitmap_t *bitmap)
{
    if (!bitmap)
        g_error("no memory for a set of row positions");
    return bitmap;
}

/* The index of the first part at or above `high`. */
static size_t seek_part(const row_set *set, uint32_t high)
{
    size_t low = 0;
    for (size_t end = count_parts(set); low < end;) {
        size_t middle = low + (end - low) / 2;
        if (set->parts[middle].high < high)
            low = middle + 1;
        else
            end = middle;
    }
    return low;
}

static roaring_bitmap_t *find_lows(const row_set *set, uint32_t high)
{
    size_t at = seek_part(set, high);
    return at < count_parts(set) && set->parts[at].high == high ? set->parts[at].lows : NULL;
}

static roaring_bitmap_t *insert_part(row_set *set, uint32_t high, roaring_bitmap_t *lows)
{
    size_t at = seek_part(set, high);
    set->parts = g_renew(part, set->parts, set->part_count + 1);
    memmove(&set->parts[at + 1], &set->parts[at], (set->part_count++ - at) * sizeof(part));
    set->parts[at] = (part){high, allocated(lows)};
    return lows;
}

static roaring_bitmap_t *lows_to_fill(row_set *set, uint32_t high)
{
    roaring_bitmap_t *lows = find_lows(set, high);
    return lows ? lows : insert_part(set, high, roaring_bitmap_create());
}

/* The library allocates for itself, so the budget follows each change instead of preceding it. */
static nv_status settle_charge(row_set *set, nv_error *err)
{
    size_t held = 0;
    set->containers = 0;
    set->added = 0;
    for (size_t i = 0; i < set->part_count; i++) {
        held += BITMAP_OVERHEAD + roaring_bitmap_portable_size_in_bytes(set->parts[i].lows);
        set->containers += (size_t)set->parts[i].lows->high_low_container.size;
    }
    held += set->containers * CONTAINER_OVERHEAD;
    if (held > set->charged)
        NV_TRY(nv_budget_charge(set->budget, held - set->charged, err));
    else
        nv_budget_release(set->budget, set->charged - held);
    set->charged = held;
    return NV_OK;
}

row_set *row_set_new(nv_budget *budget)
{
    row_set *set = g_new0(row_set, 1);
    set->budget = budget;
    return set;
}

void row_set_free(row_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->part_count; i++)
        roaring_bitmap_free(set->parts[i].lows);
    nv_budget_release(set->budget, set->charged);
    g_free(set->parts);
    g_free(set);
}

nv_status row_set_add(row_set *set, const int64_t *positions, size_t count, nv_error *err)
{
    for (size_t at = 0; at < count;) {
        g_assert(positions[at] >= 0);
        uint32_t high = high_of(positions[at]);
        uint32_t lows[BATCH];
        size_t taken = 0;
        for (; at < count && taken < BATCH && high_of(positions[at]) == high; at++)
            lows[taken++] = (uint32_t)positions[at];
        roaring_bitmap_add_many(lows_to_fill(set, high), taken, lows);
        /* Measuring visits every container, so it waits for as many positions. */
        set->added += taken;
        if (set->added >= set->containers)
            NV_TRY(settle_charge(set, err));
    }
    return NV_OK;
}

nv_status row_set_add_range(row_set *set, int64_t first, int64_t count, nv_error *err)
{
    g_assert(first >= 0 && count >= 0 && count - 1 <= INT64_MAX - first);
    while (count > 0) {
        uint32_t low = (uint32_t)first;
        int64_t taken = MIN(count, (int64_t)UINT32_MAX - low + 1);
        roaring_bitmap_add_range_closed(lows_to_fill(set, high_of(first)), low, (uint32_t)(low + taken - 1));
        set->added += (size_t)taken;
        if (set->added >= set->containers)
            NV_TRY(settle_charge(set, err));
        count -= taken;
        first += count ? taken : 0;
    }
    return NV_OK;
}

nv_status row_set_unite(row_set *set, const row_set *other, nv_error *err)
{
    for (size_t i = 0; other != set && i < count_parts(other); i++)
        roaring_bitmap_or_inplace(lows_to_fill(set, other->parts[i].high), other->parts[i].lows);
    return settle_charge(set, err);
}

nv_status row_set_subtract(row_set *set, const row_set *other, nv_error *err)
{
    for (size_t i = 0; i < set->part_count; i++) {
        const roaring_bitmap_t *gone = find_lows(other, set->parts[i].high);
        if (other == set)
            roaring_bitmap_clear(set->parts[i].lows);
        else if (gone)
            roaring_bitmap_andnot_inplace(set->parts[i].lows, gone);
    }
    return settle_charge(set, err);
}

nv_status row_set_difference(row_set **out, const row_set *set, const row_set *other, nv_budget *budget, nv_error *err)
{
    *out = row_set_new(budget);
    NV_TRY(row_set_unite(*out, set, err));
    return row_set_subtract(*out, other, err);
}

int64_t row_set_count(const row_set *set)
{
    int64_t count = 0;
    for (size_t i = 0; i < count_parts(set); i++)
        count += (int64_t)roaring_bitmap_get_cardinality(set->parts[i].lows);
    return count;
}

int64_t row_set_count_below(const row_set *set, int64_t position)
{
    int64_t count = 0;
    for (size_t i = 0; i < count_parts(set) && base_of(&set->parts[i]) < position; i++) {
        int64_t last = MIN(position - 1 - base_of(&set->parts[i]), UINT32_MAX);
        count += (int64_t)roaring_bitmap_rank(set->parts[i].lows, (uint32_t)last);
    }
    return count;
}

bool row_set_contains(const row_set *set, int64_t position)
{
    const roaring_bitmap_t *lows = position < 0 ? NULL : find_lows(set, high_of(position));
    return lows && roaring_bitmap_contains(lows, (uint32_t)position);
}

int64_t row_set_last(const row_set *set)
{
    for (size_t i = count_parts(set); i-- > 0;)
        if (!roaring_bitmap_is_empty(set->parts[i].lows))
            return base_of(&set->parts[i]) + roaring_bitmap_maximum(set->parts[i].lows);
    return -1;
}

static size_t list_part(const part *piece, int64_t first, int64_t end, int64_t *out, size_t capacity)
{
    int64_t base = base_of(piece);
    roaring_uint32_iterator_t iterator;
    roaring_init_iterator(piece->lows, &iterator);
    if (first > base && iterator.has_value)
        roaring_move_uint32_iterator_equalorlarger(&iterator, (uint32_t)first);
    size_t count = 0;
    /* Batches start small, since many ranges hold few positions. */
    for (size_t batch = 16; count < capacity && iterator.has_value; batch = MIN(2 * batch, BATCH)) {
        uint32_t lows[BATCH];
        size_t read = roaring_read_uint32_iterator(&iterator, lows, (uint32_t)MIN(batch, capacity - count));
        for (size_t i = 0; i < read; i++) {
            if (base + lows[i] >= end)
                return count;
            out[count++] = base + lows[i];
        }
    }
    return count;
}

size_t row_set_list(const row_set *set, int64_t first, int64_t end, int64_t *out, size_t capacity)
{
    size_t count = 0;
    first = MAX(first, 0);
    for (size_t i = seek_part(set, high_of(first)); i < count_parts(set) && count < capacity; i++) {
        if (base_of(&set->parts[i]) >= end)
            break;
        count += list_part(&set->parts[i], first, end, out + count, capacity - count);
    }
    return count;
}

static nv_status write_part(const part *piece, nv_buffer *out, nv_error *err)
{
    /* Finding runs changes a bitmap, and other threads may be reading this one. */
    roaring_bitmap_t *packed = allocated(roaring_bitmap_copy(piece->lows));
    roaring_bitmap_run_optimize(packed);
    nv_status status = nv_buffer_reserve(out, 4 + roaring_bitmap_portable_size_in_bytes(packed), err);
    if (status == NV_OK) {
        nv_store_u32(out->data + out->size, piece->high);
        out->size += 4 + roaring_bitmap_portable_serialize(packed, (char *)out->data + out->size + 4);
    }
    roaring_bitmap_free(packed);
    return status;
}

nv_status row_set_write(const row_set *set, nv_buffer *out, nv_error *err)
{
    uint64_t filled = 0;
    for (size_t i = 0; i < count_parts(set); i++)
        filled += !roaring_bitmap_is_empty(set->parts[i].lows);
    NV_TRY(nv_buffer_append(out, &filled, sizeof filled, err));
    for (size_t i = 0; i < count_parts(set); i++)
        if (!roaring_bitmap_is_empty(set->parts[i].lows))
            NV_TRY(write_part(&set->parts[i], out, err));
    return NV_OK;
}

nv_status row_set_read(row_set **out, nv_bytes bytes, nv_budget *budget, nv_error *err)
{
    g_autoptr(row_set) set = row_set_new(budget);
    nv_cursor in = nv_cursor_over(bytes);
    int64_t previous = -1;
    for (uint64_t left = nv_cursor_u64(&in); left > 0 && !in.failed; left--) {
        uint32_t high = nv_cursor_u32(&in);
        size_t containers;
        nv_bytes lows = roaring_take_checked(&containers, &in);
        if (in.failed || high <= previous || high > INT32_MAX)
            return nv_fail(err, NV_CORRUPT, "its Roaring bitmap is malformed");
        previous = high;
        if (containers == 0)
            continue;
        size_t held = BITMAP_OVERHEAD + lows.size + containers * CONTAINER_OVERHEAD;
        NV_TRY(nv_budget_charge(budget, held, err));
        set->charged += held;
        set->containers += containers;
        insert_part(set, high, roaring_bitmap_portable_deserialize_safe((const char *)lows.data, lows.size));
    }
    if (in.failed || nv_cursor_left(&in) > 0)
        return nv_fail(err, NV_CORRUPT, "its Roaring bitmap is malformed");
    *out = g_steal_pointer(&set);
    return NV_OK;
}
