/* A rewrite task is data: it names its inputs, the schema and the settings, touches no catalog, and yields the files
 * that it wrote. Tasks and results serialise to JSON (engine/task_json.h), so any process can run them. */
#pragma once

#include "engine/source.h"

/* Where and how new data files are written. All of them hold one partition of one spec (R24). */
typedef struct {
    const table_schema *schema; /* the table's current one (R21) */
    const partition_spec *spec;
    const value *partition;   /* one value for each field of `spec` */
    const json_t *properties; /* the table's: write.parquet.*, write.metadata.metrics.*, the name mapping, paths */
    const char *table_location;
    const char *name_prefix; /* unique (C8); files are named PREFIX-00001.parquet and so on */
    int64_t target_file_size;
    int64_t min_file_size; /* only a task's last output may be smaller */
    int64_t max_file_size;
    bool row_lineage; /* whether rows carry their ids, as in format v3 (R23) */
} output_settings;

/* The rows that are not deleted are written in the order of the inputs. These lie in the output's partition, unless
 * `output.partition` is NULL: then each row's is computed under `output.spec`, and the inputs may lie anywhere. */
typedef struct {
    output_settings output;
    row_source source;
} rewrite_task;

typedef enum { ROUTE_COPY, ROUTE_SPLICE, ROUTE_MERGE_DICTIONARIES, ROUTE_REENCODE, ROUTE_COUNT } rewrite_route;
/* "copied", "spliced", "dictionaries_merged", "reencoded" */
const char *rewrite_route_name(rewrite_route route);

typedef struct {
    data_file *outputs;
    size_t output_count;
    /* Whether the outputs hold the remaining rows in the inputs' order, so that record counts and `deleted_rows` tell
     * where each row went. */
    bool rows_in_order;
    const nv_bytes *deleted_rows; /* for each input, as row_set_write gives them, or absent; NULL if none has any */
    int64_t deleted_row_count;
    int64_t route_bytes[ROUTE_COUNT]; /* stored bytes of input pages, by the route they took */
} rewrite_result;

/* Checks, without I/O, that files can be written with these settings: NV_UNSUPPORTED for a type or file format that
 * cannot be reproduced (R21), NV_USAGE for a malformed property. */
NV_MUST_USE nv_status output_settings_check(const output_settings *output, nv_error *err);
/* The memory with which the task writes full-size row groups. With less it writes smaller ones. */
size_t rewrite_task_memory(const rewrite_task *task);

/* Writes durable files (but see `finisher`), having checked every input's row count (R3). `*out` lives as long as
 * `arena`, which no other thread may use meanwhile. On failure the unfinished file is gone, and `out->outputs` lists
 * the finished ones, for the caller to delete (C7). Input that neve must not or cannot rewrite gives NV_REFUSED or
 * NV_UNSUPPORTED. */
NV_MUST_USE nv_status rewrite_task_run(rewrite_result *out, const rewrite_task *task,
                                       const rewrite_environment *environment, nv_arena *arena, nv_error *err);
