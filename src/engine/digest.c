#include "engine/digest.h"

#include "engine/column_digest.h"

#include <inttypes.h>
#include <pthread.h>

enum { MARKED_ROWS = 4096, LEAST_WINDOW_ROWS = 1024, MOST_WINDOW_ROWS = 1 << 22, FREE_SHARE = 3 };

typedef struct {
    const schema_field **leaves;
    size_t leaf_count;
    pthread_mutex_t lock;
    row_digest *total;
} digest_run;

/* A file is read in windows of rows, with a column open for each lane. Only where a window ends within a row group do
 * columns stay open for the next, as many as memory allows; the others read that group from its start again. */
typedef struct {
    const digest_run *run;
    const scanned_file *file;
    column_digest **columns;
    size_t lanes;
    int64_t first_row;
    size_t row_count;
    bool ends_within_group;
    nv_hash128 *sums; /* for each lane, one for each row */
    atomic_size_t next_leaf;
} row_window;

static void add_to_digest(row_digest *digest, int64_t rows, nv_hash128 sum)
{
    sum += (nv_hash128)digest->sum[1] << 64 | digest->sum[0];
    *digest = (row_digest){digest->rows + rows, {(uint64_t)sum, (uint64_t)(sum >> 64)}};
}

static nv_status hash_column(row_window *window, size_t leaf, nv_hash128 *sums, nv_error *err)
{
    column_digest **column = &window->columns[leaf];
    if (!*column)
        NV_TRY(column_digest_open(column, window->file, window->run->leaves[leaf], window->first_row, err));
    NV_TRY(column_digest_add(*column, sums, window->row_count, err));
    const nv_budget *budget = window->file->environment.runtime->budget;
    if (!window->ends_within_group || (budget && nv_budget_available(budget) < budget->limit / FREE_SHARE))
        column_digest_free(g_steal_pointer(column));
    return NV_OK;
}

static nv_status run_lane(void *context, size_t lane, nv_error *err)
{
    row_window *window = context;
    nv_hash128 *sums = window->sums + lane * window->row_count;
    memset(sums, 0, window->row_count * sizeof *sums);
    for (size_t leaf; (leaf = atomic_fetch_add(&window->next_leaf, 1)) < window->run->leaf_count;) {
        if (hash_column(window, leaf, sums, err) != NV_OK)
            return input_file_blame(window->file->file, window->run->leaves[leaf]->path, err);
    }
    return NV_OK;
}

/* Hashing a row's sum again is what ties its values to each other. */
static void add_rows(row_digest *digest, const row_window *window)
{
    uint8_t deleted[MARKED_ROWS];
    for (size_t start = 0; start < window->row_count; start += MARKED_ROWS) {
        size_t count = MIN(window->row_count - start, MARKED_ROWS);
        scanned_file_mark_deleted(window->file, window->first_row + (int64_t)start, count, deleted);
        for (size_t i = 0; i < count; i++) {
            nv_hash128 sum = 0;
            for (size_t lane = 0; lane < window->lanes; lane++)
                sum += window->sums[lane * window->row_count + start + i];
            if (!deleted[i])
                add_to_digest(digest, 1, nv_murmur(nv_bytes_of(&sum, sizeof sum), 0));
        }
    }
}

/* Up to the last end of a row group that is within reach, if there is one. */
static void choose_rows(row_window *window, size_t most_rows)
{
    const parquet_footer *footer = &window->file->file->footer;
    window->row_count = most_rows;
    window->ends_within_group = true;
    for (size_t i = 0; i < footer->row_group_count; i++) {
        int64_t rows = footer->row_groups[i].first_position + footer->row_groups[i].row_count - window->first_row;
        if (rows > 0 && rows <= (int64_t)most_rows) {
            window->row_count = (size_t)rows;
            window->ends_within_group = false;
        }
    }
}

static nv_status digest_windows(row_digest *digest, row_window *window, nv_error *err)
{
    const rewrite_environment *environment = &window->file->environment;
    int64_t rows = window->file->file->input->record_count;
    size_t most_rows = CLAMP(environment->memory / 4 / sizeof(nv_hash128), LEAST_WINDOW_ROWS, MOST_WINDOW_ROWS);
    g_auto(nv_buffer) sums = {.budget = environment->runtime->budget};
    for (; window->first_row < rows; window->first_row += (int64_t)window->row_count) {
        choose_rows(window, most_rows);
        NV_TRY(nv_buffer_reset_to(&sums, window->lanes * window->row_count * sizeof(nv_hash128), err));
        window->sums = (nv_hash128 *)(void *)sums.data;
        atomic_store(&window->next_leaf, 0);
        NV_TRY(nv_pool_for(environment->runtime->pool, window->lanes, run_lane, window, err));
        add_rows(digest, window);
    }
    return NV_OK;
}

static nv_status digest_file(void *context, const scanned_file *file, nv_error *err)
{
    digest_run *run = context;
    g_autofree column_digest **columns = g_new0(column_digest *, run->leaf_count);
    row_window window = {run, file, columns, .lanes = MAX(MIN(file->lanes, run->leaf_count), 1)};
    row_digest digest = {0};
    nv_status status = digest_windows(&digest, &window, err);
    for (size_t i = 0; i < run->leaf_count; i++)
        column_digest_free(columns[i]);
    pthread_mutex_lock(&run->lock);
    add_to_digest(run->total, digest.rows, (nv_hash128)digest.sum[1] << 64 | digest.sum[0]);
    pthread_mutex_unlock(&run->lock);
    return status;
}

nv_status row_digest_add(row_digest *digest, const row_source *source, bool with_lineage,
                         const rewrite_environment *environment, nv_error *err)
{
    g_autofree const schema_field **leaves = g_new(const schema_field *, source->schema->total_count + 2);
    digest_run run = {leaves, .lock = PTHREAD_MUTEX_INITIALIZER, .total = digest};
    for (size_t i = 0; i < source->schema->total_count; i++) {
        const schema_field *field = source->schema->by_id[i];
        if (!type_is_nested(&field->type) && column_scan_part_count(field) > 0)
            leaves[run.leaf_count++] = field;
    }
    if (with_lineage) {
        leaves[run.leaf_count++] = &FIELD_ROW_ID;
        leaves[run.leaf_count++] = &FIELD_LAST_UPDATED_SEQUENCE_NUMBER;
    }
    return source_scan(source, environment, digest_file, &run, err);
}

row_digest_label row_digest_format(const row_digest *digest)
{
    row_digest_label label;
    g_snprintf(label.text, sizeof label.text, "%016" PRIx64 "%016" PRIx64, digest->sum[1], digest->sum[0]);
    return label;
}

nv_status rewrite_result_verify(const rewrite_task *task, const rewrite_result *result,
                                const rewrite_environment *environment, nv_error *err)
{
    /* Without a first row id an output inherits nothing, so its lineage is judged by what it stores. */
    g_autofree rewrite_input *outputs = g_new(rewrite_input, result->output_count);
    for (size_t i = 0; i < result->output_count; i++) {
        const data_file *file = &result->outputs[i];
        outputs[i] = (rewrite_input){.path = file->path,
                                     .file_size = file->file_size,
                                     .record_count = file->record_count,
                                     .spec = file->spec,
                                     .partition = file->partition};
    }
    row_source read = task->source;
    read.schema = task->output.schema;
    row_source written = {.schema = read.schema, .inputs = outputs, .input_count = result->output_count};
    /* The task has reported these bytes already. */
    rewrite_environment quiet = {environment->runtime, environment->store, .memory = environment->memory};

    row_digest before = {0};
    row_digest after = {0};
    NV_TRY(row_digest_add(&before, &read, task->output.row_lineage, &quiet, err));
    NV_TRY_IN(row_digest_add(&after, &written, task->output.row_lineage, &quiet, err), err, "verifying the rewrite");
    if (before.rows == after.rows && memcmp(before.sum, after.sum, sizeof before.sum) == 0)
        return NV_OK;
    return nv_fail(err, NV_CORRUPT,
                   "the rewrite of the group that begins with %s changed its rows: %" PRId64
                   " with the digest %s became %" PRId64 " with the digest %s",
                   read.input_count ? read.inputs[0].path : "no file", before.rows, row_digest_format(&before).text,
                   after.rows, row_digest_format(&after).text);
}
