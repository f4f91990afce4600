/* How manifests and manifest lists are stored as Avro (M7). Private to this folder. */
#pragma once

#include "formats/avro/writer.h"
#include "iceberg/manifest_list.h"

typedef enum {
    FIELD_STATUS = 0,
    FIELD_SNAPSHOT_ID = 1,
    FIELD_DATA_FILE = 2,
    FIELD_DATA_SEQUENCE_NUMBER = 3,
    FIELD_FILE_SEQUENCE_NUMBER = 4,

    FIELD_FILE_PATH = 100,
    FIELD_FILE_FORMAT = 101,
    FIELD_PARTITION = 102,
    FIELD_RECORD_COUNT = 103,
    FIELD_FILE_SIZE = 104,
    FIELD_BLOCK_SIZE = 105,
    FIELD_FILE_ORDINAL = 106,
    FIELD_SORT_COLUMNS = 107,
    FIELD_COLUMN_SIZES = 108,
    FIELD_VALUE_COUNTS = 109,
    FIELD_NULL_VALUE_COUNTS = 110,
    FIELD_DISTINCT_COUNTS = 111,
    FIELD_LOWER_BOUNDS = 125,
    FIELD_UPPER_BOUNDS = 128,
    FIELD_KEY_METADATA = 131,
    FIELD_SPLIT_OFFSETS = 132,
    FIELD_CONTENT = 134,
    FIELD_EQUALITY_IDS = 135,
    FIELD_NAN_VALUE_COUNTS = 137,
    FIELD_SORT_ORDER_ID = 140,
    FIELD_SPEC_ID = 141,
    FIELD_FIRST_ROW_ID = 142,
    FIELD_REFERENCED_DATA_FILE = 143,
    FIELD_CONTENT_OFFSET = 144,
    FIELD_CONTENT_SIZE = 145,

    FIELD_MANIFEST_PATH = 500,
    FIELD_MANIFEST_LENGTH = 501,
    FIELD_PARTITION_SPEC_ID = 502,
    FIELD_ADDED_SNAPSHOT_ID = 503,
    FIELD_ADDED_FILES = 504,
    FIELD_EXISTING_FILES = 505,
    FIELD_DELETED_FILES = 506,
    FIELD_PARTITIONS = 507,
    FIELD_CONTAINS_NULL = 509,
    FIELD_LOWER_BOUND = 510,
    FIELD_UPPER_BOUND = 511,
    FIELD_ADDED_ROWS = 512,
    FIELD_EXISTING_ROWS = 513,
    FIELD_DELETED_ROWS = 514,
    FIELD_SEQUENCE_NUMBER = 515,
    FIELD_MIN_SEQUENCE_NUMBER = 516,
    FIELD_MANIFEST_CONTENT = 517,
    FIELD_CONTAINS_NAN = 518,
    FIELD_MANIFEST_KEY_METADATA = 519,
    FIELD_MANIFEST_FIRST_ROW_ID = 520,
} manifest_field;

/* No file is this long or has this many rows. Holding to it keeps callers' sums far from overflow. */
#define MAX_FILE_EXTENT (INT64_C(1) << 46)

/* The Avro schemas that neve writes, as JSON. The writers put values in exactly this order. */
const char *manifest_format_entry_schema(int format_version, const partition_spec *spec, nv_arena *arena);
const char *manifest_format_list_schema(int format_version, nv_arena *arena);

/* Fills in the codec and level from `write.manifest.*`. */
NV_MUST_USE nv_status manifest_format_settings(avro_writer_settings *settings, const table_metadata *metadata,
                                               nv_error *err);
avro_header_entry manifest_format_number(const char *key, int64_t number, nv_arena *arena);
/* On one line. Takes over the reference to `json`. */
const char *manifest_format_json(json_t *json, nv_arena *arena);
