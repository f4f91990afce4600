#include "iceberg/table_io.h"

#include "formats/avro/schema.h"

const table_io *table_io_new(const nv_runtime *runtime, storage *store, nv_arena *arena)
{
    table_io *io = nv_arena_make(arena, table_io, 1);
    *io = (table_io){.runtime = runtime, .store = store, .avro_schemas = avro_schema_cache_new(arena)};
    return io;
}
