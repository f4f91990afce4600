#include "formats/parquet/chunk_builder.h"

#include "formats/parquet/bloom.h"
#include "formats/parquet/footer.h"

enum { INDEX_BOUND_LIMIT = 64 };
enum { UNORDERED, ASCENDING, DESCENDING };

typedef struct {
    int64_t size;
    int64_t first_row;
    int64_t null_count;
    bool has_bounds;
    size_t bounds_at; /* in `bounds`: the least, then the greatest */
    size_t min_size;
    size_t max_size;
} page_record;

void parquet_chunk_builder_init(parquet_chunk_builder *chunk, const parquet_column_options *options, nv_spool *spool,
                                nv_budget *budget)
{
    *chunk = (parquet_chunk_builder){.options = options, .spool = spool};
    chunk->dictionary_pieces.budget = chunk->data_pieces.budget = chunk->bloom_filter.budget = budget;
    chunk->pages.budget = chunk->bounds.budget = chunk->header.budget = budget;
    parquet_summary_init(&chunk->summary, &options->node->type, budget);
}

void parquet_chunk_builder_clear(parquet_chunk_builder *chunk)
{
    nv_buffer_free(&chunk->dictionary_pieces);
    nv_buffer_free(&chunk->data_pieces);
    nv_buffer_free(&chunk->bloom_filter);
    nv_buffer_free(&chunk->pages);
    nv_buffer_free(&chunk->bounds);
    nv_buffer_free(&chunk->header);
    parquet_summary_free(&chunk->summary);
    parquet_chunk_builder_init(chunk, chunk->options, chunk->spool, chunk->pages.budget);
}

/* Adds the bytes that the page takes in the file to `*size`. */
static nv_status store_page(parquet_chunk_builder *chunk, nv_buffer *pieces, int64_t *size, const parquet_page *page,
                            nv_error *err)
{
    chunk->header.size = 0;
    NV_TRY(parquet_page_write_header(&chunk->header, page, err));
    NV_TRY(nv_spool_append(chunk->spool, pieces, nv_buffer_bytes(&chunk->header), err));
    NV_TRY(nv_spool_append(chunk->spool, pieces, page->head, err));
    NV_TRY(nv_spool_append(chunk->spool, pieces, nv_bytes_of(page->body, (size_t)page->stored_size - page->head.size),
                           err));
    *size += (int64_t)chunk->header.size + page->stored_size;
    chunk->uncompressed_size += (int64_t)chunk->header.size + page->uncompressed_size;
    return NV_OK;
}

nv_status parquet_chunk_builder_set_dictionary(parquet_chunk_builder *chunk, const parquet_page *page, nv_error *err)
{
    g_assert(chunk->dictionary_size == 0);
    return store_page(chunk, &chunk->dictionary_pieces, &chunk->dictionary_size, page, err);
}

static nv_status keep_bound(parquet_chunk_builder *chunk, size_t *size, nv_bytes bound, bool upper, nv_error *err)
{
    uint8_t room[PARQUET_BOUND_ROOM];
    nv_bytes stored = parquet_stored_bound(room, &chunk->options->node->type, bound, upper, INDEX_BOUND_LIMIT);
    *size = stored.size;
    return nv_buffer_append(&chunk->bounds, stored.data, stored.size, err);
}

nv_status parquet_chunk_builder_add_page(parquet_chunk_builder *chunk, const parquet_page *page, int64_t row_count,
                                         const parquet_statistics *statistics, nv_error *err)
{
    page_record record = {
        .first_row = chunk->row_count,
        .null_count = statistics->null_count,
        .has_bounds = statistics->min.data != NULL,
        .bounds_at = chunk->bounds.size,
    };
    NV_TRY(store_page(chunk, &chunk->data_pieces, &record.size, page, err));
    if (record.has_bounds) {
        NV_TRY(keep_bound(chunk, &record.min_size, statistics->min, false, err));
        NV_TRY(keep_bound(chunk, &record.max_size, statistics->max, true, err));
    }
    NV_TRY(nv_buffer_append(&chunk->pages, &record, sizeof record, err));
    chunk->data_size += record.size;
    chunk->entry_count += page->entry_count;
    chunk->row_count += row_count;
    g_assert(page->encoding == PARQUET_PLAIN || chunk->plain_pages == 0);
    *(page->encoding == PARQUET_PLAIN ? &chunk->plain_pages : &chunk->dictionary_encoded_pages) += 1;
    return parquet_summary_add(&chunk->summary, statistics, err);
}

nv_status parquet_chunk_builder_observe(parquet_chunk_builder *chunk, parquet_values values, nv_error *err)
{
    if (chunk->options->bloom_error_rate == 0 || values.count == 0)
        return NV_OK;
    return parquet_bloom_add(&chunk->bloom_filter, chunk->options, values, err);
}

static size_t page_count(const parquet_chunk_builder *chunk)
{
    return chunk->pages.size / sizeof(page_record);
}

static const page_record *page_at(const parquet_chunk_builder *chunk, size_t index)
{
    return (const page_record *)chunk->pages.data + index;
}

static nv_bytes page_bound(const parquet_chunk_builder *chunk, const page_record *page, bool upper)
{
    if (!page->has_bounds)
        return nv_bytes_of("", 0);
    const uint8_t *min = chunk->bounds.data + page->bounds_at;
    return upper ? nv_bytes_of(min + page->min_size, page->max_size) : nv_bytes_of(min, page->min_size);
}

size_t parquet_chunk_builder_metadata_size(const parquet_chunk_builder *chunk)
{
    enum { PER_CHUNK = 80, PER_PAGE = 16 };
    const parquet_statistics *statistics = &chunk->summary.statistics;
    return PER_CHUNK + strlen(chunk->options->node->name) + MIN(statistics->min.size, PARQUET_BOUND_ROOM) +
           MIN(statistics->max.size, PARQUET_BOUND_ROOM) + chunk->bounds.size + PER_PAGE * page_count(chunk);
}

/* Bounds that leave out NaNs mislead readers that order NaN above every number. Iceberg's Java readers order UUIDs as
 * two signed numbers (R10), so those have bounds only where both orders agree. */
static bool bounds_are_safe(const parquet_chunk_builder *chunk)
{
    const parquet_statistics *statistics = &chunk->summary.statistics;
    return statistics->nan_count == 0 && !parquet_type_is_spatial(&chunk->options->node->type) &&
           (chunk->options->node->type.annotation != PARQUET_UUID || nv_bytes_equal(statistics->min, statistics->max));
}

static void write_path(thrift_writer *writer, const parquet_node *node, size_t below)
{
    if (!node->parent) {
        thrift_put_list(writer, 3, THRIFT_BINARY, below);
        return;
    }
    write_path(writer, node->parent, below + 1);
    thrift_put_binary(writer, THRIFT_BARE, nv_bytes_of_text(node->name));
}

static void write_page_counts(thrift_writer *writer, const parquet_chunk_builder *chunk)
{
    int data_kind = chunk->options->v2_pages ? PARQUET_DATA_PAGE_V2 : PARQUET_DATA_PAGE;
    const int64_t counts[][3] = {
        {PARQUET_DICTIONARY_PAGE, PARQUET_PLAIN, chunk->dictionary_size > 0},
        {data_kind, PARQUET_RLE_DICTIONARY, chunk->dictionary_encoded_pages},
        {data_kind, PARQUET_PLAIN, chunk->plain_pages},
    };
    thrift_put_list(writer, 13, THRIFT_STRUCT, (size_t)(counts[0][2] > 0) + (counts[1][2] > 0) + (counts[2][2] > 0));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        if (counts[i][2] == 0)
            continue;
        thrift_begin(writer, THRIFT_BARE);
        for (int id = 1; id <= 3; id++)
            thrift_put_i32(writer, id, counts[i][id - 1]);
        thrift_end(writer);
    }
}

nv_status parquet_chunk_builder_write_metadata(const parquet_chunk_builder *chunk, nv_buffer *out, int64_t offset,
                                               int64_t bloom_offset, int64_t bloom_size, nv_error *err)
{
    const parquet_node *node = chunk->options->node;
    thrift_writer writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_BARE);
    thrift_put_i32(&writer, 1, node->type.physical);
    thrift_put_list(&writer, 2, THRIFT_I32, chunk->dictionary_size ? 3 : 2);
    thrift_put_i32(&writer, THRIFT_BARE, PARQUET_PLAIN);
    thrift_put_i32(&writer, THRIFT_BARE, PARQUET_RLE);
    if (chunk->dictionary_size)
        thrift_put_i32(&writer, THRIFT_BARE, PARQUET_RLE_DICTIONARY);
    write_path(&writer, node, 0);
    thrift_put_i32(&writer, 4, parquet_codec_number(chunk->options->codec));
    thrift_put_i64(&writer, 5, chunk->entry_count);
    thrift_put_i64(&writer, 6, chunk->uncompressed_size);
    thrift_put_i64(&writer, 7, chunk->dictionary_size + chunk->data_size);
    thrift_put_i64(&writer, 9, offset + chunk->dictionary_size);
    if (chunk->dictionary_size)
        thrift_put_i64(&writer, 11, offset);
    if (chunk->options->statistics) {
        parquet_statistics counts_only = {.null_count = chunk->summary.statistics.null_count};
        parquet_statistics_write(&writer, 12, &node->type,
                                 bounds_are_safe(chunk) ? &chunk->summary.statistics : &counts_only);
    }
    write_page_counts(&writer, chunk);
    if (bloom_size) {
        thrift_put_i64(&writer, 14, bloom_offset);
        thrift_put_i32(&writer, 15, bloom_size);
    }
    if (chunk->options->statistics)
        parquet_statistics_write_box(&writer, 17, &node->type, &chunk->summary.statistics);
    thrift_end(&writer);
    return writer.status;
}

nv_status parquet_chunk_builder_write_offset_index(const parquet_chunk_builder *chunk, nv_buffer *out, int64_t offset,
                                                   nv_error *err)
{
    thrift_writer writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_BARE);
    thrift_put_list(&writer, 1, THRIFT_STRUCT, page_count(chunk));
    offset += chunk->dictionary_size;
    for (size_t i = 0; i < page_count(chunk); i++) {
        const page_record *page = page_at(chunk, i);
        thrift_begin(&writer, THRIFT_BARE);
        thrift_put_i64(&writer, 1, offset);
        thrift_put_i32(&writer, 2, page->size);
        thrift_put_i64(&writer, 3, page->first_row);
        thrift_end(&writer);
        offset += page->size;
    }
    thrift_end(&writer);
    return writer.status;
}

static int boundary_order(const parquet_chunk_builder *chunk)
{
    bool rises = false;
    bool falls = false;
    const page_record *last = NULL;
    for (size_t i = 0; i < page_count(chunk); i++) {
        const page_record *page = page_at(chunk, i);
        if (!page->has_bounds)
            continue;
        for (int upper = 0; last && upper <= 1; upper++) {
            int order = parquet_compare(&chunk->options->node->type, page_bound(chunk, page, upper),
                                        page_bound(chunk, last, upper));
            rises |= order > 0;
            falls |= order < 0;
        }
        last = page;
    }
    return !falls ? ASCENDING : !rises ? DESCENDING : UNORDERED;
}

nv_status parquet_chunk_builder_write_column_index(const parquet_chunk_builder *chunk, nv_buffer *out, nv_error *err)
{
    if (!chunk->options->statistics || !bounds_are_safe(chunk))
        return NV_OK;
    size_t count = page_count(chunk);
    thrift_writer writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_BARE);
    thrift_put_list(&writer, 1, THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        thrift_put_bool(&writer, THRIFT_BARE, !page_at(chunk, i)->has_bounds);
    for (int upper = 0; upper <= 1; upper++) {
        thrift_put_list(&writer, 2 + upper, THRIFT_BINARY, count);
        for (size_t i = 0; i < count; i++)
            thrift_put_binary(&writer, THRIFT_BARE, page_bound(chunk, page_at(chunk, i), upper));
    }
    thrift_put_i32(&writer, 4, boundary_order(chunk));
    thrift_put_list(&writer, 5, THRIFT_I64, count);
    for (size_t i = 0; i < count; i++)
        thrift_put_i64(&writer, THRIFT_BARE, page_at(chunk, i)->null_count);
    thrift_end(&writer);
    return writer.status;
}
