/* The other tables and views that a run knows of, so that no table deletes another's files (E12, O5). They are read
 * once, and only when an operation is about to delete. */
#pragma once

#include "catalog/catalog.h"

typedef struct neighbours neighbours;

/* Lives as long as `arena`. */
neighbours *neighbours_new(nv_arena *arena);
/* `source` must stay open for as long as `self` is used. Adding a catalog again does nothing. */
void neighbours_add_catalog(neighbours *self, catalog *source);

/* NV_REFUSED, naming the other table, when one has the same UUID or location (E12), or a folder that overlaps `swept`
 * (O5), which is canonical or NULL. `owner` counts as added. */
NV_MUST_USE nv_status neighbours_check(neighbours *self, const char *swept, catalog *owner, const table_name *name,
                                       const table_metadata *metadata, nv_error *err);
