/* A set of row positions in one file, compressed and charged to a budget. Several threads may read it at once.
 * A NULL set is empty to every function that takes a const one. */
#pragma once

#include "base/buffer.h"

typedef struct row_set row_set;

row_set *row_set_new(nv_budget *budget);
void row_set_free(row_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(row_set, row_set_free)

/* Positions are not negative. They may come in any order, and again; ascending ones are fastest. */
NV_MUST_USE nv_status row_set_add(row_set *set, const int64_t *positions, size_t count, nv_error *err);
NV_MUST_USE nv_status row_set_add_range(row_set *set, int64_t first, int64_t count, nv_error *err);
NV_MUST_USE nv_status row_set_unite(row_set *set, const row_set *other, nv_error *err);
NV_MUST_USE nv_status row_set_subtract(row_set *set, const row_set *other, nv_error *err);
/* A new set with the positions of `set` that `other` lacks. It is the caller's, also after a failure. */
NV_MUST_USE nv_status row_set_difference(row_set **out, const row_set *set, const row_set *other, nv_budget *budget,
                                         nv_error *err);

int64_t row_set_count(const row_set *set);
/* How many of its positions are below `position`. */
int64_t row_set_count_below(const row_set *set, int64_t position);
bool row_set_contains(const row_set *set, int64_t position);
/* The highest position; -1 when there is none. */
int64_t row_set_last(const row_set *set);
/* Copies out, ascending, up to `capacity` of the positions from `first` up to but not including `end`. */
size_t row_set_list(const row_set *set, int64_t first, int64_t end, int64_t *out, size_t capacity);

/* Appends the portable 64-bit Roaring form, which is also the body of a deletion vector (R18). */
NV_MUST_USE nv_status row_set_write(const row_set *set, nv_buffer *out, nv_error *err);
/* Checks every byte; NV_CORRUPT unless `bytes` is exactly one such bitmap. */
NV_MUST_USE nv_status row_set_read(row_set **out, nv_bytes bytes, nv_budget *budget, nv_error *err);
