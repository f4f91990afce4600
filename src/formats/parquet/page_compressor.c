#include "formats/parquet/page_compressor.h"

enum { LIGHT_ZSTD = -1, FAST_ZSTD = 1, USUAL_ZSTD = 3, TELLING_PAGE = 6 << 10, SHARED_PAGE = 64 << 10 };

void parquet_page_compressor_init(parquet_page_compressor *compressor, parquet_chunk_builder *chunk,
                                  const nv_runtime *runtime)
{
    *compressor = (parquet_page_compressor){.chunk = chunk, .pool = runtime->pool, .level = chunk->options->level};
    for (size_t i = 0; i < PARQUET_MAX_DRAFTS; i++) {
        parquet_draft *draft = &compressor->drafts[i];
        draft->encoded.budget = draft->stored.budget = runtime->budget;
        parquet_summary_init(&draft->summary, &chunk->options->node->type, runtime->budget);
    }
}

void parquet_page_compressor_release(parquet_page_compressor *compressor)
{
    for (size_t i = 0; i < PARQUET_MAX_DRAFTS; i++) {
        nv_buffer_free(&compressor->drafts[i].encoded);
        nv_buffer_free(&compressor->drafts[i].stored);
        parquet_summary_free(&compressor->drafts[i].summary);
    }
    compressor->draft_count = 0;
}

parquet_draft *parquet_page_compressor_draft(parquet_page_compressor *compressor)
{
    parquet_draft *draft = &compressor->drafts[compressor->draft_count];
    draft->page = (parquet_page){0};
    draft->encoded.size = draft->stored.size = 0;
    parquet_summary_reset(&draft->summary);
    return draft;
}

static nv_status compress(parquet_page *page, nv_buffer *stored, nv_bytes encoded, codec_kind codec, int level,
                          nv_error *err)
{
    size_t levels = (size_t)page->definitions_size + (size_t)page->repetitions_size;
    nv_bytes rest = levels ? nv_bytes_of(encoded.data + levels, encoded.size - levels) : encoded;
    stored->size = 0;
    NV_TRY(nv_buffer_append(stored, encoded.data, levels, err));
    NV_TRY(codec_compress(stored, codec, level, rest, err));
    if (MAX(encoded.size, stored->size) > INT32_MAX)
        return nv_fail(err, NV_UNSUPPORTED, "a page would pass 2 GB");
    page->uncompressed_size = (int32_t)encoded.size;
    page->stored_size = (int32_t)stored->size;
    page->body = stored->data;
    page->has_crc = true;
    page->crc = codec_crc32(nv_buffer_bytes(stored));
    return NV_OK;
}

static nv_status compress_draft(parquet_draft *draft, codec_kind codec, int level, nv_error *err)
{
    return compress(&draft->page, &draft->stored, nv_buffer_bytes(&draft->encoded), codec, level, err);
}

/* Takes `level` for the draft, and for the pages after it, if the result is no larger than `limit`. */
static nv_status try_level(parquet_page_compressor *compressor, parquet_draft *draft, int level, size_t limit,
                           nv_error *err)
{
    g_auto(nv_buffer) stored = {.budget = draft->stored.budget};
    parquet_page page = draft->page;
    NV_TRY(compress(&page, &stored, nv_buffer_bytes(&draft->encoded), CODEC_ZSTD, level, err));
    if (stored.size > limit)
        return NV_OK;
    nv_buffer replaced = draft->stored;
    draft->stored = stored;
    stored = replaced;
    draft->page = page;
    compressor->level = level;
    return NV_OK;
}

/* Where no level is set, the first page of some size decides. A faster level may cost 1% over the usual one. The fast
 * one is often the smallest of all, and the fastest may give up 3% of that. */
static nv_status choose_level(parquet_page_compressor *compressor, parquet_draft *draft, nv_error *err)
{
    NV_TRY(try_level(compressor, draft, USUAL_ZSTD, SIZE_MAX, err));
    size_t limit = draft->stored.size + draft->stored.size / 100;
    NV_TRY(try_level(compressor, draft, FAST_ZSTD, limit, err));
    if (compressor->level != FAST_ZSTD)
        return NV_OK;
    limit = MIN(limit, draft->stored.size + draft->stored.size * 3 / 100);
    return try_level(compressor, draft, CODEC_ZSTD_FEW_MATCHES, limit, err);
}

nv_status parquet_page_compressor_submit(parquet_page_compressor *compressor, nv_error *err)
{
    parquet_draft *draft = &compressor->drafts[compressor->draft_count++];
    bool may_choose = compressor->chunk->options->codec == CODEC_ZSTD && compressor->level == CODEC_DEFAULT_LEVEL;
    parquet_light_pages kind = draft->page.encoding == PARQUET_PLAIN ? PARQUET_LIGHT_VALUES : PARQUET_LIGHT_INDICES;
    if (may_choose && compressor->light == kind)
        NV_TRY(compress_draft(draft, CODEC_ZSTD, LIGHT_ZSTD, err));
    else if (may_choose && draft->encoded.size >= TELLING_PAGE)
        NV_TRY(choose_level(compressor, draft, err));
    /* A small page is not worth waking another thread for. */
    if (draft->encoded.size >= SHARED_PAGE &&
        compressor->draft_count < MIN(nv_pool_threads(compressor->pool), PARQUET_MAX_DRAFTS))
        return NV_OK;
    return parquet_page_compressor_drain(compressor, err);
}

static nv_status compress_step(void *context, size_t index, nv_error *err)
{
    parquet_page_compressor *compressor = context;
    parquet_draft *draft = &compressor->drafts[index];
    return draft->page.body ? NV_OK : compress_draft(draft, compressor->chunk->options->codec, compressor->level, err);
}

nv_status parquet_page_compressor_drain(parquet_page_compressor *compressor, nv_error *err)
{
    size_t count = compressor->draft_count;
    compressor->draft_count = 0;
    NV_TRY(nv_pool_for(compressor->pool, count, compress_step, compressor, err));
    for (size_t i = 0; i < count; i++) {
        const parquet_draft *draft = &compressor->drafts[i];
        compressor->encoded_total += draft->page.uncompressed_size;
        compressor->stored_total += draft->page.stored_size;
        compressor->chunk->scan_effort += parquet_page_scan_effort(&draft->page, compressor->chunk->options->codec);
        NV_TRY(parquet_chunk_builder_add_page(compressor->chunk, &draft->page, draft->page.row_count,
                                              &draft->summary.statistics, err));
    }
    return NV_OK;
}

nv_status parquet_page_compressor_dictionary(const parquet_page_compressor *compressor, parquet_page *out,
                                             nv_buffer *stored, parquet_values values, nv_error *err)
{
    const parquet_column_options *options = compressor->chunk->options;
    *out = (parquet_page){
        .kind = PARQUET_DICTIONARY_PAGE, .encoding = PARQUET_PLAIN, .entry_count = (int32_t)values.count};
    return compress(out, stored, nv_bytes_of(values.data, values.size), options->codec, options->level, err);
}

size_t parquet_page_compressor_estimate(const parquet_page_compressor *compressor, size_t size)
{
    if (compressor->stored_total >= compressor->encoded_total)
        return size;
    return (size_t)((double)size * (double)compressor->stored_total / (double)compressor->encoded_total);
}
