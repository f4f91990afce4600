/* Decides which columns may be spliced, by re-encoding a sample and comparing sizes and scan efforts.
 *
 * Spliced pages are smaller than the ones that a full rewrite would make, so they compress less well and read more
 * slowly. Columns are re-encoded instead, those that gain most for the work first, until the file as a whole is within
 * an allowance. */
#pragma once

#include "engine/column_mover.h"

/* Sets each mover's policy from the first rows of `upcoming`, which are whole row groups. `expected_rows` is about
 * how many an output row group will hold. `*row_size` is what a re-encoded row took, or 0 if none was tried. */
NV_MUST_USE nv_status trial_choose_policies(double *row_size, column_mover *movers, const file_layout *layout,
                                            const row_slice *upcoming, size_t count, int64_t expected_rows,
                                            const rewrite_environment *environment, nv_error *err);
