/* Consecutive rows of one input row group, some of which may have to be dropped. */
#pragma once

#include "engine/input_file.h"
#include "formats/row_set.h"

/* A row group's slices are moved in order, and without gaps. */
typedef struct {
    const input_file *file;
    size_t row_group;
    int64_t first_row;
    int64_t row_count;      /* the dropped ones included */
    bool whole_output;      /* it is all of the row group, and will be all of an output's */
    const row_set *dropped; /* positions in the file; NULL if the row group has none */
} row_slice;

/* All of a row group. `dropped` may be NULL. */
row_slice row_slice_of(const input_file *file, size_t row_group, const row_set *dropped);
const parquet_row_group *row_slice_group(const row_slice *slice);
/* The position in the file of its first row (R7). */
int64_t row_slice_position(const row_slice *slice);
/* How many of `count` rows from its row `first` on are kept. */
int64_t row_slice_kept_among(const row_slice *slice, int64_t first, int64_t count);
int64_t row_slice_kept(const row_slice *slice);
/* Takes the longest beginning of `rest` that keeps `kept` rows. */
row_slice row_slice_take(row_slice *rest, int64_t kept);

/* The chunk that an output column's values come from; NULL for a field that the file lacks. */
const parquet_chunk *row_slice_chunk(const row_slice *slice, size_t column);
/* Whether that chunk has the output's type, levels and codec (P1). */
bool row_slice_matches_output(const row_slice *slice, const file_layout *layout, size_t column);
