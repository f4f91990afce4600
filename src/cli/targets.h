/* From the operands and catalog options to the tables of a run. */
#pragma once

#include "cli/session.h"

typedef struct {
    catalog *catalog;
    table_name name;
    const char *metadata_location; /* when it was listed; may be NULL */
} target;

typedef struct {
    target *items;
    size_t count;
    neighbours *neighbours; /* every catalog that was opened */
} target_list;

/* Whether a catalog was given, or a target that needs none. */
bool targets_have_source(const arguments *args);
/* Each table comes once. A target that names nothing is reported to the session and left out; one that is ambiguous
 * fails the whole call. `*out` lives as long as the session. */
NV_MUST_USE nv_status targets_resolve(target_list *out, session *run, nv_error *err);

/* One table's turn. */
typedef struct {
    session *run;
    operation_context context; /* with neither a state store nor a dry run */
    json_t *report;            /* its object in the document */
    nv_arena *arena;           /* lives for this turn */
} table_turn;

typedef nv_status (*table_visitor)(void *context, table_turn *turn, nv_error *err);

/* A table that fails is reported to the session, and the others still have their turn. Only an interrupt ends it. */
NV_MUST_USE nv_status targets_visit(const target_list *targets, session *run, table_visitor visit, void *context,
                                    nv_error *err);
NV_MUST_USE nv_status table_turn_load(const table_metadata **out, table_turn *turn, nv_error *err);
