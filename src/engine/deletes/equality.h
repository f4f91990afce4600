/* Equality delete files (R4, R6, R8, R9). */
#pragma once

#include "engine/deletes/deleted_rows.h"
#include "engine/source.h"

NV_MUST_USE nv_status equality_deletes_apply(deleted_rows *rows, const row_source *source,
                                             const rewrite_environment *environment, nv_error *err);
