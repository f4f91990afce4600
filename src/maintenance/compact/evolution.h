/* What metadata tells of where a file's rows belong under another partition spec (R24). Pure. */
#pragma once

#include "iceberg/data_file.h"

/* The part of a tuple that all rows of an old partition share. */
typedef struct {
    partition_key key; /* null in the fields that are not known */
    const bool *known; /* for each field */
    bool complete;
} derived_partition;

/* `target` must be writable. The result lives as long as `arena` and `from`. */
derived_partition partition_derive(const partition_key *from, const partition_spec *target, nv_arena *arena);

/* As the key of a GHashTable. */
guint derived_partition_hash(gconstpointer partition);
gboolean derived_partition_equal(gconstpointer a, gconstpointer b);

/* The values that one partition field takes in some files, going by their metrics. Zeroed, it has seen no file. */
typedef struct {
    bool has_values;
    bool has_nulls;
    bool unbounded;
    int64_t lower;
    int64_t upper;
} field_spread;

/* These take one spread for each field of `target`. */
void spread_add_file(field_spread *spreads, const partition_spec *target, const data_file *file);
void spread_unite(field_spread *spreads, const field_spread *others, const partition_spec *target);
/* The most partitions that those files' rows may lie in; INT64_MAX when that cannot be told. */
int64_t spread_count_partitions(const field_spread *spreads, const derived_partition *shared);
