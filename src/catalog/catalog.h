/* Catalogs, behind one table of operations. One thread at a time. What a call returns lives as long as `arena`. */
#pragma once

#include "iceberg/table_change.h"

typedef struct catalog catalog;

typedef struct {
    const char *namespace_name; /* levels joined by dots; empty for a table that was opened by location */
    const char *name;
    const char *text; /* for people and JSON: `namespace.name`, or the location */
} table_name;

table_name table_name_of(const char *namespace_name, const char *name, nv_arena *arena);

typedef struct {
    table_name name;
    const char *catalog_name;
    const char *metadata_location; /* may be NULL */
} catalog_entry;

typedef struct {
    const catalog_entry *entries; /* by namespace, then name */
    size_t count;
} catalog_listing;

typedef enum {
    CATALOG_TABLES,
    CATALOG_EVERYTHING, /* also views, and what other catalogs keep in the same database (E12, O5) */
} catalog_scope;

typedef struct {
    nv_status (*list)(catalog *self, catalog_listing *out, catalog_scope scope, nv_arena *arena, nv_error *err);
    nv_status (*load)(catalog *self, const table_metadata **out, const table_name *name, const table_metadata *known,
                      nv_arena *arena, nv_error *err);
    /* May be NULL when every table is writable. */
    nv_status (*check_writable)(catalog *self, const table_metadata *metadata, nv_error *err);
    nv_status (*commit)(catalog *self, const table_metadata **out, const table_name *name, const table_metadata *base,
                        const table_change *change, nv_arena *arena, nv_error *err);
    /* May be NULL. */
    nv_status (*create)(catalog *self, const table_metadata **out, const table_name *name,
                        const table_definition *definition, nv_arena *arena, nv_error *err);
    void (*free)(catalog *self);
    /* A commit is the work of the calling process alone, so none can land after its sender has ended (C5). */
    bool commits_in_process;
} catalog_operations;

struct catalog {
    const catalog_operations *operations;
    const char *name;
    const char *file; /* in which it keeps its own data, or NULL */
    const table_io *io;
};

/* Opens the catalog that `uri` names, and creates nothing. A URI of a kind that neve does not know is NV_USAGE. */
NV_MUST_USE nv_status catalog_open(catalog **out, const char *name, const char *uri, const table_io *io, nv_error *err);
void catalog_free(catalog *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(catalog, catalog_free)

NV_MUST_USE nv_status catalog_list(catalog *self, catalog_listing *out, catalog_scope scope, nv_arena *arena,
                                   nv_error *err);
/* The table's current metadata. `known` is an earlier load of it, or NULL; if it is still current, it is the result
 * and no file is read. */
NV_MUST_USE nv_status catalog_load(catalog *self, const table_metadata **out, const table_name *name,
                                   const table_metadata *known, nv_arena *arena, nv_error *err);
/* NV_REFUSED, with the reason, for a table that is read-only (C2, C15). */
NV_MUST_USE nv_status catalog_check_writable(catalog *self, const table_metadata *metadata, nv_error *err);

/* One atomic swap from `base` (C2), never resent. NV_CONFLICT: another writer came first. NV_OUTCOME_UNKNOWN: it may
 * have landed. After any other failure it has not, and has left no file. Operations use maintenance/commit.h. */
NV_MUST_USE nv_status catalog_commit(catalog *self, const table_metadata **out, const table_name *name,
                                     const table_metadata *base, const table_change *change, nv_arena *arena,
                                     nv_error *err);
/* Also creates the namespace. NV_EXISTS when the name is taken. */
NV_MUST_USE nv_status catalog_create(catalog *self, const table_metadata **out, const table_name *name,
                                     const table_definition *definition, nv_arena *arena, nv_error *err);
