/* Which of a catalog's tables a target names. Pure. */
#pragma once

#include "catalog/catalog.h"

/* `target` is `namespace.table`, `catalog.namespace.table`, or a glob of either. Sets `chosen[i]` for each entry that
 * it names. Fails with NV_NOT_FOUND when it names none, and with NV_USAGE when it can be read in two ways. */
NV_MUST_USE nv_status table_match(bool *chosen, const catalog_listing *listing, const char *target, nv_error *err);
