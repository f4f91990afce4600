/* The folders that a table may call its own (E12, O6), in the spelling of location_canonical. */
#pragma once

#include "base/json.h"

/* The table's location, then its data folder, its metadata folder and the two older write paths. */
enum { TABLE_FOLDER_COUNT = 5 };

typedef struct {
    const char *paths[TABLE_FOLDER_COUNT];
} table_folders;

table_folders table_folders_of(const char *table_location, const json_t *properties, nv_arena *arena);
/* `location` may be spelled in any way. */
bool table_folders_hold(const table_folders *folders, const char *location);
