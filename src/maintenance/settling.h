/* Partitions that a writer changed a moment ago, and that rewrites leave to it. */
#pragma once

#include "iceberg/manifest_list.h"

/* For an option that leaves the choice to the table. */
enum { SETTLE_TIME_UNSET = -1 };

#define SETTLE_TIME_HELP "leave alone partitions written within this age (default: neve.settle-time-ms, else 0s)"

/* In the summary of a commit that converted equality deletes, which would otherwise look like a writer's (R17). */
#define CONVERSION_SUMMARY_KEY "neve.converted-equality-deletes"

typedef struct {
    int64_t time_ms;
    GHashTable *fresh; /* a set of partition_key; NULL when there is no settling time */
} settling;

/* Reads only the manifests that were written within the settling time. `*out` lives as long as `arena`. */
NV_MUST_USE nv_status settling_read(settling *out, int64_t option_ms, const table_io *io,
                                    const table_metadata *metadata, const manifest_list *list, nv_arena *arena,
                                    nv_error *err);
bool settling_is_fresh(const settling *self, const partition_key *partition);
/* Such as "2 partitions written in the last 10 minutes, still settling". */
const char *settling_describe(const settling *self, int64_t partitions, nv_arena *arena);
