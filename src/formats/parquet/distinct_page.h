/* pyarrow gives every column a dictionary, even one of ids or times whose values all differ. The dictionary page of
 * such a chunk is already the chunk's values, plain and in order, and its one data page only counts 0, 1, 2... */
#pragma once

#include "formats/parquet/page.h"

/* If that holds for these pages of a column that does not repeat, sets `*found`, and turns `*data` into the plain page
 * that they amount to, with its body in `body`. The dictionary is not decompressed. */
NV_MUST_USE nv_status parquet_distinct_page_find(bool *found, parquet_page *data, const parquet_page *dictionary,
                                                 const parquet_node *column, codec_kind codec, nv_buffer *body,
                                                 nv_error *err);
