#include "formats/parquet/dictionary_builder.h"

#include "formats/parquet/kernels.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SLOTS = 256 };

void parquet_dictionary_builder_init(parquet_dictionary_builder *builder, size_t width, nv_budget *budget)
{
    *builder = (parquet_dictionary_builder){
        .width = width, .values.budget = budget, .offsets.budget = budget, .slots.budget = budget};
}

void parquet_dictionary_builder_clear(parquet_dictionary_builder *builder)
{
    nv_buffer_free(&builder->values);
    nv_buffer_free(&builder->offsets);
    nv_buffer_free(&builder->slots);
    builder->count = 0;
}

parquet_dictionary parquet_dictionary_builder_view(const parquet_dictionary_builder *builder)
{
    return (parquet_dictionary){
        .values = {builder->values.data, builder->values.size, builder->count},
        .width = builder->width,
        .offsets = (const uint32_t *)builder->offsets.data,
    };
}

size_t parquet_dictionary_builder_memory(const parquet_dictionary_builder *builder)
{
    return builder->values.capacity + builder->offsets.capacity + builder->slots.capacity;
}

/* Keeps the table at most a third full, since every extra probe is a mispredicted branch. */
static nv_status grow_slots(parquet_dictionary_builder *builder, nv_error *err)
{
    size_t old_count = builder->slots.size / sizeof(uint64_t);
    size_t count = MAX(old_count * 2, FIRST_SLOTS);
    nv_buffer grown = {.budget = builder->slots.budget};
    NV_TRY(nv_buffer_reset_to(&grown, count * sizeof(uint64_t), err));
    uint64_t *slots = memset(grown.data, 0, grown.size);
    for (size_t i = 0; i < old_count; i++) {
        uint64_t slot = ((const uint64_t *)builder->slots.data)[i];
        size_t at = slot >> 32 & (count - 1);
        while (slot && slots[at])
            at = (at + 1) & (count - 1);
        slots[at] |= slot;
    }
    nv_buffer_free(&builder->slots);
    builder->slots = grown;
    return NV_OK;
}

static nv_status add_value(parquet_dictionary_builder *builder, uint64_t *slot, uint32_t hash, nv_bytes value,
                           nv_error *err)
{
    if (builder->values.size + value.size > INT32_MAX)
        return nv_fail(err, NV_UNSUPPORTED, "a dictionary would pass 2 GB");
    uint32_t span[] = {(uint32_t)builder->values.size, (uint32_t)(builder->values.size + 4 + value.size)};
    NV_TRY(parquet_value_append(&builder->values, value, builder->width, err));
    if (!builder->width) {
        builder->offsets.size = builder->count * sizeof(uint32_t);
        NV_TRY(nv_buffer_append(&builder->offsets, span, sizeof span, err));
    }
    *slot = (uint64_t)hash << 32 | ++builder->count;
    return builder->count * 3 * sizeof(uint64_t) > builder->slots.size ? grow_slots(builder, err) : NV_OK;
}

/* Values are short, and have slack after them, so whole words beat a call. */
static inline bool same_value(nv_bytes a, nv_bytes b)
{
    if (a.size != b.size)
        return false;
    uint64_t differences = 0;
    size_t at = 0;
    for (; at + 8 <= a.size; at += 8)
        differences |= nv_load_u64(a.data + at) ^ nv_load_u64(b.data + at);
    if (at == a.size)
        return differences == 0;
    uint64_t tail = (nv_load_u64(a.data + at) ^ nv_load_u64(b.data + at)) & ~(UINT64_MAX << 8 * (a.size - at));
    return (differences | tail) == 0;
}

/* Other columns' work pushes the table out of the cache between batches. So a batch is hashed first, which sends for
 * its slots all at once. Where `width` is a constant, hashing and comparing compile to a few instructions. */
static inline __attribute__((always_inline)) uint32_t hash_ahead(const parquet_dictionary_builder *builder,
                                                                 nv_bytes value, size_t width)
{
    uint32_t hash = (uint32_t)XXH3_64bits(value.data, width ? width : value.size);
    __builtin_prefetch((const uint64_t *)builder->slots.data + (hash & (builder->slots.size / sizeof(uint64_t) - 1)));
    return hash;
}

/* Replaces the value's hash, at `out`, with its index. */
static inline __attribute__((always_inline)) nv_status index_of(parquet_dictionary_builder *builder, uint32_t *out,
                                                                nv_bytes value, size_t width, nv_error *err)
{
    uint32_t hash = *out;
    uint64_t *slots = (uint64_t *)builder->slots.data;
    size_t mask = builder->slots.size / sizeof(uint64_t) - 1;
    parquet_dictionary known = parquet_dictionary_builder_view(builder);
    known.width = width;
    size_t at = hash & mask;
    for (; slots[at]; at = (at + 1) & mask) {
        *out = (uint32_t)slots[at] - 1;
        if (slots[at] >> 32 == hash && same_value(parquet_dictionary_value(&known, *out), value))
            return NV_OK;
    }
    *out = (uint32_t)builder->count;
    return add_value(builder, &slots[at], hash, value, err);
}

static inline __attribute__((always_inline)) nv_status encode(parquet_dictionary_builder *builder, uint32_t *out,
                                                              parquet_values values, size_t width, nv_error *err)
{
    const uint8_t *at = values.data;
    for (size_t i = 0; i < values.count; i++)
        out[i] = hash_ahead(builder, parquet_value_next(&at, width), width);
    at = values.data;
    for (size_t i = 0; i < values.count; i++)
        NV_TRY(index_of(builder, &out[i], parquet_value_next(&at, width), width, err));
    return NV_OK;
}

nv_status parquet_dictionary_builder_encode(parquet_dictionary_builder *builder, uint32_t *out, parquet_values values,
                                            nv_error *err)
{
    if (builder->slots.size == 0)
        NV_TRY(grow_slots(builder, err));
    if (builder->width == 4)
        return encode(builder, out, values, 4, err);
    if (builder->width == 8)
        return encode(builder, out, values, 8, err);
    return encode(builder, out, values, builder->width, err);
}

/* Lists in `out` the values that `indices` use and `remap` lacks, each once. Which ones those are is too irregular to
 * branch on. */
static size_t list_unmapped(uint32_t *out, uint32_t *remap, size_t source_count, const uint32_t *indices, size_t count)
{
    size_t fresh = 0;
    if (source_count > MIN(count, PARQUET_BATCH_ENTRIES)) {
        for (size_t i = 0; i < count; i++) {
            bool unmapped = remap[indices[i]] == PARQUET_UNMAPPED;
            out[fresh] = indices[i];
            fresh += unmapped;
            remap[indices[i]] -= unmapped;
        }
        return fresh;
    }
    /* In a small dictionary the same entry comes up again before its mark is stored, so marks are only written. */
    uint8_t used[PARQUET_BATCH_ENTRIES];
    memset(used, 0, source_count);
    for (size_t i = 0; i < count; i++)
        used[indices[i]] = 1;
    for (size_t i = 0; i < source_count; i++) {
        out[fresh] = (uint32_t)i;
        fresh += used[i] & (remap[i] == PARQUET_UNMAPPED);
    }
    return fresh;
}

nv_status parquet_dictionary_builder_merge(parquet_dictionary_builder *builder, uint32_t *out,
                                           const parquet_dictionary *source, uint32_t *remap, const uint32_t *indices,
                                           size_t count, nv_error *err)
{
    const parquet_kernels *kernels = parquet_kernels_best();
    if (remap[indices[0]] != PARQUET_UNMAPPED) {
        kernels->gather_32(out, remap, indices, count);
        if (kernels->largest_index(out, count) != PARQUET_UNMAPPED)
            return NV_OK;
    }
    if (builder->slots.size == 0)
        NV_TRY(grow_slots(builder, err));
    size_t fresh = list_unmapped(out, remap, source->values.count, indices, count);
    for (size_t i = 0; i < fresh; i++)
        remap[out[i]] = hash_ahead(builder, parquet_dictionary_value(source, out[i]), builder->width);
    for (size_t i = 0; i < fresh; i++)
        NV_TRY(index_of(builder, &remap[out[i]], parquet_dictionary_value(source, out[i]), builder->width, err));
    kernels->gather_32(out, remap, indices, count);
    return NV_OK;
}
