#include "formats/avro/reader.h"

#include <inttypes.h>

enum { MAX_BLOCK = 256 << 20 };

static const avro_type BYTES = {.kind = AVRO_BYTES};

static nv_status find_codec(avro_reader *reader, nv_error *err)
{
    nv_bytes name = avro_reader_header(reader, "avro.codec");
    if (!name.data)
        return NV_OK;
    for (reader->codec = CODEC_NONE; reader->codec <= CODEC_XZ; reader->codec++) {
        const char *known = avro_codec_name(reader->codec);
        if (known && nv_bytes_equal(name, nv_bytes_of_text(known)))
            return NV_OK;
    }
    return nv_fail(err, NV_UNSUPPORTED, "its Avro codec \"%.*s\" is unknown", (int)MIN(name.size, 40),
                   (const char *)name.data);
}

nv_status avro_reader_open(avro_reader *reader, nv_bytes file, avro_schema_cache *cache, nv_budget *budget,
                           nv_error *err)
{
    *reader = (avro_reader){.arena = nv_arena_new(budget), .blocks = nv_cursor_over(file), .unpacked.budget = budget};
    nv_cursor *cursor = &reader->blocks;
    if (!nv_bytes_equal(nv_cursor_take(cursor, AVRO_MAGIC_SIZE), nv_bytes_of_text(AVRO_MAGIC)))
        return nv_fail(err, NV_CORRUPT, "%s", file.size == 0 ? "it is empty" : "it is not an Avro file");
    for (avro_items items = {0}; avro_next_item(cursor, &items);) {
        avro_header_entry *entry = NV_ARENA_PUSH(reader->arena, reader->header, reader->header_count);
        entry->key = avro_read_text(cursor, &BYTES, reader->arena);
        entry->value = avro_read_bytes(cursor, &BYTES);
    }
    reader->sync = nv_cursor_take(cursor, AVRO_SYNC_SIZE);
    if (cursor->failed)
        return nv_fail(err, NV_CORRUPT, "its Avro header is truncated or corrupt");

    NV_TRY(find_codec(reader, err));
    nv_bytes schema = avro_reader_header(reader, "avro.schema");
    if (!schema.data)
        return nv_fail(err, NV_CORRUPT, "its Avro header has no schema");
    return avro_schema_cache_parse(&reader->schema, cache, schema, reader->arena, err);
}

void avro_reader_clear(avro_reader *reader)
{
    nv_buffer_free(&reader->unpacked);
    nv_arena_free(reader->arena);
}

nv_bytes avro_reader_header(const avro_reader *reader, const char *key)
{
    for (size_t i = 0; i < reader->header_count; i++) {
        if (strcmp(reader->header[i].key, key) == 0)
            return reader->header[i].value;
    }
    return (nv_bytes){0};
}

static nv_status unpack_block(avro_reader *reader, nv_bytes *block, nv_error *err)
{
    if (reader->codec == CODEC_NONE)
        return NV_OK;
    size_t trailer = reader->codec == CODEC_SNAPPY ? AVRO_CRC_SIZE : 0;
    if (block->size < trailer)
        return nv_fail(err, NV_CORRUPT, "a block lacks its checksum");
    nv_bytes packed = nv_bytes_of(block->data, block->size - trailer);
    NV_TRY(codec_decompress_unsized(&reader->unpacked, MAX_BLOCK, reader->codec, packed, err));
    *block = nv_buffer_bytes(&reader->unpacked);
    if (trailer && __builtin_bswap32(nv_load_u32(packed.data + packed.size)) != codec_crc32(*block))
        return nv_fail(err, NV_CORRUPT, "a block fails its checksum");
    return NV_OK;
}

static nv_status load_block(avro_reader *reader, nv_error *err)
{
    reader->left_in_block = nv_cursor_zigzag(&reader->blocks);
    nv_bytes block = avro_read_bytes(&reader->blocks, &BYTES);
    nv_bytes sync = nv_cursor_take(&reader->blocks, AVRO_SYNC_SIZE);
    if (reader->blocks.failed)
        return nv_fail(err, NV_CORRUPT, "it is truncated within a block");
    if (!nv_bytes_equal(sync, reader->sync))
        return nv_fail(err, NV_CORRUPT, "a block does not end with the file's sync marker");
    if (block.size > 0)
        NV_TRY(unpack_block(reader, &block, err));
    if ((uint64_t)reader->left_in_block > block.size)
        return nv_fail(err, NV_CORRUPT, "a block counts more records than it can hold");
    reader->records = nv_cursor_over(block);
    return NV_OK;
}

nv_status avro_reader_next(avro_reader *reader, nv_cursor **record, nv_error *err)
{
    *record = NULL;
    NV_TRY(avro_reader_check(reader, err));
    while (reader->left_in_block == 0) {
        if (nv_cursor_left(&reader->records) > 0)
            return nv_fail(err, NV_CORRUPT, "a block holds more than the records that it counts");
        if (nv_cursor_left(&reader->blocks) == 0)
            return NV_OK;
        NV_TRY(load_block(reader, err));
    }
    reader->left_in_block--;
    reader->record_number++;
    *record = &reader->records;
    return NV_OK;
}

nv_status avro_reader_check(const avro_reader *reader, nv_error *err)
{
    if (reader->records.failed)
        return nv_fail(err, NV_CORRUPT, "record %" PRId64 " is corrupt", reader->record_number);
    return NV_OK;
}
