#include "support/faults.h"

static int64_t fake_now_ms(const nv_clock *clock)
{
    return ((const fake_clock *)clock)->now_ms;
}

static void fake_sleep_ms(const nv_clock *clock, int64_t ms)
{
    ((fake_clock *)clock)->now_ms += ms;
}

fake_clock fake_clock_new(void)
{
    return (fake_clock){{fake_now_ms, fake_now_ms, fake_sleep_ms}, g_get_real_time() / 1000};
}

static nv_status inject(const char *pattern, const char *location, nv_error *err)
{
    if (pattern && g_pattern_match_simple(pattern, location))
        return nv_fail(err, NV_IO, "injected failure at %s", location);
    return NV_OK;
}

static storage *inner_of(storage *store)
{
    return ((faulty_storage *)store)->inner;
}

static void faulty_submit(storage *store, storage_read *read)
{
    storage_submit(inner_of(store), read);
}

static nv_status faulty_await(storage *store, storage_read *read, nv_error *err)
{
    NV_TRY(storage_await(inner_of(store), read, err));
    return inject(((faulty_storage *)store)->fail_reads, read->location, err);
}

static nv_status faulty_stat(storage *store, storage_entry *out, const char *location, nv_error *err)
{
    return storage_stat(inner_of(store), out, location, err);
}

static nv_status faulty_create(storage *store, storage_writer **out, const char *location, nv_error *err)
{
    NV_TRY(inject(((faulty_storage *)store)->fail_creates, location, err));
    return storage_create(inner_of(store), out, location, err);
}

static nv_status faulty_publish(storage *store, const char *location, nv_bytes content, bool replace, nv_error *err)
{
    NV_TRY(inject(((faulty_storage *)store)->fail_creates, location, err));
    return storage_publish(inner_of(store), location, content, replace, err);
}

typedef struct {
    const faulty_storage *faults;
    storage_visitor visit;
    void *context;
} filtered_listing;

static nv_status filter_entry(void *context, const storage_entry *entry, nv_error *err)
{
    const filtered_listing *listing = context;
    NV_TRY(inject(listing->faults->fail_listing_at, entry->location, err));
    if (inject(listing->faults->omit_from_listing, entry->location, err) != NV_OK)
        return NV_OK;
    return listing->visit(listing->context, entry, err);
}

static nv_status faulty_list(storage *store, const char *folder, storage_visitor visit, void *context, nv_error *err)
{
    faulty_storage *faults = (faulty_storage *)store;
    NV_TRY(storage_list(faults->inner, folder, filter_entry, &(filtered_listing){faults, visit, context}, err));
    void (*after)(void *) = faults->after_listing;
    faults->after_listing = NULL;
    if (after)
        after(faults->context);
    return NV_OK;
}

static nv_status faulty_remove(storage *store, const char *location, nv_error *err)
{
    NV_TRY(inject(((faulty_storage *)store)->fail_removes, location, err));
    return storage_remove(inner_of(store), location, err);
}

faulty_storage faulty_storage_over(storage *inner)
{
    static const storage_operations OPERATIONS = {
        .submit = faulty_submit,
        .await = faulty_await,
        .stat = faulty_stat,
        .create = faulty_create,
        .publish = faulty_publish,
        .list = faulty_list,
        .remove = faulty_remove,
    };
    return (faulty_storage){.base = {&OPERATIONS}, .inner = inner};
}

static nv_status faulty_list_tables(catalog *self, catalog_listing *out, catalog_scope scope, nv_arena *arena,
                                    nv_error *err)
{
    return catalog_list(((faulty_catalog *)self)->inner, out, scope, arena, err);
}

static nv_status faulty_load(catalog *self, const table_metadata **out, const table_name *name,
                             const table_metadata *known, nv_arena *arena, nv_error *err)
{
    const faulty_catalog *faults = (faulty_catalog *)self;
    if (faults->down_after_commit && faults->commits > 0)
        return nv_fail(err, NV_IO, "the catalog is down");
    return catalog_load(faults->inner, out, name, known, arena, err);
}

static nv_status faulty_commit(catalog *self, const table_metadata **out, const table_name *name,
                               const table_metadata *base, const table_change *change, nv_arena *arena, nv_error *err)
{
    faulty_catalog *faults = (faulty_catalog *)self;
    if (faults->commits++ < faults->races)
        faults->rival(faults->context);
    if (faults->fault == FAULT_REJECT)
        return nv_fail(err, NV_IO, "the catalog said no");
    if (faults->fault != FAULT_LOSE_REQUEST)
        NV_TRY(catalog_commit(faults->inner, out, name, base, change, arena, err));
    if (faults->fault == FAULT_RESEND)
        return catalog_commit(faults->inner, out, name, base, change, arena, err);
    return faults->fault == FAULT_NONE ? NV_OK : nv_fail(err, NV_OUTCOME_UNKNOWN, "the connection was lost");
}

faulty_catalog faulty_catalog_over(catalog *inner)
{
    static const catalog_operations OPERATIONS = {
        .list = faulty_list_tables,
        .load = faulty_load,
        .commit = faulty_commit,
    };
    return (faulty_catalog){.base = {&OPERATIONS, inner->name, inner->file, inner->io}, .inner = inner};
}
