/* Loops that compilers vectorise well. Each set of kernels compiles them for its own instruction set, by defining
 * KERNEL as the attributes of a function before including this file. */
#pragma once

#include "formats/parquet/kernels.h"

#include <glib.h>

#ifndef KERNEL
#define KERNEL static inline
#endif

KERNEL void gather_32(void *restrict out, const void *restrict table, const uint32_t *indices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nv_store_u32((uint8_t *)out + 4 * i, nv_load_u32((const uint8_t *)table + 4 * (size_t)indices[i]));
}

KERNEL void gather_64(void *restrict out, const void *restrict table, const uint32_t *indices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nv_store_u64((uint8_t *)out + 8 * i, nv_load_u64((const uint8_t *)table + 8 * (size_t)indices[i]));
}

KERNEL uint32_t largest_index(const uint32_t *indices, size_t count)
{
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, indices[i]);
    return largest;
}

KERNEL uint8_t largest_level(const uint8_t *levels, size_t count)
{
    uint8_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, levels[i]);
    return largest;
}

KERNEL size_t count_level(const uint8_t *levels, size_t count, uint8_t level)
{
    /* A counter as narrow as the levels keeps every lane busy; a stretch is too short to overflow it. */
    enum { STRETCH = 224 };
    size_t total = 0;
    for (size_t start = 0; start < count; start += STRETCH) {
        uint8_t matches = 0;
        for (size_t i = start, end = MIN(start + STRETCH, count); i < end; i++)
            matches += levels[i] == level;
        total += matches;
    }
    return total;
}

KERNEL parquet_range range_int32(const uint8_t *values, size_t count)
{
    int32_t min = INT32_MAX;
    int32_t max = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        int32_t value = (int32_t)nv_load_u32(values + 4 * i);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    return (parquet_range){min, max, 0};
}

KERNEL parquet_range range_int64(const uint8_t *values, size_t count)
{
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)nv_load_u64(values + 8 * i);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    return (parquet_range){min, max, 0};
}

/* NaNs lie beyond the infinities, so the first pass shows whether the slow one is needed. */
KERNEL parquet_range range_float(const uint8_t *values, size_t count)
{
    const int32_t infinity = 0x7f800000;
    int32_t min = INT32_MAX;
    int32_t max = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        int32_t key = parquet_float_key((int32_t)nv_load_u32(values + 4 * i));
        min = MIN(min, key);
        max = MAX(max, key);
    }
    if (min >= ~infinity && max <= infinity)
        return (parquet_range){min, max, 0};
    parquet_range range = {INT32_MAX, INT32_MIN, 0};
    for (size_t i = 0; i < count; i++) {
        int32_t key = parquet_float_key((int32_t)nv_load_u32(values + 4 * i));
        if (key < ~infinity || key > infinity)
            range.nan_count++;
        else
            range = (parquet_range){MIN(range.min, key), MAX(range.max, key), range.nan_count};
    }
    return range;
}

KERNEL parquet_range range_double(const uint8_t *values, size_t count)
{
    const int64_t infinity = INT64_C(0x7ff0000000000000);
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t key = parquet_double_key((int64_t)nv_load_u64(values + 8 * i));
        min = MIN(min, key);
        max = MAX(max, key);
    }
    if (min >= ~infinity && max <= infinity)
        return (parquet_range){min, max, 0};
    parquet_range range = {INT64_MAX, INT64_MIN, 0};
    for (size_t i = 0; i < count; i++) {
        int64_t key = parquet_double_key((int64_t)nv_load_u64(values + 8 * i));
        if (key < ~infinity || key > infinity)
            range.nan_count++;
        else
            range = (parquet_range){MIN(range.min, key), MAX(range.max, key), range.nan_count};
    }
    return range;
}
