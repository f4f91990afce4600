#include "base/clock.h"

#include <glib.h>

static int64_t system_now_ms(const nv_clock *clock G_GNUC_UNUSED)
{
    return g_get_real_time() / 1000;
}

static int64_t system_monotonic_ms(const nv_clock *clock G_GNUC_UNUSED)
{
    return g_get_monotonic_time() / 1000;
}

static void system_sleep_ms(const nv_clock *clock G_GNUC_UNUSED, int64_t ms)
{
    g_usleep((gulong)MAX(ms, 0) * 1000);
}

const nv_clock *nv_clock_system(void)
{
    static const nv_clock system = {system_now_ms, system_monotonic_ms, system_sleep_ms};
    return &system;
}
