/* What orphan removal makes of files that the table does not refer to, but that are more than litter. */
#pragma once

#include "maintenance/orphans/orphan_listing.h"

/* O5: NV_REFUSED when a metadata file shows that another table, or another catalog, writes here. `search->metadata`
 * must have been loaded after the listing. `busy_folder` is canonical or NULL: a neve job may be committing there. */
NV_MUST_USE nv_status orphan_guard_other_writers(const orphan_search *search, const listed_files *metadata_files,
                                                 const char *busy_folder, nv_error *err);

/* O8: if Flink has written to the table, makes its pending manifests and their files reachable. */
NV_MUST_USE nv_status orphan_guard_flink(const orphan_search *search, const listed_files *manifests, nv_error *err);

/* The versions of the metadata files that commits since `since_ms` pushed out of the metadata log. */
typedef struct {
    int64_t first;
    int64_t end;
} version_range;

version_range orphan_guard_just_trimmed(const table_metadata *metadata, const listed_files *metadata_files,
                                        int64_t since_ms);
