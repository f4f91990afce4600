#include "base/spool.h"

#include <pthread.h>
#include <sys/mman.h>

enum { FIRST_BLOCK = 64 << 10, HUGE_PAGE = 2 << 20 };

typedef struct {
    uint8_t *data;
    size_t size;
} block;

struct nv_spool {
    pthread_mutex_t lock;
    nv_buffer blocks; /* of block; its budget is the spool's */
    size_t current;
    size_t used; /* of the current block */
};

nv_spool *nv_spool_new(nv_budget *budget)
{
    nv_spool *spool = g_new0(nv_spool, 1);
    pthread_mutex_init(&spool->lock, NULL);
    spool->blocks.budget = budget;
    return spool;
}

void nv_spool_free(nv_spool *spool)
{
    if (!spool)
        return;
    const block *blocks = (const block *)spool->blocks.data;
    for (size_t i = 0; i < spool->blocks.size / sizeof(block); i++) {
        munmap(blocks[i].data, blocks[i].size);
        nv_budget_release(spool->blocks.budget, blocks[i].size);
    }
    nv_buffer_free(&spool->blocks);
    pthread_mutex_destroy(&spool->lock);
    g_free(spool);
}

void nv_spool_reset(nv_spool *spool)
{
    spool->current = spool->used = 0;
}

/* Mapped, not allocated, so that a freed spool goes back to the system at once. NULL on failure. */
static uint8_t *map_block(size_t size)
{
    size_t spare = size == HUGE_PAGE ? HUGE_PAGE : 0;
    uint8_t *start = mmap(NULL, size + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || !spare)
        return start == MAP_FAILED ? NULL : start;
    size_t lead = -(uintptr_t)start % HUGE_PAGE;
    if (lead)
        munmap(start, lead);
    munmap(start + lead + size, spare - lead);
    (void)madvise(start + lead, size, MADV_HUGEPAGE);
    return start + lead;
}

static nv_status add_block(nv_spool *spool, nv_error *err)
{
    size_t count = spool->blocks.size / sizeof(block);
    block fresh = {.size = count < 5 ? (size_t)FIRST_BLOCK << count : HUGE_PAGE};
    NV_TRY(nv_buffer_reserve(&spool->blocks, sizeof fresh, err));
    NV_TRY(nv_budget_charge(spool->blocks.budget, fresh.size, err));
    fresh.data = map_block(fresh.size);
    if (!fresh.data) {
        nv_budget_release(spool->blocks.budget, fresh.size);
        return nv_fail(err, NV_NO_MEMORY, "the system has no more memory");
    }
    return nv_buffer_append(&spool->blocks, &fresh, sizeof fresh, err);
}

/* Claims at least one byte and at most `wanted`. */
static nv_status claim(nv_spool *spool, block *out, size_t wanted, nv_error *err)
{
    if (spool->current == spool->blocks.size / sizeof(block))
        NV_TRY(add_block(spool, err));
    block whole = ((const block *)spool->blocks.data)[spool->current];
    *out = (block){whole.data + spool->used, MIN(wanted, whole.size - spool->used)};
    spool->used += out->size;
    if (spool->used == whole.size) {
        spool->current++;
        spool->used = 0;
    }
    return NV_OK;
}

nv_status nv_spool_append(nv_spool *spool, nv_buffer *pieces, nv_bytes bytes, nv_error *err)
{
    while (bytes.size > 0) {
        block room;
        pthread_mutex_lock(&spool->lock);
        nv_status status = claim(spool, &room, bytes.size, err);
        pthread_mutex_unlock(&spool->lock);
        NV_TRY(status);
        memcpy(room.data, bytes.data, room.size);
        bytes = nv_bytes_of(bytes.data + room.size, bytes.size - room.size);

        nv_bytes *last = pieces->size ? (nv_bytes *)(pieces->data + pieces->size) - 1 : NULL;
        nv_bytes piece = nv_bytes_of(room.data, room.size);
        if (last && last->data + last->size == room.data)
            last->size += room.size;
        else
            NV_TRY(nv_buffer_append(pieces, &piece, sizeof piece, err));
    }
    return NV_OK;
}
