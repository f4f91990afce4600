/* The hot loops, in a portable and an AVX2 form that give the same results. No pointer needs to be aligned. */
#pragma once

#include "base/bytes.h"

/* Floats are ranged as integers that keep their order (see parquet_float_key), leaving out NaNs. */
typedef struct {
    int64_t min;
    int64_t max;
    size_t nan_count;
} parquet_range;

typedef struct {
    /* Bit packing works on groups of eight values, which take `width` (at most 32) bytes. It may read, and when packing
     * write, 16 bytes past the packed ones. */
    void (*unpack)(uint32_t *out, const uint8_t *in, size_t groups, unsigned width);
    void (*pack)(uint8_t *out, const uint32_t *in, size_t groups, unsigned width);
    void (*gather_32)(void *out, const void *table, const uint32_t *indices, size_t count);
    void (*gather_64)(void *out, const void *table, const uint32_t *indices, size_t count);
    uint32_t (*largest_index)(const uint32_t *indices, size_t count);
    uint8_t (*largest_level)(const uint8_t *levels, size_t count);
    size_t (*count_level)(const uint8_t *levels, size_t count, uint8_t level);
    parquet_range (*range_int32)(const uint8_t *values, size_t count);
    parquet_range (*range_int64)(const uint8_t *values, size_t count);
    parquet_range (*range_float)(const uint8_t *values, size_t count);
    parquet_range (*range_double)(const uint8_t *values, size_t count);
} parquet_kernels;

const parquet_kernels *parquet_kernels_portable(void);
/* NULL where the processor lacks AVX2. */
const parquet_kernels *parquet_kernels_avx2(void);
const parquet_kernels *parquet_kernels_best(void);

/* The bits of a float as an integer of the same order, with -0.0 below +0.0. Each is its own inverse. */
static inline int32_t parquet_float_key(int32_t bits)
{
    return bits ^ (bits < 0 ? INT32_MAX : 0);
}

static inline int64_t parquet_double_key(int64_t bits)
{
    return bits ^ (bits < 0 ? INT64_MAX : 0);
}
