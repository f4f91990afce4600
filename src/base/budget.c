#include "base/budget.h"

#include "base/units.h"

void nv_budget_init(nv_budget *budget, size_t limit)
{
    budget->limit = limit;
    atomic_init(&budget->used, 0);
    atomic_init(&budget->peak, 0);
}

static void note_peak(nv_budget *budget, size_t used)
{
    size_t peak = atomic_load(&budget->peak);
    while (used > peak && !atomic_compare_exchange_weak(&budget->peak, &peak, used)) {
    }
}

nv_status nv_budget_charge(nv_budget *budget, size_t size, nv_error *err)
{
    if (!budget)
        return NV_OK;
    size_t used = atomic_load(&budget->used);
    do {
        if (size > budget->limit || used > budget->limit - size) {
            nv_error_set(err, NV_NO_MEMORY, "another %s does not fit in the memory budget of %s",
                         nv_format_size((int64_t)MIN(size, INT64_MAX)).text,
                         nv_format_size((int64_t)MIN(budget->limit, INT64_MAX)).text);
            nv_error_set_hint(err, "Raise --memory.");
            return NV_NO_MEMORY;
        }
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    note_peak(budget, used + size);
    return NV_OK;
}

void nv_budget_force(nv_budget *budget, size_t size)
{
    if (budget)
        note_peak(budget, atomic_fetch_add(&budget->used, size) + size);
}

void nv_budget_release(nv_budget *budget, size_t size)
{
    if (budget)
        atomic_fetch_sub(&budget->used, size);
}

size_t nv_budget_available(const nv_budget *budget)
{
    if (!budget)
        return SIZE_MAX;
    size_t used = atomic_load(&budget->used);
    return used < budget->limit ? budget->limit - used : 0;
}
