#include "base/spool.h"

#include "base/pages.h"

#include <pthread.h>

enum { FIRST_BLOCK = 64 << 10 };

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
    for (size_t i = 0; i < spool->blocks.size / sizeof(block); i++)
        nv_budget_return_pages(spool->blocks.budget, blocks[i].data, blocks[i].size);
    nv_buffer_free(&spool->blocks);
    pthread_mutex_destroy(&spool->lock);
    g_free(spool);
}

void nv_spool_reset(nv_spool *spool)
{
    spool->current = spool->used = 0;
}

static nv_status add_block(nv_spool *spool, nv_error *err)
{
    size_t count = spool->blocks.size / sizeof(block);
    block fresh = {.size = count < 5 ? (size_t)FIRST_BLOCK << count : NV_HUGE_PAGE};
    NV_TRY(nv_buffer_reserve(&spool->blocks, sizeof fresh, err));
    NV_TRY(nv_budget_take_pages(spool->blocks.budget, &fresh.data, fresh.size, err));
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
