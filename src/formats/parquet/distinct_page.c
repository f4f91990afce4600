#include "formats/parquet/distinct_page.h"

#include "formats/parquet/rle.h"

static bool counts_from_zero(nv_cursor *in, size_t count)
{
    unsigned width = nv_cursor_u8(in);
    rle_decoder runs = rle_decoder_over(nv_cursor_take(in, nv_cursor_left(in)), width);
    uint32_t indices[PARQUET_BATCH_ENTRIES + NV_BUFFER_SLACK];
    uint32_t differences = width > 32;
    for (size_t done = 0; done < count && !differences; done += PARQUET_BATCH_ENTRIES) {
        uint32_t taken = (uint32_t)MIN(count - done, PARQUET_BATCH_ENTRIES);
        if (!rle_decode_indices(&runs, indices, taken))
            return false;
        for (uint32_t i = 0; i < taken; i++)
            differences |= indices[i] ^ ((uint32_t)done + i);
    }
    return !differences;
}

nv_status parquet_distinct_page_find(bool *found, parquet_page *data, const parquet_page *dictionary,
                                     const parquet_node *column, codec_kind codec, nv_buffer *body, nv_error *err)
{
    size_t count = (size_t)data->entry_count;
    uint8_t defined = column->definition_level;
    *found = false;
    if (!parquet_page_has_data(data) || data->encoding != PARQUET_RLE_DICTIONARY || data->repetitions_size != 0 ||
        dictionary->encoding != PARQUET_PLAIN || dictionary->entry_count != data->entry_count ||
        column->type.physical == PARQUET_BOOLEAN || (defined && data->definition_encoding != PARQUET_RLE) ||
        MAX(dictionary->stored_size, dictionary->uncompressed_size) > INT32_MAX / 2 ||
        data->uncompressed_size > INT32_MAX / 2)
        return NV_OK;

    g_auto(nv_buffer) scratch = {.budget = body->budget};
    nv_bytes decompressed;
    NV_TRY(parquet_page_check(data, codec, err));
    NV_TRY(parquet_page_decompress(&decompressed, data, codec, &scratch, err));
    nv_cursor in = nv_cursor_over(decompressed);
    bool sized = data->kind == PARQUET_DATA_PAGE && defined;
    nv_bytes levels = nv_cursor_take(&in, sized ? nv_cursor_u32(&in) : (uint32_t)data->definitions_size);
    rle_decoder definitions = rle_decoder_over(levels, rle_width_of(defined));
    if ((defined && !rle_skip_repeated(&definitions, defined, count)) || !counts_from_zero(&in, count))
        return NV_OK;

    body->size = 0;
    NV_TRY(nv_buffer_append(body, levels.data, levels.size, err));
    NV_TRY(nv_buffer_append(body, dictionary->body, (size_t)dictionary->stored_size, err));
    *data = (parquet_page){
        .kind = PARQUET_DATA_PAGE_V2,
        .encoding = PARQUET_PLAIN,
        .uncompressed_size = (int32_t)levels.size + dictionary->uncompressed_size,
        .stored_size = (int32_t)body->size,
        .entry_count = data->entry_count,
        .has_crc = dictionary->has_crc,
        .crc = dictionary->has_crc ? codec_crc32(nv_buffer_bytes(body)) : 0,
        .statistics = data->statistics,
        .definition_encoding = PARQUET_RLE,
        .repetition_encoding = PARQUET_RLE,
        .row_count = data->entry_count,
        .definitions_size = (int32_t)levels.size,
        .body = body->data,
    };
    *found = true;
    return NV_OK;
}
