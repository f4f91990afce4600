/* Rebuilds whole variant values from the columns into which a file shreds them (P10). The metadata stays as it is,
 * since it has the keys of shredded members too. */
#pragma once

#include "engine/input_file.h"
#include "formats/parquet/values.h"

typedef struct variant_assembler variant_assembler;

/* `variant` is a valid group of the file's schema. The assembler reads one row group of it, from the start. */
NV_MUST_USE nv_status variant_assembler_open(variant_assembler **out, const input_file *file, size_t row_group,
                                             const parquet_node *variant, nv_budget *budget, nv_error *err);
void variant_assembler_free(variant_assembler *assembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(variant_assembler, variant_assembler_free)

/* The most rows that the next batch should hold, going by the size of those so far. At least one. */
size_t variant_assembler_rows_wanted(const variant_assembler *assembler);
/* `*batch` has the next entries of the metadata column, with the file's levels; none may be left out. Its values are
 * replaced by the whole variant values, which last until the next call. */
NV_MUST_USE nv_status variant_assembler_apply(variant_assembler *assembler, parquet_batch *batch, nv_error *err);
