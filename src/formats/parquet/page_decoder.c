#include "formats/parquet/page_decoder.h"

#include "formats/parquet/kernels.h"
#include "formats/parquet/rle.h"
#include "formats/parquet/transcode.h"

typedef enum { PLAIN_VALUES, BOOLEAN_VALUES, DICTIONARY_INDICES } value_form;

struct parquet_page_decoder {
    const parquet_node *column;
    codec_kind codec;
    size_t width;
    nv_buffer page;
    nv_buffer transcoded;
    nv_buffer dictionary_page;
    nv_buffer dictionary_offsets;
    parquet_dictionary dictionary;
    bool has_dictionary;

    size_t left;
    rle_decoder definitions;
    rle_decoder repetitions;
    nv_buffer legacy_definitions;
    nv_buffer legacy_repetitions;
    value_form form;
    nv_cursor plain;
    rle_decoder runs;

    /* Repetition levels are decoded ahead, to see where rows end. */
    size_t ahead_start;
    size_t ahead_count;
    uint8_t repetition_levels[PARQUET_BATCH_ENTRIES + NV_BUFFER_SLACK];
    uint8_t definition_levels[PARQUET_BATCH_ENTRIES + NV_BUFFER_SLACK];
    uint32_t indices[PARQUET_BATCH_ENTRIES + NV_BUFFER_SLACK];
};

nv_status parquet_page_decoder_new(parquet_page_decoder **out, nv_budget *budget, nv_error *err)
{
    NV_TRY(nv_budget_charge(budget, sizeof(parquet_page_decoder), err));
    parquet_page_decoder *decoder = g_new0(parquet_page_decoder, 1);
    decoder->page.budget = decoder->transcoded.budget = budget;
    decoder->dictionary_page.budget = decoder->dictionary_offsets.budget = budget;
    decoder->legacy_definitions.budget = decoder->legacy_repetitions.budget = budget;
    *out = decoder;
    return NV_OK;
}

void parquet_page_decoder_free(parquet_page_decoder *decoder)
{
    if (!decoder)
        return;
    nv_budget_release(decoder->page.budget, sizeof *decoder);
    nv_buffer_free(&decoder->page);
    nv_buffer_free(&decoder->transcoded);
    nv_buffer_free(&decoder->dictionary_page);
    nv_buffer_free(&decoder->dictionary_offsets);
    nv_buffer_free(&decoder->legacy_definitions);
    nv_buffer_free(&decoder->legacy_repetitions);
    g_free(decoder);
}

void parquet_page_decoder_begin_chunk(parquet_page_decoder *decoder, const parquet_node *column, codec_kind codec)
{
    decoder->column = column;
    decoder->codec = codec;
    decoder->width = parquet_type_width(&column->type);
    decoder->has_dictionary = false;
    decoder->left = 0;
}

size_t parquet_page_decoder_left(const parquet_page_decoder *decoder)
{
    return decoder->left;
}

static nv_status fail_corrupt(nv_error *err, const char *part)
{
    return nv_fail(err, NV_CORRUPT, "the %s of a page are corrupt", part);
}

static nv_status open_dictionary(parquet_page_decoder *decoder, const parquet_page *page, nv_error *err)
{
    if (page->encoding != PARQUET_PLAIN || decoder->column->type.physical == PARQUET_BOOLEAN)
        return nv_fail(err, NV_UNSUPPORTED, "a dictionary page has a form that neve cannot read");
    /* Always into a buffer of its own, since the dictionary outlasts the page's bytes. */
    NV_TRY(nv_buffer_reset_to(&decoder->dictionary_page, (size_t)page->uncompressed_size, err));
    NV_TRY(codec_decompress(decoder->dictionary_page.data, decoder->dictionary_page.size, decoder->codec,
                            nv_bytes_of(page->body, (size_t)page->stored_size), err));
    nv_cursor in = nv_cursor_over(nv_buffer_bytes(&decoder->dictionary_page));
    parquet_values values;
    NV_TRY(parquet_values_take(&values, &in, (size_t)page->entry_count, decoder->width, err));
    NV_TRY(parquet_dictionary_index(&decoder->dictionary, values, decoder->width, &decoder->dictionary_offsets, err));
    decoder->has_dictionary = true;
    return NV_OK;
}

/* The deprecated BIT_PACKED levels run from the highest bit of each byte down. They are spread to a byte each. */
static nv_status open_legacy_levels(rle_decoder *out, nv_buffer *levels, nv_cursor *in, size_t count, unsigned width,
                                    nv_error *err)
{
    nv_bytes packed = nv_cursor_take(in, (count * width + 7) / 8);
    if (in->failed)
        return fail_corrupt(err, "levels");
    NV_TRY(nv_buffer_reset_to(levels, count, err));
    for (size_t i = 0, bit = 0; i < count; i++, bit += width)
        levels->data[i] = (uint8_t)(__builtin_bswap32(nv_load_u32(packed.data + bit / 8)) << bit % 8 >> (32 - width));
    *out = rle_decoder_over_packed(nv_buffer_bytes(levels), 8);
    return NV_OK;
}

static nv_status open_levels(parquet_page_decoder *decoder, const parquet_page *page, nv_cursor *in, bool repetitions,
                             nv_error *err)
{
    rle_decoder *out = repetitions ? &decoder->repetitions : &decoder->definitions;
    unsigned width = rle_width_of(repetitions ? decoder->column->repetition_level : decoder->column->definition_level);
    int32_t encoding = repetitions ? page->repetition_encoding : page->definition_encoding;
    size_t size = (size_t)(repetitions ? page->repetitions_size : page->definitions_size);
    if (page->kind == PARQUET_DATA_PAGE && width > 0) {
        if (encoding == PARQUET_BIT_PACKED)
            return open_legacy_levels(out, repetitions ? &decoder->legacy_repetitions : &decoder->legacy_definitions,
                                      in, (size_t)page->entry_count, width, err);
        if (encoding != PARQUET_RLE)
            return fail_corrupt(err, "levels");
        size = nv_cursor_u32(in);
    }
    *out = rle_decoder_over(nv_cursor_take(in, size), width);
    return in->failed ? fail_corrupt(err, "levels") : NV_OK;
}

/* A page without values may leave out even the headers of its encoding, so what is missing fails only when used. */
static nv_status open_values(parquet_page_decoder *decoder, const parquet_page *page, nv_cursor *in, nv_error *err)
{
    bool boolean = decoder->column->type.physical == PARQUET_BOOLEAN;
    decoder->form = boolean ? BOOLEAN_VALUES : PLAIN_VALUES;
    if (page->encoding == PARQUET_RLE_DICTIONARY) {
        unsigned width = nv_cursor_u8(in);
        if (width > 32)
            return fail_corrupt(err, "dictionary indices");
        decoder->form = DICTIONARY_INDICES;
        decoder->runs = rle_decoder_over(nv_cursor_take(in, nv_cursor_left(in)), width);
    } else if (boolean && page->encoding == PARQUET_RLE) {
        decoder->runs = rle_decoder_over(nv_cursor_take(in, nv_cursor_u32(in)), 1);
    } else if (boolean && page->encoding == PARQUET_PLAIN) {
        decoder->runs = rle_decoder_over_packed(nv_cursor_take(in, nv_cursor_left(in)), 1);
    } else if (boolean) {
        return nv_fail(err, NV_UNSUPPORTED, "a page of booleans uses encoding %d", page->encoding);
    } else if (page->encoding == PARQUET_PLAIN) {
        decoder->plain = *in;
    } else {
        NV_TRY(parquet_transcode(&decoder->transcoded, page->encoding, &decoder->column->type,
                                 nv_cursor_take(in, nv_cursor_left(in)), (size_t)page->entry_count, err));
        decoder->plain = nv_cursor_over(nv_buffer_bytes(&decoder->transcoded));
    }
    return NV_OK;
}

nv_status parquet_page_decoder_open(parquet_page_decoder *decoder, const parquet_page *page, nv_error *err)
{
    if (page->kind == PARQUET_DICTIONARY_PAGE)
        return open_dictionary(decoder, page, err);
    nv_bytes body;
    NV_TRY(parquet_page_decompress(&body, page, decoder->codec, &decoder->page, err));
    nv_cursor in = nv_cursor_over(body);
    NV_TRY(open_levels(decoder, page, &in, true, err));
    NV_TRY(open_levels(decoder, page, &in, false, err));
    NV_TRY(open_values(decoder, page, &in, err));
    decoder->left = (size_t)page->entry_count;
    decoder->ahead_start = decoder->ahead_count = 0;
    return NV_OK;
}

static bool decode_levels(rle_decoder *from, uint8_t *out, size_t count, uint8_t max_level)
{
    return rle_decode_bytes(from, out, count) && parquet_kernels_best()->largest_level(out, count) <= max_level;
}

static nv_status next_repetitions(parquet_page_decoder *decoder, parquet_batch *batch, size_t max_rows, nv_error *err)
{
    uint8_t *levels = decoder->repetition_levels;
    size_t count = MIN(decoder->left, PARQUET_BATCH_ENTRIES);
    memmove(levels, levels + decoder->ahead_start, decoder->ahead_count);
    if (!decode_levels(&decoder->repetitions, levels + decoder->ahead_count, count - decoder->ahead_count,
                       decoder->column->repetition_level))
        return fail_corrupt(err, "repetition levels");

    size_t rows = parquet_kernels_best()->count_level(levels, count, 0);
    size_t end = count;
    /* The last row in view may go on, so it waits for the next batch, unless it is all there is. */
    if (count < decoder->left && rows > (levels[0] == 0))
        max_rows = MIN(max_rows, rows - 1);
    while (rows > max_rows)
        rows -= levels[--end] == 0;

    decoder->ahead_start = end;
    decoder->ahead_count = count - end;
    *batch = (parquet_batch){.entry_count = end, .row_count = rows, .repetitions = levels};
    return NV_OK;
}

static nv_status next_values(parquet_page_decoder *decoder, parquet_batch *batch, size_t count, nv_error *err)
{
    const parquet_kernels *kernels = parquet_kernels_best();
    uint8_t *booleans = (uint8_t *)decoder->indices;
    if (count == 0)
        return NV_OK;
    switch (decoder->form) {
    case BOOLEAN_VALUES:
        batch->values = (parquet_values){booleans, count, count};
        return decode_levels(&decoder->runs, booleans, count, 1) ? NV_OK : fail_corrupt(err, "booleans");
    case DICTIONARY_INDICES:
        if (!decoder->has_dictionary || !rle_decode_indices(&decoder->runs, decoder->indices, count) ||
            kernels->largest_index(decoder->indices, count) >= decoder->dictionary.values.count)
            return fail_corrupt(err, "dictionary indices");
        batch->values.count = count;
        batch->indices = decoder->indices;
        batch->dictionary = &decoder->dictionary;
        return NV_OK;
    default: return parquet_values_take(&batch->values, &decoder->plain, count, decoder->width, err);
    }
}

nv_status parquet_page_decoder_next(parquet_page_decoder *decoder, parquet_batch *out, size_t max_rows, nv_error *err)
{
    size_t count = MIN(MIN(decoder->left, PARQUET_BATCH_ENTRIES), max_rows);
    *out = (parquet_batch){.entry_count = count, .row_count = count};
    if (decoder->column->repetition_level > 0)
        NV_TRY(next_repetitions(decoder, out, max_rows, err));
    count = out->entry_count;
    decoder->left -= count;

    uint8_t defined = decoder->column->definition_level;
    if (defined > 0 && !rle_skip_repeated(&decoder->definitions, defined, count)) {
        if (!decode_levels(&decoder->definitions, decoder->definition_levels, count, defined))
            return fail_corrupt(err, "definition levels");
        out->definitions = decoder->definition_levels;
        count = parquet_kernels_best()->count_level(out->definitions, count, defined);
    }
    return next_values(decoder, out, count, err);
}
