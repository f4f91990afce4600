/* The 128-bit MurmurHash3 for x64, on which row digests and theta sketches are defined. */
#pragma once

#include "base/bytes.h"

#include <murmurhash.h>

/* The first word of the hash is the low half. */
typedef unsigned __int128 nv_hash128;

static inline nv_hash128 nv_murmur(nv_bytes input, uint32_t seed)
{
    uint64_t words[2];
    lmmh_x64_128(input.data, (unsigned)input.size, seed, words);
    return (nv_hash128)words[1] << 64 | words[0];
}

static inline uint64_t nv_murmur_avalanche(uint64_t word)
{
    word = (word ^ word >> 33) * UINT64_C(0xff51afd7ed558ccd);
    word = (word ^ word >> 33) * UINT64_C(0xc4ceb9fe1a85ec53);
    return word ^ word >> 33;
}

/* The same for the `size` low bytes of `word`, whose others are zero. For a number, the library's call and its
 * gathering of bytes cost more than the hash. */
static inline nv_hash128 nv_murmur_word(uint64_t word, size_t size, uint32_t seed)
{
    word *= UINT64_C(0x87c37b91114253d5);
    word = (word << 31 | word >> 33) * UINT64_C(0x4cf5ad432745937f);
    uint64_t high = seed ^ size;
    uint64_t low = (high ^ word) + high;
    high = nv_murmur_avalanche(high + low);
    low = nv_murmur_avalanche(low) + high;
    return (nv_hash128)(high + low) << 64 | low;
}
