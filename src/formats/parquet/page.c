#include "formats/parquet/page.h"

#include "formats/codec_effort.h"
#include "formats/codec_prepend.h"

enum { V1_FIELD = 5, DICTIONARY_FIELD = 7, V2_FIELD = 8 };

/* A dictionary page's header is the first two fields of this one. */
static void read_v1(parquet_page *page, nv_cursor *in)
{
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1: page->entry_count = thrift_i32(in, field.type); break;
        case 2: page->encoding = thrift_i32(in, field.type); break;
        case 3: page->definition_encoding = thrift_i32(in, field.type); break;
        case 4: page->repetition_encoding = thrift_i32(in, field.type); break;
        case 5: page->statistics = parquet_statistics_read(in, field.type); break;
        default: thrift_skip(in, field.type);
        }
    }
}

static void read_v2(parquet_page *page, nv_cursor *in)
{
    page->definition_encoding = page->repetition_encoding = PARQUET_RLE;
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1: page->entry_count = thrift_i32(in, field.type); break;
        case 2: page->null_count = thrift_i32(in, field.type); break;
        case 3: page->row_count = thrift_i32(in, field.type); break;
        case 4: page->encoding = thrift_i32(in, field.type); break;
        case 5: page->definitions_size = thrift_i32(in, field.type); break;
        case 6: page->repetitions_size = thrift_i32(in, field.type); break;
        case 7: page->values_uncompressed = !thrift_bool(in, field.type); break;
        case 8: page->statistics = parquet_statistics_read(in, field.type); break;
        default: thrift_skip(in, field.type);
        }
    }
}

static int details_field(int32_t kind)
{
    return kind == PARQUET_DATA_PAGE         ? V1_FIELD
           : kind == PARQUET_DICTIONARY_PAGE ? DICTIONARY_FIELD
           : kind == PARQUET_DATA_PAGE_V2    ? V2_FIELD
                                             : -1;
}

bool parquet_page_read_header(parquet_page *out, nv_cursor *in)
{
    *out = (parquet_page){
        .kind = -1, .uncompressed_size = -1, .stored_size = -1, .entry_count = -1, .statistics.null_count = -1};
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        if (field.id == 1 && out->kind < 0) {
            out->kind = thrift_i32(in, field.type);
        } else if (field.id == 2) {
            out->uncompressed_size = thrift_i32(in, field.type);
        } else if (field.id == 3) {
            out->stored_size = thrift_i32(in, field.type);
        } else if (field.id == 4) {
            out->has_crc = true;
            out->crc = (uint32_t)thrift_int(in, field.type);
        } else if (field.id != details_field(out->kind) || field.type != THRIFT_STRUCT) {
            thrift_skip(in, field.type);
        } else if (field.id == V2_FIELD) {
            read_v2(out, in);
        } else {
            read_v1(out, in);
        }
    }
    if (out->encoding == PARQUET_PLAIN_DICTIONARY)
        out->encoding = out->kind == PARQUET_DICTIONARY_PAGE ? PARQUET_PLAIN : PARQUET_RLE_DICTIONARY;
    int64_t levels = (int64_t)out->definitions_size + out->repetitions_size;
    return !in->failed && out->kind >= 0 && (out->entry_count >= 0 || details_field(out->kind) < 0) &&
           out->definitions_size >= 0 && out->repetitions_size >= 0 && levels <= out->stored_size &&
           levels <= out->uncompressed_size;
}

nv_status parquet_page_write_header(nv_buffer *out, const parquet_page *page, nv_error *err)
{
    thrift_writer writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_BARE);
    thrift_put_i32(&writer, 1, page->kind);
    thrift_put_i32(&writer, 2, page->uncompressed_size);
    thrift_put_i32(&writer, 3, page->stored_size);
    if (page->has_crc)
        thrift_put_i32(&writer, 4, (int32_t)page->crc);
    thrift_begin(&writer, details_field(page->kind));
    thrift_put_i32(&writer, 1, page->entry_count);
    if (page->kind == PARQUET_DATA_PAGE_V2) {
        thrift_put_i32(&writer, 2, page->null_count);
        thrift_put_i32(&writer, 3, page->row_count);
        thrift_put_i32(&writer, 4, page->encoding);
        thrift_put_i32(&writer, 5, page->definitions_size);
        thrift_put_i32(&writer, 6, page->repetitions_size);
        thrift_put_bool(&writer, 7, !page->values_uncompressed);
    } else {
        thrift_put_i32(&writer, 2, page->encoding);
    }
    if (page->kind == PARQUET_DATA_PAGE) {
        thrift_put_i32(&writer, 3, PARQUET_RLE);
        thrift_put_i32(&writer, 4, PARQUET_RLE);
    }
    thrift_end(&writer);
    thrift_end(&writer);
    return writer.status;
}

/* A v2 page's levels come first, and are never compressed (P5). */
static size_t levels_size(const parquet_page *page)
{
    return (size_t)page->definitions_size + (size_t)page->repetitions_size;
}

static nv_bytes compressed_part(const parquet_page *page)
{
    return nv_bytes_of(page->body + levels_size(page), (size_t)page->stored_size - levels_size(page));
}

nv_status parquet_page_check(const parquet_page *page, codec_kind codec, nv_error *err)
{
    if (page->has_crc && codec_crc32(nv_bytes_of(page->body, (size_t)page->stored_size)) != page->crc)
        return nv_fail(err, NV_CORRUPT, "a page is corrupt: its checksum does not match");
    return codec_check_framing((size_t)page->uncompressed_size - levels_size(page),
                               page->values_uncompressed ? CODEC_NONE : codec, compressed_part(page), err);
}

bool parquet_page_looks_wiped(const parquet_page *page, codec_kind codec)
{
    /* One word in each stride is read, which finds any 512 zeros in a row: a sector. */
    enum { STRIDE = 256, RUN = 128 };
    if (page->has_crc || codec == CODEC_NONE || page->values_uncompressed)
        return false;
    nv_bytes stored = compressed_part(page);
    for (size_t at = 0; at + RUN <= stored.size; at += STRIDE) {
        if (nv_load_u64(stored.data + at) == 0 && memcmp(stored.data + at, stored.data + at + 1, RUN - 1) == 0)
            return true;
    }
    return false;
}

double parquet_page_scan_effort(const parquet_page *page, codec_kind codec)
{
    const double per_entry = 3;
    const double per_byte = 0.6;
    return per_entry * page->entry_count + per_byte * page->uncompressed_size +
           codec_decode_effort(page->values_uncompressed ? CODEC_NONE : codec, compressed_part(page));
}

bool parquet_page_can_become_v1(const parquet_page *page, codec_kind codec)
{
    return (codec == CODEC_NONE || !page->values_uncompressed) && codec_can_prepend(codec, compressed_part(page)) &&
           MAX(page->stored_size, page->uncompressed_size) < INT32_MAX / 2;
}

nv_status parquet_page_become_v1(parquet_page *page, const parquet_node *column, codec_kind codec, nv_buffer *head,
                                 nv_error *err)
{
    g_auto(nv_buffer) levels = {.budget = head->budget};
    if (column->repetition_level > 0)
        NV_TRY(parquet_value_append(&levels, nv_bytes_of(page->body, (size_t)page->repetitions_size), 0, err));
    if (column->definition_level > 0)
        NV_TRY(parquet_value_append(
            &levels, nv_bytes_of(page->body + page->repetitions_size, (size_t)page->definitions_size), 0, err));
    size_t values_size = (size_t)page->uncompressed_size - levels_size(page);
    nv_bytes rest = compressed_part(page);
    head->size = 0;
    if (levels.size > 0)
        NV_TRY(codec_prepend(head, &rest, codec, nv_buffer_bytes(&levels), rest, values_size, err));

    *page = (parquet_page){
        .kind = PARQUET_DATA_PAGE,
        .encoding = page->encoding,
        .uncompressed_size = (int32_t)(levels.size + values_size),
        .stored_size = (int32_t)(head->size + rest.size),
        .entry_count = page->entry_count,
        .has_crc = page->has_crc,
        .crc = page->has_crc ? codec_crc32_continue(codec_crc32(nv_buffer_bytes(head)), rest) : 0,
        .head = nv_buffer_bytes(head),
        .body = rest.data,
    };
    return NV_OK;
}

nv_status parquet_page_decompress(nv_bytes *out, const parquet_page *page, codec_kind codec, nv_buffer *scratch,
                                  nv_error *err)
{
    if (codec == CODEC_NONE || page->values_uncompressed) {
        *out = nv_bytes_of(page->body, (size_t)page->stored_size);
        return NV_OK;
    }
    size_t levels = levels_size(page);
    NV_TRY(nv_buffer_reset_to(scratch, (size_t)page->uncompressed_size, err));
    memcpy(scratch->data, page->body, levels);
    *out = nv_buffer_bytes(scratch);
    return codec_decompress(scratch->data + levels, scratch->size - levels, codec, compressed_part(page), err);
}
