#include "iceberg/reserved_fields.h"

const schema_field FIELD_DELETE_FILE_PATH = {
    .id = 2147483546, .name = "file_path", .path = "file_path", .required = true, .type.kind = TYPE_STRING};
const schema_field FIELD_DELETE_POS = {
    .id = 2147483545, .name = "pos", .path = "pos", .required = true, .type.kind = TYPE_LONG};

const schema_field FIELD_ROW_ID = {.id = 2147483540, .name = "_row_id", .path = "_row_id", .type.kind = TYPE_LONG};
const schema_field FIELD_LAST_UPDATED_SEQUENCE_NUMBER = {.id = 2147483539,
                                                         .name = "_last_updated_sequence_number",
                                                         .path = "_last_updated_sequence_number",
                                                         .type.kind = TYPE_LONG};
