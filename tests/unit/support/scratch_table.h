/* A table in a scratch folder, with no catalog and no data files, for tests of metadata alone. */
#pragma once

#include "iceberg/snapshot_builder.h"
#include "support/unit.h"

/* Its columns are 1 `id` long, 2 `region` string and 3 `price` double. */
typedef struct {
    void *folder;
    nv_arena *arena;
    nv_runtime runtime;
    storage *store;
    const table_io *io;
    const table_metadata *metadata; /* the newest version */
    int version;

    storage_operations counting;
    const storage_operations *local;
    atomic_int reads; /* of storage, since a test last zeroed it */
} scratch_table;

/* Make `*state` a v2 table that is partitioned by region. */
int scratch_table_setup(void **state);
int scratch_table_teardown(void **state);
#define unit_test_on_table(test) cmocka_unit_test_setup_teardown(test, scratch_table_setup, scratch_table_teardown)

/* Parses JSON in which ' stands for ". */
json_t *scratch_json(scratch_table *table, const char *text);
const table_schema *scratch_schema(scratch_table *table, const char *text);
/* Starts again with an empty table. A NULL schema is the usual one; NULL partition fields are none. */
void scratch_table_recreate(scratch_table *table, int format_version, const char *schema, const char *partition_fields);
/* Replaces members of the metadata document, as another writer might. A null member is removed. */
void scratch_table_edit(scratch_table *table, const char *members);

/* A data file of ten rows in the default spec. */
data_file scratch_file(scratch_table *table, const char *path, const char *region);
snapshot_builder *scratch_table_begin(scratch_table *table, snapshot_kind kind);
void scratch_table_apply(scratch_table *table, const table_change *change);
void scratch_table_commit(scratch_table *table, snapshot_builder *builder);
/* Commits one file, and returns the new snapshot. */
const table_snapshot *scratch_table_append(scratch_table *table, data_file file);

/* These three read the head of main. Entries come in the order of the list. */
manifest_list scratch_table_manifests(scratch_table *table);
const manifest_entry *scratch_table_entries(scratch_table *table, unsigned flags, size_t *count);
/* The one entry for `path`, deleted or not, with its metrics. */
const manifest_entry *scratch_table_entry(scratch_table *table, const char *path);

void assert_json_equal(const json_t *actual, const json_t *expected);
