#include "engine/deletes/key_reader.h"

#include "engine/column_scan.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    column_scan *scan;
    const parquet_node *node;
    size_t width;
    parquet_batch rest; /* what has not been taken of the last batch; its `values.size` is stale */
    nv_bytes *cells;    /* the values taken last, as PLAIN has them, length included; empty for null */
} key_column;

struct key_reader {
    nv_arena *arena;
    input_file file;
    key_column *columns;
    size_t column_count;
    uint64_t *hashes;
    nv_bytes *joined_keys; /* of several columns */
    nv_buffer joined;
    nv_buffer verdicts; /* whether each value of the dictionary matches */
    int64_t judged_dictionary;
    bool null_matches;
};

static nv_status open_column(key_reader *reader, key_column *column, const schema_field *field, bool is_delete_file,
                             const name_mapping *mapping, const rewrite_environment *environment, nv_error *err)
{
    NV_TRY(column_scan_open(&column->scan, &reader->file, field, 0, mapping, environment, err));
    if (is_delete_file && !column_scan_is_stored(column->scan))
        return nv_fail(err, NV_CORRUPT, "the delete file %s lacks the column \"%s\", on which it is to match rows",
                       reader->file.input->path, field->path);
    column->node = column_scan_node(column->scan);
    column->width = parquet_type_width(&column->node->type);
    return NV_OK;
}

nv_status key_reader_open(key_reader **out, const rewrite_input *input, bool is_delete_file, const key_columns *columns,
                          const rewrite_environment *environment, nv_error *err)
{
    nv_budget *budget = environment->runtime->budget;
    nv_arena *arena = nv_arena_new(budget);
    g_autoptr(key_reader) reader = nv_arena_make(arena, key_reader, 1);
    *reader = (key_reader){
        .arena = arena,
        .columns = nv_arena_make(arena, key_column, columns->count),
        .column_count = columns->count,
        .joined.budget = budget,
        .verdicts.budget = budget,
    };
    NV_TRY(input_file_open_for_scans(&reader->file, input, environment, err));
    reader->hashes = nv_arena_make(arena, uint64_t, KEY_BATCH);
    reader->joined_keys = nv_arena_make(arena, nv_bytes, columns->count > 1 ? KEY_BATCH : 0);
    for (size_t i = 0; i < columns->count; i++) {
        reader->columns[i].cells = nv_arena_make(arena, nv_bytes, KEY_BATCH);
        NV_TRY(open_column(reader, &reader->columns[i], columns->fields[i], is_delete_file, columns->mapping,
                           environment, err));
    }
    *out = g_steal_pointer(&reader);
    return NV_OK;
}

void key_reader_free(key_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->column_count; i++)
        column_scan_free(reader->columns[i].scan);
    input_file_close(&reader->file);
    nv_buffer_free(&reader->joined);
    nv_buffer_free(&reader->verdicts);
    nv_arena_free(reader->arena);
}

static bool is_floating(const key_column *column)
{
    return column->node->type.physical == PARQUET_FLOAT || column->node->type.physical == PARQUET_DOUBLE;
}

/* R9: all NaNs are one. */
static void unify_nans(const key_column *column, size_t count)
{
    static const float FLOAT_NAN = NAN;
    static const double DOUBLE_NAN = NAN;
    for (nv_bytes *cell = column->cells; cell < column->cells + count; cell++) {
        if (cell->size == sizeof(float) && nv_load_u32(cell->data) << 1 > 0xffU << 24)
            cell->data = (const uint8_t *)&FLOAT_NAN;
        else if (cell->size == sizeof(double) && nv_load_u64(cell->data) << 1 > UINT64_C(0x7ff) << 53)
            cell->data = (const uint8_t *)&DOUBLE_NAN;
    }
}

/* Moves the first entries of `from` into the column's cells. */
static void take_cells(const key_column *column, parquet_batch *from, size_t count)
{
    parquet_batch rest = *from;
    size_t width = column->width;
    uint8_t present = column->node->definition_level;
    for (size_t i = 0; i < count; i++) {
        if (rest.definitions && rest.definitions[i] < present) {
            column->cells[i] = nv_bytes_of("", 0);
            continue;
        }
        nv_bytes cell = rest.indices ? parquet_dictionary_value(rest.dictionary, *rest.indices++)
                                     : parquet_value_next(&rest.values.data, width);
        column->cells[i] = width ? cell : nv_bytes_of(cell.data - 4, cell.size + 4);
        rest.values.count--;
    }
    rest.entry_count -= count;
    rest.definitions = rest.definitions ? rest.definitions + count : NULL;
    *from = rest;
    if (is_floating(column))
        unify_nans(column, count);
}

/* Each step can be undone, so different words have different hashes. */
static uint64_t hash_word(uint64_t word)
{
    word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return word ^ word >> 32;
}

static key_list hash_bytes(key_reader *reader, const nv_bytes *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reader->hashes[i] = XXH3_64bits(keys[i].data, keys[i].size);
    return (key_list){count, reader->hashes, keys};
}

/* Null is one value more than words can tell apart, so it alone has bytes. */
static key_list hash_word_cells(key_reader *reader, nv_bytes *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        memcpy(&word, cells[i].data, cells[i].size);
        reader->hashes[i] = hash_word(word);
        cells[i].size = cells[i].size == 0;
    }
    return (key_list){count, reader->hashes, cells};
}

static key_list hash_single_cells(key_reader *reader, size_t count)
{
    const key_column *column = &reader->columns[0];
    bool is_word = column->width > 0 && column->width <= 8;
    return is_word ? hash_word_cells(reader, column->cells, count) : hash_bytes(reader, column->cells, count);
}

static inline void hash_words(uint64_t *restrict hashes, const uint8_t *words, const uint32_t *indices, size_t count,
                              size_t width)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = words + width * (indices ? indices[i] : i);
        hashes[i] = hash_word(width == 8 ? nv_load_u64(at) : nv_load_u32(at));
    }
}

/* The keys of the first entries of a batch of the only column. */
static key_list take_single_keys(key_reader *reader, parquet_batch *from, size_t count)
{
    const key_column *column = &reader->columns[0];
    size_t width = column->width;
    if (from->values.count < from->entry_count || (width != 4 && width != 8) || is_floating(column)) {
        take_cells(column, from, count);
        return hash_single_cells(reader, count);
    }
    const uint8_t *words = from->indices ? from->dictionary->values.data : from->values.data;
    if (width == 8)
        hash_words(reader->hashes, words, from->indices, count, 8);
    else
        hash_words(reader->hashes, words, from->indices, count, 4);
    if (from->indices)
        from->indices += count;
    else
        from->values.data += count * width;
    from->entry_count = from->values.count -= count;
    return (key_list){count, reader->hashes, NULL};
}

/* For each column, a byte that tells whether it has a value, and then the value. */
static nv_status take_joined_keys(key_reader *reader, key_list *out, size_t count, nv_error *err)
{
    size_t total = count * reader->column_count;
    for (key_column *column = reader->columns; column < reader->columns + reader->column_count; column++) {
        take_cells(column, &column->rest, count);
        for (size_t row = 0; row < count; row++)
            total += column->cells[row].size;
    }
    NV_TRY(nv_buffer_reset_to(&reader->joined, total, err));
    uint8_t *to = reader->joined.data;
    for (size_t row = 0; row < count; row++) {
        const uint8_t *start = to;
        for (size_t i = 0; i < reader->column_count; i++) {
            nv_bytes cell = reader->columns[i].cells[row];
            *to++ = cell.size > 0;
            memcpy(to, cell.data, cell.size);
            to += cell.size;
        }
        reader->joined_keys[row] = nv_bytes_of(start, (size_t)(to - start));
    }
    *out = hash_bytes(reader, reader->joined_keys, count);
    return NV_OK;
}

/* How many rows every column has ready. */
static nv_status fill(key_reader *reader, size_t *count, nv_error *err)
{
    *count = KEY_BATCH;
    for (key_column *column = reader->columns; column < reader->columns + reader->column_count; column++) {
        if (column->rest.entry_count == 0) {
            NV_TRY(column_scan_next(column->scan, &column->rest, KEY_BATCH, err));
            if (column->rest.values.count == column->rest.entry_count)
                column->rest.definitions = NULL;
        }
        *count = MIN(*count, column->rest.entry_count);
    }
    return NV_OK;
}

nv_status key_reader_next(key_reader *reader, key_list *out, nv_error *err)
{
    size_t count;
    *out = (key_list){0};
    NV_TRY(fill(reader, &count, err));
    if (count > 0 && reader->column_count == 1)
        *out = take_single_keys(reader, &reader->columns[0].rest, count);
    else if (count > 0 && take_joined_keys(reader, out, count, err) != NV_OK)
        return input_file_blame(&reader->file, NULL, err);
    return NV_OK;
}

static nv_status judge_dictionary(key_reader *reader, const key_table *table, uint32_t level, uint32_t *scratch,
                                  nv_error *err)
{
    const key_column *column = &reader->columns[0];
    parquet_values values = column->rest.dictionary->values;
    NV_TRY(nv_buffer_reset_to(&reader->verdicts, values.count, err));
    memset(reader->verdicts.data, false, values.count);
    parquet_batch rest = {.entry_count = values.count, .values = values};
    for (size_t first = 0; first < values.count; first += KEY_BATCH) {
        key_list keys = take_single_keys(reader, &rest, MIN(rest.entry_count, KEY_BATCH));
        for (size_t i = key_table_match(table, &keys, level, scratch); i-- > 0;)
            reader->verdicts.data[first + scratch[i]] = true;
    }
    column->cells[0] = nv_bytes_of("", 0);
    key_list null = hash_single_cells(reader, 1);
    reader->null_matches = key_table_match(table, &null, level, scratch) > 0;
    reader->judged_dictionary = column_scan_dictionary_id(column->scan);
    return NV_OK;
}

static size_t match_indices(const key_reader *reader, uint32_t *out)
{
    const parquet_batch *batch = &reader->columns[0].rest;
    const uint8_t *verdicts = reader->verdicts.data;
    const uint32_t *index = batch->indices;
    uint8_t present = reader->columns[0].node->definition_level;
    size_t count = 0;
    for (uint32_t row = 0; row < batch->entry_count; row++) {
        out[count] = row;
        count += batch->definitions && batch->definitions[row] < present ? reader->null_matches : verdicts[*index++];
    }
    return count;
}

nv_status key_reader_match(key_reader *reader, key_matches *out, const key_table *table, uint32_t level, nv_error *err)
{
    key_column *column = &reader->columns[0];
    out->count = 0;
    NV_TRY(fill(reader, &out->row_count, err));
    if (out->row_count == 0)
        return NV_OK;
    if (reader->column_count > 1 || !column->rest.indices) {
        key_list keys;
        NV_TRY(key_reader_next(reader, &keys, err));
        out->count = key_table_match(table, &keys, level, out->rows);
        return NV_OK;
    }
    bool judged = reader->verdicts.data && reader->judged_dictionary == column_scan_dictionary_id(column->scan);
    if (!judged && judge_dictionary(reader, table, level, out->rows, err) != NV_OK)
        return input_file_blame(&reader->file, NULL, err);
    out->count = match_indices(reader, out->rows);
    column->rest.entry_count = 0;
    return NV_OK;
}
