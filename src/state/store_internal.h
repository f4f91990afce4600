/* What the files of the state store share. */
#pragma once

#include "state/store.h"
#include "storage/database.h"

struct state_store {
    database *db;
    const nv_runtime *runtime;
    char *lock_path; /* a running job holds the byte of this file that its id names */
};
