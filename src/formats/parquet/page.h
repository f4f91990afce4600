/* Page headers. */
#pragma once

#include "formats/codec.h"
#include "formats/parquet/statistics.h"

/* Numbered as in the file. */
enum { PARQUET_DATA_PAGE, PARQUET_INDEX_PAGE, PARQUET_DICTIONARY_PAGE, PARQUET_DATA_PAGE_V2 };
enum {
    PARQUET_PLAIN = 0,
    PARQUET_PLAIN_DICTIONARY = 2,
    PARQUET_RLE,
    PARQUET_BIT_PACKED,
    PARQUET_DELTA_BINARY_PACKED,
    PARQUET_DELTA_LENGTH_BYTE_ARRAY,
    PARQUET_DELTA_BYTE_ARRAY,
    PARQUET_RLE_DICTIONARY,
    PARQUET_BYTE_STREAM_SPLIT,
};

typedef struct {
    int32_t kind;
    int32_t encoding; /* of the values; PLAIN_DICTIONARY is read as its modern equal */
    int32_t uncompressed_size;
    int32_t stored_size;
    int32_t entry_count;
    bool has_crc;
    uint32_t crc;
    parquet_statistics statistics; /* read, but not written: the page index holds them */

    int32_t definition_encoding; /* v1 */
    int32_t repetition_encoding;

    int32_t row_count; /* v2 */
    int32_t null_count;
    int32_t definitions_size;
    int32_t repetitions_size;
    bool values_uncompressed;

    const uint8_t *body; /* `stored_size` bytes, and NV_BUFFER_SLACK more that may be read */
    nv_bytes head;       /* only in a page to be written: the first of the stored bytes, which `body` then lacks */
} parquet_page;

static inline bool parquet_page_has_data(const parquet_page *page)
{
    return page->kind == PARQUET_DATA_PAGE || page->kind == PARQUET_DATA_PAGE_V2;
}

/* Reads all but `body`. False if the header is cut short or malformed. */
NV_MUST_USE bool parquet_page_read_header(parquet_page *out, nv_cursor *in);
NV_MUST_USE nv_status parquet_page_write_header(nv_buffer *out, const parquet_page *page, nv_error *err);

/* Checks the checksum, if there is one (P5), and the codec's framing. */
NV_MUST_USE nv_status parquet_page_check(const parquet_page *page, codec_kind codec, nv_error *err);
/* Whether compressed bytes that no checksum covers hold a run of zeros, as a lost write leaves and a codec hardly ever
 * does. Only decoding the page can tell which it was. */
bool parquet_page_looks_wiped(const parquet_page *page, codec_kind codec);

/* About how long a reader takes over the page; see codec_decode_effort. */
double parquet_page_scan_effort(const parquet_page *page, codec_kind codec);

/* A v2 page can become a v1 page without being decompressed, if the codec lets its levels be put before its values. */
bool parquet_page_can_become_v1(const parquet_page *page, codec_kind codec);
/* Changes `*page`, which then points into `head` too. */
NV_MUST_USE nv_status parquet_page_become_v1(parquet_page *page, const parquet_node *column, codec_kind codec,
                                             nv_buffer *head, nv_error *err);
/* The body without compression, which points into `scratch` or the page itself. */
NV_MUST_USE nv_status parquet_page_decompress(nv_bytes *out, const parquet_page *page, codec_kind codec,
                                              nv_buffer *scratch, nv_error *err);
