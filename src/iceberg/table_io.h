/* What reading and writing a table's metadata needs. Thread-safe; one may serve many tables. */
#pragma once

#include "base/arena.h"
#include "base/runtime.h"
#include "storage/storage.h"

typedef struct {
    const nv_runtime *runtime;
    storage *store;
    struct avro_schema_cache *avro_schemas; /* manifests repeat the same few schemas */
} table_io;

/* Lives as long as `arena`. */
const table_io *table_io_new(const nv_runtime *runtime, storage *store, nv_arena *arena);
