/* Holds bytes that several threads produce, until they are written out together. Its blocks are reused after a reset
 * and, once it is large, sit on huge pages: faulting in fresh memory costs more than filling it. */
#pragma once

#include "base/buffer.h"

typedef struct nv_spool nv_spool;

nv_spool *nv_spool_new(nv_budget *budget);
void nv_spool_free(nv_spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nv_spool, nv_spool_free)
/* Ends the life of every piece. No other thread may be appending. */
void nv_spool_reset(nv_spool *spool);

/* Copies `bytes`, and appends views of the copy to `pieces`, an array of nv_bytes. Thread-safe. */
NV_MUST_USE nv_status nv_spool_append(nv_spool *spool, nv_buffer *pieces, nv_bytes bytes, nv_error *err);
