/* Which snapshots and refs are past their retention (E2, E3, E8, E11). Reads nothing but the metadata in hand. */
#pragma once

#include "maintenance/expire/lagging_reader.h"

/* What the user asked for; start from retention_options_default. */
typedef struct {
    const char *older_than;        /* an age or a time; NULL: the table's property, else 7 days */
    int64_t retain_last;           /* 0: the table's property, else 10 */
    const char *snapshot_ids;      /* between commas: these expire too, whatever their age; or NULL */
    int64_t grace_ms;              /* E11 */
    int64_t max_checkpoint_age_ms; /* E8; -1: the table's property, else 30 days */
    const char *const *readers;    /* as NAME=POSITION, besides those that the table declares */
    size_t reader_count;
} retention_options;

retention_options retention_options_default(void);

#define KEEP_FLINK_HISTORY_PROPERTY "neve.expire.keep-flink-history"

/* The rules in force for one table at one moment. A ref's own settings override them. */
typedef struct {
    int64_t now_ms;
    int64_t max_age_ms; /* a snapshot stays while it is younger than this, */
    int64_t min_count;  /* or among this many newest of a branch, */
    int64_t grace_ms;   /* or was superseded less than this ago */
    bool count_is_explicit;
    int64_t max_ref_age_ms;
    int64_t max_checkpoint_age_ms;
    bool keep_flink_history; /* the table's KEEP_FLINK_HISTORY_PROPERTY */
    const char *snapshot_ids;
    const char *const *readers;
    size_t reader_count;
} retention_rules;

/* A malformed table property fails with NV_USAGE. */
NV_MUST_USE nv_status retention_rules_resolve(retention_rules *out, const retention_options *options,
                                              const table_metadata *metadata, int64_t now_ms, nv_error *err);
/* The rules with the settings of one branch, which may be NULL, applied. */
retention_rules retention_rules_of_branch(const retention_rules *rules, const snapshot_ref *branch);
/* The form of `snapshot_ids`. */
NV_MUST_USE nv_status retention_check_ids(const char *text, nv_error *err);

/* Why a snapshot stays: the first reason that applies. */
typedef enum {
    KEEP_NONE,
    KEEP_AGE,
    KEEP_COUNT,
    KEEP_REF,        /* a tag names it; a branch's head always has an earlier reason */
    KEEP_CHECKPOINT, /* a streaming writer needs it to recover */
    KEEP_FLINK,      /* a Flink job that writes deletion vectors needs the branch's whole history */
    KEEP_READER,     /* a declared reader has yet to pass it */
    KEEP_JOB,        /* a running job was planned from it or an ancestor */
    KEEP_GRACE,
    KEEP_REASON_COUNT,
} keep_reason;

typedef struct {
    lagging_reader reader;
    size_t snapshot_count;        /* that it needs, and that are past their retention */
    const table_snapshot *oldest; /* of those, or NULL */
} reader_hold;

typedef struct {
    const keep_reason *reasons;       /* one for each of the metadata's snapshots */
    size_t counts[KEEP_REASON_COUNT]; /* those of KEEP_NONE expire */
    int64_t oldest_expired_ms;        /* when there is one */
    const char **expired_refs;
    size_t expired_ref_count;
    reader_hold *holds; /* one for each declared reader */
    size_t hold_count;
} retention_plan;

/* `held` has the planning snapshots of running jobs, and may be empty. A snapshot that is named in `snapshot_ids` but
 * must stay is NV_REFUSED. `*out` lives as long as `arena` and `metadata`. */
NV_MUST_USE nv_status retention_plan_build(retention_plan *out, const retention_rules *rules,
                                           const table_metadata *metadata, const int64_t *held, size_t held_count,
                                           nv_arena *arena, nv_error *err);
