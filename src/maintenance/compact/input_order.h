/* The order in which a partition's files are merged: as they were written, so that whatever order the rows arrived in
 * still lets readers skip files and row groups. Pure. */
#pragma once

#include "iceberg/manifest.h"

/* Where a file stands in the history of its table. */
typedef struct {
    int64_t sequence_number;
    int64_t commit_rank; /* of the snapshot that added it: higher is newer, and INT64_MIN has expired */
    size_t position;     /* in the scan */
    bool moved;          /* copied to another manifest since, which need not have kept the writer's order */
    bool bounded;        /* the next two are known */
    int64_t lower;       /* of the clock column */
    int64_t upper;
} input_place;

/* The column that most likely grows as rows arrive, or NULL. */
const schema_field *input_order_clock_column(const table_metadata *metadata);
/* Fills in the bounds of `place` from a file's metrics, if it has them. */
void input_place_set_bounds(input_place *place, const data_file *file, const schema_field *clock_column);

/* Sorts items of `size` bytes that each begin with an input_place. */
void input_order_sort(void *items, size_t count, size_t size);
