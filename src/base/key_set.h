/* A set of byte strings that keeps only a 128-bit hash of each, so that millions of paths fit the budget.
 * `(nv_key_set){.slots.budget = b}` is an empty one. */
#pragma once

#include "base/buffer.h"

typedef struct {
    nv_buffer slots;
    size_t count;
} nv_key_set;

/* Equal keys in different `space`s are different. `is_new` may be NULL. */
NV_MUST_USE nv_status nv_key_set_add(nv_key_set *set, uint64_t space, nv_bytes key, bool *is_new, nv_error *err);
bool nv_key_set_has(const nv_key_set *set, uint64_t space, nv_bytes key);
void nv_key_set_free(nv_key_set *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(nv_key_set, nv_key_set_free)
