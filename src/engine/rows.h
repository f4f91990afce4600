/* Data files from values in memory, and checks of stored ones. */
#pragma once

#include "engine/task.h"

/* Writes one data file. `rows` holds `row_count` rows, one after another, each with a value for every primitive field
 * of the schema, whose others must be required structs. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status data_file_write_rows(data_file *out, const output_settings *output, const value *rows,
                                           size_t row_count, const rewrite_environment *environment, nv_arena *arena,
                                           nv_error *err);

/* Checks that a Parquet data or delete file has a sound footer and `input->record_count` rows. With `every_page`, it
 * also decodes all of it. An encrypted file gives NV_REFUSED. */
NV_MUST_USE nv_status data_file_check(const rewrite_input *input, bool every_page,
                                      const rewrite_environment *environment, nv_error *err);
