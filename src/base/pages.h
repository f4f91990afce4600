/* Memory straight from the system, which goes back to it at once when it is unmapped. */
#pragma once

#include "base/error.h"

enum { NV_HUGE_PAGE = 2 << 20 };

/* A block of NV_HUGE_PAGE bytes is aligned to that, and is one huge page where the system allows. That takes one fault
 * to fill instead of 512, and a device takes it in one piece. */
NV_MUST_USE nv_status nv_pages_map(uint8_t **out, size_t size, nv_error *err);
void nv_pages_unmap(uint8_t *pages, size_t size);
