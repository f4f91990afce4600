#include "engine/trial.h"

#include <math.h>

/* How much larger than a full rewrite the file, and any one column, may become. */
#define FILE_ALLOWANCE 0.04
#define COLUMN_ALLOWANCE 0.30
/* Plain values that compression shrinks by less than this are nearly random. */
#define SLIGHT_GAIN 0.08
/* How much longer it may take to scan, by an estimate that errs on the high side. */
#define SCAN_ALLOWANCE 0.07

enum {
    SAMPLE_ROWS = 20000,
    MANY_ROWS = 5 * SAMPLE_ROWS,
    TINY_CHUNK = 8 << 10, /* uncompressed; never worth splicing */
    FULL_PAGE = 64 << 10, /* uncompressed; good without a trial */
    PAGE_OVERHEAD = 48,   /* a header, and an entry in the page index */
    REFERENCE_ZSTD = 3,
};

/* Bytes for each row. */
typedef struct {
    double rewritten;
    double spliced; /* 0 if the column is not to be spliced */
    double work;
    double rewritten_scan; /* effort for each row */
    double spliced_scan;
    parquet_light_pages light; /* first what could go without entropy coding, then what will */
    double light_excess;       /* what that would add, at most */
    splice_policy policy;
} column_trial;

typedef struct {
    const file_layout *layout;
    const row_slice *upcoming;
    size_t count;
    int64_t expected_rows;
    const rewrite_environment *environment;
    column_trial *columns;
} trial;

/* Moves about a page's worth of rows. */
static nv_status move_sample(const trial *run, column_mover *mover, const parquet_column_options *options,
                             nv_error *err)
{
    double rows_left = (double)MIN(options->page_row_limit, SAMPLE_ROWS);
    double bytes_left = (double)options->page_size;
    for (size_t i = 0; i < run->count && rows_left >= 1 && bytes_left > 0; i++) {
        row_slice rest = run->upcoming[i];
        const parquet_chunk *chunk = row_slice_chunk(&rest, mover->column);
        double row_size = (double)(chunk ? chunk->uncompressed_size + 1 : 1) / (double)rest.row_count;
        int64_t rows = (int64_t)MIN(MIN((double)row_slice_kept(&rest), rows_left), MAX(bytes_left / row_size, 1));
        row_slice slice = row_slice_take(&rest, rows);
        NV_TRY(column_mover_move(mover, &slice, 1, err));
        if (rest.row_count > 0)
            break;
        rows_left -= (double)rows;
        bytes_left -= row_size * (double)rows;
    }
    return parquet_column_writer_settle(mover->writer, err);
}

/* Such pages are decoded even to be spliced, to count their NaNs, so storing them plainly costs next to nothing. */
static bool is_floating(const parquet_column_options *options)
{
    return options->node->type.physical == PARQUET_FLOAT || options->node->type.physical == PARQUET_DOUBLE;
}

static nv_status try_column(void *context, size_t index, nv_error *err)
{
    const trial *run = context;
    const nv_runtime *runtime = run->environment->runtime;
    parquet_column_options options = run->layout->file.columns[index];
    options.bloom_error_rate = 0;
    if (options.codec == CODEC_ZSTD && options.level == CODEC_DEFAULT_LEVEL)
        options.level = REFERENCE_ZSTD;
    g_autoptr(nv_spool) spool = nv_spool_new(runtime->budget);
    g_autoptr(parquet_column_writer) writer = parquet_column_writer_new(&options, spool, runtime);
    g_auto(column_mover) mover;
    column_mover_init(&mover, run->layout, index, writer, run->environment);
    parquet_column_writer_expect(writer, run->expected_rows);
    NV_TRY(move_sample(run, &mover, &options, err));

    /* A dictionary serves the whole chunk, though it will still grow. */
    const parquet_chunk_builder *chunk = parquet_column_writer_chunk(writer);
    double rows = (double)chunk->row_count;
    double dictionary = (double)(parquet_column_writer_size(writer).stored - chunk->data_size);
    column_trial *column = &run->columns[index];
    column->rewritten = (double)chunk->data_size / rows + dictionary / MAX(rows, (double)run->expected_rows / 4);
    column->light_excess = MAX((double)(chunk->uncompressed_size - chunk->data_size) / rows, 0);
    if (chunk->plain_pages == 0)
        column->light = PARQUET_LIGHT_INDICES;
    else if (chunk->dictionary_encoded_pages == 0 && column->light_excess <= SLIGHT_GAIN * column->rewritten &&
             options.codec == CODEC_ZSTD && run->layout->file.columns[index].level == CODEC_DEFAULT_LEVEL &&
             is_floating(&options))
        column->light = PARQUET_LIGHT_VALUES;
    column->rewritten_scan = chunk->scan_effort / rows;

    /* Where a dictionary pays, readers scan it faster than plain pages of the same size, and can filter by it. */
    const page_tally *seen = &mover.spliceable;
    if (seen->count == 0 || (chunk->dictionary_encoded_pages > 0 && parquet_column_writer_uses_dictionary(writer)))
        return NV_OK;
    double scale = (double)chunk->entry_count / rows / (double)seen->entry_count;
    column->spliced = scale * (double)(seen->stored_size + PAGE_OVERHEAD * (seen->count - 1));
    column->spliced_scan = scale * seen->scan_effort;
    column->work = scale * (double)seen->uncompressed_size;
    column->policy =
        (splice_policy){MIN(seen->uncompressed_size / seen->count / 4, FULL_PAGE), .forgo_dictionary = true};
    return NV_OK;
}

static double excess_of(const column_trial *column)
{
    return column->spliced > 0 ? column->spliced - column->rewritten : 0;
}

static void give_up_splicing(column_trial *column)
{
    column->spliced = 0;
    column->policy = (splice_policy){.min_page_size = INT64_MAX};
}

/* NULL if no column has any excess. What goes beyond `needed` is no gain. */
static column_trial *most_gain_for_work(column_trial *columns, size_t count, double (*excess)(const column_trial *),
                                        double needed)
{
    column_trial *best = NULL;
    double best_gain = 0;
    for (size_t i = 0; i < count; i++) {
        double gain = MIN(excess(&columns[i]), needed) / (columns[i].work + 1);
        if (gain > best_gain) {
            best = &columns[i];
            best_gain = gain;
        }
    }
    return best;
}

static void keep_size_within_allowance(column_trial *columns, size_t count)
{
    double over = 0;
    for (size_t i = 0; i < count; i++) {
        if (excess_of(&columns[i]) > COLUMN_ALLOWANCE * columns[i].rewritten)
            give_up_splicing(&columns[i]);
        over += excess_of(&columns[i]) - FILE_ALLOWANCE * columns[i].rewritten;
    }
    while (over > 0) {
        column_trial *best = most_gain_for_work(columns, count, excess_of, over);
        if (!best)
            return;
        over -= excess_of(best);
        give_up_splicing(best);
    }
}

static double scan_excess_of(const column_trial *column)
{
    return column->spliced > 0 ? column->spliced_scan - column->rewritten_scan : 0;
}

/* Scan time adds up page by page, so re-encoding a share of a column takes off that share of its excess. */
static void keep_scans_within_allowance(column_trial *columns, size_t count)
{
    double over = 0;
    for (size_t i = 0; i < count; i++)
        over += scan_excess_of(&columns[i]) - SCAN_ALLOWANCE * columns[i].rewritten_scan;
    while (over > 0) {
        column_trial *best = most_gain_for_work(columns, count, scan_excess_of, INFINITY);
        if (!best)
            return;
        double excess = scan_excess_of(best);
        if (excess > over)
            best->policy.reencoded_share = over / excess;
        else
            give_up_splicing(best);
        over -= excess;
    }
}

/* What splicing has left of the allowance buys speed, where pages hardly compress anyway. */
static void lighten_pages(column_trial *columns, size_t count)
{
    double spare = 0;
    for (size_t i = 0; i < count; i++)
        spare +=
            FILE_ALLOWANCE * columns[i].rewritten - excess_of(&columns[i]) * (1 - columns[i].policy.reencoded_share);
    for (column_trial *column = columns; column < columns + count; column++) {
        double added = column->light_excess - (column->light == PARQUET_LIGHT_VALUES ? excess_of(column) : 0);
        if (added > MIN(spare, COLUMN_ALLOWANCE * column->rewritten))
            column->light = PARQUET_LIGHT_NOTHING;
        spare -= column->light == PARQUET_LIGHT_NOTHING ? 0 : added;
        column->policy.only_copied = column->light == PARQUET_LIGHT_VALUES;
    }
}

static bool anything_to_try(const trial *run)
{
    for (size_t i = 0; i < run->count; i++) {
        for (size_t column = 0; column < run->layout->schema.column_count; column++) {
            if (row_slice_matches_output(&run->upcoming[i], run->layout, column) &&
                row_slice_chunk(&run->upcoming[i], column)->uncompressed_size >= TINY_CHUNK)
                return true;
        }
    }
    return false;
}

/* Rows that take little room in the input are moved in few steps, however large they turn out. */
static bool has_many_rows(const trial *run)
{
    double rows = 0;
    for (size_t i = 0; i < run->count; i++)
        rows += (double)row_slice_kept(&run->upcoming[i]);
    return rows >= MANY_ROWS;
}

nv_status trial_choose_policies(double *row_size, column_mover *movers, const file_layout *layout,
                                const row_slice *upcoming, size_t count, int64_t expected_rows,
                                const rewrite_environment *environment, nv_error *err)
{
    size_t column_count = layout->schema.column_count;
    g_autofree column_trial *columns = g_new0(column_trial, column_count);
    for (size_t i = 0; i < column_count; i++) {
        int64_t full_page = (int64_t)MIN(layout->file.columns[i].page_size / 2, FULL_PAGE);
        movers[i].policy = columns[i].policy = (splice_policy){.min_page_size = full_page};
    }

    trial run = {layout, upcoming, count, expected_rows, environment, columns};
    bool may_splice = anything_to_try(&run);
    *row_size = 0;
    if (!may_splice && !has_many_rows(&run))
        return NV_OK;
    NV_TRY(nv_pool_for(environment->runtime->pool, column_count, try_column, &run, err));
    keep_size_within_allowance(columns, column_count);
    keep_scans_within_allowance(columns, column_count);
    lighten_pages(columns, column_count);
    for (size_t i = 0; i < column_count; i++) {
        *row_size += columns[i].rewritten;
        parquet_column_writer_lighten(movers[i].writer, columns[i].light);
        if (may_splice)
            movers[i].policy = columns[i].policy;
    }
    return NV_OK;
}
