/* Leaf-column data in memory: levels and values, never records. */
#pragma once

#include "base/buffer.h"

/* Values as the PLAIN encoding lays them out: back to back, each byte array after its 32-bit length. A boolean takes
 * a byte. Lengths have been checked, and NV_BUFFER_SLACK bytes past the end may be read. */
typedef struct {
    const uint8_t *data;
    size_t size;
    size_t count;
} parquet_values;

/* Values that can be picked by index. */
typedef struct {
    parquet_values values;
    size_t width;            /* 0 for byte arrays */
    const uint32_t *offsets; /* byte arrays: where each begins, and one more for the end */
} parquet_dictionary;

enum { PARQUET_BATCH_ENTRIES = 4096 };

/* Consecutive level entries of one column (P3). An entry has a value if its definition level is the maximum. */
typedef struct {
    size_t entry_count;
    size_t row_count;           /* entries that begin a row */
    const uint8_t *definitions; /* NULL when every entry has a value */
    const uint8_t *repetitions; /* NULL in a column that does not repeat */
    parquet_values values;      /* only `count` is set when there are indices */
    const uint32_t *indices;    /* checked against `dictionary`; NULL for plain values */
    const parquet_dictionary *dictionary;
} parquet_batch;

/* The value at `*at`, without its length; moves on to the next. */
static inline nv_bytes parquet_value_next(const uint8_t **at, size_t width)
{
    nv_bytes next = width ? nv_bytes_of(*at, width) : nv_bytes_of(*at + 4, nv_load_u32(*at));
    *at = next.data + next.size;
    return next;
}

static inline nv_bytes parquet_dictionary_value(const parquet_dictionary *dictionary, size_t index)
{
    if (dictionary->width)
        return nv_bytes_of(dictionary->values.data + index * dictionary->width, dictionary->width);
    uint32_t start = dictionary->offsets[index] + 4;
    return nv_bytes_of(dictionary->values.data + start, dictionary->offsets[index + 1] - start);
}

NV_MUST_USE nv_status parquet_value_append(nv_buffer *out, nv_bytes value, size_t width, nv_error *err);
/* Takes `count` PLAIN values from `in`, checking every length. */
NV_MUST_USE nv_status parquet_values_take(parquet_values *out, nv_cursor *in, size_t count, size_t width,
                                          nv_error *err);
/* `*out` points into `values` and `offsets`. */
NV_MUST_USE nv_status parquet_dictionary_index(parquet_dictionary *out, parquet_values values, size_t width,
                                               nv_buffer *offsets, nv_error *err);
/* Appends the values that `indices` pick. */
NV_MUST_USE nv_status parquet_dictionary_gather(nv_buffer *out, const parquet_dictionary *dictionary,
                                                const uint32_t *indices, size_t count, nv_error *err);
