#include "engine/batch_adapter.h"

#include "engine/stored_value.h"
#include "formats/parquet/kernels.h"

void batch_adapter_init(batch_adapter *adapter, const parquet_node *column, nv_budget *budget)
{
    *adapter = (batch_adapter){.column = column};
    adapter->dictionary_values.budget = adapter->dictionary_offsets.budget = budget;
    adapter->definitions.budget = adapter->repetitions.budget = adapter->values.budget = budget;
    adapter->made.budget = budget;
}

void batch_adapter_release(batch_adapter *adapter)
{
    variant_assembler_free(g_steal_pointer(&adapter->assembler));
    nv_buffer_free(&adapter->dictionary_values);
    nv_buffer_free(&adapter->dictionary_offsets);
    nv_buffer_free(&adapter->definitions);
    nv_buffer_free(&adapter->repetitions);
    nv_buffer_free(&adapter->values);
    nv_buffer_free(&adapter->made);
}

void batch_adapter_open(batch_adapter *adapter, const column_source *source, const input_file *file, size_t row_group)
{
    adapter->source = source;
    adapter->file = file;
    adapter->row_group = row_group;
    adapter->has_dictionary = false;
    adapter->rows_assembled = 0;
    variant_assembler_free(g_steal_pointer(&adapter->assembler));
}

size_t batch_adapter_rows_wanted(const batch_adapter *adapter)
{
    if (adapter->source->shredded)
        return adapter->assembler ? variant_assembler_rows_wanted(adapter->assembler) : 1;
    return PARQUET_BATCH_ENTRIES / MAX(adapter->source->fill.count, 1);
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

/* For a default that is a list or map. Its parent does not repeat, so each entry is a row. */
static nv_status repeat_entries(batch_adapter *adapter, parquet_batch *batch, nv_error *err)
{
    const filling *fill = &adapter->source->fill;
    size_t room = batch->entry_count * fill->count;
    NV_TRY(nv_buffer_reset_to(&adapter->made, room, err));
    NV_TRY(nv_buffer_reset_to(&adapter->repetitions, room, err));
    size_t count = 0;
    for (size_t row = 0; row < batch->entry_count; row++) {
        bool has_parent = batch->definitions[row] == fill->entries->definition;
        for (size_t i = 0; i < (has_parent ? fill->count : 1); i++, count++) {
            adapter->made.data[count] = has_parent ? fill->entries[i].definition : batch->definitions[row];
            adapter->repetitions.data[count] = fill->entries[i].repetition;
        }
    }
    batch->entry_count = count;
    batch->definitions = adapter->made.data;
    batch->repetitions = adapter->repetitions.data;
    return NV_OK;
}

static nv_status store_filling(batch_adapter *adapter, nv_error *err)
{
    const filling *fill = &adapter->source->fill;
    nv_buffer *stored = &adapter->dictionary_values;
    size_t count = 0;
    stored->size = 0;
    for (const filled_entry *entry = fill->entries; entry < fill->entries + fill->count; entry++) {
        if (entry->item.kind == VALUE_NULL)
            continue;
        NV_TRY(stored_value_append(stored, &adapter->column->type, entry->item, err));
        count++;
    }
    return set_dictionary(adapter, (parquet_values){stored->data, stored->size, count}, err);
}

/* The values that fill a field are a dictionary, which every instance of it goes through in order. */
static nv_status fill_values(batch_adapter *adapter, parquet_batch *batch, nv_error *err)
{
    size_t count =
        parquet_kernels_best()->count_level(batch->definitions, batch->entry_count, adapter->column->definition_level);
    batch->values = (parquet_values){.count = count};
    batch->indices = NULL;
    if (count == 0)
        return NV_OK;
    if (!adapter->has_dictionary)
        NV_TRY(store_filling(adapter, err));
    NV_TRY(nv_buffer_reset_to(&adapter->values, count * sizeof(uint32_t), err));
    uint32_t *indices = memset(adapter->values.data, 0, adapter->values.size);
    size_t period = adapter->dictionary.values.count;
    for (size_t i = 0; period > 1 && i < count; i++)
        indices[i] = (uint32_t)(i % period);
    batch->indices = indices;
    batch->dictionary = &adapter->dictionary;
    return NV_OK;
}

static nv_status assemble_variants(batch_adapter *adapter, parquet_batch *batch, int64_t rows_before, nv_error *err)
{
    g_assert(rows_before == adapter->rows_assembled);
    adapter->rows_assembled += (int64_t)batch->row_count;
    if (!adapter->assembler)
        NV_TRY(variant_assembler_open(&adapter->assembler, adapter->file, adapter->row_group, adapter->source->shredded,
                                      adapter->values.budget, err));
    return variant_assembler_apply(adapter->assembler, batch, err);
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
    uint64_t first = (uint64_t)source->inherited + step * (uint64_t)position;
    NV_TRY(nv_buffer_reset_to(&adapter->made, count * sizeof first, err));
    uint8_t *out = adapter->made.data;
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
    if (source->shredded)
        NV_TRY(assemble_variants(adapter, batch, rows_before, err));
    if (source->levels)
        NV_TRY(map_levels(adapter, batch, err));
    if (source->absent) {
        NV_TRY(drop_deeper_entries(adapter, batch, err));
        if (source->fill.count > 1)
            NV_TRY(repeat_entries(adapter, batch, err));
        NV_TRY(fill_values(adapter, batch, err));
    } else if (source->conversion != CONVERT_NOTHING && source->conversion != CONVERT_RELABEL) {
        NV_TRY(convert_values(adapter, batch, err));
    }
    return source->inherits ? inherit_values(adapter, batch, rows_before, err) : NV_OK;
}
