#include "base/pages.h"

#include <sys/mman.h>

nv_status nv_pages_map(uint8_t **out, size_t size, nv_error *err)
{
    size_t spare = size == NV_HUGE_PAGE ? NV_HUGE_PAGE : 0;
    uint8_t *start = mmap(NULL, size + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return nv_fail(err, NV_NO_MEMORY, "the system has no more memory");
    size_t lead = spare ? -(uintptr_t)start % NV_HUGE_PAGE : 0;
    *out = start + lead;
    nv_pages_unmap(start, lead);
    nv_pages_unmap(*out + size, spare - lead);
    if (spare)
        (void)madvise(*out, size, MADV_HUGEPAGE);
    return NV_OK;
}

void nv_pages_unmap(uint8_t *pages, size_t size)
{
    if (pages && size > 0)
        munmap(pages, size);
}
