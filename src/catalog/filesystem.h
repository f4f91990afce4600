/* A catalog of the one table at a location: a table's folder, or a metadata file. Only a folder with
 * `vN.metadata.json` files that describe that same folder is writable (C15). */
#pragma once

#include "catalog/catalog.h"

/* Reads nothing yet. The catalog is named `filesystem`, and its table has the location as its name. */
catalog *filesystem_catalog_new(const char *location, const table_io *io);
