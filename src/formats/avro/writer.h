/* Writes an Avro container file. The caller encodes each record as its schema says, and takes finished bytes out of
 * `output` whenever it likes. */
#pragma once

#include "formats/avro/container.h"

typedef struct {
    const char *schema; /* JSON */
    const avro_header_entry *header;
    size_t header_count;
    codec_kind codec; /* one that Avro has */
    int level;
} avro_writer_settings;

typedef struct {
    nv_buffer output;

    /* The writer's own. */
    nv_buffer block;
    nv_buffer packed;
    int64_t records_in_block;
    int64_t header_size;
    int64_t unpacked_size; /* of the finished blocks */
    int64_t packed_size;
    codec_kind codec;
    int level;
    uint64_t sync[2];
    nv_error failure; /* of a put, kept for the end of the record */
} avro_writer;

/* Puts the header in `output`. The writer must be cleared even after a failure. */
NV_MUST_USE nv_status avro_writer_open(avro_writer *writer, const avro_writer_settings *settings, nv_budget *budget,
                                       nv_error *err);
void avro_writer_clear(avro_writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(avro_writer, avro_writer_clear)

/* Bytes as they are: a fixed, a float or a double. */
static inline void avro_put_raw(avro_writer *writer, nv_bytes bytes)
{
    nv_buffer *block = &writer->block;
    if (bytes.size > 0 && nv_buffer_reserve(block, bytes.size, &writer->failure) == NV_OK) {
        memcpy(block->data + block->size, bytes.data, bytes.size);
        block->size += bytes.size;
    }
}

/* An int, a long, a union's branch, or the length of an array's block. */
static inline void avro_put_integer(avro_writer *writer, int64_t number)
{
    nv_buffer *block = &writer->block;
    if (nv_buffer_reserve(block, NV_VARINT_MAX, &writer->failure) == NV_OK)
        block->size += nv_store_varint(block->data + block->size, nv_zigzag(number));
}

static inline void avro_put_boolean(avro_writer *writer, bool truth)
{
    avro_put_raw(writer, nv_bytes_of(&(uint8_t){truth}, 1));
}

/* Bytes or a string. */
static inline void avro_put_bytes(avro_writer *writer, nv_bytes bytes)
{
    avro_put_integer(writer, (int64_t)bytes.size);
    avro_put_raw(writer, bytes);
}

/* The branch of a union of null and one other type. Returns `present`, for `if (avro_put_present(...)) put it`. */
static inline bool avro_put_present(avro_writer *writer, bool present)
{
    avro_put_integer(writer, present);
    return present;
}

static inline void avro_put_optional_bytes(avro_writer *writer, nv_bytes bytes)
{
    if (avro_put_present(writer, bytes.data != NULL))
        avro_put_bytes(writer, bytes);
}

/* An array is its length, its items, and then this; an empty one is this alone. */
static inline void avro_put_array_end(avro_writer *writer)
{
    avro_put_integer(writer, 0);
}

/* Reports any failure of the puts before it, and moves a full block to `output`. */
NV_MUST_USE nv_status avro_writer_end_record(avro_writer *writer, nv_error *err);
/* Moves the last block to `output`. */
NV_MUST_USE nv_status avro_writer_flush(avro_writer *writer, nv_error *err);
/* The length of the whole file: exact after a flush, and an estimate before. */
int64_t avro_writer_size(const avro_writer *writer);
