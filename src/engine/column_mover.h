/* Moves one output column's rows from input chunks to its writer, each page by the cheapest route that is allowed. */
#pragma once

#include "engine/batch_adapter.h"
#include "engine/batch_filter.h"
#include "engine/column_reader.h"
#include "engine/row_slice.h"

/* Which plain pages are good enough to keep as they are. */
typedef struct {
    int64_t min_page_size;  /* uncompressed; INT64_MAX for none */
    bool forgo_dictionary;  /* also when that costs the chunk its dictionary */
    double reencoded_share; /* of the good pages, which are re-encoded all the same */
    bool only_copied;       /* only in a row group that is copied */
} splice_policy;

/* The plain pages that only the policy kept from being spliced. */
typedef struct {
    int64_t count;
    int64_t entry_count;
    int64_t stored_size;
    int64_t uncompressed_size;
    double scan_effort;
} page_tally;

typedef struct {
    const file_layout *layout;
    size_t column;
    const nv_runtime *runtime;
    parquet_column_writer *writer;
    splice_policy policy;
    double owed; /* bytes that the policy's share still asks to have re-encoded */
    bool paying;
    column_reader reader;
    batch_adapter adapter;
    batch_filter filter;
    parquet_summary summary;
    nv_buffer gathered;
    int64_t route_bytes[ROUTE_COUNT];
    page_tally spliceable;
} column_mover;

/* It begins by splicing nothing, and must stay in place until it is released. */
void column_mover_init(column_mover *mover, const file_layout *layout, size_t column, parquet_column_writer *writer,
                       const rewrite_environment *environment);
void column_mover_release(column_mover *mover);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(column_mover, column_mover_release)

/* Moves the slices, and pauses the writer. */
NV_MUST_USE nv_status column_mover_move(column_mover *mover, const row_slice *slices, size_t count, nv_error *err);
