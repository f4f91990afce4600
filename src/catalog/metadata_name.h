/* The names of metadata files: `v12.metadata.json` in filesystem tables, `00012-UUID.metadata.json` in catalogs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* It ends in `.metadata.json` or `.metadata.json.gz`. */
bool metadata_name_matches(const char *location);
/* The number in a name of either form, or -1. */
int64_t metadata_name_version(const char *location);
