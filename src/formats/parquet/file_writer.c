#include "formats/parquet/file_writer.h"

#include "formats/parquet/bloom.h"
#include "formats/parquet/footer.h"

/* Where a chunk's encoded metadata lies in the writer's three buffers. */
typedef struct {
    parquet_extent metadata;
    parquet_extent column_index;
    parquet_extent offset_index;
} chunk_record;

typedef struct {
    int64_t row_count;
    int64_t stored_size;
    int64_t uncompressed_size;
} group_record;

struct parquet_file_writer {
    const parquet_file_options *options;
    size_t column_count;
    parquet_sink sink;
    void *sink_context;
    const nv_runtime *runtime;
    nv_spool *spool;
    parquet_column_writer **columns;
    parquet_column_totals *totals;

    int64_t size;
    int64_t row_count;
    nv_buffer group_offsets; /* of int64_t */
    nv_buffer groups;        /* of group_record */
    nv_buffer chunks;        /* of chunk_record */
    nv_buffer metadata;
    nv_buffer column_indexes;
    nv_buffer offset_indexes;
};

parquet_file_writer *parquet_file_writer_new(const parquet_file_options *options, parquet_sink sink, void *context,
                                             const nv_runtime *runtime)
{
    size_t count = options->schema->column_count;
    parquet_file_writer *writer = g_new(parquet_file_writer, 1);
    *writer = (parquet_file_writer){
        .options = options,
        .column_count = count,
        .sink = sink,
        .sink_context = context,
        .runtime = runtime,
        .spool = nv_spool_new(runtime->budget),
        .columns = g_new(parquet_column_writer *, count),
        .totals = g_new0(parquet_column_totals, count),
    };
    writer->group_offsets.budget = writer->groups.budget = writer->chunks.budget = runtime->budget;
    writer->metadata.budget = writer->column_indexes.budget = writer->offset_indexes.budget = runtime->budget;
    for (size_t i = 0; i < count; i++) {
        writer->columns[i] = parquet_column_writer_new(&options->columns[i], writer->spool, runtime);
        parquet_summary_init(&writer->totals[i].summary, &options->columns[i].node->type, runtime->budget);
    }
    return writer;
}

void parquet_file_writer_restart(parquet_file_writer *writer)
{
    writer->size = writer->row_count = 0;
    nv_buffer_free(&writer->group_offsets);
    nv_buffer_free(&writer->groups);
    nv_buffer_free(&writer->chunks);
    nv_buffer_free(&writer->metadata);
    nv_buffer_free(&writer->column_indexes);
    nv_buffer_free(&writer->offset_indexes);
    for (size_t i = 0; i < writer->column_count; i++) {
        writer->totals[i].stored_size = writer->totals[i].entry_count = 0;
        parquet_summary_reset(&writer->totals[i].summary);
    }
}

void parquet_file_writer_free(parquet_file_writer *writer)
{
    if (!writer)
        return;
    parquet_file_writer_restart(writer);
    for (size_t i = 0; i < writer->column_count; i++) {
        parquet_column_writer_free(writer->columns[i]);
        parquet_summary_free(&writer->totals[i].summary);
    }
    nv_spool_free(writer->spool);
    g_free((void *)writer->columns);
    g_free(writer->totals);
    g_free(writer);
}

parquet_column_writer *parquet_file_writer_column(parquet_file_writer *writer, size_t index)
{
    return writer->columns[index];
}

parquet_size parquet_file_writer_open_size(const parquet_file_writer *writer)
{
    parquet_size total = {0};
    for (size_t i = 0; i < writer->column_count; i++) {
        parquet_size size = parquet_column_writer_size(writer->columns[i]);
        total.stored += size.stored;
        total.uncompressed += size.uncompressed;
        total.metadata += size.metadata;
        total.memory += size.memory;
    }
    return total;
}

parquet_size parquet_file_writer_written_size(const parquet_file_writer *writer)
{
    enum { PER_FILE = 80, PER_COLUMN = 32, PER_CHUNK = 20 };
    size_t held = writer->metadata.size + writer->column_indexes.size + writer->offset_indexes.size;
    size_t around = PER_FILE + writer->options->value.size + PER_COLUMN * writer->column_count +
                    PER_CHUNK * (writer->chunks.size / sizeof(chunk_record));
    return (parquet_size){.stored = writer->size, .metadata = (int64_t)(held + around), .memory = (int64_t)held};
}

static nv_status settle_step(void *context, size_t index, nv_error *err)
{
    return parquet_column_writer_settle(parquet_file_writer_column(context, index), err);
}

nv_status parquet_file_writer_settle(parquet_file_writer *writer, nv_error *err)
{
    return nv_pool_for(writer->runtime->pool, writer->column_count, settle_step, writer, err);
}

static nv_status emit(parquet_file_writer *writer, const nv_bytes *parts, size_t count, nv_error *err)
{
    for (size_t i = 0; i < count; i++)
        writer->size += (int64_t)parts[i].size;
    return count ? writer->sink(writer->sink_context, parts, count, err) : NV_OK;
}

static parquet_extent extent_since(const nv_buffer *buffer, size_t start)
{
    return (parquet_extent){(int64_t)start, (int64_t)(buffer->size - start)};
}

/* The row group's bloom filters, gathered in `filters`, will be written at `filters_offset`. */
static nv_status describe_chunk(parquet_file_writer *writer, size_t column, int64_t offset, nv_buffer *filters,
                                int64_t filters_offset, nv_error *err)
{
    parquet_chunk_builder *chunk = parquet_column_writer_chunk(writer->columns[column]);
    size_t filter_start = filters->size;
    if (chunk->bloom_filter.size > 0)
        NV_TRY(parquet_bloom_write(filters, &chunk->bloom_filter, chunk->options, err));
    parquet_extent filter = extent_since(filters, filter_start);

    size_t starts[] = {writer->metadata.size, writer->column_indexes.size, writer->offset_indexes.size};
    NV_TRY(parquet_chunk_builder_write_metadata(chunk, &writer->metadata, offset, filters_offset + filter.offset,
                                                filter.size, err));
    NV_TRY(parquet_chunk_builder_write_column_index(chunk, &writer->column_indexes, err));
    NV_TRY(parquet_chunk_builder_write_offset_index(chunk, &writer->offset_indexes, offset, err));
    chunk_record record = {extent_since(&writer->metadata, starts[0]), extent_since(&writer->column_indexes, starts[1]),
                           extent_since(&writer->offset_indexes, starts[2])};
    NV_TRY(nv_buffer_append(&writer->chunks, &record, sizeof record, err));

    parquet_column_totals *totals = &writer->totals[column];
    totals->stored_size += chunk->dictionary_size + chunk->data_size;
    totals->entry_count += chunk->entry_count;
    return parquet_summary_add(&totals->summary, &chunk->summary.statistics, err);
}

static nv_status finish_step(void *context, size_t index, nv_error *err)
{
    return parquet_column_writer_finish(parquet_file_writer_column(context, index), err);
}

nv_status parquet_file_writer_flush(parquet_file_writer *writer, int64_t row_count, nv_error *err)
{
    g_auto(nv_buffer) parts = {.budget = writer->runtime->budget};
    g_auto(nv_buffer) filters = {.budget = writer->runtime->budget};
    NV_TRY(nv_pool_for(writer->runtime->pool, writer->column_count, finish_step, writer, err));
    group_record group = {.row_count = row_count};
    for (size_t i = 0; i < writer->column_count; i++) {
        const parquet_chunk_builder *chunk = parquet_column_writer_chunk(writer->columns[i]);
        if (chunk->row_count != row_count)
            return nv_fail(err, NV_CORRUPT, "the columns of a row group differ in their number of rows");
        group.stored_size += chunk->dictionary_size + chunk->data_size;
        group.uncompressed_size += chunk->uncompressed_size;
    }

    nv_bytes magic = nv_bytes_of_text(PARQUET_MAGIC);
    if (writer->size == 0)
        NV_TRY(nv_buffer_append(&parts, &magic, sizeof magic, err));
    int64_t start = MAX(writer->size, PARQUET_MAGIC_SIZE);
    int64_t offset = start;
    for (size_t i = 0; i < writer->column_count; i++) {
        const parquet_chunk_builder *chunk = parquet_column_writer_chunk(writer->columns[i]);
        NV_TRY(describe_chunk(writer, i, offset, &filters, start + group.stored_size, err));
        NV_TRY(nv_buffer_append(&parts, chunk->dictionary_pieces.data, chunk->dictionary_pieces.size, err));
        NV_TRY(nv_buffer_append(&parts, chunk->data_pieces.data, chunk->data_pieces.size, err));
        offset += chunk->dictionary_size + chunk->data_size;
        parquet_column_writer_clear(writer->columns[i]);
    }
    nv_bytes filter_bytes = nv_buffer_bytes(&filters);
    if (filters.size > 0)
        NV_TRY(nv_buffer_append(&parts, &filter_bytes, sizeof filter_bytes, err));
    NV_TRY(nv_buffer_append(&writer->groups, &group, sizeof group, err));
    NV_TRY(nv_buffer_append(&writer->group_offsets, &start, sizeof start, err));
    NV_TRY(emit(writer, (const nv_bytes *)parts.data, parts.size / sizeof(nv_bytes), err));
    writer->row_count += row_count;
    nv_spool_reset(writer->spool);
    return NV_OK;
}

/* The column indexes are written first, at the present end of the file, and the offset indexes after them. */
static void write_chunk(thrift_writer *out, const parquet_file_writer *writer, const chunk_record *record)
{
    thrift_begin(out, THRIFT_BARE);
    thrift_put_i64(out, 2, 0);
    thrift_put_encoded_struct(
        out, 3, nv_bytes_of(writer->metadata.data + record->metadata.offset, (size_t)record->metadata.size));
    thrift_put_i64(out, 4, writer->size + (int64_t)writer->column_indexes.size + record->offset_index.offset);
    thrift_put_i32(out, 5, record->offset_index.size);
    if (record->column_index.size > 0) {
        thrift_put_i64(out, 6, writer->size + record->column_index.offset);
        thrift_put_i32(out, 7, record->column_index.size);
    }
    thrift_end(out);
}

static void write_row_groups(thrift_writer *out, const parquet_file_writer *writer)
{
    size_t count = writer->groups.size / sizeof(group_record);
    const chunk_record *chunk = (const chunk_record *)writer->chunks.data;
    thrift_put_list(out, 4, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        const group_record *group = (const group_record *)writer->groups.data + i;
        thrift_begin(out, THRIFT_BARE);
        thrift_put_list(out, 1, THRIFT_STRUCT, writer->column_count);
        for (size_t column = 0; column < writer->column_count; column++)
            write_chunk(out, writer, chunk++);
        thrift_put_i64(out, 2, group->uncompressed_size);
        thrift_put_i64(out, 3, group->row_count);
        thrift_put_i64(out, 5, ((const int64_t *)writer->group_offsets.data)[i]);
        thrift_put_i64(out, 6, group->stored_size);
        thrift_end(out);
    }
}

static nv_status write_footer(nv_buffer *footer, const parquet_file_writer *writer, nv_error *err)
{
    const parquet_file_options *options = writer->options;
    thrift_writer out = {.out = footer, .err = err};
    thrift_begin(&out, THRIFT_BARE);
    thrift_put_i32(&out, 1, 1);
    parquet_schema_write(&out, 2, options->schema);
    thrift_put_i64(&out, 3, writer->row_count);
    write_row_groups(&out, writer);
    if (options->key) {
        thrift_put_list(&out, 5, THRIFT_STRUCT, 1);
        thrift_begin(&out, THRIFT_BARE);
        thrift_put_binary(&out, 1, nv_bytes_of_text(options->key));
        thrift_put_binary(&out, 2, options->value);
        thrift_end(&out);
    }
    /* Parquet for Java distrusts the statistics of a writer whose name lacks this form. */
    thrift_put_binary(&out, 6, nv_bytes_of_text("neve version " NEVE_VERSION " (build release)"));
    thrift_put_list(&out, 7, THRIFT_STRUCT, writer->column_count);
    for (size_t i = 0; i < writer->column_count; i++) {
        thrift_begin(&out, THRIFT_BARE);
        thrift_put_empty_struct(&out, 1);
        thrift_end(&out);
    }
    thrift_end(&out);
    NV_TRY(out.status);
    if (footer->size > INT32_MAX)
        return nv_fail(err, NV_UNSUPPORTED, "the footer would pass 2 GB");
    uint32_t size = (uint32_t)footer->size;
    NV_TRY(nv_buffer_append(footer, &size, sizeof size, err));
    return nv_buffer_append(footer, PARQUET_MAGIC, PARQUET_MAGIC_SIZE, err);
}

nv_status parquet_file_writer_finish(parquet_file_writer *writer, parquet_file_totals *out, nv_error *err)
{
    g_auto(nv_buffer) footer = {.budget = writer->runtime->budget};
    nv_bytes magic = nv_bytes_of_text(PARQUET_MAGIC);
    NV_TRY(emit(writer, &magic, writer->size == 0, err));
    NV_TRY(write_footer(&footer, writer, err));
    nv_bytes parts[] = {nv_buffer_bytes(&writer->column_indexes), nv_buffer_bytes(&writer->offset_indexes),
                        nv_buffer_bytes(&footer)};
    NV_TRY(emit(writer, parts, G_N_ELEMENTS(parts), err));
    *out = (parquet_file_totals){
        .size = writer->size,
        .row_count = writer->row_count,
        .row_group_offsets = (const int64_t *)writer->group_offsets.data,
        .row_group_count = writer->groups.size / sizeof(group_record),
        .columns = writer->totals,
    };
    return NV_OK;
}
