#include "formats/parquet/bloom.h"

#include <math.h>
#include <xxhash.h>

enum { WORDS = 8, BLOCK_SIZE = WORDS * 4, LARGEST = 128 << 20 };

static size_t first_size(const parquet_column_options *options)
{
    double wanted = -(double)options->bloom_distinct / log(1 - pow(options->bloom_error_rate, 1.0 / WORDS));
    size_t size = BLOCK_SIZE;
    while (size * 2 <= MIN(options->bloom_max_size, LARGEST) && (!options->bloom_distinct || (double)size < wanted))
        size *= 2;
    return size;
}

nv_status parquet_bloom_add(nv_buffer *filter, const parquet_column_options *options, parquet_values values,
                            nv_error *err)
{
    static const uint32_t SALTS[WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                          0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    if (filter->size == 0) {
        NV_TRY(nv_buffer_reset_to(filter, first_size(options), err));
        memset(filter->data, 0, filter->size);
    }
    size_t width = parquet_type_width(&options->node->type);
    const uint8_t *at = values.data;
    for (size_t i = 0; i < values.count; i++) {
        nv_bytes value = parquet_value_next(&at, width);
        uint64_t hash = XXH64(value.data, value.size, 0);
        uint32_t *block = (uint32_t *)filter->data + ((hash >> 32) * (filter->size / BLOCK_SIZE) >> 32) * WORDS;
        for (size_t word = 0; word < WORDS; word++)
            block[word] |= UINT32_C(1) << ((uint32_t)hash * SALTS[word] >> 27);
    }
    return NV_OK;
}

/* A hash picks its block by its highest bits, so in a filter of half the size each pair of blocks becomes one. */
static uint32_t folded_word(const nv_buffer *filter, size_t block, size_t word)
{
    const uint32_t *pair = (const uint32_t *)filter->data + 2 * block * WORDS;
    return pair[word] | pair[WORDS + word];
}

static double folded_error_rate(const nv_buffer *filter)
{
    size_t blocks = filter->size / BLOCK_SIZE / 2;
    double total = 0;
    for (size_t block = 0; block < blocks; block++) {
        double hit = 1;
        for (size_t word = 0; word < WORDS; word++)
            hit *= __builtin_popcount(folded_word(filter, block, word)) / 32.0;
        total += hit;
    }
    return total / (double)blocks;
}

nv_status parquet_bloom_write(nv_buffer *out, nv_buffer *filter, const parquet_column_options *options, nv_error *err)
{
    while (!options->bloom_distinct && filter->size > BLOCK_SIZE &&
           folded_error_rate(filter) <= options->bloom_error_rate) {
        filter->size /= 2;
        for (size_t i = 0; i < filter->size / 4; i++)
            ((uint32_t *)filter->data)[i] = folded_word(filter, i / WORDS, i % WORDS);
    }

    thrift_writer writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_BARE);
    thrift_put_i32(&writer, 1, (int64_t)filter->size);
    /* The algorithm, the hash and the compression: each a union with one member. */
    for (int id = 2; id <= 4; id++) {
        thrift_begin(&writer, id);
        thrift_put_empty_struct(&writer, 1);
        thrift_end(&writer);
    }
    thrift_end(&writer);
    thrift_put_encoded(&writer, nv_buffer_bytes(filter));
    return writer.status;
}
