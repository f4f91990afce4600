/* Writes deleted positions as position delete files or as deletion vectors (R15, R16, R18). */
#pragma once

#include "engine/task.h"
#include "formats/row_set.h"

typedef struct {
    const char *path; /* of the data file, as its manifest spells it (R7) */
    const row_set *rows;
} file_deletes;

typedef enum {
    DELETES_FOR_EACH_FILE, /* a position delete file for each data file */
    DELETES_FOR_PARTITION, /* position delete files that data files share, up to the target size */
    DELETES_AS_VECTORS,    /* a deletion vector for each data file, in Puffin files up to the target size */
} delete_form;

typedef struct {
    data_file *files; /* ready for a manifest; vectors in one Puffin file share its path */
    size_t count;
} written_deletes;

/* The data files lie in the partition of `output`, whose schema is not used, and may come in any order. Empty sets are
 * passed over. The files are durable. `*out` lives as long as `arena`; on failure it lists the finished files, for the
 * caller to delete (C7). */
NV_MUST_USE nv_status deletes_write(written_deletes *out, const output_settings *output, delete_form form,
                                    const file_deletes *deletes, size_t count, const rewrite_environment *environment,
                                    nv_arena *arena, nv_error *err);
