/* Columns that files hold and schemas do not, under the ids that the spec reserves for them. */
#pragma once

#include "iceberg/type.h"

/* Of a position delete file. */
extern const schema_field FIELD_DELETE_FILE_PATH;
extern const schema_field FIELD_DELETE_POS;

/* Row lineage, in a data file (R23). */
extern const schema_field FIELD_ROW_ID;
extern const schema_field FIELD_LAST_UPDATED_SEQUENCE_NUMBER;

static inline bool field_is_lineage(int32_t field_id)
{
    return field_id == FIELD_ROW_ID.id || field_id == FIELD_LAST_UPDATED_SEQUENCE_NUMBER.id;
}
