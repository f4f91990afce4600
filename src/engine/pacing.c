#include "engine/pacing.h"

#include <glib.h>

/* Cutting an input row group costs re-encoding, so an output this full ends early instead. Once the row group is cut
 * anyway, the output is filled further. */
#define FULL_BETWEEN_INPUTS 0.85
#define FULL_WITHIN_INPUT 0.97
/* An input row group within these shares of the right size is copied. */
#define COPY_FROM 0.7
#define COPY_UP_TO 1.15
/* Costs are estimates, so sizes are measured again after each such share of a row group or file. */
#define STEP 0.25

/* The last file of a task grows, as in Spark up to halfway to the maximum, so as not to leave a small one over. */
static double file_room(const pacing_limits *limits, const pacing_state *state)
{
    double stretched = ((double)limits->target_file_size + (double)limits->max_file_size) / 2;
    bool is_last = state->file_size + state->input_left <= stretched;
    return (is_last ? stretched : (double)limits->target_file_size) - state->file_size;
}

pacing_action pacing_decide(int64_t *rows, const pacing_limits *limits, const pacing_state *state,
                            const pacing_input *input)
{
    double group_size = (double)limits->row_group_size;
    double target = (double)limits->target_file_size;
    double in_file = file_room(limits, state) / input->file_cost;
    double in_group = (group_size - state->group_size) / input->group_cost;
    double in_step = (STEP * MIN(group_size, target) - state->step_size) / input->step_cost;
    double fitting = MIN(MIN(in_file, in_group), in_step);
    bool copyable =
        !input->begun && input->group_cost >= COPY_FROM * group_size && input->group_cost <= COPY_UP_TO * group_size;
    *rows = input->row_count;
    if (fitting >= 1 && !copyable)
        return PACE_TAKE_ROWS;
    if (state->step_size > 0)
        return PACE_MEASURE;

    double full = input->begun ? FULL_WITHIN_INPUT : FULL_BETWEEN_INPUTS;
    double one_row = 1 / (double)input->row_count;
    if (state->file_has_rows && in_file < 1 && state->file_size >= (double)limits->min_file_size &&
        (state->file_size >= full * target || in_file < one_row))
        return PACE_END_FILE;
    if (state->group_has_rows && in_group < 1 &&
        (state->group_size >= (copyable ? STEP : full) * group_size || in_group < one_row))
        return PACE_END_ROW_GROUP;
    if (copyable && !state->group_has_rows && in_file >= 1)
        return PACE_COPY_ROW_GROUP;
    *rows = fitting >= 1 ? input->row_count : (int64_t)MAX(fitting * (double)input->row_count, 1);
    *rows = MIN(*rows, input->row_count);
    return PACE_TAKE_ROWS;
}
