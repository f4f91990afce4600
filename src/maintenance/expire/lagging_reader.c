#include "maintenance/expire/lagging_reader.h"

#include "base/units.h"

static nv_status parse_position(lagging_reader *reader, int64_t now_ms, nv_error *err)
{
    if (nv_parse_int(&reader->snapshot_id, reader->position, err) == NV_OK && reader->snapshot_id != NO_SNAPSHOT)
        return NV_OK;
    reader->snapshot_id = NO_SNAPSHOT;
    if (nv_parse_cutoff(&reader->reached_ms, reader->position, now_ms, err) == NV_OK)
        return NV_OK;
    return nv_fail(err, NV_USAGE, "\"%s\" is not a snapshot id, a time such as 2026-03-14 08:30 or a lag such as 36h",
                   reader->position);
}

static nv_status parse_assignment(lagging_reader *out, const char *text, int64_t now_ms, nv_arena *arena, nv_error *err)
{
    size_t length = strcspn(text, "=");
    if (length == 0 || !text[length])
        return nv_fail(err, NV_USAGE, "\"%s\" is not of the form NAME=POSITION", text);
    *out = (lagging_reader){.name = nv_arena_text_of(arena, nv_bytes_of(text, length)), .position = text + length + 1};
    return parse_position(out, now_ms, err);
}

nv_status lagging_reader_check(const char *assignment, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(NULL);
    lagging_reader reader;
    return parse_assignment(&reader, assignment, 0, scratch, err);
}

nv_status lagging_readers_find(lagging_reader **out, size_t *count, const table_metadata *metadata,
                               const char *const *assignments, size_t assignment_count, int64_t now_ms, nv_arena *arena,
                               nv_error *err)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    lagging_reader reader;
    *out = NULL;
    *count = 0;
    for (size_t i = assignment_count; i-- > 0;) {
        NV_TRY(parse_assignment(&reader, assignments[i], now_ms, arena, err));
        if (g_hash_table_add(names, (void *)reader.name))
            *NV_ARENA_PUSH(arena, *out, *count) = reader;
    }
    const char *key;
    const json_t *setting;
    json_object_foreach ((json_t *)metadata->properties, key, setting) {
        if (!g_str_has_prefix(key, READER_PROPERTY_PREFIX) || !json_is_string(setting))
            continue;
        reader = (lagging_reader){.name = key + strlen(READER_PROPERTY_PREFIX), .position = json_string_value(setting)};
        if (g_hash_table_contains(names, reader.name))
            continue;
        NV_TRY_IN(parse_position(&reader, now_ms, err), err, "table property %s", key);
        *NV_ARENA_PUSH(arena, *out, *count) = reader;
    }
    return NV_OK;
}

/* An incremental scan can start after a snapshot that has expired, while its child remains. */
static bool is_at_position(const lagging_reader *reader, const table_snapshot *snapshot)
{
    return snapshot->id == reader->snapshot_id || snapshot->parent_id == reader->snapshot_id;
}

bool lagging_reader_is_lost(const lagging_reader *reader, const table_metadata *metadata)
{
    bool lost = reader->snapshot_id != NO_SNAPSHOT;
    for (size_t i = 0; lost && i < metadata->snapshot_count; i++)
        lost = !is_at_position(reader, &metadata->snapshots[i]);
    return lost;
}

const table_snapshot *lagging_reader_oldest_need(const lagging_reader *reader, const table_metadata *metadata,
                                                 const table_snapshot *head)
{
    bool lost = lagging_reader_is_lost(reader, metadata);
    const table_snapshot *oldest = NULL;
    /* The last snapshot that it has read is where it starts again. Clocks differ, so the walk never stops early. */
    bool child_is_unread = true;
    for (const table_snapshot *at = head; at; at = table_metadata_parent(metadata, at)) {
        bool unread = at->timestamp_ms > reader->reached_ms;
        if (reader->snapshot_id == NO_SNAPSHOT ? unread || child_is_unread : lost || is_at_position(reader, at))
            oldest = at;
        child_is_unread = unread;
    }
    return oldest;
}
