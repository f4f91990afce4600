/* Decides, from sizes alone, how many rows to write next and when to end a row group or a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The row group's sizes are in whatever the table counts: stored or uncompressed bytes. */
typedef struct {
    int64_t target_file_size;
    int64_t min_file_size;
    int64_t max_file_size;
    int64_t row_group_size;
} pacing_limits;

/* What has been written, or is about to be. */
typedef struct {
    double file_size;
    double group_size;
    double step_size; /* of the rows chosen since the sizes were last measured */
    bool file_has_rows;
    bool group_has_rows;
    double input_left; /* what all the rows still to come would add to files */
} pacing_state;

/* The rest of the input row group that comes next. */
typedef struct {
    int64_t row_count;
    bool begun;
    double file_cost;
    double group_cost;
    double step_cost; /* the most that it can be expected to add to either */
} pacing_input;

typedef enum {
    PACE_TAKE_ROWS,
    PACE_COPY_ROW_GROUP, /* take all the rows, as an output row group of their own */
    PACE_MEASURE,        /* write the rows chosen so far, and ask again */
    PACE_END_ROW_GROUP,
    PACE_END_FILE,
} pacing_action;

/* `*rows` is at least one for the first two actions. The others come only when there are rows for them to act on. */
pacing_action pacing_decide(int64_t *rows, const pacing_limits *limits, const pacing_state *state,
                            const pacing_input *input);
