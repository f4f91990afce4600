/* Metadata names files by absolute location, so a lake that was copied with its catalog file still points at the
 * original's files. The two catalogs would each delete what the other needs (C15, E12). */
#pragma once

#include "iceberg/metadata.h"

/* NV_REFUSED when one folder holds `catalog_file` and a copy of the table's metadata, laid out just as another folder
 * holds a second catalog file and the table itself. */
NV_MUST_USE nv_status copied_lake_check(storage *store, const char *catalog_file, const table_metadata *metadata,
                                        nv_error *err);
