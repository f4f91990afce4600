/* A small lake that has been neglected for two months, made with neve's own writers. */
#pragma once

#include "maintenance/operation.h"

#define DEMO_CATALOG_FILE "catalog.db"
/* The table that has every ailment. */
#define DEMO_MAIN_TABLE "sales.orders"

/* Makes a SQLite catalog and its warehouse in `folder`, an absolute path. Of `context`, this needs the I/O, the state
 * store and the progress. */
NV_MUST_USE nv_status demo_lake_build(const char *folder, const operation_context *context, nv_error *err);
