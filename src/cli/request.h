/* From a command's options to a maintenance request. */
#pragma once

#include "cli/arguments.h"
#include "maintenance/maintain.h"

/* Fails with NV_USAGE. `*out` borrows from `args`. */
NV_MUST_USE nv_status request_from_arguments(maintenance_request *out, const arguments *args, int64_t now_ms,
                                             nv_error *err);
