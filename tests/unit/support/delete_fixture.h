/* Data and delete files in a folder, as a row source. There is no table around them. */
#pragma once

#include "engine/deletes/write.h"

/* `small` is an int in the old schema and a long in the new one, and only the old one has `dropped`. */
enum { COLUMN_ID, COLUMN_NAME, COLUMN_REAL, COLUMN_FLAG, COLUMN_SMALL, COLUMN_CODE, COLUMN_DROPPED, COLUMN_COUNT };
/* Two partitions of one spec, the same tuple under another spec, and a spec without fields. */
enum { PLACE_ONE, PLACE_TWO, PLACE_OTHER_SPEC, PLACE_UNPARTITIONED, PLACE_COUNT };

typedef struct {
    nv_arena *arena;
    nv_budget budget;
    nv_runtime runtime;
    rewrite_environment environment;
    const table_schema *schemas[2]; /* the new and the old */
    partition_key places[PLACE_COUNT];
    output_settings output; /* of the next file, which is written in `output.schema` */
    rewrite_input *inputs;
    size_t input_count;
    source_delete *deletes;
    size_t delete_count;
    bool only_reading;
    int names;
} delete_fixture;

void delete_fixture_init(delete_fixture *test, const char *folder);
void delete_fixture_clear(delete_fixture *test);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(delete_fixture, delete_fixture_clear)

/* JSON, in which single quotes stand for double ones. */
json_t *delete_fixture_json(delete_fixture *test, const char *text);
/* `output`, with a new name, in that place. */
const output_settings *delete_fixture_output(delete_fixture *test, int place);
/* Each row has a value for every field of `output.schema`. Results last until the next file is added. */
rewrite_input *delete_fixture_add_data(delete_fixture *test, int place, int64_t sequence_number, const value *rows,
                                       size_t row_count);
/* `ids` ends with 0. Without them it is a position delete file. */
data_file *delete_fixture_add_deletes(delete_fixture *test, int place, int64_t sequence_number, const int32_t *ids,
                                      const value *rows, size_t row_count);
data_file *delete_fixture_add_sets(delete_fixture *test, int place, int64_t sequence_number, delete_form form,
                                   const file_deletes *deletes, size_t count);
NV_MUST_USE nv_status delete_fixture_resolve(const row_set *const **out, delete_fixture *test, nv_error *err);
