/* A read-only view of another store, for tables that were moved or copied. Only the place that is read changes: the
 * table goes on knowing its files by their recorded locations, which position deletes match (R7). */
#pragma once

#include "base/arena.h"
#include "storage/storage.h"

typedef struct {
    const char *old_prefix;
    const char *new_prefix;
} prefix_mapping;

/* Parses `OLD=NEW`, either of which may hold a `=` of its own. Fails with NV_USAGE. */
NV_MUST_USE nv_status prefix_mapping_parse(prefix_mapping *out, const char *text, nv_arena *arena, nv_error *err);

/* A prefix matches whole components, under any spelling of its scheme, and the longest one wins. What lies under a new
 * prefix already stays where it is. Writes and removals fail with NV_REFUSED. `inner` must outlive the result. */
storage *mapped_storage_new(storage *inner, const prefix_mapping *mappings, size_t count);
