/* The partition of each row of a data file under any spec, computed from the spec's source columns (R24). */
#pragma once

#include "engine/source.h"
#include "iceberg/name_mapping.h"

/* Consecutive rows of one partition. `tuple` lives only during the call. */
typedef nv_status (*partition_visitor)(void *context, const value *tuple, int64_t position, int64_t count,
                                       nv_error *err);

/* Visits every row of the file, deleted or not, in order. `mapping` may be NULL. */
NV_MUST_USE nv_status partition_scan(const rewrite_input *input, const partition_spec *spec,
                                     const name_mapping *mapping, partition_visitor visit, void *context,
                                     const rewrite_environment *environment, nv_error *err);
