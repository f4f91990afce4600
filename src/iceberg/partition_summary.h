/* Collects the partition summaries of a manifest (M10). Private to this folder. */
#pragma once

#include "iceberg/manifest_list.h"

typedef struct partition_summary partition_summary;

/* Lives as long as `arena`. */
partition_summary *partition_summary_new(const partition_spec *spec, nv_arena *arena);
void partition_summary_add(partition_summary *summary, const value *tuple);
/* Sets the summaries of `manifest`, in `arena`. It gets none when readers would disagree on what they mean. */
void partition_summary_finish(const partition_summary *summary, manifest_file *manifest, nv_arena *arena);
/* False only when the manifest's summaries prove that it has none of the tuples that were added. */
bool partition_summary_may_overlap(const partition_summary *summary, const manifest_file *manifest);

/* The bounds that a manifest states for one field. False when they cannot be relied on; else both are null when the
 * manifest has only nulls and NaNs there. */
bool field_summary_bounds(value *lower, value *upper, const field_summary *summary, const field_type *type);

/* A summary for each spec, to pass over the manifests that can hold none of some partitions. */
typedef struct partition_ranges partition_ranges;

/* Lives as long as `arena`. */
partition_ranges *partition_ranges_new(nv_arena *arena);
void partition_ranges_add(partition_ranges *ranges, const partition_spec *spec, const value *tuple);
bool partition_ranges_may_overlap(const partition_ranges *ranges, const manifest_file *manifest);
