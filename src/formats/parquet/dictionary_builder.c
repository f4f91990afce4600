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

/* Where `width` is a constant, hashing and comparing compile to a few instructions. */
static inline __attribute__((always_inline)) nv_status index_of(parquet_dictionary_builder *builder, uint32_t *out,
                                                                nv_bytes value, size_t width, nv_error *err)
{
    uint32_t hash = (uint32_t)XXH3_64bits(value.data, width ? width : value.size);
    uint64_t *slots = (uint64_t *)builder->slots.data;
    size_t mask = builder->slots.size / sizeof(uint64_t) - 1;
    parquet_dictionary known = parquet_dictionary_builder_view(builder);
    known.width = width;
    size_t at = hash & mask;
    for (; slots[at]; at = (at + 1) & mask) {
        *out = (uint32_t)slots[at] - 1;
        if (slots[at] >> 32 == hash && nv_bytes_equal(parquet_dictionary_value(&known, *out), value))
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

nv_status parquet_dictionary_builder_merge(parquet_dictionary_builder *builder, uint32_t *out,
                                           const parquet_dictionary *source, uint32_t *remap, const uint32_t *indices,
                                           size_t count, nv_error *err)
{
    const parquet_kernels *kernels = parquet_kernels_best();
    kernels->gather_32(out, remap, indices, count);
    if (kernels->largest_index(out, count) != PARQUET_UNMAPPED)
        return NV_OK;
    if (builder->slots.size == 0)
        NV_TRY(grow_slots(builder, err));

    /* Which values are new is too irregular to branch on, so they are listed in `out` without a branch, and marked. */
    size_t fresh = 0;
    for (size_t i = 0; i < count; i++) {
        bool unmapped = remap[indices[i]] == PARQUET_UNMAPPED;
        out[fresh] = indices[i];
        fresh += unmapped;
        remap[indices[i]] -= unmapped;
    }
    for (size_t i = 0; i < fresh; i++)
        NV_TRY(index_of(builder, &remap[out[i]], parquet_dictionary_value(source, out[i]), builder->width, err));
    kernels->gather_32(out, remap, indices, count);
    return NV_OK;
}
