/* Finds the rows of data files whose keys occur in newer equality delete files, in bounded memory. */
#pragma once

#include "engine/deletes/deleted_rows.h"
#include "engine/deletes/key_reader.h"

typedef struct {
    rewrite_input input;
    uint32_t level;     /* a delete file applies to the data files of lower levels; the lowest is 1 */
    size_t input_index; /* of a data file, in `deleted_rows` */
} key_file;

typedef struct {
    key_columns columns;
    const key_file *deletes;
    size_t delete_count;
    const key_file *data;
    size_t data_count;
} key_join;

NV_MUST_USE nv_status key_join_run(deleted_rows *rows, const key_join *join, const rewrite_environment *environment,
                                   nv_error *err);
