/* What rewrites of data and of deletes share: each plans from one version of the table, and plans the groups that
 * another writer has overtaken again from a later one. */
#pragma once

#include "maintenance/operation.h"

enum { MAX_REDO_ROUNDS = 3 };

/* As operation_check_table, and refuses a tag (C10). */
NV_MUST_USE nv_status rewrite_check_table(const operation_context *context, const table_metadata *metadata,
                                          const char *branch, nv_error *err);
/* The table as it is now, checked likewise. It lives as long as `arena`, and shares nothing with `earlier`. Another
 * table of the same name, or another format version, is NV_CONFLICT (C1). */
NV_MUST_USE nv_status rewrite_reload(const table_metadata **out, const operation_context *context,
                                     const table_metadata *earlier, const char *branch, nv_arena *arena, nv_error *err);
