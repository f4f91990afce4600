#include "engine/sketch.h"

#include "engine/source_scan.h"
#include "engine/stored_value.h"

#include <pthread.h>

enum { PENDING_HASHES = 512, RECENT_HASHES = 512 };

typedef struct {
    const schema_field *field;
    pthread_mutex_t lock;
    theta_sketch *sketch;
} shared_column;

typedef struct {
    shared_column *columns;
    size_t count;
    const scanned_file *file;
} sketch_work;

/* One column of one file. Once a sketch is full, nearly every hash lies above theta; until then, most are repeats.
 * Both kinds are dropped here, so the lock is seldom taken. */
typedef struct {
    shared_column *column;
    const parquet_node *node;
    size_t width;
    uint64_t theta;
    uint64_t recent[RECENT_HASHES];
    uint64_t pending[PENDING_HASHES];
    size_t pending_count;

    nv_buffer used; /* a byte for each entry of the dictionary */
    size_t unused_count;
    int64_t dictionary_id;
} feeder;

bool sketch_accepts(const schema_field *field)
{
    type_kind kind = field->type.kind;
    return !field->repeated && !type_is_nested(&field->type) && kind != TYPE_UNKNOWN && kind != TYPE_VARIANT &&
           kind != TYPE_GEOMETRY && kind != TYPE_GEOGRAPHY;
}

static nv_status flush(feeder *self, nv_error *err)
{
    pthread_mutex_lock(&self->column->lock);
    nv_status status = theta_sketch_add(self->column->sketch, self->pending, self->pending_count, err);
    self->theta = self->column->sketch->theta;
    pthread_mutex_unlock(&self->column->lock);
    self->pending_count = 0;
    return status;
}

/* But for decimals, a stored value is its own single-value form. An empty one gives a hash that is never kept. */
static inline uint64_t hash_value(const feeder *self, nv_bytes stored)
{
    const field_type *type = &self->column->field->type;
    if (type->kind == TYPE_DECIMAL) {
        value_scratch scratch;
        return theta_hash(value_to_bytes(stored_value_read(&self->node->type, stored), type, &scratch));
    }
    if (stored.size == 0)
        return THETA_MAX;
    if (stored.size <= sizeof(uint64_t))
        return theta_hash_word(nv_load_u64(stored.data) & UINT64_MAX >> (64 - 8 * stored.size), stored.size);
    return theta_hash(stored);
}

static inline nv_status feed(feeder *self, nv_bytes stored, nv_error *err)
{
    uint64_t hash = hash_value(self, stored);
    if (hash >= self->theta || self->recent[hash % RECENT_HASHES] == hash)
        return NV_OK;
    self->recent[hash % RECENT_HASHES] = self->pending[self->pending_count++] = hash;
    return self->pending_count == PENDING_HASHES ? flush(self, err) : NV_OK;
}

/* `deleted` has a byte for each value, or is NULL. */
static nv_status feed_plain(feeder *self, const parquet_batch *batch, const uint8_t *deleted, nv_error *err)
{
    const uint8_t *at = batch->values.data;
    for (size_t i = 0; i < batch->values.count; i++) {
        nv_bytes stored = parquet_value_next(&at, self->width);
        if (!deleted || !deleted[i])
            NV_TRY(feed(self, stored, err));
    }
    return NV_OK;
}

/* A dictionary may hold entries that only deleted rows use, or none does. */
static nv_status feed_indexed(feeder *self, const parquet_batch *batch, int64_t dictionary_id, const uint8_t *deleted,
                              nv_error *err)
{
    if (!self->used.data || self->dictionary_id != dictionary_id) {
        self->dictionary_id = dictionary_id;
        self->unused_count = batch->dictionary->values.count;
        NV_TRY(nv_buffer_reset_to(&self->used, self->unused_count, err));
        memset(self->used.data, 0, self->used.size);
    }
    for (size_t i = 0; i < batch->values.count && self->unused_count > 0; i++) {
        uint32_t index = batch->indices[i];
        if (self->used.data[index] || (deleted && deleted[i]))
            continue;
        self->used.data[index] = 1;
        self->unused_count--;
        NV_TRY(feed(self, parquet_dictionary_value(batch->dictionary, index), err));
    }
    return NV_OK;
}

/* Returns `marks`, with a byte for each of the batch's values, or NULL when none is deleted. */
static const uint8_t *mark_deleted_values(uint8_t *marks, const feeder *self, const scanned_file *file,
                                          const parquet_batch *batch, int64_t first_row)
{
    if (!file->deleted || !scanned_file_mark_deleted(file, first_row, batch->entry_count, marks))
        return NULL;
    for (size_t row = 0, values = 0; batch->definitions && row < batch->entry_count; row++) {
        marks[values] = marks[row];
        values += batch->definitions[row] == self->node->definition_level;
    }
    return marks;
}

static nv_status feed_column(feeder *self, const scanned_file *file, nv_error *err)
{
    g_autoptr(column_scan) scan = NULL;
    NV_TRY(column_scan_open(&scan, file->file, self->column->field, 0, file->mapping, &file->environment, err));
    self->node = column_scan_node(scan);
    self->width = parquet_type_width(&self->node->type);
    NV_TRY(flush(self, err));
    uint8_t marks[PARQUET_BATCH_ENTRIES];
    parquet_batch batch;
    for (int64_t row = 0;; row += (int64_t)batch.entry_count) {
        NV_TRY(nv_runtime_check(file->environment.runtime, err));
        NV_TRY(column_scan_next(scan, &batch, sizeof marks, err));
        if (batch.entry_count == 0)
            return flush(self, err);
        const uint8_t *deleted = mark_deleted_values(marks, self, file, &batch, row);
        NV_TRY(batch.indices ? feed_indexed(self, &batch, column_scan_dictionary_id(scan), deleted, err)
                             : feed_plain(self, &batch, deleted, err));
    }
}

static nv_status sketch_column(void *context, size_t index, nv_error *err)
{
    const sketch_work *work = context;
    feeder self = {.column = &work->columns[index], .used.budget = work->file->environment.runtime->budget};
    nv_status status = feed_column(&self, work->file, err);
    nv_buffer_free(&self.used);
    return status == NV_OK ? NV_OK : input_file_blame(work->file->file, self.column->field->path, err);
}

static nv_status sketch_file(void *context, const scanned_file *file, nv_error *err)
{
    sketch_work work = *(const sketch_work *)context;
    work.file = file;
    return nv_pool_for_at_most(file->environment.runtime->pool, file->lanes, work.count, sketch_column, &work, err);
}

nv_status sketch_columns(theta_sketch *sketches, const schema_field *const *fields, size_t count,
                         const row_source *source, const rewrite_environment *environment, nv_error *err)
{
    g_autofree shared_column *columns = g_new(shared_column, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = (shared_column){fields[i], PTHREAD_MUTEX_INITIALIZER, &sketches[i]};
    sketch_work work = {columns, .count = count};
    return source_scan(source, environment, sketch_file, &work, err);
}
