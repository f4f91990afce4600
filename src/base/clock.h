/* Time, as a table of operations that tests can replace. */
#pragma once

#include <stdint.h>

typedef struct nv_clock nv_clock;
struct nv_clock {
    int64_t (*now_ms)(const nv_clock *clock);       /* since 1970, UTC */
    int64_t (*monotonic_ms)(const nv_clock *clock); /* for durations */
    void (*sleep_ms)(const nv_clock *clock, int64_t ms);
};

const nv_clock *nv_clock_system(void);
