/* A thread pool whose only pattern is the parallel loop. Loops may nest: a caller always works on its own loop,
 * so none can starve. */
#pragma once

#include "base/error.h"

typedef struct nv_pool nv_pool;
typedef nv_status (*nv_pool_step)(void *context, size_t index, nv_error *err);

/* `threads` counts the calling thread, so 1 starts none. */
nv_pool *nv_pool_new(unsigned threads);
void nv_pool_free(nv_pool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nv_pool, nv_pool_free)
unsigned nv_pool_threads(const nv_pool *pool);

/* Runs `step` for each index below `count`, started in order, and returns when all have ended. After a failure no
 * more are started, and the error of the lowest index is returned. A NULL pool runs them on the calling thread. */
NV_MUST_USE nv_status nv_pool_for(nv_pool *pool, size_t count, nv_pool_step step, void *context, nv_error *err);
/* As nv_pool_for, with at most `width` steps running at once. */
NV_MUST_USE nv_status nv_pool_for_at_most(nv_pool *pool, size_t width, size_t count, nv_pool_step step, void *context,
                                          nv_error *err);
