/* Manifest rewrite (M1 to M6): the same entries in manifests near the target size, clustered by partition. */
#pragma once

#include "maintenance/operation.h"
#include "maintenance/rewrite_manifests/manifest_plan.h"
#include "maintenance/settings.h"

const setting_table *rewrite_manifests_settings(void);

NV_MUST_USE nv_status rewrite_manifests_run(operation_result *out, const operation_context *context,
                                            const table_metadata *metadata, const rewrite_manifests_options *options,
                                            nv_arena *arena, nv_error *err);
