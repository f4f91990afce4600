/* The rows that a changing set of delete files deletes, kept up to date by reading only what has changed. */
#pragma once

#include "formats/row_set.h"
#include "maintenance/row_sources.h"

typedef struct {
    const table_metadata *planned;
    nv_arena *arena; /* holds the rest, until the next step */
    delete_index *all;
    delete_index *fresh; /* since the step before */
    delete_index *lost;
    GHashTable *lasting; /* those of `all` that the next step can compare with */
} delete_feed;

/* Moves on to another set of files. The feed can be read for as long as their partition specs live. */
void delete_feed_step(delete_feed *feed, delete_list files, nv_budget *budget);
void delete_feed_clear(delete_feed *feed);
/* Whether the last step may have changed what is deleted from any input of `source`. */
bool delete_feed_touches(const delete_feed *feed, const row_source *source);

/* `rows` has for each input of `source` what the feed deleted before its last step, or NULL. Brings those sets up to
 * date, and sets `changed` where it may have altered one. Several threads may read one feed. */
NV_MUST_USE nv_status delete_feed_read(row_set **rows, bool *changed, const delete_feed *feed, const row_source *source,
                                       const rewrite_environment *environment, nv_error *err);
