/* Which manifests are worth rewriting. Reads nothing but the manifest list in hand. */
#pragma once

#include "iceberg/manifest_list.h"

typedef struct {
    const char *branch;
    int64_t spec_id;     /* -1: every spec */
    const char *sort_by; /* partition fields between commas; NULL: all, in the spec's order */
    int64_t min_input_manifests;
} rewrite_manifests_options;

rewrite_manifests_options rewrite_manifests_options_default(void);

/* The summary key under which a rewrite records its `layout`, so that it never selects its own output again (F6). */
#define MANIFEST_LAYOUT_KEY "neve.manifest-layout"

/* Manifests of one spec and content (M5) that are rewritten together. */
typedef struct {
    const partition_spec *spec;
    manifest_list inputs;
    const size_t *order; /* the positions of the spec's fields, in the order to cluster by */
} manifest_group;

typedef struct {
    const manifest_group *groups; /* none: a rewrite would not help */
    size_t group_count;
    int64_t input_count;
    int64_t input_bytes;
    int64_t entry_count;
    int64_t expected_outputs; /* an estimate */
    const char *reason;       /* why a rewrite helps, or why it would not */
    const char *layout;
} manifest_plan;

/* `list` is that of the branch's head. `*out` lives as long as `arena` and `list`. */
NV_MUST_USE nv_status manifest_plan_build(manifest_plan *out, const table_metadata *metadata, const manifest_list *list,
                                          const rewrite_manifests_options *options, nv_arena *arena, nv_error *err);
