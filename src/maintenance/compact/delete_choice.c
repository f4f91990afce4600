/* Rewriting the data reads it all and writes what is left, once. Rewriting only the deletes costs less now, but every
 * later scan still reads the deleted rows and the deletes. Both are counted in bytes, over as many scans as make them
 * break even at `delete-ratio-threshold`: about six by default. */
#include "maintenance/compact/planner.h"

enum { BYTES_PER_POSITION = 2 };

typedef struct {
    size_t files;
    double data;
    double dead;
    double positions;
    double equality;
    double keys;
    double deleted_rows;
    bool crowded; /* a file has so many deletes that something is to be done */
} byte_counts;

static void count_input(byte_counts *sum, const compact_input *input, const binpack_rules *rules)
{
    const delete_burden *burden = input->burden;
    sum->files++;
    sum->data += (double)input->file_size;
    sum->dead += (double)input->file_size - (double)compact_input_live_size(input);
    sum->positions += (double)burden->position_bytes;
    sum->equality += (double)burden->equality_bytes;
    sum->keys += (double)burden->key_bytes;
    sum->deleted_rows += (double)burden->expected_rows;
    sum->crowded |= burden->files >= MAX(rules->min_input_files, 2) || burden->equality_bytes > 0;
}

static int64_t capped(double bytes)
{
    return (int64_t)CLAMP(bytes, 0, 0x1p62);
}

static delete_choice weigh(const byte_counts *sum, const compact_options *options)
{
    double scans = 2 / options->delete_ratio_threshold - 1;
    double merged = sum->deleted_rows * BYTES_PER_POSITION;
    bool stuck = sum->equality > 0 && options->delete_remedy != REMEDY_MERGE_AND_CONVERT;
    double now = stuck ? sum->positions : sum->positions + sum->equality + sum->keys + merged;
    double each_scan = sum->dead + (stuck ? MIN(merged, sum->positions) + sum->equality : merged);
    delete_choice choice = {
        .data_cost = capped(2 * sum->data - sum->dead + sum->positions + sum->equality + sum->keys),
        .delete_cost = capped(now + scans * each_scan),
    };
    choice.verdict = choice.data_cost < choice.delete_cost ? VERDICT_DATA : stuck ? VERDICT_KEEP : VERDICT_DELETES;
    return choice;
}

/* For each input, whether it is rewritten in any case. */
static const bool *find_taken(const planner *self, const shelf *home)
{
    compact_input *candidates = nv_arena_make(self->scratch, compact_input, home->input_count);
    size_t *origins = nv_arena_make(self->scratch, size_t, home->input_count);
    size_t count = 0;
    for (size_t i = 0; i < home->input_count; i++) {
        binpack_file shape = compact_input_shape(&home->inputs[i]);
        if (home->inputs[i].obstacle == OBSTACLE_NONE && binpack_is_candidate(&self->plan->rules, &shape)) {
            origins[count] = i;
            candidates[count++] = home->inputs[i];
        }
    }
    bool *taken = nv_arena_make(self->scratch, bool, home->input_count);
    binpack_group *groups;
    for (size_t left = planner_pack(&groups, self, candidates, count); left-- > 0;) {
        for (size_t i = 0; i < groups[left].file_count; i++)
            taken[origins[groups[left].first + i]] = true;
    }
    return taken;
}

static bool can_shed_deletes(const compact_input *input)
{
    return input->burden && input->obstacle == OBSTACLE_NONE;
}

void planner_weigh_deletes(planner *self, shelf *home)
{
    bool any = false;
    for (size_t i = 0; i < home->input_count; i++)
        any |= can_shed_deletes(&home->inputs[i]);
    if (!any)
        return;

    const bool *taken = find_taken(self, home);
    byte_counts sum = {0};
    for (size_t i = 0; i < home->input_count; i++) {
        if (!taken[i] && can_shed_deletes(&home->inputs[i]))
            count_input(&sum, &home->inputs[i], &self->plan->rules);
    }
    bool anyway = sum.files == 0;
    if (!anyway && !sum.crowded)
        return;
    delete_choice choice = anyway ? (delete_choice){.verdict = VERDICT_DATA_ANYWAY} : weigh(&sum, self->options);
    choice.partition = home->partition;
    for (size_t i = 0; choice.verdict == VERDICT_DATA && i < home->input_count; i++)
        home->inputs[i].due |= can_shed_deletes(&home->inputs[i]);
    if (!settling_is_fresh(&self->plan->settling, &home->partition->key))
        *NV_ARENA_PUSH(self->arena, self->plan->choices, self->plan->choice_count) = choice;
}
