#include "engine/column_digest.h"

#include "engine/stored_value.h"
#include "formats/variant/canonical.h"

#include <math.h>

#define NO_VALUE_SEED UINT32_C(0x80000000)
#define CANONICAL_NAN UINT64_C(0x7ff8000000000000)

/* A scan, read an entry at a time. */
typedef struct {
    column_scan *scan;
    const parquet_node *node;
    size_t width;
    parquet_batch batch;
    size_t entry;      /* the next one in the batch */
    size_t value;      /* likewise, among its indices */
    const uint8_t *at; /* likewise, among its plain values */
} entry_stream;

struct column_digest {
    const schema_field *field;
    const nv_runtime *runtime;
    entry_stream stream;
    entry_stream variant_values; /* in step with `stream`, which then has the variants' metadata */
    nv_buffer canonical;         /* of one variant */

    nv_buffer known; /* the hashes of the dictionary's entries; zero until one is used */
    int64_t known_id;
    nv_hash128 no_value[]; /* by stored definition level */
};

/* Depths count every field as optional, so that making one optional changes nothing. Returns the stored definition
 * level at which `field` is present, and advances `*depth` to it. */
static size_t hash_missing_values(column_digest *self, const schema_field *field, uint64_t *depth)
{
    uint32_t seed = NO_VALUE_SEED + (uint32_t)self->field->id;
    size_t level = field->parent ? hash_missing_values(self, field->parent, depth) : 0;
    if (field->parent && field->parent->type.kind != TYPE_STRUCT)
        self->no_value[level++] = nv_murmur_word((*depth)++, sizeof *depth, seed);
    if (!field->required)
        self->no_value[level++] = *depth ? nv_murmur_word(*depth, sizeof *depth, seed) : 0;
    ++*depth;
    return level;
}

static nv_status stream_open(entry_stream *stream, const scanned_file *file, const schema_field *field, size_t part,
                             nv_error *err)
{
    NV_TRY(column_scan_open(&stream->scan, file->file, field, part, file->mapping, &file->environment, err));
    stream->node = column_scan_node(stream->scan);
    stream->width = parquet_type_width(&stream->node->type);
    return NV_OK;
}

static nv_status start_at(column_digest *self, int64_t first_row, nv_error *err)
{
    nv_hash128 ignored[256] = {0};
    if (self->variant_values.scan)
        column_scan_start_near(self->variant_values.scan, first_row);
    for (int64_t row = column_scan_start_near(self->stream.scan, first_row); row < first_row;
         row += G_N_ELEMENTS(ignored))
        NV_TRY(column_digest_add(self, ignored, MIN((size_t)(first_row - row), G_N_ELEMENTS(ignored)), err));
    return NV_OK;
}

nv_status column_digest_open(column_digest **out, const scanned_file *file, const schema_field *field,
                             int64_t first_row, nv_error *err)
{
    size_t most_levels = 2;
    for (const schema_field *step = field->parent; step; step = step->parent)
        most_levels += 2;
    const nv_runtime *runtime = file->environment.runtime;
    column_digest *self = *out = g_malloc0(sizeof *self + most_levels * sizeof(nv_hash128));
    self->field = field;
    self->runtime = runtime;
    self->known.budget = self->canonical.budget = runtime->budget;
    uint64_t depth = 0;
    size_t levels = hash_missing_values(self, field, &depth);
    NV_TRY(stream_open(&self->stream, file, field, 0, err));
    g_assert(levels == self->stream.node->definition_level);
    if (field->type.kind == TYPE_VARIANT)
        NV_TRY(stream_open(&self->variant_values, file, field, 1, err));
    return start_at(self, first_row, err);
}

void column_digest_free(column_digest *self)
{
    if (!self)
        return;
    column_scan_free(self->stream.scan);
    column_scan_free(self->variant_values.scan);
    nv_buffer_free(&self->canonical);
    nv_buffer_free(&self->known);
    g_free(self);
}

/* Afterwards the batch is empty only at the end of the file. */
static nv_status stream_fill(entry_stream *stream, nv_error *err)
{
    if (stream->entry < stream->batch.entry_count)
        return NV_OK;
    NV_TRY(column_scan_next(stream->scan, &stream->batch, PARQUET_BATCH_ENTRIES, err));
    stream->entry = stream->value = 0;
    stream->at = stream->batch.values.data;
    return NV_OK;
}

static inline uint8_t stream_next_level(entry_stream *stream)
{
    size_t entry = stream->entry++;
    return stream->batch.definitions ? stream->batch.definitions[entry] : stream->node->definition_level;
}

static inline nv_bytes stream_next_value(entry_stream *stream)
{
    const parquet_batch *batch = &stream->batch;
    return batch->indices ? parquet_dictionary_value(batch->dictionary, batch->indices[stream->value++])
                          : parquet_value_next(&stream->at, stream->width);
}

static nv_hash128 hash_real(double real, uint32_t seed)
{
    return nv_murmur_word(isnan(real) ? CANONICAL_NAN : nv_load_u64(&real), sizeof real, seed);
}

static inline nv_hash128 hash_value(const column_digest *self, nv_bytes stored)
{
    const parquet_type *type = &self->stream.node->type;
    uint32_t seed = (uint32_t)self->field->id;
    if (self->field->type.kind == TYPE_DECIMAL) {
        value_scratch scratch;
        return nv_murmur(value_to_bytes(stored_value_read(type, stored), &self->field->type, &scratch), seed);
    }
    switch (type->physical) {
    case PARQUET_BOOLEAN: return nv_murmur_word(stored.data[0], sizeof(int64_t), seed);
    case PARQUET_INT32: return nv_murmur_word((uint64_t)(int32_t)nv_load_u32(stored.data), sizeof(int64_t), seed);
    case PARQUET_INT64: return nv_murmur_word(nv_load_u64(stored.data), sizeof(int64_t), seed);
    case PARQUET_FLOAT:
    case PARQUET_DOUBLE: return hash_real(stored_value_read(type, stored).real, seed);
    default: return nv_murmur(stored, seed);
    }
}

static inline nv_hash128 hash_next_entry(column_digest *self)
{
    entry_stream *stream = &self->stream;
    uint8_t level = stream_next_level(stream);
    if (level < stream->node->definition_level)
        return self->no_value[level];
    if (!stream->batch.indices)
        return hash_value(self, parquet_value_next(&stream->at, stream->width));
    uint32_t index = stream->batch.indices[stream->value++];
    nv_hash128 *known = (nv_hash128 *)(void *)self->known.data + index;
    if (*known == 0)
        *known = hash_value(self, parquet_dictionary_value(stream->batch.dictionary, index));
    return *known;
}

static nv_status hash_next_variant(nv_hash128 *out, column_digest *self, nv_error *err)
{
    entry_stream *values = &self->variant_values;
    NV_TRY(stream_fill(values, err));
    uint8_t level = stream_next_level(&self->stream);
    if (values->batch.entry_count == 0 || stream_next_level(values) != level)
        return nv_fail(err, NV_CORRUPT, "a variant's metadata and value are not in the same rows");
    if (level < self->stream.node->definition_level) {
        *out = self->no_value[level];
        return NV_OK;
    }
    self->canonical.size = 0;
    NV_TRY(
        variant_append_canonical(&self->canonical, stream_next_value(&self->stream), stream_next_value(values), err));
    *out = nv_murmur(nv_buffer_bytes(&self->canonical), (uint32_t)self->field->id);
    return NV_OK;
}

static nv_status fill(column_digest *self, nv_error *err)
{
    entry_stream *stream = &self->stream;
    if (stream->entry < stream->batch.entry_count)
        return NV_OK;
    NV_TRY(nv_runtime_check(self->runtime, err));
    NV_TRY(stream_fill(stream, err));
    if (stream->batch.entry_count == 0 || !stream->batch.indices || self->variant_values.scan ||
        (self->known.data && self->known_id == column_scan_dictionary_id(stream->scan)))
        return NV_OK;
    self->known_id = column_scan_dictionary_id(stream->scan);
    NV_TRY(nv_buffer_reset_to(&self->known, stream->batch.dictionary->values.count * sizeof(nv_hash128), err));
    memset(self->known.data, 0, self->known.size);
    return NV_OK;
}

static nv_status need_row(column_digest *self, nv_error *err)
{
    NV_TRY(fill(self, err));
    return self->stream.batch.entry_count ? NV_OK : nv_fail(err, NV_CORRUPT, "it has fewer rows than the file");
}

static nv_status add_flat_rows(column_digest *self, nv_hash128 *sums, size_t count, nv_error *err)
{
    for (size_t row = 0; row < count;) {
        NV_TRY(need_row(self, err));
        for (size_t end = MIN(count, row + self->stream.batch.entry_count - self->stream.entry); row < end; row++)
            sums[row] += hash_next_entry(self);
    }
    return NV_OK;
}

static nv_status hash_any_entry(nv_hash128 *out, column_digest *self, nv_error *err)
{
    if (self->variant_values.scan)
        return hash_next_variant(out, self, err);
    *out = hash_next_entry(self);
    return NV_OK;
}

/* Each entry is chained to those before it, so their order counts. */
static nv_status hash_row(nv_hash128 *out, column_digest *self, nv_error *err)
{
    const entry_stream *stream = &self->stream;
    nv_hash128 pair[2];
    NV_TRY(need_row(self, err));
    NV_TRY(hash_any_entry(&pair[0], self, err));
    for (;;) {
        NV_TRY(fill(self, err));
        bool repeats = stream->batch.entry_count > 0 && stream->batch.repetitions;
        uint8_t repetition = repeats ? stream->batch.repetitions[stream->entry] : 0;
        if (repetition == 0)
            break;
        NV_TRY(hash_any_entry(&pair[1], self, err));
        pair[0] = nv_murmur(nv_bytes_of(pair, sizeof pair), repetition);
    }
    *out = pair[0];
    return NV_OK;
}

nv_status column_digest_add(column_digest *self, nv_hash128 *sums, size_t count, nv_error *err)
{
    if (self->stream.node->repetition_level == 0 && !self->variant_values.scan)
        return add_flat_rows(self, sums, count, err);
    for (size_t row = 0; row < count; row++) {
        nv_hash128 hash;
        NV_TRY(hash_row(&hash, self, err));
        sums[row] += hash;
    }
    return NV_OK;
}
