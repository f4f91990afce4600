#include "engine/deletes/key_table.h"

#include "base/pages.h"

#include <sys/mman.h>

enum {
    FEWEST_SLOTS = 256,
    MOST_FIRST_SLOTS = 1 << 20, /* the same key is often deleted many times, so `expected` can be far too high */
    PREFETCH_DISTANCE = 12,
    FILTER_SHIFT = KEY_TABLE_HASH_BITS - 3,
    /* A place is a chunk's number, from 1, and then an offset in units of four bytes. */
    OFFSET_BITS = 18,
    LARGEST_CHUNK = 4 << OFFSET_BITS,
    SMALLEST_CHUNK = 4096,
    MOST_CHUNKS = (1 << (32 - OFFSET_BITS)) - 1,
};

typedef struct {
    uint64_t hash;
    uint32_t level; /* 0 in an empty slot */
    uint32_t place; /* of the key's length and bytes; 0 when it has none */
} slot;

typedef struct {
    uint8_t *data;
    size_t size;
} mapping;

struct key_table {
    nv_budget *budget;
    size_t memory;
    size_t held;
    int64_t expected;
    size_t count;
    size_t mask;
    mapping index; /* the slots, then the filter */
    slot *slots;
    /* A byte for each slot, with a bit set for each key whose search starts there. Most rows are not deleted, and this
     * tells so from a sixteenth of the memory, without a branch. */
    uint8_t *filter;
    mapping *chunks;
    size_t chunk_count;
    size_t chunk_used; /* of the last */
};

key_table *key_table_new(int64_t expected, size_t memory, nv_budget *budget)
{
    key_table *table = g_new(key_table, 1);
    *table = (key_table){.budget = budget, .memory = memory, .expected = expected};
    return table;
}

static nv_status fail_full(nv_error *err)
{
    nv_error_set(err, NV_NO_MEMORY, "the keys of equality deletes do not fit in memory");
    nv_error_set_hint(err, "Raise --memory.");
    return NV_NO_MEMORY;
}

/* Pages come zeroed, and go back to the system when the table is freed, which the rewrite that follows relies on. */
static nv_status acquire(key_table *table, mapping *out, size_t size, nv_error *err)
{
    if (table->count > 0 && table->held + size > table->memory)
        return fail_full(err);
    NV_TRY(nv_budget_charge(table->budget, size, err));
    if (nv_pages_map(&out->data, size, err) != NV_OK) {
        nv_budget_release(table->budget, size);
        return nv_error_status(err);
    }
    if (size > NV_HUGE_PAGE)
        (void)madvise(out->data, size, MADV_HUGEPAGE);
    out->size = size;
    table->held += size;
    return NV_OK;
}

static void release(key_table *table, mapping pages)
{
    nv_pages_unmap(pages.data, pages.size);
    nv_budget_release(table->budget, pages.size);
    table->held -= pages.size;
}

void key_table_free(key_table *table)
{
    if (!table)
        return;
    release(table, table->index);
    for (size_t i = 0; i < table->chunk_count; i++)
        release(table, table->chunks[i]);
    g_free(table->chunks);
    g_free(table);
}

static uint8_t filter_bit(uint64_t hash)
{
    return (uint8_t)(1U << (hash >> FILTER_SHIFT & 7));
}

static size_t index_size(size_t slots)
{
    return slots * (sizeof(slot) + 1);
}

static size_t room_in(size_t slots)
{
    return slots / 4 * 3;
}

static nv_status grow(key_table *table, nv_error *err)
{
    const slot *old = table->slots;
    size_t old_count = old ? table->mask + 1 : 0;
    size_t count = MAX(2 * old_count, FEWEST_SLOTS);
    while (!old && (int64_t)room_in(count) < table->expected && count < MOST_FIRST_SLOTS &&
           index_size(2 * count) <= table->memory / 3)
        count *= 2;
    mapping index;
    NV_TRY(acquire(table, &index, index_size(count), err));
    table->slots = (slot *)index.data;
    table->filter = (uint8_t *)(table->slots + count);
    table->mask = count - 1;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].level == 0)
            continue;
        size_t at = old[i].hash & table->mask;
        table->filter[at] |= filter_bit(old[i].hash);
        while (table->slots[at].level != 0)
            at = (at + 1) & table->mask;
        table->slots[at] = old[i];
    }
    release(table, table->index);
    table->index = index;
    return NV_OK;
}

static nv_status add_chunk(key_table *table, size_t least, nv_error *err)
{
    if (table->chunk_count == MOST_CHUNKS)
        return fail_full(err);
    size_t size = MAX(least, CLAMP(table->memory / 32, SMALLEST_CHUNK, LARGEST_CHUNK));
    table->chunks = g_renew(mapping, table->chunks, table->chunk_count + 1);
    NV_TRY(acquire(table, &table->chunks[table->chunk_count], size, err));
    table->chunk_count++;
    table->chunk_used = 0;
    return NV_OK;
}

static nv_status store_bytes(key_table *table, uint32_t *place, nv_bytes key, nv_error *err)
{
    if (key.size > UINT32_MAX)
        return fail_full(err);
    size_t size = 4 + (key.size + 3) / 4 * 4;
    if (table->chunk_count == 0 || table->chunk_used + size > table->chunks[table->chunk_count - 1].size)
        NV_TRY(add_chunk(table, size, err));
    uint8_t *to = table->chunks[table->chunk_count - 1].data + table->chunk_used;
    nv_store_u32(to, (uint32_t)key.size);
    memcpy(to + 4, key.data, key.size);
    *place = (uint32_t)(table->chunk_count << OFFSET_BITS | table->chunk_used / 4);
    table->chunk_used += size;
    return NV_OK;
}

static bool has_bytes(const key_table *table, uint32_t place, nv_bytes key)
{
    if (place == 0)
        return key.size == 0;
    const uint8_t *at = table->chunks[(place >> OFFSET_BITS) - 1].data + (size_t)(place % (1U << OFFSET_BITS)) * 4;
    return nv_bytes_equal(parquet_value_next(&at, 0), key);
}

static nv_bytes bytes_of(const key_list *keys, size_t index)
{
    return keys->bytes ? keys->bytes[index] : (nv_bytes){0};
}

static uint32_t level_of(const slot *entry)
{
    return __atomic_load_n(&entry->level, __ATOMIC_RELAXED);
}

/* The key's slot, or the empty one where it belongs. */
static inline slot *seek(const key_table *table, uint64_t hash, nv_bytes key)
{
    for (size_t at = hash & table->mask;; at = (at + 1) & table->mask) {
        slot *entry = &table->slots[at];
        if (level_of(entry) == 0 || (entry->hash == hash && has_bytes(table, entry->place, key)))
            return entry;
    }
}

nv_status key_table_add(key_table *table, const key_list *keys, uint32_t level, nv_error *err)
{
    for (size_t i = 0; i < keys->count; i++) {
        if (table->count >= room_in(table->mask + 1))
            NV_TRY(grow(table, err));
        size_t ahead = keys->hashes[MIN(i + PREFETCH_DISTANCE, keys->count - 1)] & table->mask;
        __builtin_prefetch(&table->slots[ahead], 1);
        __builtin_prefetch(&table->filter[ahead], 1);

        uint64_t hash = keys->hashes[i];
        nv_bytes key = bytes_of(keys, i);
        slot *entry = seek(table, hash, key);
        if (entry->level == 0) {
            if (key.size > 0)
                NV_TRY(store_bytes(table, &entry->place, key, err));
            entry->hash = hash;
            table->filter[hash & table->mask] |= filter_bit(hash);
            table->count++;
        }
        entry->level = MAX(entry->level, level);
    }
    return NV_OK;
}

/* Lists the keys that pass the filter. */
static size_t find_candidates(const key_table *table, const key_list *keys, uint32_t *out)
{
    const uint8_t *filter = table->filter;
    const uint64_t *hashes = keys->hashes;
    size_t mask = table->mask;
    size_t count = 0;
    for (size_t i = 0, end = filter ? keys->count : 0; i < end; i++) {
        __builtin_prefetch(&filter[hashes[MIN(i + 4 * (size_t)PREFETCH_DISTANCE, end - 1)] & mask]);
        out[count] = (uint32_t)i;
        count += (filter[hashes[i] & mask] & filter_bit(hashes[i])) != 0;
    }
    return count;
}

static inline slot *seek_candidate(const key_table *table, const key_list *keys, const uint32_t *candidates,
                                   size_t index, size_t count)
{
    __builtin_prefetch(
        &table->slots[keys->hashes[candidates[MIN(index + PREFETCH_DISTANCE, count - 1)]] & table->mask]);
    return seek(table, keys->hashes[candidates[index]], bytes_of(keys, candidates[index]));
}

void key_table_raise(key_table *table, const key_list *keys, uint32_t level)
{
    uint32_t candidates[KEY_BATCH];
    size_t count = find_candidates(table, keys, candidates);
    for (size_t i = 0; i < count; i++) {
        slot *entry = seek_candidate(table, keys, candidates, i, count);
        uint32_t seen = level_of(entry);
        while (seen != 0 && seen < level &&
               !__atomic_compare_exchange_n(&entry->level, &seen, level, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
    }
}

size_t key_table_match(const key_table *table, const key_list *keys, uint32_t level, uint32_t *out)
{
    size_t count = find_candidates(table, keys, out);
    size_t matched = 0;
    for (size_t i = 0; i < count; i++) {
        bool above = level_of(seek_candidate(table, keys, out, i, count)) > level;
        out[matched] = out[i];
        matched += above;
    }
    return matched;
}
