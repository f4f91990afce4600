/* The Puffin blob `deletion-vector-v1`: the deleted positions of one data file (R18, S4). */
#pragma once

#include "formats/puffin/puffin.h"
#include "formats/row_set.h"

/* Checks the length, the magic, the checksum and the bitmap. The caller owns `*out`. */
NV_MUST_USE nv_status deletion_vector_read(row_set **out, nv_bytes blob, nv_budget *budget, nv_error *err);
/* Adds the blob to a file, and tells where it lies. */
NV_MUST_USE nv_status deletion_vector_write(int64_t *offset, int64_t *length, puffin_writer *writer,
                                            const char *data_file_path, const row_set *rows, nv_error *err);
