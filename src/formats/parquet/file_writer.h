/* Writes a Parquet file: row groups from its column writers, then the page index and the footer. */
#pragma once

#include "formats/parquet/column_writer.h"

/* Takes the next bytes of the file. */
typedef nv_status (*parquet_sink)(void *context, const nv_bytes *parts, size_t count, nv_error *err);

typedef struct {
    const parquet_schema *schema;
    const parquet_column_options *columns; /* one for each of the schema's */
    const char *key;                       /* one entry of key-value metadata, or NULL */
    nv_bytes value;
} parquet_file_options;

/* One column over the whole file. */
typedef struct {
    int64_t stored_size;
    int64_t entry_count;
    parquet_summary summary;
} parquet_column_totals;

typedef struct parquet_file_writer parquet_file_writer;

/* The arguments must outlive the writer, which writes one file after another. */
parquet_file_writer *parquet_file_writer_new(const parquet_file_options *options, parquet_sink sink, void *context,
                                             const nv_runtime *runtime);
void parquet_file_writer_free(parquet_file_writer *writer);

/* Different columns may be written from different threads. */
parquet_column_writer *parquet_file_writer_column(parquet_file_writer *writer, size_t index);
/* Of the open row group, with every column paused. */
parquet_size parquet_file_writer_open_size(const parquet_file_writer *writer);
/* Of the row groups that are written, and of the metadata that they and the file itself will add. */
parquet_size parquet_file_writer_written_size(const parquet_file_writer *writer);
/* Makes the open row group's size exact. */
NV_MUST_USE nv_status parquet_file_writer_settle(parquet_file_writer *writer, nv_error *err);
/* Writes the open row group, in which every column must hold `row_count` rows (P4). */
NV_MUST_USE nv_status parquet_file_writer_flush(parquet_file_writer *writer, int64_t row_count, nv_error *err);

typedef struct {
    int64_t size;
    int64_t row_count;
    const int64_t *row_group_offsets;
    size_t row_group_count;
    const parquet_column_totals *columns;
} parquet_file_totals;

/* Ends the file. `*out` lasts until parquet_file_writer_restart, which begins the next. */
NV_MUST_USE nv_status parquet_file_writer_finish(parquet_file_writer *writer, parquet_file_totals *out, nv_error *err);
void parquet_file_writer_restart(parquet_file_writer *writer);
