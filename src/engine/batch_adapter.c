#include "engine/batch_adapter.h"

#include "engine/stored_value.h"
#include "formats/parquet/kernels.h"

void batch_adapter_init(batch_adapter *adapter, const parquet_node *column, nv_budget *budget)
{
    *adapter = (batch_adapter){.column = column};
    adapter->dictionary_values.budget = adapter->dictionary_offsets.budget = budget;
    adapter->definitions.budget = adapter->repetitions.budget = adapter->values.budget = budget;
    adapter->inherited.budget = budget;
}

void batch_adapter_release(batch_adapter *adapter)
{
    nv_buffer_free(&adapter->dictionary_values);
    nv_buffer_free(&adapter->dictionary_offsets);
    nv_buffer_free(&adapter->definitions);
    nv_buffer_free(&adapter->repetitions);
    nv_buffer_free(&adapter->values);
    nv_buffer_free(&adapter->inherited);
}

void batch_adapter_open(batch_adapter *adapter, const column_source *source, const input_file *file, size_t row_group)
{
    adapter->source = source;
    adapter->file = file;
    adapter->row_group = row_group;
    adapter->has_dictionary = false;
}

size_t batch_adapter_rows_wanted(const batch_adapter *adapter G_GNUC_UNUSED)
{
    return PARQUET_BATCH_ENTRIES;
}

static nv_status map_levels(batch_adapter *adapter, parquet_batch *batch, nv_error *err)
{
    const column_source *source = adapter->source;
    NV_TRY(nv_buffer_reset_to(&adapter->definitions, batch->entry_count, err));
    uint8_t *mapped = adapter->definitions.data;
    if (batch->definitions) {
        for (size_t i = 0; i < batch->entry_count; i++)
            mapped[i] = source->levels[batch->definitions[i]];
    } else {
        memset(mapped, source->levels[source->column ? source->column->definition_level : 0], batch->entry_count);
    }
    if (parquet_kernels_best()->largest_level(mapped, batch->entry_count) == LEVEL_FORBIDDEN)
        return nv_fail(err, NV_REFUSED, "the table requires a value, and a row has none"); /* R20 */
    batch->definitions = mapped;
    return NV_OK;
}

/* Keeps one entry for each instance of the parent that the field shares with its relative. */
static nv_status drop_deeper_entries(batch_adapter *adapter, parquet_batch *batch, nv_error *err)
{
    NV_TRY(nv_buffer_reset_to(&adapter->repetitions, batch->entry_count, err));
    uint8_t *repetitions = adapter->repetitions.data;
    uint8_t *definitions = adapter->definitions.data;
    size_t kept = 0;
    for (size_t i = 0; i < batch->entry_count; i++) {
        repetitions[kept] = batch->repetitions ? batch->repetitions[i] : 0;
        definitions[kept] = definitions[i];
        kept += repetitions[kept] <= adapter->source->parent_repetition;
    }
    batch->entry_count = kept;
    batch->repetitions = adapter->column->repetition_level > 0 ? repetitions : NULL;
    return NV_OK;
}

static nv_status set_dictionary(batch_adapter *adapter, parquet_values values, nv_error *err)
{
    adapter->has_dictionary = true;
    return parquet_dictionary_index(&adapter->dictionary, values, parquet_type_width(&adapter->column->type),
                                    &adapter->dictionary_offsets, err);
}

/* A constant is a dictionary of one value. */
static nv_status fill_constant(batch_adapter *adapter, parquet_batch *batch, nv_error *err)
{
    size_t count =
        parquet_kernels_best()->count_level(batch->definitions, batch->entry_count, adapter->column->definition_level);
    batch->values = (parquet_values){.count = count};
    batch->indices = NULL;
    if (count == 0)
        return NV_OK;
    if (!adapter->has_dictionary) {
        nv_buffer *stored = &adapter->dictionary_values;
        stored->size = 0;
        NV_TRY(stored_value_append(stored, &adapter->column->type, adapter->source->constant, err));
        NV_TRY(set_dictionary(adapter, (parquet_values){stored->data, stored->size, 1}, err));
    }
    NV_TRY(nv_buffer_reset_to(&adapter->values, count * sizeof(uint32_t), err));
    batch->indices = memset(adapter->values.data, 0, adapter->values.size);
    batch->dictionary = &adapter->dictionary;
    return NV_OK;
}

static nv_status convert_values(batch_adapter *adapter, parquet_batch *batch, nv_error *err)
{
    const column_source *source = adapter->source;
    const parquet_type *from = &source->column->type;
    const parquet_type *to = &adapter->column->type;
    if (!batch->indices)
        return conversion_apply(&batch->values, source->conversion, from, to, &adapter->values, err);
    if (!adapter->has_dictionary) {
        parquet_values values = batch->dictionary->values;
        NV_TRY(conversion_apply(&values, source->conversion, from, to, &adapter->dictionary_values, err));
        NV_TRY(set_dictionary(adapter, values, err));
    }
    batch->dictionary = &adapter->dictionary;
    return NV_OK;
}

/* The column does not repeat, so each entry is a row. */
static nv_status inherit_values(batch_adapter *adapter, parquet_batch *batch, int64_t rows_before, nv_error *err)
{
    const column_source *source = adapter->source;
    size_t count = batch->entry_count;
    if (batch->values.count == count)
        return NV_OK;
    uint64_t step = source->inherits == INHERIT_CONSTANT_PLUS_POSITION;
    int64_t position = adapter->file->footer.row_groups[adapter->row_group].first_position + rows_before;
    uint64_t first = (uint64_t)source->constant.integer + step * (uint64_t)position;
    NV_TRY(nv_buffer_reset_to(&adapter->inherited, count * sizeof first, err));
    uint8_t *out = adapter->inherited.data;
    for (size_t i = 0; i < count; i++)
        nv_store_u64(out + 8 * i, first + step * i);
    const uint8_t *stored = batch->indices ? batch->dictionary->values.data : batch->values.data;
    for (size_t i = 0, taken = 0; taken < batch->values.count; i++) {
        if (batch->definitions[i] == 0)
            continue;
        memcpy(out + 8 * i, stored + 8 * (batch->indices ? batch->indices[taken] : taken), 8);
        taken++;
    }
    *batch = (parquet_batch){.entry_count = count, .row_count = count, .values = {out, 8 * count, count}};
    return NV_OK;
}

nv_status batch_adapter_apply(batch_adapter *adapter, parquet_batch *batch, int64_t rows_before, nv_error *err)
{
    const column_source *source = adapter->source;
    if (source->levels)
        NV_TRY(map_levels(adapter, batch, err));
    if (source->absent) {
        NV_TRY(drop_deeper_entries(adapter, batch, err));
        NV_TRY(fill_constant(adapter, batch, err));
    } else if (source->conversion != CONVERT_NOTHING && source->conversion != CONVERT_RELABEL) {
        NV_TRY(convert_values(adapter, batch, err));
    }
    return source->inherits ? inherit_values(adapter, batch, rows_before, err) : NV_OK;
}
