/* Which delete files may apply to a data file, judged from metadata alone (R4, R6, R7, R10). */
#pragma once

#include "iceberg/manifest.h"

typedef struct delete_index delete_index;

/* An empty index, which lives as long as `arena`. */
delete_index *delete_index_new(nv_arena *arena);
/* Copies the entry of a delete file. Its metrics, if it was read with them, narrow down where it applies. */
void delete_index_add(delete_index *index, const manifest_entry *entry);
/* An index of the live delete files in `list`. */
NV_MUST_USE nv_status delete_index_read(delete_index **out, const table_io *io, const table_metadata *metadata,
                                        const manifest_list *list, nv_arena *arena, nv_error *err);

/* A delete file that may apply to the data file, or NULL when none can. */
const manifest_entry *delete_index_find(const delete_index *index, const manifest_entry *data);
