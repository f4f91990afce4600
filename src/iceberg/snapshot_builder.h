/* Builds one new snapshot. Describe the changes once, then call snapshot_builder_build for each commit attempt: it
 * validates against that attempt's head, and reuses the manifests that it has already read or written, so a retry costs
 * only what is new (F4). One thread at a time. */
#pragma once

#include "iceberg/delete_index.h"
#include "iceberg/table_change.h"

typedef struct snapshot_builder snapshot_builder;

/* The caller answers for a change being right in the planning snapshot, and the builder for its staying right. */
typedef enum {
    SNAPSHOT_APPEND, /* adds data or delete files */
    /* Replaces data files with others that hold their undeleted rows, and take the planning sequence number (R5). The
     * deletion vectors and position delete files that name only a removed file go with it, unasked (R14). */
    SNAPSHOT_REWRITE_FILES,
    /* Replaces delete files with position deletes or vectors that delete the same rows. A group's new files take the
     * highest sequence number that it removes (R15). If it removes an equality delete they take a fresh one, and the
     * operation is `delete` (R17). A data file's old vector must be removed by the group that adds its new one (R16).
     */
    SNAPSHOT_REWRITE_DELETES,
    /* Replaces files with entries of an earlier snapshot. Deletes that name only a removed data file must be removed
     * too. A file that comes or goes after planning, and would meet the two sides differently, is a conflict. */
    SNAPSHOT_RESTORE_FILES,
    SNAPSHOT_REWRITE_MANIFESTS, /* replaces manifests with others that hold the same entries */
} snapshot_kind;

/* `base` is the metadata that the change was planned from, and its head of `branch` is the planning snapshot. It must
 * outlive the builder, which lives as long as `arena`. A tag (C10) is NV_REFUSED, and an encrypted table
 * NV_UNSUPPORTED. */
NV_MUST_USE nv_status snapshot_builder_new(snapshot_builder **out, snapshot_kind kind, const table_io *io,
                                           const table_metadata *base, const char *branch, nv_arena *arena,
                                           nv_error *err);
/* The same in every attempt, so that it can be journalled first (C6). */
int64_t snapshot_builder_id(const snapshot_builder *builder);
/* Adds a key of the caller's own to the summary. */
void snapshot_builder_set_summary(snapshot_builder *builder, const char *key, const char *text);

/* Starts a group, and returns its number: the files that are given from now on replace each other, whatever becomes of
 * the other groups. Until the first call, files are in group 0. */
size_t snapshot_builder_begin_group(snapshot_builder *builder);
/* After a refusal, why the group can no longer be committed; NULL if nothing was found against it. Those can be
 * committed by a new builder. */
const char *snapshot_builder_group_conflict(const snapshot_builder *builder, size_t group);

/* A new file, which is copied. */
void snapshot_builder_add_file(snapshot_builder *builder, const data_file *file);
/* A data or delete file as it was scanned in the planning snapshot, with its data sequence number and first row id
 * (R23). What is needed is copied. `entry->manifest` may be NULL, but saves a search. */
void snapshot_builder_remove_file(snapshot_builder *builder, const manifest_entry *entry);
/* For rewrites of files or deletes: a delete file of the planning snapshot, which goes if it is still there and can
 * apply to no data file of the snapshot being committed (R12, R13). It belongs to no group, and is never a conflict,
 * but a snapshot that would change nothing is refused. Give it with its metrics, or as a delete_index has it. */
void snapshot_builder_remove_if_dangling(snapshot_builder *builder, const manifest_entry *entry);
/* For restoring: a data or delete file that is not live, read with MANIFEST_TO_COPY. It is added with the sequence
 * numbers and first row id that it had. */
void snapshot_builder_restore_entry(snapshot_builder *builder, const manifest_entry *entry);

/* How the deletes that a file rewrite's outputs cannot feel differ between the planning snapshot and an attempt's head.
 * The entries live only during the call. */
typedef struct {
    delete_list added;     /* position deletes and vectors */
    delete_list withdrawn; /* of any kind */
} delete_drift;

typedef struct {
    /* Is called in every attempt. Yields all the delete files for the outputs that this attempt is to add, which must
     * last until the next call. Where there can be none, it calls snapshot_builder_refuse_group. */
    nv_status (*carry)(void *context, const data_file **files, size_t *count, const delete_drift *drift, nv_error *err);
    void *context;
} delete_carrier;

/* For file rewrites. Without a carrier, any drift that may touch an input is a conflict (R2). */
void snapshot_builder_set_carrier(snapshot_builder *builder, delete_carrier carrier);
void snapshot_builder_refuse_group(snapshot_builder *builder, size_t group, const char *reason);

/* For manifest rewrites: drops a manifest of the planning snapshot. */
void snapshot_builder_replace_manifest(snapshot_builder *builder, const manifest_file *manifest);
/* For manifest rewrites: writes a live entry, read with MANIFEST_TO_COPY, as EXISTING (M2). A new manifest starts when
 * the spec or content changes, or at `commit.manifest.target-size-bytes`; so give the entries in clustered order. */
NV_MUST_USE nv_status snapshot_builder_keep_entry(snapshot_builder *builder, const manifest_entry *entry,
                                                  nv_error *err);
/* For manifest rewrites: lists a manifest of an earlier snapshot again, as that snapshot had it. */
void snapshot_builder_restore_manifest(snapshot_builder *builder, const manifest_file *manifest);

/* Is called at the end of every attempt's build. It may add to `change`, or fail the attempt. */
typedef nv_status (*snapshot_finisher)(void *context, table_change *change, const table_metadata *current,
                                       nv_error *err);
void snapshot_builder_set_finisher(snapshot_builder *builder, snapshot_finisher finish, void *context);

/* Writes what is missing of the manifests, and a manifest list, on top of `current`, and yields the change that
 * commits them; it lives as long as `arena`. NV_REFUSED means that validation failed, so the work must be planned
 * again, and the builder is spent. When `current` has this very snapshot the answer is NV_OUTCOME_UNKNOWN, so that
 * nothing is deleted (C6). `current` need not outlive the call. */
NV_MUST_USE nv_status snapshot_builder_build(table_change *out, snapshot_builder *builder,
                                             const table_metadata *current, nv_arena *arena, nv_error *err);

typedef struct {
    const char *location;
    bool in_last_attempt;
} written_file;

/* Every manifest and manifest list written so far. The builder deletes no finished file: after a definite failure all
 * of these are to be deleted, and after success those that the last attempt does not use (C7). */
const written_file *snapshot_builder_files(const snapshot_builder *builder, size_t *count);
