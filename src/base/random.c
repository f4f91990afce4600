#include "base/random.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <sys/random.h>

uint64_t nv_random_u64(void)
{
    uint64_t value;
    while (getrandom(&value, sizeof value, 0) != (ssize_t)sizeof value) {
        if (errno != EINTR)
            g_error("the system has no random numbers: %s", g_strerror(errno));
    }
    return value;
}

nv_uuid nv_random_uuid(void)
{
    uint64_t high = (nv_random_u64() & ~UINT64_C(0xf000)) | 0x4000;
    uint64_t low = (nv_random_u64() >> 2) | (UINT64_C(1) << 63);
    nv_uuid uuid;
    g_snprintf(uuid.text, sizeof uuid.text, "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
               high >> 32, (high >> 16) & 0xffff, high & 0xffff, low >> 48, low & UINT64_C(0xffffffffffff));
    return uuid;
}
