/* Theta sketches, which estimate how many distinct values there are, as Apache DataSketches hashes and stores them
 * (S2). This one keeps exactly the smallest hashes, so it does not depend on the order of the values. */
#pragma once

#include "base/buffer.h"
#include "base/murmur.h"

/* The size is DataSketches' default. Counts are exact up to it, and have a standard error of 1.6% beyond. */
enum { THETA_SEED = 9001, THETA_KEPT_HASHES = 4096 };
#define THETA_MAX ((uint64_t)INT64_MAX)

static inline uint64_t theta_hash(nv_bytes input)
{
    return (uint64_t)nv_murmur(input, THETA_SEED) >> 1;
}

/* The same, for an input as nv_murmur_word takes it. */
static inline uint64_t theta_hash_word(uint64_t word, size_t size)
{
    return (uint64_t)nv_murmur_word(word, size, THETA_SEED) >> 1;
}

typedef struct {
    uint64_t theta; /* only hashes below it are kept */
    size_t count;
    nv_buffer slots;
} theta_sketch;

theta_sketch theta_sketch_empty(nv_budget *budget);
void theta_sketch_free(theta_sketch *sketch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(theta_sketch, theta_sketch_free)

NV_MUST_USE nv_status theta_sketch_add(theta_sketch *sketch, const uint64_t *hashes, size_t count, nv_error *err);
/* Adds the values of a sketch in the form that theta_sketch_write gives. Anything else is NV_CORRUPT. */
NV_MUST_USE nv_status theta_sketch_unite(theta_sketch *sketch, nv_bytes stored, nv_error *err);
/* Appends the compact, ordered form, and gives the estimate, rounded down. */
NV_MUST_USE nv_status theta_sketch_write(theta_sketch *sketch, nv_buffer *out, int64_t *estimate, nv_error *err);
