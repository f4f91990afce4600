#include "base/key_set.h"

#include <xxhash.h>

enum { FIRST_CAPACITY = 256 };

/* `high64` is never zero in a slot that is in use. */
typedef XXH128_hash_t slot;

static slot hash_of(uint64_t space, nv_bytes key)
{
    slot hash = XXH3_128bits_withSeed(key.data, key.size, space);
    hash.high64 |= 1;
    return hash;
}

/* The slot that holds `hash`, or the free one where it belongs. */
static slot *probe(const nv_buffer *slots, slot hash)
{
    slot *all = (slot *)slots->data;
    size_t capacity = slots->size / sizeof(slot);
    size_t at = (size_t)(((unsigned __int128)hash.low64 * capacity) >> 64);
    while (all[at].high64 && (all[at].high64 != hash.high64 || all[at].low64 != hash.low64))
        at = at + 1 == capacity ? 0 : at + 1;
    return &all[at];
}

static nv_status grow(nv_key_set *set, nv_error *err)
{
    size_t capacity = set->slots.size / sizeof(slot);
    nv_buffer larger = {.budget = set->slots.budget};
    NV_TRY(nv_buffer_reset_to(&larger, MAX(capacity * 2, FIRST_CAPACITY) * sizeof(slot), err));
    memset(larger.data, 0, larger.size);
    const slot *old = (slot *)set->slots.data;
    for (size_t i = 0; i < capacity; i++) {
        if (old[i].high64)
            *probe(&larger, old[i]) = old[i];
    }
    nv_buffer_free(&set->slots);
    set->slots = larger;
    return NV_OK;
}

nv_status nv_key_set_add(nv_key_set *set, uint64_t space, nv_bytes key, bool *is_new, nv_error *err)
{
    if (set->count >= set->slots.size / sizeof(slot) / 4 * 3)
        NV_TRY(grow(set, err));
    slot hash = hash_of(space, key);
    slot *place = probe(&set->slots, hash);
    if (is_new)
        *is_new = !place->high64;
    set->count += !place->high64;
    *place = hash;
    return NV_OK;
}

bool nv_key_set_has(const nv_key_set *set, uint64_t space, nv_bytes key)
{
    return set->count > 0 && probe(&set->slots, hash_of(space, key))->high64;
}

void nv_key_set_free(nv_key_set *set)
{
    nv_buffer_free(&set->slots);
    set->count = 0;
}
