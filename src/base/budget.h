/* The memory budget: one count of the bytes held for whatever grows with a table. Thread-safe.
 * Every call accepts a NULL budget, which is unlimited. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    size_t limit;
    atomic_size_t used;
    atomic_size_t peak;
    pthread_mutex_t lock;
    void *spares; /* huge pages that were given back, each holding the address of the next */
    atomic_size_t spare_size;
} nv_budget;

void nv_budget_init(nv_budget *budget, size_t limit);
/* Fails with NV_NO_MEMORY, and charges nothing, when the limit would be passed. */
NV_MUST_USE nv_status nv_budget_charge(nv_budget *budget, size_t size, nv_error *err);
/* Counts bytes that are held whatever the limit; later charges see them. */
void nv_budget_force(nv_budget *budget, size_t size);
void nv_budget_release(nv_budget *budget, size_t size);
size_t nv_budget_available(const nv_budget *budget);

/* Charges and maps a block, whose content is undefined. The system clears every page that it hands out, so huge pages
 * that are given back are kept for the next taker, for as long as that raises no peak. */
NV_MUST_USE nv_status nv_budget_take_pages(nv_budget *budget, uint8_t **out, size_t size, nv_error *err);
void nv_budget_return_pages(nv_budget *budget, uint8_t *pages, size_t size);
/* Gives the kept pages back to the system. */
void nv_budget_trim(nv_budget *budget);
