#include "iceberg/rewrite_validation.h"

#include "iceberg/delete_index.h"
#include "iceberg/scan.h"

#include <inttypes.h>

typedef struct {
    const rewrite_validation *rewrite;
    bool changes_spec;
    delete_index *threats;
} search;

static bool changes_spec(const rewrite_validation *rewrite)
{
    bool changes = false;
    for (size_t i = 0; i < rewrite->output_count; i++)
        changes |= rewrite->outputs[i].spec->id != rewrite->outputs[0].spec->id;
    for (size_t i = 0; i < rewrite->input_count && rewrite->output_count > 0; i++)
        changes |= rewrite->inputs[i]->file.spec->id != rewrite->outputs[0].spec->id;
    return changes;
}

/* Inputs may hold a column that was dropped before planning, but the outputs do not. */
static bool uses_dropped_column(const table_metadata *base, const data_file *deletes)
{
    for (size_t i = 0; i < deletes->equality_id_count; i++) {
        if (table_schema_find_id(base->schema, deletes->equality_ids[i]))
            continue;
        for (size_t s = 0; s < base->schema_count; s++) {
            if (table_schema_find_id(base->schemas[s], deletes->equality_ids[i]))
                return true;
        }
    }
    return false;
}

/* Whether a delete file that applies to an input would miss the same rows in the outputs. */
static bool is_threat(const search *state, const manifest_entry *entry)
{
    int64_t planned = state->rewrite->planned->sequence_number;
    bool has_newer_rows = entry->data_sequence_number > planned;
    bool was_planned_for =
        !has_newer_rows && entry->file_sequence_number != NO_SEQUENCE_NUMBER && entry->file_sequence_number <= planned;
    if (was_planned_for)
        return false;
    /* A newer equality delete reaches the outputs, since they take the planning sequence number (R5). */
    return entry->file.content == CONTENT_POSITION_DELETES || !has_newer_rows ||
           (state->changes_spec && !partition_spec_is_unpartitioned(entry->file.spec)) ||
           uses_dropped_column(state->rewrite->base, &entry->file);
}

static nv_status collect_threat(void *context, const manifest_entry *entry, nv_error *err)
{
    search *state = context;
    if (!is_threat(state, entry))
        return NV_OK;
    /* It may apply to no input, and yet to the outputs in their new partitions. */
    if (state->changes_spec && entry->file.content == CONTENT_EQUALITY_DELETES)
        return nv_fail(err, NV_REFUSED, "another writer added %s while rows were moving to another partition spec",
                       entry->file.path);
    delete_index_add(state->threats, entry);
    return NV_OK;
}

/* Looks at what is live at head, not at the snapshots between, so it sees deletes whatever operation brought them. */
static nv_status check_deletes(const rewrite_validation *rewrite, const table_metadata *current,
                               const manifest_list *manifests, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(rewrite->io->runtime->budget);
    manifest_file *unseen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < manifests->count; i++) {
        const manifest_file *manifest = &manifests->manifests[i];
        if (manifest->content == MANIFEST_DELETES && manifest->sequence_number > rewrite->planned->sequence_number &&
            !g_hash_table_contains(rewrite->cleared, manifest->path))
            *NV_ARENA_PUSH(scratch, unseen, count) = *manifest;
    }
    if (count == 0)
        return NV_OK;

    search state = {rewrite, changes_spec(rewrite), delete_index_new(scratch)};
    NV_TRY(scan_manifests(rewrite->io, current, &(manifest_list){.manifests = unseen, .count = count},
                          &(scan_options){.flags = MANIFEST_WITH_METRICS}, collect_threat, &state, err));
    for (size_t i = 0; i < rewrite->input_count; i++) {
        const manifest_entry *threat = delete_index_find(state.threats, rewrite->inputs[i]);
        if (threat)
            return nv_fail(err, NV_REFUSED, "another writer added %s, which may delete rows of %s", threat->file.path,
                           rewrite->inputs[i]->file.path);
    }
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(rewrite->cleared, g_strdup(unseen[i].path));
    return NV_OK;
}

/* R3, as far as metadata can tell: only deletes explain fewer rows. */
static nv_status check_rows(const rewrite_validation *rewrite, const manifest_list *manifests, nv_error *err)
{
    int64_t read = 0;
    int64_t written = 0;
    bool has_deletes = false;
    for (size_t i = 0; i < rewrite->input_count; i++)
        read += rewrite->inputs[i]->file.record_count;
    for (size_t i = 0; i < rewrite->output_count; i++)
        written += rewrite->outputs[i].record_count;
    for (size_t i = 0; i < manifests->count; i++)
        has_deletes |= manifests->manifests[i].content == MANIFEST_DELETES;
    if (written > read || (written < read && !has_deletes))
        return nv_fail(err, NV_REFUSED, "the rewrite would replace %" PRId64 " rows with %" PRId64, read, written);
    return NV_OK;
}

nv_status rewrite_validation_check(const rewrite_validation *rewrite, const table_metadata *current,
                                   const table_snapshot *head, const manifest_list *manifests, nv_error *err)
{
    if (!table_metadata_descends_from(current, head, rewrite->planned->id))
        return nv_fail(err, NV_REFUSED,
                       "snapshot %" PRId64 ", which the rewrite was planned on, was rolled back or has expired",
                       rewrite->planned->id);
    NV_TRY(check_deletes(rewrite, current, manifests, err));
    return check_rows(rewrite, manifests, err);
}
