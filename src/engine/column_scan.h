/* Reads one leaf column of a data or delete file as the table has it: found by field id, filled where it is absent, and
 * converted to the form in which neve stores the field's type (R19, R20, R22). Deletes are not applied. */
#pragma once

#include "engine/input_file.h"
#include "formats/parquet/values.h"
#include "iceberg/reserved_fields.h"

typedef struct column_scan column_scan;

/* How many stored leaves a field has that is no struct, list or map: 0 for `unknown`, 2 for a variant (its metadata,
 * then its whole value, however the file shreds it), and otherwise 1. */
size_t column_scan_part_count(const schema_field *field);
/* `field` may be of any schema, or a reserved one; row lineage yields inherited values too (R23). `mapping` may be
 * NULL. Scans of one file may run on different threads, and end before it is closed. */
NV_MUST_USE nv_status column_scan_open(column_scan **out, const input_file *file, const schema_field *field,
                                       size_t part, const name_mapping *mapping, const rewrite_environment *environment,
                                       nv_error *err);
void column_scan_free(column_scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(column_scan, column_scan_free)

/* The stored type and the highest levels of what the scan yields. */
const parquet_node *column_scan_node(const column_scan *scan);
/* False for a field that the file lacks, whose values are filled in. */
bool column_scan_is_stored(const column_scan *scan);
/* Before the first batch: begins at the row group that holds `row`, and returns that group's first row. */
int64_t column_scan_start_near(column_scan *scan, int64_t row);
/* The next entries, which begin at most `max_rows` rows (1 or more), and last until the next call. In a repeated column
 * a row may go on in the next batch. After the file's last entry, `entry_count` is 0. Errors name the file and the
 * column. Batches with the same `column_scan_dictionary_id` index the same dictionary. */
NV_MUST_USE nv_status column_scan_next(column_scan *scan, parquet_batch *out, size_t max_rows, nv_error *err);
int64_t column_scan_dictionary_id(const column_scan *scan);
