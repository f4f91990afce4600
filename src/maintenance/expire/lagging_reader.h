/* Readers that follow a table from behind, and have declared how far they have come. */
#pragma once

#include "iceberg/metadata.h"

/* Followed by the reader's name. */
#define READER_PROPERTY_PREFIX "neve.expire.reader."

typedef struct {
    const char *name;
    const char *position; /* as declared: a snapshot id, a time, or an age */
    int64_t snapshot_id;  /* the last one that it has read, or NO_SNAPSHOT, */
    int64_t reached_ms;   /* and then it has read what was committed up to this time */
} lagging_reader;

/* The form of `NAME=POSITION`. Fails with NV_USAGE. */
NV_MUST_USE nv_status lagging_reader_check(const char *assignment, nv_error *err);
/* The readers that `assignments` or the table's properties declare. Of two with one name the later assignment counts,
 * and any before a property. `*out` lives as long as `arena` and its sources. */
NV_MUST_USE nv_status lagging_readers_find(lagging_reader **out, size_t *count, const table_metadata *metadata,
                                           const char *const *assignments, size_t assignment_count, int64_t now_ms,
                                           nv_arena *arena, nv_error *err);

/* Whether it names a snapshot that the table neither has nor knows as a parent. */
bool lagging_reader_is_lost(const lagging_reader *reader, const table_metadata *metadata);
/* The oldest ancestor of `head` that it needs in order to go on, or NULL when it does not follow that branch. A reader
 * that is lost may need any: the id may be mistyped, and deleted files cannot come back. */
const table_snapshot *lagging_reader_oldest_need(const lagging_reader *reader, const table_metadata *metadata,
                                                 const table_snapshot *head);
