/* Reads an Avro container file that is in memory, one block at a time. */
#pragma once

#include "formats/avro/container.h"
#include "formats/avro/decode.h"

typedef struct {
    const avro_type *schema;

    /* The reader's own. */
    nv_arena *arena;
    avro_header_entry *header;
    size_t header_count;
    codec_kind codec;
    nv_bytes sync;
    nv_cursor blocks;
    nv_buffer unpacked;
    nv_cursor records;
    int64_t left_in_block;
    int64_t record_number;
} avro_reader;

/* Reads the header. `file` must outlive the reader, which must be cleared even after a failure. */
NV_MUST_USE nv_status avro_reader_open(avro_reader *reader, nv_bytes file, avro_schema_cache *cache, nv_budget *budget,
                                       nv_error *err);
void avro_reader_clear(avro_reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(avro_reader, avro_reader_clear)

/* Absent when the header lacks the key. */
nv_bytes avro_reader_header(const avro_reader *reader, const char *key);
/* Yields a cursor at the next record, or NULL after the last. The caller decodes exactly one value of `schema` from it;
 * views into it last until the next call. */
NV_MUST_USE nv_status avro_reader_next(avro_reader *reader, nv_cursor **record, nv_error *err);
/* NV_CORRUPT when decoding the current record has failed its cursor. */
NV_MUST_USE nv_status avro_reader_check(const avro_reader *reader, nv_error *err);
