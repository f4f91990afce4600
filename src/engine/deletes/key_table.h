/* A hash table from the keys of equality deletes to a level: a row is deleted when its key's level is above that of
 * its data file. Levels stand for sequence numbers, and begin at 1. */
#pragma once

#include "formats/parquet/values.h"

enum { KEY_BATCH = PARQUET_BATCH_ENTRIES };

/* Two keys are equal when both their hashes and their bytes are (R8). A key of one column of up to 64 bits needs no
 * bytes, because its hash is one-to-one. The hash's bits above KEY_TABLE_HASH_BITS are left for partitioning. */
typedef struct {
    size_t count; /* at most KEY_BATCH */
    const uint64_t *hashes;
    const nv_bytes *bytes; /* NULL when no key has any */
} key_list;

enum { KEY_TABLE_HASH_BITS = 36 };

typedef struct key_table key_table;

/* `expected` is the most keys that will come. */
key_table *key_table_new(int64_t expected, size_t memory, nv_budget *budget);
void key_table_free(key_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(key_table, key_table_free)

/* Gives each key at least this level. NV_NO_MEMORY when the table is full. One thread at a time. */
NV_MUST_USE nv_status key_table_add(key_table *table, const key_list *keys, uint32_t level, nv_error *err);
/* The same, only for the keys that it holds. Threads may raise at once. */
void key_table_raise(key_table *table, const key_list *keys, uint32_t level);
/* Lists, ascending, the indices of the keys whose level is above `level`. Threads may match at once. */
size_t key_table_match(const key_table *table, const key_list *keys, uint32_t level, uint32_t *out);
