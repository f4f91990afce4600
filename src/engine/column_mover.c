#include "engine/column_mover.h"

/* A dictionary-encoded page of fewer entries is mostly header and run-up. */
enum { FEWEST_COPIED_ENTRIES = 2000, SMALLEST_WINDOW = 32 << 10, LARGEST_WINDOW = 2 << 20 };

void column_mover_init(column_mover *mover, const file_layout *layout, size_t column, parquet_column_writer *writer,
                       const rewrite_environment *environment)
{
    nv_budget *budget = environment->runtime->budget;
    const parquet_node *node = layout->schema.columns[column];
    *mover = (column_mover){
        .layout = layout,
        .column = column,
        .runtime = environment->runtime,
        .writer = writer,
        .policy.min_page_size = INT64_MAX,
        .gathered.budget = budget,
    };
    size_t window = environment->memory / 32 / layout->schema.column_count;
    column_reader_init(&mover->reader, CLAMP(window, SMALLEST_WINDOW, LARGEST_WINDOW), budget);
    batch_adapter_init(&mover->adapter, node, budget);
    batch_filter_init(&mover->filter, node, budget);
    parquet_summary_init(&mover->summary, &node->type, budget);
}

void column_mover_release(column_mover *mover)
{
    column_reader_release(&mover->reader);
    batch_adapter_release(&mover->adapter);
    batch_filter_release(&mover->filter);
    parquet_summary_free(&mover->summary);
    nv_buffer_free(&mover->gathered);
}

static const parquet_column_options *options_of(const column_mover *mover)
{
    return &mover->layout->file.columns[mover->column];
}

/* Whether the fetched page is, or can become, one that the writer could have made itself. */
static bool has_output_form(const column_mover *mover)
{
    const parquet_column_options *options = options_of(mover);
    const parquet_page *page = &mover->reader.page;
    int64_t rows = mover->reader.page_rows;
    bool version_fits = page->kind == PARQUET_DATA_PAGE ? !options->v2_pages
                        : options->v2_pages             ? page->row_count == rows
                                                        : parquet_page_can_become_v1(page, options->codec);
    return version_fits && (page->encoding == PARQUET_PLAIN || page->encoding == PARQUET_RLE_DICTIONARY) &&
           (options->node->definition_level == 0 || page->definition_encoding == PARQUET_RLE) &&
           (options->node->repetition_level == 0 || page->repetition_encoding == PARQUET_RLE) && rows > 0 &&
           (size_t)rows <= mover->layout->max_page_rows && (size_t)page->uncompressed_size <= 2 * options->page_size;
}

/* The share is paid off a full page at a time, so that what is re-encoded fills one. */
static bool falls_in_share(column_mover *mover)
{
    double size = mover->reader.page.uncompressed_size;
    mover->owed += mover->policy.reencoded_share * size;
    mover->paying = mover->owed >= (mover->paying ? size / 2 : (double)options_of(mover)->page_size / 2);
    mover->owed -= mover->paying ? size : 0;
    return mover->paying;
}

static bool policy_allows(column_mover *mover, const row_slice *slice)
{
    const parquet_page *page = &mover->reader.page;
    if (page->encoding == PARQUET_RLE_DICTIONARY)
        return parquet_column_writer_has_adopted(mover->writer);
    return page->uncompressed_size >= mover->policy.min_page_size &&
           (slice->whole_output || !mover->policy.only_copied) &&
           (mover->policy.forgo_dictionary || !parquet_column_writer_uses_dictionary(mover->writer)) &&
           !falls_in_share(mover);
}

static nv_status observe(column_mover *mover, parquet_values values, nv_error *err)
{
    NV_TRY(parquet_summary_add_values(&mover->summary, values, err));
    return parquet_chunk_builder_observe(parquet_column_writer_chunk(mover->writer), values, err);
}

/* How many of the indices to gather at once; at least one. */
static size_t stretch_length(const parquet_dictionary *dictionary, const uint32_t *indices, size_t count)
{
    enum { STRETCH_BYTES = 256 << 10 };
    if (dictionary->width)
        return MIN(count, STRETCH_BYTES / dictionary->width + 1);
    size_t length = 0;
    for (size_t size = 0; length < count && size < STRETCH_BYTES; length++)
        size += parquet_dictionary_value(dictionary, indices[length]).size;
    return length;
}

/* A batch can repeat a long value thousands of times, so its values are gathered a stretch at a time. */
static nv_status observe_indexed(column_mover *mover, const parquet_batch *batch, nv_error *err)
{
    for (size_t done = 0, count; done < batch->values.count; done += count) {
        const uint32_t *indices = batch->indices + done;
        count = stretch_length(batch->dictionary, indices, batch->values.count - done);
        mover->gathered.size = 0;
        NV_TRY(parquet_dictionary_gather(&mover->gathered, batch->dictionary, indices, count, err));
        NV_TRY(observe(mover, (parquet_values){mover->gathered.data, mover->gathered.size, count}, err));
    }
    return NV_OK;
}

/* Decodes the fetched page only to check it, to learn its statistics, and to feed the bloom filter. */
static nv_status inspect_page(column_mover *mover, parquet_statistics *out, nv_error *err)
{
    column_reader *reader = &mover->reader;
    int64_t rows_after = reader->rows_left - reader->page_rows;
    parquet_summary_reset(&mover->summary);
    do {
        parquet_batch batch;
        NV_TRY(column_reader_next(reader, &batch, INT64_MAX, err));
        mover->summary.statistics.null_count += (int64_t)(batch.entry_count - batch.values.count);
        NV_TRY(batch.indices ? observe_indexed(mover, &batch, err) : observe(mover, batch.values, err));
    } while (column_reader_left_in_page(reader) > 0);
    if (reader->rows_left != rows_after)
        return nv_fail(err, NV_CORRUPT, "a page is corrupt: it does not hold the rows that the file states");
    *out = mover->summary.statistics;
    return NV_OK;
}

static nv_status splice_page(column_mover *mover, nv_error *err)
{
    column_reader *reader = &mover->reader;
    parquet_statistics statistics;
    /* Engines answer min and max from bounds that the table records in full. */
    bool needs_exact = mover->layout->columns[mover->column].metrics.kind == METRICS_FULL;
    if (options_of(mover)->bloom_error_rate == 0 && column_reader_page_statistics(reader, &statistics) &&
        !(needs_exact && statistics.inexact) && !parquet_page_looks_wiped(&reader->page, reader->codec))
        column_reader_pass(reader);
    else
        NV_TRY(inspect_page(mover, &statistics, err));
    const parquet_column_options *options = options_of(mover);
    parquet_page page = reader->page;
    if (page.kind == PARQUET_DATA_PAGE_V2 && !options->v2_pages)
        NV_TRY(parquet_page_become_v1(&page, options->node, options->codec, &mover->gathered, err));
    return parquet_column_writer_splice(mover->writer, &page, reader->page_rows, &statistics, err);
}

static void count_page(page_tally *tally, const parquet_page *page, codec_kind codec)
{
    tally->count++;
    tally->scan_effort += parquet_page_scan_effort(page, codec);
    tally->entry_count += page->entry_count;
    tally->stored_size += page->stored_size;
    tally->uncompressed_size += page->uncompressed_size;
}

/* Splices the fetched page or passes over it, and counts its rows off `*rows_left`; or leaves it to be decoded. */
static nv_status route_page(column_mover *mover, const row_slice *slice, int64_t *rows_left, nv_error *err)
{
    const parquet_page *page = &mover->reader.page;
    int64_t rows = mover->reader.page_rows;
    int64_t kept = rows > 0 ? row_slice_kept_among(slice, slice->row_count - *rows_left, MIN(rows, *rows_left)) : -1;
    /* A variant that is being rebuilt reads other columns in step with this one. */
    if (kept == 0 && rows <= *rows_left && !mover->adapter.source->shredded) {
        column_reader_pass(&mover->reader);
        *rows_left -= rows;
        return NV_OK;
    }
    bool spliceable = kept == MIN(rows, *rows_left) && row_slice_matches_output(slice, mover->layout, mover->column) &&
                      has_output_form(mover);
    if (spliceable && rows <= *rows_left && policy_allows(mover, slice)) {
        mover->route_bytes[slice->whole_output ? ROUTE_COPY : ROUTE_SPLICE] += page->stored_size;
        *rows_left -= rows;
        return splice_page(mover, err);
    }
    if (mover->adapter.source->absent)
        return NV_OK;
    bool indexed = page->encoding == PARQUET_RLE_DICTIONARY;
    if (spliceable && !indexed)
        count_page(&mover->spliceable, page, mover->reader.codec);
    bool merges = indexed && parquet_column_writer_uses_dictionary(mover->writer);
    mover->route_bytes[merges ? ROUTE_MERGE_DICTIONARIES : ROUTE_REENCODE] += page->stored_size;
    return NV_OK;
}

/* A chunk that becomes an output chunk keeps its dictionary, if its pages can be kept too. Reading on to the first of
 * them may move the reader's window, so the dictionary page is set aside. */
static nv_status adopt_dictionary(column_mover *mover, bool *adopted, nv_error *err)
{
    column_reader *reader = &mover->reader;
    parquet_page dictionary = reader->page;
    if ((size_t)dictionary.uncompressed_size > options_of(mover)->dictionary_size)
        return NV_OK;
    mover->gathered.size = 0;
    NV_TRY(nv_buffer_append(&mover->gathered, dictionary.body, (size_t)dictionary.stored_size, err));
    dictionary.body = mover->gathered.data;
    NV_TRY(column_reader_fetch(reader, err));
    *adopted = has_output_form(mover) && reader->page.encoding == PARQUET_RLE_DICTIONARY &&
               reader->page.entry_count >= MIN(FEWEST_COPIED_ENTRIES, reader->chunk->entry_count);
    return *adopted ? parquet_column_writer_adopt(mover->writer, &dictionary, err) : NV_OK;
}

static nv_status open_chunk(column_mover *mover, const row_slice *slice, nv_error *err)
{
    const column_source *source = &slice->file->sources[mover->column];
    batch_adapter_open(&mover->adapter, source, slice->file, slice->row_group);
    parquet_column_writer_change_source(mover->writer);
    if (!source->column)
        return NV_OK;
    NV_TRY(column_reader_open(&mover->reader, slice->file, slice->row_group, source->column, err));
    if (!mover->reader.has_dictionary || source->absent)
        return NV_OK;
    int64_t size = mover->reader.page.stored_size;
    bool adopted = false;
    /* The dictionary of a chunk with deleted rows may hold values that only they had. */
    if (slice->whole_output && !slice->dropped && row_slice_matches_output(slice, mover->layout, mover->column))
        NV_TRY(adopt_dictionary(mover, &adopted, err));
    bool merges = parquet_column_writer_uses_dictionary(mover->writer);
    mover->route_bytes[adopted ? ROUTE_COPY : merges ? ROUTE_MERGE_DICTIONARIES : ROUTE_REENCODE] += size;
    return NV_OK;
}

static nv_status move_batch(column_mover *mover, const row_slice *slice, int64_t *rows_left, nv_error *err)
{
    size_t rows = MIN((size_t)*rows_left, parquet_column_writer_rows_wanted(mover->writer));
    rows = MIN(rows, batch_adapter_rows_wanted(&mover->adapter));
    parquet_batch batch = {.entry_count = rows, .row_count = rows};
    if (mover->adapter.source->column)
        NV_TRY(column_reader_next(&mover->reader, &batch, (int64_t)rows, err));
    int64_t done = slice->row_count - *rows_left;
    NV_TRY(batch_adapter_apply(&mover->adapter, &batch, slice->first_row + done, err));
    *rows_left -= (int64_t)batch.row_count;
    if (slice->dropped)
        NV_TRY(batch_filter_apply(&mover->filter, &batch, slice->dropped, row_slice_position(slice) + done, err));
    return parquet_column_writer_add(mover->writer, &batch, err);
}

static bool ends_row_group(const row_slice *slice)
{
    return slice->first_row + slice->row_count == row_slice_group(slice)->row_count;
}

static nv_status move_slice(column_mover *mover, const row_slice *slice, nv_error *err)
{
    column_reader *reader = &mover->reader;
    if (slice->first_row == 0)
        NV_TRY(open_chunk(mover, slice, err));
    bool reads = mover->adapter.source->column != NULL;
    for (int64_t rows_left = slice->row_count; rows_left > 0 || (reads && column_reader_may_continue_row(reader));) {
        NV_TRY(nv_runtime_check(mover->runtime, err));
        int64_t rows_before = rows_left;
        if (reads && column_reader_left_in_page(reader) == 0) {
            NV_TRY(column_reader_fetch(reader, err));
            NV_TRY(route_page(mover, slice, &rows_left, err));
        }
        if (rows_left == rows_before)
            NV_TRY(move_batch(mover, slice, &rows_left, err));
    }
    return reads && ends_row_group(slice) ? column_reader_check_end(reader, err) : NV_OK;
}

nv_status column_mover_move(column_mover *mover, const row_slice *slices, size_t count, nv_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (move_slice(mover, &slices[i], err) != NV_OK)
            return input_file_blame(slices[i].file, mover->layout->columns[mover->column].field->path, err);
    }
    if (count > 0 && ends_row_group(&slices[count - 1]))
        column_mover_release(mover);
    return parquet_column_writer_pause(mover->writer, err);
}
