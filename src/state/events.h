/* The history of operations, and of the files that they deleted. Events are kept for a year and deletions for 90
 * days. What a list returns lives as long as `arena`. */
#pragma once

#include "base/json.h"
#include "state/store.h"

typedef struct {
    const char *catalog;
    const char *table; /* namespace.name */
    const char *operation;
} state_subject;

typedef struct {
    state_subject subject;
    const char *outcome;
    const char *reason; /* may be NULL */
    int64_t started_ms;
    int64_t duration_ms;
    const json_t *details; /* may be NULL */
} state_event;

typedef struct {
    state_subject subject; /* a NULL member matches anything; `table` may hold `*` and `?` */
    int64_t since_ms;
    int64_t limit; /* 0: no limit */
} state_filter;

NV_MUST_USE nv_status state_event_record(state_store *state, const state_event *event, nv_error *err);
/* Newest first. */
NV_MUST_USE nv_status state_events_list(state_event **out, size_t *count, state_store *state,
                                        const state_filter *filter, nv_arena *arena, nv_error *err);
/* The tables that have events, by catalog and name. `operation` is that of the newest one. */
NV_MUST_USE nv_status state_events_tables(state_subject **out, size_t *count, state_store *state, nv_arena *arena,
                                          nv_error *err);

typedef struct {
    state_subject subject;
    const char *location;
    int64_t size;
    int64_t deleted_ms;
} state_deletion;

NV_MUST_USE nv_status state_deletions_record(state_store *state, const state_deletion *deletions, size_t count,
                                             nv_error *err);
/* Newest first. */
NV_MUST_USE nv_status state_deletions_list(state_deletion **out, size_t *count, state_store *state,
                                           const state_filter *filter, nv_arena *arena, nv_error *err);
