#include "formats/roaring_check.h"

enum {
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    CONTAINER_SPAN = 1 << 16,
    LARGEST_ARRAY = 4096,
    FEWEST_WITH_OFFSETS = 4, /* containers, in a bitmap with runs */
};

static int32_t take_u16(nv_cursor *in)
{
    nv_bytes taken = nv_cursor_take(in, 2);
    return taken.data ? taken.data[0] | taken.data[1] << 8 : 0;
}

static bool array_holds(nv_cursor *in, int32_t cardinality)
{
    int32_t previous = -1;
    for (int32_t i = 0; i < cardinality; i++) {
        int32_t value = take_u16(in);
        if (value <= previous)
            return false;
        previous = value;
    }
    return true;
}

static bool bitset_holds(nv_cursor *in, int32_t cardinality)
{
    for (int i = 0; i < CONTAINER_SPAN / 64; i++)
        cardinality -= __builtin_popcountll(nv_cursor_u64(in));
    return cardinality == 0;
}

static bool runs_hold(nv_cursor *in, int32_t cardinality)
{
    int32_t end = 0;
    for (int32_t left = take_u16(in); left > 0; left--) {
        int32_t start = take_u16(in);
        int32_t length = take_u16(in) + 1;
        if (start < end || start + length > CONTAINER_SPAN)
            return false;
        end = start + length;
        cardinality -= length;
    }
    return cardinality == 0;
}

nv_bytes roaring_take_checked(size_t *container_count, nv_cursor *in)
{
    const uint8_t *start = in->at;
    uint32_t cookie = nv_cursor_u32(in);
    bool has_runs = (cookie & 0xffff) == COOKIE_WITH_RUNS;
    uint64_t count = has_runs ? (cookie >> 16) + 1 : nv_cursor_u32(in);
    if (!has_runs && cookie != COOKIE_WITHOUT_RUNS)
        nv_cursor_fail(in);
    nv_bytes run_flags = nv_cursor_take(in, has_runs ? (count + 7) / 8 : 0);
    nv_cursor headers = nv_cursor_over(nv_cursor_take(in, 4 * count));
    bool has_offsets = !has_runs || count >= FEWEST_WITH_OFFSETS;
    nv_cursor offsets = nv_cursor_over(nv_cursor_take(in, has_offsets ? 4 * count : 0));

    int32_t previous_key = -1;
    for (size_t i = 0; i < count && !in->failed; i++) {
        int32_t key = take_u16(&headers);
        int32_t cardinality = take_u16(&headers) + 1;
        bool placed = key > previous_key && (!has_offsets || nv_cursor_u32(&offsets) == (size_t)(in->at - start));
        bool holds = has_runs && run_flags.data[i / 8] >> (i % 8) & 1 ? runs_hold(in, cardinality)
                     : cardinality > LARGEST_ARRAY                    ? bitset_holds(in, cardinality)
                                                                      : array_holds(in, cardinality);
        if (!placed || !holds)
            nv_cursor_fail(in);
        previous_key = key;
    }
    *container_count = count;
    return in->failed ? (nv_bytes){0} : nv_bytes_of(start, (size_t)(in->at - start));
}
