/* Writes position delete files, one after another (R15). */
#pragma once

#include "engine/deletes/write.h"

/* As deletes_write, for sets that are not empty and come in the order of their paths. */
NV_MUST_USE nv_status position_files_write(written_deletes *out, const output_settings *output, bool file_for_each,
                                           const file_deletes *deletes, size_t count,
                                           const rewrite_environment *environment, nv_arena *arena, nv_error *err);
