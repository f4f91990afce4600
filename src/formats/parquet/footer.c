#include "formats/parquet/footer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LZO = 3, SMALLEST_CHUNK = 16 };

static const codec_kind CODECS[] = {
    [0] = CODEC_NONE,       [1] = CODEC_SNAPPY, [2] = CODEC_GZIP,    [4] = CODEC_BROTLI,
    [5] = CODEC_LZ4_HADOOP, [6] = CODEC_ZSTD,   [7] = CODEC_LZ4_RAW,
};

/* The first version of each writer after its last known fault in bounds or null counts. */
static const struct {
    const char *prefix;
    long major;
    long minor;
} TRUSTED_WRITERS[] = {
    {"parquet-mr version ", 1, 11},
    {"parquet-cpp-arrow version ", 12, 0},
    {"neve version ", 0, 0},
};

nv_status parquet_codec_from_number(codec_kind *out, int32_t number, nv_error *err)
{
    if (number == LZO)
        return nv_fail(err, NV_UNSUPPORTED, "it is compressed with LZO, which neve cannot read");
    if (number < 0 || (size_t)number >= G_N_ELEMENTS(CODECS))
        return nv_fail(err, NV_UNSUPPORTED, "it is compressed with unknown codec %d", number);
    *out = CODECS[number];
    return NV_OK;
}

int32_t parquet_codec_number(codec_kind codec)
{
    size_t number = 0;
    while (number + 1 < G_N_ELEMENTS(CODECS) && CODECS[number] != codec)
        number++;
    g_assert(CODECS[number] == codec);
    return (int32_t)number;
}

static bool is_trusted_writer(const char *created_by)
{
    for (size_t i = 0; created_by && i < G_N_ELEMENTS(TRUSTED_WRITERS); i++) {
        if (!g_str_has_prefix(created_by, TRUSTED_WRITERS[i].prefix))
            continue;
        char *end;
        long major = strtol(created_by + strlen(TRUSTED_WRITERS[i].prefix), &end, 10);
        long minor = *end == '.' ? strtol(end + 1, NULL, 10) : -1;
        return major > TRUSTED_WRITERS[i].major ||
               (major == TRUSTED_WRITERS[i].major && minor >= TRUSTED_WRITERS[i].minor);
    }
    return false;
}

static nv_status fail_encrypted(nv_error *err)
{
    return nv_fail(err, NV_REFUSED, "it is encrypted, and neve has no keys"); /* P11 */
}

static nv_status fail_corrupt(nv_error *err)
{
    return nv_fail(err, NV_CORRUPT, "its Parquet footer is corrupt");
}

nv_status parquet_footer_size(size_t *out, nv_bytes tail, int64_t file_size, nv_error *err)
{
    if (tail.size < PARQUET_TAIL_SIZE || file_size < PARQUET_MAGIC_SIZE + PARQUET_TAIL_SIZE)
        return nv_fail(err, NV_CORRUPT, "it is truncated: %" PRId64 " bytes cannot hold a Parquet file", file_size);
    const uint8_t *end = tail.data + tail.size;
    if (memcmp(end - PARQUET_MAGIC_SIZE, "PARE", PARQUET_MAGIC_SIZE) == 0)
        return fail_encrypted(err);
    if (memcmp(end - PARQUET_MAGIC_SIZE, PARQUET_MAGIC, PARQUET_MAGIC_SIZE) != 0)
        return nv_fail(err, NV_CORRUPT, "it is truncated or corrupt: it does not end as a Parquet file does");
    *out = (size_t)nv_load_u32(end - PARQUET_TAIL_SIZE) + PARQUET_TAIL_SIZE;
    return (int64_t)*out <= file_size - PARQUET_MAGIC_SIZE ? NV_OK : fail_corrupt(err);
}

static bool lies_within(parquet_extent extent, int64_t data_end)
{
    return extent.offset >= PARQUET_MAGIC_SIZE && extent.size >= 0 && extent.size <= data_end - extent.offset;
}

/* Returns the physical type that the chunk states. */
static int32_t read_chunk_metadata(parquet_chunk *chunk, nv_cursor *in)
{
    int32_t physical = PARQUET_GROUP;
    int64_t dictionary_offset = 0;
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1: physical = thrift_i32(in, field.type); break;
        case 4: chunk->codec = thrift_i32(in, field.type); break;
        case 5: chunk->entry_count = thrift_int(in, field.type); break;
        case 6: chunk->uncompressed_size = thrift_int(in, field.type); break;
        case 7: chunk->pages.size = thrift_int(in, field.type); break;
        case 9: chunk->pages.offset = thrift_int(in, field.type); break;
        case 11: dictionary_offset = thrift_int(in, field.type); break;
        case 12: chunk->statistics = parquet_statistics_read(in, field.type); break;
        default: thrift_skip(in, field.type);
        }
    }
    /* Writers store zero both for no dictionary and, in an empty chunk, for no data page. */
    if (dictionary_offset > 0 && (dictionary_offset < chunk->pages.offset || chunk->pages.offset == 0))
        chunk->pages.offset = dictionary_offset;
    return physical;
}

static nv_status read_chunk(parquet_chunk *chunk, nv_cursor *in, const parquet_node *column, int64_t data_end,
                            nv_error *err)
{
    int32_t physical = PARQUET_GROUP;
    chunk->statistics.null_count = -1;
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1:
            if (thrift_binary(in, field.type).size > 0)
                return nv_fail(err, NV_UNSUPPORTED, "it keeps columns in other files");
            break;
        case 3: physical = thrift_struct(in, field.type) ? read_chunk_metadata(chunk, in) : PARQUET_GROUP; break;
        case 4: chunk->offset_index.offset = thrift_int(in, field.type); break;
        case 5: chunk->offset_index.size = thrift_i32(in, field.type); break;
        case 6: chunk->column_index.offset = thrift_int(in, field.type); break;
        case 7: chunk->column_index.size = thrift_i32(in, field.type); break;
        case 8:
        case 9: return fail_encrypted(err);
        default: thrift_skip(in, field.type);
        }
    }
    if (chunk->entry_count == 0)
        chunk->pages = (parquet_extent){PARQUET_MAGIC_SIZE, 0};
    if (physical != column->type.physical || chunk->entry_count < 0 || !lies_within(chunk->pages, data_end))
        return fail_corrupt(err);
    /* These only guide, so a wrong one is not worth failing for. */
    chunk->uncompressed_size = CLAMP(chunk->uncompressed_size, chunk->pages.size, INT64_MAX >> 24);
    if (!lies_within(chunk->offset_index, data_end))
        chunk->offset_index.size = 0;
    if (!lies_within(chunk->column_index, data_end))
        chunk->column_index.size = 0;
    return NV_OK;
}

static nv_status read_row_group(parquet_row_group *group, nv_cursor *in, const parquet_schema *schema, int64_t data_end,
                                nv_arena *arena, nv_error *err)
{
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        thrift_type element;
        if (field.id == 1) {
            size_t count = thrift_list(in, field.type, &element);
            if (count != schema->column_count || count > nv_cursor_left(in) / SMALLEST_CHUNK)
                return fail_corrupt(err);
            group->chunks = nv_arena_make(arena, parquet_chunk, count);
            for (size_t i = 0; i < count; i++)
                NV_TRY(read_chunk(&group->chunks[i], in, schema->columns[i], data_end, err));
        } else if (field.id == 3) {
            group->row_count = thrift_int(in, field.type);
        } else {
            thrift_skip(in, field.type);
        }
    }
    if (!group->chunks || group->row_count < 0)
        return fail_corrupt(err);
    for (size_t i = 0; i < schema->column_count; i++) {
        int64_t entries = group->chunks[i].entry_count;
        if (schema->columns[i]->repetition_level && entries ? entries < group->row_count || group->row_count == 0
                                                            : entries != group->row_count)
            return fail_corrupt(err);
    }
    return NV_OK;
}

static nv_status read_row_groups(parquet_footer *footer, nv_cursor *in, thrift_type type, int64_t data_end,
                                 nv_arena *arena, nv_error *err)
{
    thrift_type element;
    footer->row_group_count = thrift_list(in, type, &element);
    footer->row_groups = nv_arena_make(arena, parquet_row_group, footer->row_group_count);
    /* The row groups are what readers go by: some writers left the file's own count at zero. */
    footer->row_count = 0;
    for (size_t i = 0; i < footer->row_group_count; i++) {
        NV_TRY(read_row_group(&footer->row_groups[i], in, &footer->schema, data_end, arena, err));
        footer->row_groups[i].first_position = footer->row_count;
        if (__builtin_add_overflow(footer->row_count, footer->row_groups[i].row_count, &footer->row_count))
            return fail_corrupt(err);
    }
    return NV_OK;
}

static void read_column_orders(bool *type_defined, size_t column_count, nv_cursor *in, thrift_type type)
{
    thrift_type element;
    size_t count = thrift_list(in, type, &element);
    for (size_t i = 0; i < count && thrift_struct(in, element); i++) {
        for (thrift_field field = {0}; thrift_next(in, &field); thrift_skip(in, field.type)) {
            if (count == column_count)
                type_defined[i] = field.id == 1;
        }
    }
}

nv_status parquet_footer_read(parquet_footer *out, nv_bytes bytes, int64_t file_size, nv_arena *arena, nv_error *err)
{
    nv_cursor in = nv_cursor_over(nv_bytes_of(bytes.data, bytes.size - PARQUET_TAIL_SIZE));
    const char *created_by = NULL;
    bool *trusted = NULL;
    *out = (parquet_footer){0};
    for (thrift_field field = {0}; thrift_next(&in, &field);) {
        if (field.id == 2 && !trusted) {
            NV_TRY(parquet_schema_read(&out->schema, &in, field.type, arena, err));
            trusted = nv_arena_make(arena, bool, out->schema.column_count);
        } else if (field.id == 4 && trusted) {
            NV_TRY(read_row_groups(out, &in, field.type, file_size - (int64_t)bytes.size, arena, err));
        } else if (field.id == 6) {
            created_by = nv_arena_text_of(arena, thrift_binary(&in, field.type));
        } else if (field.id == 7 && trusted) {
            read_column_orders(trusted, out->schema.column_count, &in, field.type);
        } else if (field.id == 8) {
            return fail_encrypted(err);
        } else {
            thrift_skip(&in, field.type);
        }
    }
    if (in.failed || !trusted || !out->row_groups)
        return fail_corrupt(err);
    if (!is_trusted_writer(created_by))
        memset(trusted, 0, out->schema.column_count);
    out->trusted = trusted;
    return NV_OK;
}
