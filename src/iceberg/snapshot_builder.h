/* Builds one new snapshot of a v1 or v2 table. Describe the changes once, then call snapshot_builder_build for each
 * commit attempt: it validates against that attempt's head, and reuses the manifests that it has already read or
 * written, so a retry costs only what is new (F4). One thread at a time. */
#pragma once

#include "iceberg/manifest.h"
#include "iceberg/table_change.h"

typedef struct snapshot_builder snapshot_builder;

typedef enum {
    SNAPSHOT_APPEND,            /* adds data or delete files */
    SNAPSHOT_REWRITE_FILES,     /* replaces data files with others that hold the same rows */
    SNAPSHOT_REWRITE_MANIFESTS, /* replaces manifests with others that hold the same entries */
} snapshot_kind;

/* `base` is the metadata that the change was planned from, and its head of `branch` is the planning snapshot. It must
 * outlive the builder, which lives as long as `arena`. A tag (C10) is NV_REFUSED, and a v3 or encrypted
 * table NV_UNSUPPORTED. */
NV_MUST_USE nv_status snapshot_builder_new(snapshot_builder **out, snapshot_kind kind, const table_io *io,
                                           const table_metadata *base, const char *branch, nv_arena *arena,
                                           nv_error *err);
/* The same in every attempt, so that it can be journalled first (C6). */
int64_t snapshot_builder_id(const snapshot_builder *builder);
/* Adds a key of the caller's own to the summary. */
void snapshot_builder_set_summary(snapshot_builder *builder, const char *key, const char *text);

/* For appends and file rewrites. The file is copied. In a rewrite it takes the planning sequence number (R5). */
void snapshot_builder_add_file(snapshot_builder *builder, const data_file *file);
/* For file rewrites: a data file as it was scanned in the planning snapshot, with or without metrics. What is needed
 * is copied. `entry->manifest` may be NULL, but saves a search. */
void snapshot_builder_remove_file(snapshot_builder *builder, const manifest_entry *entry);

/* For manifest rewrites: drops a manifest of the planning snapshot. */
void snapshot_builder_replace_manifest(snapshot_builder *builder, const manifest_file *manifest);
/* For manifest rewrites: writes a live entry, read with MANIFEST_TO_COPY, as EXISTING (M2). A new manifest starts when
 * the spec or content changes, or at `commit.manifest.target-size-bytes`; so give the entries in clustered order. */
NV_MUST_USE nv_status snapshot_builder_keep_entry(snapshot_builder *builder, const manifest_entry *entry,
                                                  nv_error *err);

/* Writes what is missing of the manifests, and a manifest list, on top of `current`, and yields the change that
 * commits them; it lives as long as `arena`. NV_REFUSED means that validation failed (C1, R1, R2, R25, M3), so the work
 * must be planned again. When `current` has this very snapshot the answer is NV_OUTCOME_UNKNOWN, so that nothing is
 * deleted (C6). `current` need not outlive the call. */
NV_MUST_USE nv_status snapshot_builder_build(table_change *out, snapshot_builder *builder,
                                             const table_metadata *current, nv_arena *arena, nv_error *err);

typedef struct {
    const char *location;
    bool in_last_attempt;
} written_file;

/* Every manifest and manifest list written so far. The builder deletes no finished file: after a definite failure all
 * of these are to be deleted, and after success those that the last attempt does not use (C7). */
const written_file *snapshot_builder_files(const snapshot_builder *builder, size_t *count);
