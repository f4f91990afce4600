/* A SQL catalog with the table db.orders, partitioned by its column `part`, for tests of catalogs and operations.
 * `context` goes through the faulty catalog; the helpers act as another writer, and abort the test if they fail. Data
 * files hold no real rows. Results live until the tear-down. */
#pragma once

#include "iceberg/snapshot_builder.h"
#include "maintenance/operation.h"
#include "maintenance/settings.h"
#include "support/faults.h"
#include "support/unit.h"

typedef struct {
    char *folder;
    nv_arena *arena;
    fake_clock clock;
    nv_budget budget;
    atomic_bool cancelled;
    nv_runtime runtime;
    faulty_storage store;
    faulty_catalog catalog;
    operation_context context;
    const char *location; /* of the table */
    int files_made;
} test_lake;

int lake_setup(void **state);
int lake_teardown(void **state);
#define unit_test_in_lake(test) cmocka_unit_test_setup_teardown(test, lake_setup, lake_teardown)

/* Another table of the same shape. */
const table_metadata *lake_create(test_lake *lake, const char *name, const char *location, int format_version);
const table_metadata *lake_load(test_lake *lake);
const table_metadata *lake_commit(test_lake *lake, const table_change *change);
void lake_set_property(test_lake *lake, const char *key, const char *text);
void lake_set_ref(test_lake *lake, snapshot_ref ref);
/* Stores the current metadata again, with these members, given as JSON in single quotes, in place of its own. */
void lake_patch(test_lake *lake, const char *members);

/* Below the table's location, unless it is absolute. */
const char *lake_path(test_lake *lake, const char *path);
/* Writes a file at lake_path, and returns that. */
const char *lake_write(test_lake *lake, const char *path, const char *content);
bool lake_has(test_lake *lake, const char *path);
/* The files below the table's location that match the pattern. */
int lake_count(test_lake *lake, const char *pattern);

data_file lake_data_file(test_lake *lake, const char *path, int64_t part);
snapshot_builder *lake_builder(test_lake *lake, snapshot_kind kind, const char *branch);
/* These commit to `main`, or the builder's branch, a second later, and return the snapshot's id. */
int64_t lake_land(test_lake *lake, snapshot_builder *builder);
int64_t lake_register(test_lake *lake, const char *path, int64_t part);
/* Writes and adds data/N.parquet, where N counts from 0. */
int64_t lake_append(test_lake *lake);
/* A rewrite of all the data files of `main` into the next data/N.parquet, not yet committed. */
snapshot_builder *lake_compaction(test_lake *lake);
/* Rivals for the faulty catalog. */
void lake_rival_appends(void *lake);
void lake_rival_compacts(void *lake);

typedef struct {
    manifest_list list;
    manifest_entry *entries;
    size_t count;
} lake_snapshot;

/* The live entries of `main`. */
lake_snapshot lake_scan(test_lake *lake);
/* Every snapshot reads, and every file that one names is there. */
void lake_assert_sound(test_lake *lake);

#define assert_outcome(result, expected, words)                                                  \
    do {                                                                                         \
        operation_result outcome_of_ = (result);                                                 \
        if (outcome_of_.outcome != (expected) || !strstr(outcome_of_.reason, (words)))           \
            fail_msg("%s: %s", operation_outcome_name(outcome_of_.outcome), outcome_of_.reason); \
    } while (0)

#define assert_detail(result, key, expected) \
    assert_int_equal(json_integer_value(json_object_get((result).details, (key))), (expected))

/* Runs an operation on the current metadata, with `options` filled from `-o` assignments between spaces. */
#define lake_run(lake, function, settings, options, assignments)                                                \
    ({                                                                                                          \
        __auto_type options_ = (options);                                                                       \
        nv_error error_;                                                                                        \
        operation_result result_ = lake_begin((lake), (settings), &options_, (assignments));                    \
        operation_end(&result_, &(lake)->context,                                                               \
                      function(&result_, &(lake)->context, lake_load(lake), &options_, (lake)->arena, &error_), \
                      &error_);                                                                                 \
        result_;                                                                                                \
    })
operation_result lake_begin(test_lake *lake, const setting_table *settings, void *options, const char *assignments);
