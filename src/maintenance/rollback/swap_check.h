/* Checks of the stored files that a rollback depends on. */
#pragma once

#include "maintenance/rollback/file_swap.h"

/* NV_REFUSED unless every file that is to come back has its recorded size and, in Parquet, its number of rows. */
NV_MUST_USE nv_status swap_check_files(const file_swap *swap, const table_io *io, nv_error *err);
/* Reads both sides, with their deletes applied. NV_REFUSED when their rows differ. */
NV_MUST_USE nv_status swap_check_rows(const file_swap *swap, const table_io *io, const table_metadata *metadata,
                                      const manifest_list *head, nv_error *err);
