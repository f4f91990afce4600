/* Which delete files may apply to which data files in one snapshot, partition by partition. Private to this folder. */
#pragma once

#include "base/key_set.h"
#include "maintenance/delete_load.h"
#include "maintenance/row_sources.h"

/* A data file to which deletes may apply. */
typedef struct {
    rewrite_input input;
    const manifest_entry *vector; /* its deletion vector, or NULL */
    size_t position_files;        /* not counting the vector */
    bool local_keys;              /* readable equality deletes of its partition may apply */
    bool global_keys;
    int64_t memory; /* for the set of its deleted rows */
} covered_file;

typedef struct {
    const manifest_entry *entry;
    bool alone;            /* no data file that it may apply to has another position delete */
    bool meets_local_keys; /* one of those files has them */
    bool meets_global_keys;
} position_file;

/* A partition that has delete files, or data files that they reach. */
typedef struct {
    partition_key key; /* first, as the key */
    covered_file *files;
    size_t file_count;
    position_file **positions; /* without vectors */
    size_t position_count;
    const manifest_entry **equalities; /* the readable ones that are not global */
    size_t equality_count;
    int64_t newest_rewrite; /* the file sequence number of its newest compacted data file */
    bool reached_by_globals;
    bool unreadable_positions;
    bool unreadable_keys; /* equality deletes may apply to a data file that the engine cannot read */
} delete_site;

typedef struct {
    const delete_index *index; /* NULL when there are no delete files */
    delete_site **sites;
    size_t site_count;
    const manifest_entry **globals; /* the readable ones */
    size_t global_count;
    const manifest_entry **dangling; /* these are in no other list */
    size_t dangling_count;
    int64_t unreadable_equalities;
} delete_census;

/* The deletes of `passed_over` data files are counted only if they may apply to others too; it may be NULL. `*out`
 * lives as long as `arena`. */
NV_MUST_USE nv_status delete_census_take(delete_census *out, const table_io *io, const table_metadata *metadata,
                                         const manifest_list *list, const nv_key_set *passed_over, nv_arena *arena,
                                         nv_error *err);
