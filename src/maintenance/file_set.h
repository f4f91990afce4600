/* A set of files that knows each one under any spelling of its location (O2, O3). A local file is also known by its
 * identity, which sees through symbolic links, relative paths and second mounts. Where there is doubt, a file is in the
 * set. One thread at a time. */
#pragma once

#include "iceberg/table_io.h"

typedef struct file_set file_set;

/* Each is NULL, or groups such as `a,b=c` between semicolons: there `a` and `b` mean `c`. */
typedef struct {
    const char *schemes;
    const char *authorities;
} prefix_aliases;

/* The form of either member. */
NV_MUST_USE nv_status prefix_aliases_check(const char *text, nv_error *err);

/* Lives as long as `arena`. */
file_set *file_set_new(const table_io *io, const prefix_aliases *aliases, nv_arena *arena);
NV_MUST_USE nv_status file_set_add(file_set *set, const char *location, nv_error *err);

typedef struct {
    bool found;
    /* NULL, unless the path was found only under another scheme or authority: then that one, as `hdfs://host`. */
    const char *other_prefix;
} file_match;

NV_MUST_USE nv_status file_set_find(file_match *out, file_set *set, const char *location, nv_error *err);
