/* Delete files made cheaper to read, without rewriting data (R12 to R17). */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/settings.h"

typedef struct {
    const char *branch;
    const char *where; /* a filter, or NULL */
    bool rewrite_all;
    bool verify;
    bool within_maintain; /* then only what pays is done, and equality deletes are converted only if that is enabled */
} rewrite_deletes_options;

rewrite_deletes_options rewrite_deletes_options_default(void);
const setting_table *rewrite_deletes_settings(void);

NV_MUST_USE nv_status rewrite_deletes_run(operation_result *out, const operation_context *context,
                                          const table_metadata *metadata, const rewrite_deletes_options *options,
                                          nv_arena *arena, nv_error *err);
