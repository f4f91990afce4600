/* Whether the deletes that were committed after a rewrite treat its inputs and its outputs alike. */
#pragma once

#include "maintenance/rollback/file_swap.h"

/* NV_REFUSED, naming the file, when one of `deletes` may not. */
NV_MUST_USE nv_status later_deletes_check(const file_swap *swap, const entry_list *deletes, const table_io *io,
                                          const table_metadata *metadata, const table_snapshot *rewrite, nv_error *err);
