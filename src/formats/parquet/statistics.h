/* Bounds and counts of a page, chunk or file: read from metadata, or summed up from values. */
#pragma once

#include "formats/parquet/bounding_box.h"
#include "formats/parquet/schema.h"
#include "formats/parquet/values.h"

/* Bounds are PLAIN values without a length, and leave out nulls and NaNs. Spatial values have no order: the bounds
 * that neve computes for geometries are the two halves of a bounding_box, and geographies have none. */
typedef struct {
    nv_bytes min; /* absent if unknown, or if there is no such value */
    nv_bytes max;
    bool inexact;       /* the bounds hold, but may not be values of the column */
    int64_t null_count; /* entries without a value; -1 if unknown (P8) */
    int64_t nan_count;
} parquet_statistics;

/* Reads the Statistics struct. Legacy `min` and `max` are ignored (P8). */
parquet_statistics parquet_statistics_read(nv_cursor *in, thrift_type type);
void parquet_statistics_write(thrift_writer *writer, int id, const parquet_type *type,
                              const parquet_statistics *statistics);

/* False if the type is not GEOMETRY, or its values have no box that can be stated. */
NV_MUST_USE bool parquet_statistics_box(bounding_box *out, const parquet_type *type,
                                        const parquet_statistics *statistics);
/* Writes the GeospatialStatistics struct, if there is a box. */
void parquet_statistics_write_box(thrift_writer *writer, int id, const parquet_type *type,
                                  const parquet_statistics *statistics);

/* Orders two bounds as the type defines, with -0.0 below +0.0. For the types that neve writes. */
int parquet_compare(const parquet_type *type, nv_bytes a, nv_bytes b);

enum { PARQUET_BOUND_ROOM = 256 };
/* A bound as the file should state it: zeros signed outward, and a byte array cut to at most `limit` (up to
 * PARQUET_BOUND_ROOM) bytes where that can be done. It may point into `room`. */
nv_bytes parquet_stored_bound(uint8_t *room, const parquet_type *type, nv_bytes bound, bool upper, size_t limit);

/* Statistics that own their bounds, and grow to cover more. */
typedef struct {
    const parquet_type *type;
    parquet_statistics statistics;
    nv_buffer min;
    nv_buffer max;
} parquet_summary;

void parquet_summary_init(parquet_summary *summary, const parquet_type *type, nv_budget *budget);
void parquet_summary_reset(parquet_summary *summary);
void parquet_summary_free(parquet_summary *summary);
/* `statistics` must be complete: counts known, and bounds present if any value is neither null nor NaN. */
NV_MUST_USE nv_status parquet_summary_add(parquet_summary *summary, const parquet_statistics *statistics,
                                          nv_error *err);
NV_MUST_USE nv_status parquet_summary_add_values(parquet_summary *summary, parquet_values values, nv_error *err);
