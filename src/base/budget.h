/* The memory budget: one count of the bytes held for whatever grows with a table. Thread-safe.
 * Every call accepts a NULL budget, which is unlimited. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    size_t limit;
    atomic_size_t used;
    atomic_size_t peak;
} nv_budget;

void nv_budget_init(nv_budget *budget, size_t limit);
/* Fails with NV_NO_MEMORY, and charges nothing, when the limit would be passed. */
NV_MUST_USE nv_status nv_budget_charge(nv_budget *budget, size_t size, nv_error *err);
/* Counts bytes that are held whatever the limit; later charges see them. */
void nv_budget_force(nv_budget *budget, size_t size);
void nv_budget_release(nv_budget *budget, size_t size);
size_t nv_budget_available(const nv_budget *budget);
