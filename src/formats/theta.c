#include "formats/theta.h"

#include <stdlib.h>

/* The slots are an open hash table, in which zero is free. DataSketches ignores that hash too. */
enum { SLOT_COUNT = 2 * THETA_KEPT_HASHES, MOST_HELD = SLOT_COUNT / 4 * 3 };

enum { SERIAL_VERSION = 3, COMPACT_FAMILY = 3, SEED_HASH = 0x93cc, FULL_SAMPLING = 0x3f800000 /* 1.0 as a float */ };
enum { READ_ONLY = 1 << 1, EMPTY = 1 << 2, COMPACT = 1 << 3, ORDERED = 1 << 4, SINGLE_ITEM = 1 << 5 };

theta_sketch theta_sketch_empty(nv_budget *budget)
{
    return (theta_sketch){.theta = THETA_MAX, .slots.budget = budget};
}

void theta_sketch_free(theta_sketch *sketch)
{
    nv_buffer_free(&sketch->slots);
}

static void insert(theta_sketch *sketch, uint64_t hash)
{
    uint64_t *slots = (uint64_t *)(void *)sketch->slots.data;
    size_t at = hash % SLOT_COUNT;
    while (slots[at] != 0 && slots[at] != hash)
        at = (at + 1) % SLOT_COUNT;
    sketch->count += slots[at] == 0;
    slots[at] = hash;
}

static int ascending(const void *left, const void *right)
{
    uint64_t a = nv_load_u64(left);
    uint64_t b = nv_load_u64(right);
    return (a > b) - (a < b);
}

/* Lowers theta until no more than the kept number of hashes lie below it, and returns those, ascending. */
static uint64_t *trim(theta_sketch *sketch)
{
    uint64_t *hashes = g_new(uint64_t, sketch->count + 1);
    size_t count = 0;
    for (size_t at = 0; at < sketch->slots.size; at += sizeof *hashes) {
        hashes[count] = nv_load_u64(sketch->slots.data + at);
        count += hashes[count] != 0 && hashes[count] < sketch->theta;
    }
    qsort(hashes, count, sizeof *hashes, ascending);
    if (count > THETA_KEPT_HASHES)
        sketch->theta = hashes[count = THETA_KEPT_HASHES];
    if (sketch->slots.data)
        memset(sketch->slots.data, 0, sketch->slots.size);
    sketch->count = 0;
    for (size_t i = 0; i < count; i++)
        insert(sketch, hashes[i]);
    return hashes;
}

nv_status theta_sketch_add(theta_sketch *sketch, const uint64_t *hashes, size_t count, nv_error *err)
{
    if (!sketch->slots.data) {
        NV_TRY(nv_buffer_reset_to(&sketch->slots, SLOT_COUNT * sizeof *hashes, err));
        memset(sketch->slots.data, 0, sketch->slots.size);
    }
    for (size_t i = 0; i < count; i++) {
        if (hashes[i] == 0 || hashes[i] >= sketch->theta)
            continue;
        insert(sketch, hashes[i]);
        if (sketch->count == MOST_HELD)
            g_free(trim(sketch));
    }
    return NV_OK;
}

/* The preamble has one word for no hash or one, a second for their count, and a third for a lowered theta. */
static uint64_t first_word(size_t words, size_t count)
{
    uint64_t flags = READ_ONLY | COMPACT | ORDERED | (words > 1 ? 0 : count == 0 ? EMPTY : SINGLE_ITEM);
    return words | SERIAL_VERSION << 8 | COMPACT_FAMILY << 16 | flags << 40 | (uint64_t)SEED_HASH << 48;
}

nv_status theta_sketch_unite(theta_sketch *sketch, nv_bytes stored, nv_error *err)
{
    nv_cursor in = nv_cursor_over(stored);
    uint64_t first = nv_cursor_u64(&in);
    size_t words = first & 3;
    size_t count = words > 1 ? (uint32_t)nv_cursor_u64(&in) : nv_cursor_left(&in) > 0;
    uint64_t theta = words > 2 ? nv_cursor_u64(&in) : THETA_MAX;
    if (in.failed || words == 0 || first != first_word(words, count) || theta == 0 || theta > THETA_MAX ||
        nv_cursor_left(&in) != count * sizeof(uint64_t))
        return nv_fail(err, NV_CORRUPT, "it is not a compact theta sketch");
    sketch->theta = MIN(sketch->theta, theta);
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = nv_cursor_u64(&in);
        NV_TRY(theta_sketch_add(sketch, &hash, 1, err));
    }
    return NV_OK;
}

nv_status theta_sketch_write(theta_sketch *sketch, nv_buffer *out, int64_t *estimate, nv_error *err)
{
    g_autofree uint64_t *hashes = trim(sketch);
    size_t count = sketch->count;
    size_t words = sketch->theta < THETA_MAX ? 3 : count > 1 ? 2 : 1;
    uint64_t preamble[] = {first_word(words, count), count | (uint64_t)FULL_SAMPLING << 32, sketch->theta};
    *estimate = (int64_t)MIN((double)count / ((double)sketch->theta / (double)THETA_MAX), 0x1p62);
    NV_TRY(nv_buffer_append(out, preamble, words * sizeof *preamble, err));
    return nv_buffer_append(out, hashes, count * sizeof *hashes, err);
}
