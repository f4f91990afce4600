/* Position delete files and deletion vectors (R4, R6, R7, R11, R18). */
#pragma once

#include "engine/deletes/deleted_rows.h"
#include "engine/source.h"

NV_MUST_USE nv_status position_deletes_apply(deleted_rows *rows, const row_source *source,
                                             const rewrite_environment *environment, nv_error *err);
