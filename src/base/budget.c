#include "base/budget.h"

#include "base/pages.h"
#include "base/units.h"

void nv_budget_init(nv_budget *budget, size_t limit)
{
    *budget = (nv_budget){.limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static uint8_t *take_spare(nv_budget *budget)
{
    pthread_mutex_lock(&budget->lock);
    void **page = budget->spares;
    if (page) {
        budget->spares = *page;
        budget->spare_size -= NV_HUGE_PAGE;
    }
    pthread_mutex_unlock(&budget->lock);
    return (uint8_t *)page;
}

static void keep_spares_within(nv_budget *budget, size_t room)
{
    while (budget->spare_size > room)
        nv_pages_unmap(take_spare(budget), NV_HUGE_PAGE);
}

static void note_peak(nv_budget *budget, size_t used)
{
    size_t peak = atomic_load(&budget->peak);
    while (used > peak && !atomic_compare_exchange_weak(&budget->peak, &peak, used)) {
    }
    keep_spares_within(budget, MAX(peak, used) - used);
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

nv_status nv_budget_take_pages(nv_budget *budget, uint8_t **out, size_t size, nv_error *err)
{
    uint8_t *spare = budget && size == NV_HUGE_PAGE ? take_spare(budget) : NULL;
    if (nv_budget_charge(budget, size, err) != NV_OK) {
        nv_pages_unmap(spare, size);
        return NV_NO_MEMORY;
    }
    *out = spare;
    if (spare || nv_pages_map(out, size, err) == NV_OK)
        return NV_OK;
    nv_budget_release(budget, size);
    return NV_NO_MEMORY;
}

void nv_budget_return_pages(nv_budget *budget, uint8_t *pages, size_t size)
{
    nv_budget_release(budget, size);
    if (!budget || size != NV_HUGE_PAGE) {
        nv_pages_unmap(pages, size);
        return;
    }
    pthread_mutex_lock(&budget->lock);
    *(void **)pages = budget->spares;
    budget->spares = pages;
    budget->spare_size += NV_HUGE_PAGE;
    pthread_mutex_unlock(&budget->lock);
}

void nv_budget_trim(nv_budget *budget)
{
    if (budget)
        keep_spares_within(budget, 0);
}
