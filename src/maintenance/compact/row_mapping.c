#include "maintenance/compact/row_mapping.h"

enum { POSITIONS_AT_ONCE = 1024 };

typedef struct {
    row_set *left_out; /* by the task; read when it is first needed */
    row_set *mapped;
    int64_t start; /* how many rows were written before its first */
} mapped_input;

typedef struct {
    row_set *all;
    row_set *recent;
} mapped_output;

struct row_mapping {
    const row_source *source;
    const rewrite_result *result;
    nv_budget *budget;
    mapped_input *inputs;
    mapped_output *outputs;
    bool has_starts;
};

void row_mapping_settle(row_mapping *mapping)
{
    for (size_t i = 0; i < mapping->result->output_count; i++)
        g_clear_pointer(&mapping->outputs[i].recent, row_set_free);
}

void row_mapping_clear(row_mapping *mapping)
{
    row_mapping_settle(mapping);
    for (size_t i = 0; i < mapping->result->output_count; i++)
        g_clear_pointer(&mapping->outputs[i].all, row_set_free);
    for (size_t i = 0; i < mapping->source->input_count; i++) {
        g_clear_pointer(&mapping->inputs[i].mapped, row_set_free);
        g_clear_pointer(&mapping->inputs[i].left_out, row_set_free);
    }
}

row_mapping *row_mapping_new(const rewrite_task *task, const rewrite_result *result, nv_budget *budget, nv_arena *arena)
{
    row_mapping *mapping = nv_arena_make(arena, row_mapping, 1);
    *mapping = (row_mapping){
        .source = &task->source,
        .result = result,
        .budget = budget,
        .inputs = nv_arena_make(arena, mapped_input, task->source.input_count),
        .outputs = nv_arena_make(arena, mapped_output, result->output_count),
    };
    return nv_arena_own(arena, mapping, (GDestroyNotify)row_mapping_clear);
}

nv_status row_mapping_is_within(bool *out, const row_mapping *mapping, size_t input, const row_set *rows, nv_error *err)
{
    g_autoptr(row_set) beyond = NULL;
    NV_TRY(row_set_difference(&beyond, mapping->inputs[input].mapped, rows, mapping->budget, err));
    *out = row_set_count(beyond) == 0;
    return NV_OK;
}

/* Leaves `*out` alone if the task left out no row of the input. */
static nv_status read_left_out(row_set **out, const row_mapping *mapping, size_t input, nv_error *err)
{
    const nv_bytes *stored = mapping->result->deleted_rows;
    return stored && stored[input].size > 0 ? row_set_read(out, stored[input], mapping->budget, err) : NV_OK;
}

static bool is_one_partition(const rewrite_result *result)
{
    for (size_t i = 1; i < result->output_count; i++) {
        const data_file *files = result->outputs;
        if (!partition_key_equal(&(partition_key){files[0].spec, files[0].partition},
                                 &(partition_key){files[i].spec, files[i].partition}))
            return false;
    }
    return true;
}

static nv_status find_starts(row_mapping *mapping, const char *path, nv_error *err)
{
    const rewrite_result *result = mapping->result;
    int64_t rows = 0;
    for (size_t i = 0; i < mapping->source->input_count && result->rows_in_order; i++) {
        g_autoptr(row_set) left_out = NULL;
        NV_TRY(read_left_out(&left_out, mapping, i, err));
        mapping->inputs[i].start = rows;
        rows += mapping->source->inputs[i].record_count - row_set_count(left_out);
    }
    for (size_t i = 0; i < result->output_count; i++)
        rows -= result->outputs[i].record_count;
    if (!result->rows_in_order || rows != 0 || !is_one_partition(result))
        return nv_fail(err, NV_REFUSED, "another writer deleted rows of %s that cannot be traced to the new files",
                       path);
    mapping->has_starts = true;
    return NV_OK;
}

static nv_status add_to(row_set **set, const int64_t *positions, size_t count, nv_budget *budget, nv_error *err)
{
    if (!*set)
        *set = row_set_new(budget);
    return row_set_add(*set, positions, count, err);
}

/* `places` ascend, and count the rows of all the outputs. */
static nv_status add_places(row_mapping *mapping, int64_t *places, size_t count, nv_error *err)
{
    int64_t start = 0;
    for (size_t output = 0, first = 0; first < count; output++) {
        int64_t rows = mapping->result->outputs[output].record_count;
        size_t end = first;
        for (; end < count && places[end] < start + rows; end++)
            places[end] -= start;
        if (end > first) {
            NV_TRY(add_to(&mapping->outputs[output].all, &places[first], end - first, mapping->budget, err));
            NV_TRY(add_to(&mapping->outputs[output].recent, &places[first], end - first, mapping->budget, err));
        }
        first = end;
        start += rows;
    }
    return NV_OK;
}

nv_status row_mapping_add(row_mapping *mapping, size_t input, const row_set *rows, nv_error *err)
{
    const rewrite_input *file = &mapping->source->inputs[input];
    mapped_input *own = &mapping->inputs[input];
    g_autoptr(row_set) unmapped = NULL;
    if (row_set_count(rows) == 0)
        return NV_OK;
    if (!own->left_out)
        NV_TRY(read_left_out(&own->left_out, mapping, input, err));
    NV_TRY(row_set_difference(&unmapped, rows, own->left_out, mapping->budget, err));
    NV_TRY(row_set_subtract(unmapped, own->mapped, err));
    if (row_set_count(unmapped) == 0)
        return NV_OK;
    if (!mapping->has_starts)
        NV_TRY(find_starts(mapping, file->path, err));

    int64_t positions[POSITIONS_AT_ONCE];
    size_t count;
    for (int64_t next = 0; (count = row_set_list(unmapped, next, file->record_count, positions, POSITIONS_AT_ONCE));) {
        next = positions[count - 1] + 1;
        NV_TRY(add_to(&own->mapped, positions, count, mapping->budget, err));
        for (size_t i = 0; i < count; i++)
            positions[i] += own->start - row_set_count_below(own->left_out, positions[i]);
        NV_TRY(add_places(mapping, positions, count, err));
    }
    return NV_OK;
}

const row_set *row_mapping_all(const row_mapping *mapping, size_t output)
{
    return mapping->outputs[output].all;
}

const row_set *row_mapping_recent(const row_mapping *mapping, size_t output)
{
    return mapping->outputs[output].recent;
}
