#include "formats/parquet/column_writer.h"

#include "formats/parquet/dictionary_builder.h"
#include "formats/parquet/rle.h"

typedef enum {
    TRYING_DICTIONARY, /* until the first page with values shows whether it pays */
    WRITING_DICTIONARY,
    ADOPTED_DICTIONARY,
    WRITING_PLAIN,
} chunk_mode;

struct parquet_column_writer {
    const parquet_column_options *options;
    size_t width;
    parquet_chunk_builder chunk;
    parquet_page_compressor compressor;
    chunk_mode mode;
    int64_t expected_rows;
    parquet_dictionary_builder dictionary;
    nv_buffer remap;            /* from the source's dictionary to this one; empty until it is needed */
    size_t measured_dictionary; /* its size when it was last compressed, and what that gave */
    size_t measured_stored;
    size_t rows_seen; /* over all chunks, for the size of a typical row */
    size_t bytes_seen;

    /* The open page. */
    size_t entry_count;
    size_t row_count;
    size_t value_count;
    size_t plain_size; /* of its values, were they plain */
    nv_buffer definitions;
    nv_buffer repetitions;
    nv_buffer values; /* plain, or 32-bit indices */
};

static bool allows_dictionary(const parquet_column_options *options)
{
    return options->dictionary_size > 0 && options->node->type.physical != PARQUET_BOOLEAN;
}

parquet_column_writer *parquet_column_writer_new(const parquet_column_options *options, nv_spool *spool,
                                                 const nv_runtime *runtime)
{
    nv_budget_force(runtime->budget, sizeof(parquet_column_writer));
    parquet_column_writer *writer = g_new0(parquet_column_writer, 1);
    writer->options = options;
    writer->width = parquet_type_width(&options->node->type);
    writer->mode = allows_dictionary(options) ? TRYING_DICTIONARY : WRITING_PLAIN;
    writer->remap.budget = writer->values.budget = runtime->budget;
    writer->definitions.budget = writer->repetitions.budget = runtime->budget;
    parquet_chunk_builder_init(&writer->chunk, options, spool, runtime->budget);
    parquet_page_compressor_init(&writer->compressor, &writer->chunk, runtime);
    parquet_dictionary_builder_init(&writer->dictionary, writer->width, runtime->budget);
    return writer;
}

static void release_page(parquet_column_writer *writer)
{
    nv_buffer_free(&writer->definitions);
    nv_buffer_free(&writer->repetitions);
    nv_buffer_free(&writer->values);
}

void parquet_column_writer_clear(parquet_column_writer *writer)
{
    parquet_chunk_builder_clear(&writer->chunk);
    parquet_page_compressor_release(&writer->compressor);
    parquet_dictionary_builder_clear(&writer->dictionary);
    nv_buffer_free(&writer->remap);
    release_page(writer);
    writer->compressor.level = writer->options->level;
    writer->mode = allows_dictionary(writer->options) ? TRYING_DICTIONARY : WRITING_PLAIN;
}

void parquet_column_writer_free(parquet_column_writer *writer)
{
    if (!writer)
        return;
    parquet_column_writer_clear(writer);
    nv_budget_release(writer->values.budget, sizeof *writer);
    g_free(writer);
}

parquet_chunk_builder *parquet_column_writer_chunk(parquet_column_writer *writer)
{
    return &writer->chunk;
}

void parquet_column_writer_expect(parquet_column_writer *writer, int64_t row_count)
{
    writer->expected_rows = row_count;
}

void parquet_column_writer_lighten(parquet_column_writer *writer, parquet_light_pages light)
{
    writer->compressor.light = light;
}

void parquet_column_writer_change_source(parquet_column_writer *writer)
{
    writer->remap.size = 0;
}

bool parquet_column_writer_is_empty(const parquet_column_writer *writer)
{
    return writer->entry_count == 0 && writer->compressor.draft_count == 0 && writer->chunk.uncompressed_size == 0;
}

bool parquet_column_writer_uses_dictionary(const parquet_column_writer *writer)
{
    return writer->mode == TRYING_DICTIONARY || writer->mode == WRITING_DICTIONARY;
}

bool parquet_column_writer_has_adopted(const parquet_column_writer *writer)
{
    return writer->mode == ADOPTED_DICTIONARY;
}

static unsigned index_width(const parquet_column_writer *writer)
{
    return rle_width_of((uint32_t)MAX(writer->dictionary.count, 2) - 1);
}

static size_t packed_indices_size(const parquet_column_writer *writer)
{
    return writer->value_count * index_width(writer) / 8;
}

static size_t open_page_size(const parquet_column_writer *writer)
{
    return (writer->mode == WRITING_DICTIONARY ? packed_indices_size(writer) : writer->plain_size) +
           (writer->definitions.size + writer->repetitions.size) / 8;
}

static bool dictionary_is_full(const parquet_column_writer *writer)
{
    return writer->dictionary.count > 0 && writer->dictionary.values.size >= writer->options->dictionary_size;
}

static bool page_is_full(const parquet_column_writer *writer)
{
    /* In memory, indices are far larger than in the file. */
    return writer->row_count >= writer->options->page_row_limit ||
           open_page_size(writer) >= writer->options->page_size ||
           writer->entry_count >= MAX(writer->options->page_size, PARQUET_BATCH_ENTRIES) || dictionary_is_full(writer);
}

size_t parquet_column_writer_rows_wanted(const parquet_column_writer *writer)
{
    const parquet_column_options *options = writer->options;
    bool full = page_is_full(writer);
    size_t rows = options->page_row_limit - (full ? 0 : writer->row_count);
    size_t room = options->page_size - (full ? 0 : open_page_size(writer));
    size_t row_size = writer->bytes_seen / MAX(writer->rows_seen, 1) + 1;
    /* Batches grow as the size of a row becomes known. */
    return MIN(MIN(rows, room / row_size + 1), 1 + 16 * writer->rows_seen);
}

/* A dictionary pays if it shrinks the first page. It also pays if that page repeats enough values to show, as in the
 * birthday problem, that the column draws on a set that fits and that the chunk will use many times over. */
static bool dictionary_pays(const parquet_column_writer *writer)
{
    if (writer->dictionary.values.size + packed_indices_size(writer) < writer->plain_size)
        return true;
    double seen = (double)writer->value_count;
    double repeats = seen - (double)writer->dictionary.count;
    double distinct = seen * seen / (2 * MAX(repeats, 0.5));
    double to_come = seen * (double)writer->expected_rows / (double)MAX(writer->row_count, 1);
    return repeats >= 16 && to_come >= 8 * distinct &&
           distinct * (double)writer->plain_size / seen <= (double)writer->options->dictionary_size;
}

/* No more pages will index the dictionary. */
static nv_status turn_to_plain(parquet_column_writer *writer, nv_error *err)
{
    if (parquet_column_writer_uses_dictionary(writer)) {
        NV_TRY(parquet_page_compressor_drain(&writer->compressor, err));
        g_auto(nv_buffer) stored = {.budget = writer->values.budget};
        parquet_page page;
        parquet_values values = parquet_dictionary_builder_view(&writer->dictionary).values;
        if (writer->chunk.dictionary_encoded_pages > 0) {
            NV_TRY(parquet_page_compressor_dictionary(&writer->compressor, &page, &stored, values, err));
            NV_TRY(parquet_chunk_builder_set_dictionary(&writer->chunk, &page, err));
        }
        parquet_dictionary_builder_clear(&writer->dictionary);
        nv_buffer_free(&writer->remap);
        writer->compressor.level = writer->options->level;
    }
    writer->mode = WRITING_PLAIN;
    return NV_OK;
}

/* Turns the open page, the first with values, back into plain ones. */
static nv_status abandon_dictionary(parquet_column_writer *writer, nv_error *err)
{
    g_auto(nv_buffer) indices = writer->values;
    writer->values = (nv_buffer){.budget = indices.budget};
    parquet_dictionary dictionary = parquet_dictionary_builder_view(&writer->dictionary);
    NV_TRY(parquet_dictionary_gather(&writer->values, &dictionary, (const uint32_t *)indices.data, writer->value_count,
                                     err));
    parquet_dictionary_builder_clear(&writer->dictionary);
    return turn_to_plain(writer, err);
}

static nv_status encode_levels(const parquet_column_writer *writer, nv_buffer *out, int32_t *v2_size,
                               const nv_buffer *levels, uint8_t max_level, nv_error *err)
{
    if (max_level == 0)
        return NV_OK;
    size_t start = out->size;
    if (!writer->options->v2_pages)
        NV_TRY(nv_buffer_append(out, "size", 4, err));
    NV_TRY(rle_encode_bytes(out, levels->data, levels->size, rle_width_of(max_level), err));
    if (writer->options->v2_pages)
        *v2_size = (int32_t)(out->size - start);
    else
        nv_store_u32(out->data + start, (uint32_t)(out->size - start - 4));
    return NV_OK;
}

static nv_status observe(parquet_column_writer *writer, parquet_draft *draft, parquet_values values, nv_error *err)
{
    NV_TRY(parquet_summary_add_values(&draft->summary, values, err));
    return parquet_chunk_builder_observe(&writer->chunk, values, err);
}

static nv_status encode_plain(parquet_column_writer *writer, parquet_draft *draft, nv_error *err)
{
    const nv_buffer *values = &writer->values;
    draft->page.encoding = PARQUET_PLAIN;
    NV_TRY(observe(writer, draft, (parquet_values){values->data, values->size, writer->value_count}, err));
    if (writer->options->node->type.physical == PARQUET_BOOLEAN)
        return rle_pack_booleans(&draft->encoded, values->data, values->size, err);
    return nv_buffer_append(&draft->encoded, values->data, values->size, err);
}

/* Reduces `indices`, which are below `limit`, to one of each. */
static nv_status keep_distinct(uint32_t *indices, size_t *count, size_t limit, nv_buffer *scratch, nv_error *err)
{
    NV_TRY(nv_buffer_reset_to(scratch, limit, err));
    uint8_t *used = memset(scratch->data, 0, limit);
    for (size_t i = 0, end = *count; i < end; i++)
        used[indices[i]] = 1;
    size_t distinct = 0;
    for (size_t i = 0; i < limit; i++) {
        indices[distinct] = (uint32_t)i;
        distinct += used[i];
    }
    *count = distinct;
    return NV_OK;
}

static nv_status encode_indices(parquet_column_writer *writer, parquet_draft *draft, nv_error *err)
{
    uint32_t *indices = (uint32_t *)writer->values.data;
    size_t count = writer->value_count;
    uint8_t width = (uint8_t)index_width(writer);
    draft->page.encoding = PARQUET_RLE_DICTIONARY;
    NV_TRY(nv_buffer_append(&draft->encoded, &width, 1, err));
    NV_TRY(rle_encode_indices(&draft->encoded, indices, count, width, err));

    /* Bounds need each value only once, but NaNs have to be counted. */
    parquet_dictionary dictionary = parquet_dictionary_builder_view(&writer->dictionary);
    parquet_physical physical = writer->options->node->type.physical;
    g_auto(nv_buffer) scratch = {.budget = writer->values.budget};
    if (physical != PARQUET_FLOAT && physical != PARQUET_DOUBLE && count > 0)
        NV_TRY(keep_distinct(indices, &count, dictionary.values.count, &scratch, err));
    scratch.size = 0;
    NV_TRY(parquet_dictionary_gather(&scratch, &dictionary, indices, count, err));
    return observe(writer, draft, (parquet_values){scratch.data, scratch.size, count}, err);
}

static nv_status close_page(parquet_column_writer *writer, nv_error *err)
{
    if (writer->entry_count == 0)
        return NV_OK;
    if (writer->entry_count > INT32_MAX)
        return nv_fail(err, NV_UNSUPPORTED, "a row has more than 2 billion values");
    if (writer->mode == TRYING_DICTIONARY && writer->value_count > 0) {
        if (dictionary_pays(writer))
            writer->mode = WRITING_DICTIONARY;
        else
            NV_TRY(abandon_dictionary(writer, err));
    }

    const parquet_node *node = writer->options->node;
    parquet_draft *draft = parquet_page_compressor_draft(&writer->compressor);
    parquet_page *page = &draft->page;
    page->kind = writer->options->v2_pages ? PARQUET_DATA_PAGE_V2 : PARQUET_DATA_PAGE;
    page->entry_count = (int32_t)writer->entry_count;
    page->row_count = (int32_t)writer->row_count;
    page->null_count = (int32_t)(writer->entry_count - writer->value_count);
    draft->summary.statistics.null_count = page->null_count;
    nv_buffer *out = &draft->encoded;
    NV_TRY(encode_levels(writer, out, &page->repetitions_size, &writer->repetitions, node->repetition_level, err));
    NV_TRY(encode_levels(writer, out, &page->definitions_size, &writer->definitions, node->definition_level, err));
    NV_TRY(writer->mode == WRITING_PLAIN ? encode_plain(writer, draft, err) : encode_indices(writer, draft, err));

    writer->entry_count = writer->row_count = writer->value_count = writer->plain_size = 0;
    writer->definitions.size = writer->repetitions.size = writer->values.size = 0;
    NV_TRY(parquet_page_compressor_submit(&writer->compressor, err));
    return dictionary_is_full(writer) ? turn_to_plain(writer, err) : NV_OK;
}

static nv_status add_levels(parquet_column_writer *writer, const parquet_batch *batch, nv_error *err)
{
    const parquet_node *node = writer->options->node;
    size_t count = batch->entry_count;
    if (batch->repetitions)
        NV_TRY(nv_buffer_append(&writer->repetitions, batch->repetitions, count, err));
    if (node->definition_level == 0)
        return NV_OK;
    if (batch->definitions)
        return nv_buffer_append(&writer->definitions, batch->definitions, count, err);
    NV_TRY(nv_buffer_reserve(&writer->definitions, count, err));
    memset(writer->definitions.data + writer->definitions.size, node->definition_level, count);
    writer->definitions.size += count;
    return NV_OK;
}

static nv_status add_indices(parquet_column_writer *writer, const parquet_batch *batch, nv_error *err)
{
    size_t count = batch->values.count;
    NV_TRY(nv_buffer_reserve(&writer->values, count * sizeof(uint32_t), err));
    uint32_t *out = (uint32_t *)(writer->values.data + writer->values.size);
    writer->values.size += count * sizeof(uint32_t);
    if (!batch->indices) {
        writer->plain_size += batch->values.size;
        return parquet_dictionary_builder_encode(&writer->dictionary, out, batch->values, err);
    }
    const parquet_values *source = &batch->dictionary->values;
    writer->plain_size += count * source->size / source->count;
    if (writer->remap.size == 0) {
        NV_TRY(nv_buffer_reset_to(&writer->remap, source->count * sizeof(uint32_t), err));
        memset(writer->remap.data, 0xff, writer->remap.size);
    }
    return parquet_dictionary_builder_merge(&writer->dictionary, out, batch->dictionary, (uint32_t *)writer->remap.data,
                                            batch->indices, count, err);
}

static nv_status add_plain(parquet_column_writer *writer, const parquet_batch *batch, nv_error *err)
{
    if (batch->indices)
        NV_TRY(parquet_dictionary_gather(&writer->values, batch->dictionary, batch->indices, batch->values.count, err));
    else
        NV_TRY(nv_buffer_append(&writer->values, batch->values.data, batch->values.size, err));
    writer->plain_size = writer->values.size;
    return NV_OK;
}

nv_status parquet_column_writer_add(parquet_column_writer *writer, const parquet_batch *batch, nv_error *err)
{
    if (batch->entry_count == 0)
        return NV_OK;
    if (writer->mode == ADOPTED_DICTIONARY)
        writer->mode = WRITING_PLAIN;
    bool begins_row = !batch->repetitions || batch->repetitions[0] == 0;
    if (begins_row && page_is_full(writer))
        NV_TRY(close_page(writer, err));

    size_t size_before = writer->plain_size;
    NV_TRY(add_levels(writer, batch, err));
    if (batch->values.count > 0)
        NV_TRY(writer->mode == WRITING_PLAIN ? add_plain(writer, batch, err) : add_indices(writer, batch, err));
    writer->entry_count += batch->entry_count;
    writer->row_count += batch->row_count;
    writer->value_count += batch->values.count;
    writer->rows_seen += batch->row_count;
    writer->bytes_seen += writer->plain_size - size_before;
    return NV_OK;
}

nv_status parquet_column_writer_adopt(parquet_column_writer *writer, const parquet_page *page, nv_error *err)
{
    g_assert(parquet_column_writer_is_empty(writer));
    writer->mode = ADOPTED_DICTIONARY;
    return parquet_chunk_builder_set_dictionary(&writer->chunk, page, err);
}

nv_status parquet_column_writer_splice(parquet_column_writer *writer, const parquet_page *page, int64_t row_count,
                                       const parquet_statistics *statistics, nv_error *err)
{
    g_assert(page->encoding == PARQUET_PLAIN || writer->mode == ADOPTED_DICTIONARY);
    NV_TRY(close_page(writer, err));
    NV_TRY(parquet_page_compressor_drain(&writer->compressor, err));
    if (page->encoding == PARQUET_PLAIN)
        NV_TRY(turn_to_plain(writer, err));
    return parquet_chunk_builder_add_page(&writer->chunk, page, row_count, statistics, err);
}

nv_status parquet_column_writer_pause(parquet_column_writer *writer, nv_error *err)
{
    NV_TRY(parquet_page_compressor_drain(&writer->compressor, err));
    parquet_page_compressor_release(&writer->compressor);
    if (writer->entry_count == 0)
        release_page(writer);
    return NV_OK;
}

nv_status parquet_column_writer_settle(parquet_column_writer *writer, nv_error *err)
{
    NV_TRY(close_page(writer, err));
    if (writer->dictionary.count > 0) {
        g_auto(nv_buffer) stored = {.budget = writer->values.budget};
        parquet_page page;
        parquet_values values = parquet_dictionary_builder_view(&writer->dictionary).values;
        NV_TRY(parquet_page_compressor_dictionary(&writer->compressor, &page, &stored, values, err));
        writer->measured_dictionary = values.size;
        writer->measured_stored = stored.size;
    }
    return parquet_column_writer_pause(writer, err);
}

nv_status parquet_column_writer_finish(parquet_column_writer *writer, nv_error *err)
{
    writer->expected_rows = 0;
    if (writer->mode == TRYING_DICTIONARY && writer->value_count == 0)
        NV_TRY(turn_to_plain(writer, err));
    NV_TRY(close_page(writer, err));
    NV_TRY(turn_to_plain(writer, err));
    return parquet_column_writer_pause(writer, err);
}

parquet_size parquet_column_writer_size(const parquet_column_writer *writer)
{
    const parquet_chunk_builder *chunk = &writer->chunk;
    size_t dictionary = writer->dictionary.values.size;
    size_t open_page = open_page_size(writer);
    size_t stored_dictionary = dictionary;
    if (writer->mode == TRYING_DICTIONARY) {
        open_page = MIN(open_page, dictionary + packed_indices_size(writer));
        dictionary = stored_dictionary = 0;
    } else if (writer->measured_dictionary > 0) {
        stored_dictionary = dictionary * writer->measured_stored / writer->measured_dictionary;
    }
    int64_t finished = chunk->dictionary_size + chunk->data_size;
    size_t buffers = writer->values.capacity + writer->definitions.capacity + writer->repetitions.capacity +
                     writer->remap.capacity + chunk->bloom_filter.capacity + chunk->pages.capacity +
                     chunk->bounds.capacity + parquet_dictionary_builder_memory(&writer->dictionary);
    return (parquet_size){
        .stored =
            finished + (int64_t)(stored_dictionary + parquet_page_compressor_estimate(&writer->compressor, open_page)),
        .uncompressed = chunk->uncompressed_size + (int64_t)(dictionary + open_page),
        .metadata = (int64_t)parquet_chunk_builder_metadata_size(chunk),
        .memory = finished + (int64_t)buffers,
    };
}
