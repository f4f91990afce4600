/* The parts of a location. Nothing is percent-decoded: `%2F`, `+`, `#` and `?` belong to the name (O3). */
#pragma once

#include "base/bytes.h"

typedef struct {
    nv_bytes scheme;    /* empty in `/x` */
    nv_bytes authority; /* empty in `file:/x` and `file:///x` */
    const char *path;   /* the rest */
} location_parts;

/* The parts point into `location`. */
location_parts location_split(const char *location);
/* The path on this machine that `location` names, or NULL when it names another store. */
const char *location_local_path(const char *location);
