/* The schemas and partition specs that a table no longer needs (E10). */
#pragma once

#include "maintenance/reachable.h"

typedef struct {
    int64_t *schema_ids;
    size_t schema_count;
    int64_t *spec_ids;
    size_t spec_count;
} unused_layout;

/* `expired` has a flag for each snapshot, and `retained` holds all the others. The result lives as long as `arena`. */
unused_layout unused_layout_find(const table_metadata *metadata, const bool *expired, const reachable *retained,
                                 nv_arena *arena);
