/* Writes the files that replace a group's deletes. Private to this folder. */
#pragma once

#include "maintenance/rewrite_deletes/plan.h"

typedef struct {
    data_file *added;
    size_t added_count;
    const manifest_entry **replaced_vectors; /* a vector that a conversion adds nothing to stays */
    size_t replaced_vector_count;
} group_outcome;

typedef struct {
    const delete_plan *plan;
    const table_metadata *metadata;
    const delete_group *group;
    const char *name_prefix;
    bool verify;
} group_order;

/* With less, equality keys spill. */
size_t delete_group_memory(const delete_group *group, const delete_plan *plan);
/* `*out` lives as long as `arena`; on failure it lists the finished files, for the caller to delete (C7). */
NV_MUST_USE nv_status delete_group_write(group_outcome *out, const group_order *order,
                                         const rewrite_environment *environment, nv_arena *arena, nv_error *err);
