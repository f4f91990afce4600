#include "catalog/copied_lake.h"

#include "storage/location.h"

static bool is_another_file(storage *store, const char *location, const storage_entry *known)
{
    storage_entry entry;
    nv_error ignored;
    return storage_stat(store, &entry, location, &ignored) == NV_OK &&
           memcmp(entry.identity, known->identity, sizeof entry.identity) != 0;
}

/* Writers may have committed through the copy since, so a logged version counts too. */
static bool holds_a_version(storage *store, const char *folder, const table_metadata *metadata)
{
    for (size_t i = 0; i <= metadata->metadata_log_count; i++) {
        const char *version =
            i < metadata->metadata_log_count ? metadata->metadata_log[i].path : metadata->metadata_location;
        g_autofree char *location = g_build_filename(folder, location_name(version), NULL);
        storage_entry entry;
        nv_error ignored;
        if (storage_stat(store, &entry, location, &ignored) == NV_OK)
            return true;
    }
    return false;
}

static char *join(const char *start, const char *end, const char *rest)
{
    return g_strdup_printf("%.*s%s", (int)(end - start), start, rest);
}

nv_status copied_lake_check(storage *store, const char *catalog_file, const table_metadata *metadata, nv_error *err)
{
    if (!location_local_path(metadata->metadata_location))
        return NV_OK;
    storage_entry own;
    NV_TRY(storage_stat(store, &own, catalog_file, err));
    g_autofree char *catalog = location_canonical(catalog_file);
    g_autofree char *current = location_canonical(metadata->metadata_location);
    g_autofree char *folder = g_path_get_dirname(current);

    /* Each slash of the two paths may be where the copy's root, and the original's, ends. */
    for (const char *in_copy = strchr(catalog, '/'); in_copy; in_copy = strchr(in_copy + 1, '/')) {
        for (const char *in_original = strchr(folder, '/'); in_original; in_original = strchr(in_original + 1, '/')) {
            g_autofree char *other_catalog = join(folder, in_original, in_copy);
            g_autofree char *copied_folder = join(catalog, in_copy, in_original);
            if (!is_another_file(store, other_catalog, &own) || !holds_a_version(store, copied_folder, metadata))
                continue;
            nv_error_set(err, NV_REFUSED,
                         "the table is read-only: this catalog is a copy of %s, and still names the original's files "
                         "at %s",
                         other_catalog, metadata->location);
            nv_error_set_hint(err, "Use the original catalog. If nothing uses that any more, rename its file.");
            return NV_REFUSED;
        }
    }
    return NV_OK;
}
