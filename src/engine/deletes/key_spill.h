/* Keys that do not fit in memory, split by hash into partitions of one temporary file. The file has no name, so it
 * goes when it is freed or the process ends, however that happens. */
#pragma once

#include "engine/deletes/key_table.h"

/* Keys of one data or delete file, with the rows that they came from. */
typedef struct {
    key_list keys;
    uint32_t file;
    int64_t first_position;
    const int64_t *positions; /* NULL when they follow on from the first */
} key_batch;

static inline int64_t key_batch_position(const key_batch *batch, size_t index)
{
    return batch->positions ? batch->positions[index] : batch->first_position + (int64_t)index;
}

typedef struct {
    unsigned shift; /* a key's partition is the `bits` of its hash from this one up */
    unsigned bits;
    size_t lanes; /* threads that may write at once; each has a block of memory for every partition */
    size_t block_size;
} key_spill_shape;

typedef struct key_spill key_spill;

NV_MUST_USE nv_status key_spill_new(key_spill **out, key_spill_shape shape, nv_budget *budget, nv_error *err);
void key_spill_free(key_spill *spill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(key_spill, key_spill_free)

NV_MUST_USE nv_status key_spill_add(key_spill *spill, size_t lane, const key_batch *batch, nv_error *err);
/* Writes out what is left, and gives back the memory. After that the spill can be read, by several threads. */
NV_MUST_USE nv_status key_spill_finish(key_spill *spill, nv_error *err);
int64_t key_spill_count(const key_spill *spill, size_t partition);

typedef struct key_spill_reader key_spill_reader;

key_spill_reader *key_spill_reader_new(const key_spill *spill, size_t partition);
void key_spill_reader_free(key_spill_reader *reader);
/* The next keys, which last until the next call; none at the end. */
NV_MUST_USE nv_status key_spill_reader_next(key_spill_reader *reader, key_batch *out, nv_error *err);
