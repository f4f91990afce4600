/* What one run shares: threads, memory, time and the wish to stop. Passed in, never global. */
#pragma once

#include "base/budget.h"
#include "base/clock.h"
#include "base/pool.h"

typedef struct {
    nv_pool *pool;     /* NULL: the calling thread alone */
    nv_budget *budget; /* NULL: unlimited */
    const nv_clock *clock;
    const atomic_bool *cancelled; /* may be NULL; a signal handler may set it */
} nv_runtime;

/* Long loops call this, and fail with NV_CANCELLED once the run is to stop. */
NV_MUST_USE static inline nv_status nv_runtime_check(const nv_runtime *runtime, nv_error *err)
{
    if (runtime->cancelled && atomic_load(runtime->cancelled))
        return nv_fail(err, NV_CANCELLED, "interrupted");
    return NV_OK;
}

/* Sleeps, but wakes within a moment of being cancelled. */
NV_MUST_USE static inline nv_status nv_runtime_sleep(const nv_runtime *runtime, int64_t ms, nv_error *err)
{
    for (; ms > 0; ms -= 50) {
        NV_TRY(nv_runtime_check(runtime, err));
        runtime->clock->sleep_ms(runtime->clock, MIN(ms, 50));
    }
    return nv_runtime_check(runtime, err);
}
