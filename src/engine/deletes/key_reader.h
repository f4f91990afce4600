/* Reads the equality columns of a data or delete file as keys, which are equal exactly when R8 and R9 say so. */
#pragma once

#include "engine/deletes/key_table.h"
#include "engine/source.h"
#include "iceberg/name_mapping.h"

typedef struct {
    const schema_field *const *fields; /* each with one stored leaf, outside lists and maps */
    size_t count;
    const name_mapping *mapping; /* or NULL */
} key_columns;

typedef struct key_reader key_reader;

/* A delete file must store every column: filled in with nulls, one would delete rows that its writer never named.
 * The arguments must outlive the reader. Every error names the file. */
NV_MUST_USE nv_status key_reader_open(key_reader **out, const rewrite_input *input, bool is_delete_file,
                                      const key_columns *columns, const rewrite_environment *environment,
                                      nv_error *err);
void key_reader_free(key_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(key_reader, key_reader_free)

/* The keys of the next rows, which last until the next call; none after the last row. */
NV_MUST_USE nv_status key_reader_next(key_reader *reader, key_list *out, nv_error *err);

typedef struct {
    size_t row_count; /* 0 after the last row */
    size_t count;
    uint32_t rows[KEY_BATCH];
} key_matches;

/* As key_reader_next and then key_table_match, but looks up each value of a dictionary only once. `table` and `level`
 * must be the same in every call. */
NV_MUST_USE nv_status key_reader_match(key_reader *reader, key_matches *out, const key_table *table, uint32_t level,
                                       nv_error *err);
