/* Reading the page index: what the footer's ColumnIndex and OffsetIndex say of each data page of a chunk. */
#pragma once

#include "formats/parquet/statistics.h"

/* Walks both lists in step, without holding them. */
typedef struct {
    size_t pages_left;
    int64_t row_count;
    nv_cursor locations;
    int64_t next_offset;
    int64_t next_first_row;
    bool has_statistics;
    nv_cursor null_pages;
    nv_cursor mins;
    nv_cursor maxes;
    nv_cursor null_counts;
} parquet_page_index;

typedef struct {
    int64_t first_row;
    int64_t row_count;
    parquet_statistics statistics; /* unknown without a ColumnIndex */
} parquet_indexed_page;

/* Either part may be empty. One that is malformed is ignored: the pages themselves tell the same. */
parquet_page_index parquet_page_index_over(nv_bytes offset_index, nv_bytes column_index, int64_t row_count);
/* Describes the next data page, which begins at `offset` in the file. False from the first disagreement on. */
NV_MUST_USE bool parquet_page_index_next(parquet_page_index *index, int64_t offset, parquet_indexed_page *out);
