/* A growing dictionary: each distinct value, compared by its bytes, gets the next index. */
#pragma once

#include "formats/parquet/values.h"

typedef struct {
    size_t width;
    size_t count;
    nv_buffer values;
    nv_buffer offsets;
    nv_buffer slots; /* open addressing: 32 bits of the hash, then the index plus one */
} parquet_dictionary_builder;

void parquet_dictionary_builder_init(parquet_dictionary_builder *builder, size_t width, nv_budget *budget);
/* Leaves it empty, and ready for use. */
void parquet_dictionary_builder_clear(parquet_dictionary_builder *builder);
/* Lasts until the next value is added. */
parquet_dictionary parquet_dictionary_builder_view(const parquet_dictionary_builder *builder);
size_t parquet_dictionary_builder_memory(const parquet_dictionary_builder *builder);

/* Writes the index of each value to `out`. */
NV_MUST_USE nv_status parquet_dictionary_builder_encode(parquet_dictionary_builder *builder, uint32_t *out,
                                                        parquet_values values, nv_error *err);

#define PARQUET_UNMAPPED UINT32_MAX
/* Turns indices, of which there is at least one, into `source` into this dictionary's own. `remap` has an entry for
 * each value of `source`, and caches the answers: it begins as PARQUET_UNMAPPED. Only values that are used are added.
 */
NV_MUST_USE nv_status parquet_dictionary_builder_merge(parquet_dictionary_builder *builder, uint32_t *out,
                                                       const parquet_dictionary *source, uint32_t *remap,
                                                       const uint32_t *indices, size_t count, nv_error *err);
