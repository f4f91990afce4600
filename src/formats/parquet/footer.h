/* Reading a file's footer. */
#pragma once

#include "formats/codec.h"
#include "formats/parquet/statistics.h"

#define PARQUET_MAGIC "PAR1"
enum { PARQUET_MAGIC_SIZE = 4, PARQUET_TAIL_SIZE = 8 };

typedef struct {
    int64_t offset;
    int64_t size; /* 0 if absent */
} parquet_extent;

typedef struct {
    int32_t codec; /* as stored; see parquet_codec_from_number */
    int64_t entry_count;
    int64_t uncompressed_size;
    parquet_extent pages;
    parquet_extent column_index;
    parquet_extent offset_index;
    parquet_statistics statistics;
} parquet_chunk;

typedef struct {
    int64_t first_position; /* of its rows in the file */
    int64_t row_count;
    parquet_chunk *chunks; /* one for each column */
} parquet_row_group;

/* Every extent has been checked to lie within the file. */
typedef struct {
    parquet_schema schema;
    int64_t row_count;
    parquet_row_group *row_groups;
    size_t row_group_count;
    /* For each column, whether the writer is known to state true bounds and counts, in the type's own order (P12). */
    const bool *trusted;
} parquet_footer;

/* From the last PARQUET_TAIL_SIZE bytes of a file, the size of its footer with them. Encrypted files are NV_REFUSED. */
NV_MUST_USE nv_status parquet_footer_size(size_t *out, nv_bytes tail, int64_t file_size, nv_error *err);
/* `bytes` are the last parquet_footer_size bytes of the file. `*out` points into them, and into `arena`. */
NV_MUST_USE nv_status parquet_footer_read(parquet_footer *out, nv_bytes bytes, int64_t file_size, nv_arena *arena,
                                          nv_error *err);

NV_MUST_USE nv_status parquet_codec_from_number(codec_kind *out, int32_t number, nv_error *err);
int32_t parquet_codec_number(codec_kind codec);
