/* From manifest entries to what the engine reads: data files with the delete files that may apply to them. */
#pragma once

#include "engine/source.h"
#include "iceberg/delete_index.h"

/* Both share the path and partition of their argument. The entry is all that a delete_index or a snapshot_builder needs
 * of a data file. */
rewrite_input row_source_input_of(const manifest_entry *entry);
manifest_entry row_source_entry_of(const rewrite_input *input);

/* Reads `inputs`, which it does not copy, in the table's current schema, with exactly `deletes`. The result lives as
 * long as all the arguments. */
row_source row_source_with_deletes(const table_metadata *metadata, const rewrite_input *inputs, size_t input_count,
                                   delete_list deletes, nv_arena *arena);
/* The same, with every file of `deletes` that may apply to an input, once. A NULL index has none. */
row_source row_source_of(const table_metadata *metadata, const rewrite_input *inputs, size_t input_count,
                         const delete_index *deletes, nv_arena *arena);

typedef struct {
    /* `source` lives only during the call. A failure ends the read. */
    nv_status (*visit)(void *context, const row_source *source, nv_error *err);
    /* Is given each data file that is not Parquet or is encrypted, and whether deletes may apply to it. If this is
     * NULL, such a file is NV_UNSUPPORTED. */
    nv_status (*visit_unreadable)(void *context, const manifest_entry *entry, bool has_deletes, nv_error *err);
    void *context;
    const table_schema *schema; /* to read the rows as; NULL for the current one */
} row_source_reader;

/* Visits all the live data files of a snapshot, which may be NULL, as a series of sources on the calling thread. Each
 * is small enough for the bitmaps of its deleted rows to fit the budget, and keeps files of one partition together. */
NV_MUST_USE nv_status row_sources_read(const table_io *io, const table_metadata *metadata,
                                       const table_snapshot *snapshot, const row_source_reader *reader, nv_error *err);
