/* What the catalogs that write metadata files themselves share. */
#pragma once

#include "catalog/catalog.h"

/* `draft` as it would be loaded from the file that now holds it. */
const table_metadata *catalog_mark_stored(const table_metadata *draft, const char *location, size_t size,
                                          nv_arena *arena);
/* Returns NV_CONFLICT. */
nv_status catalog_lost_race(nv_error *err);
