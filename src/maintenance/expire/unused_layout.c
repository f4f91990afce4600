#include "maintenance/expire/unused_layout.h"

static bool spec_is_used(const table_metadata *metadata, const partition_spec *spec, const reachable *retained)
{
    return spec->id == metadata->spec->id || reachable_uses_spec(retained, spec->id);
}

/* A snapshot that does not say which schema it used may have used any. */
static bool snapshot_uses_schema(const table_metadata *metadata, const bool *expired, int32_t schema_id)
{
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        optional_int used = metadata->snapshots[i].schema_id;
        if (!expired[i] && (!used.present || used.value == schema_id))
            return true;
    }
    return false;
}

/* Equality deletes and partition values take their types from columns that may have been dropped (R8, F14). */
static bool field_is_needed(const table_metadata *metadata, const reachable *retained, int32_t field_id)
{
    for (size_t i = 0; i < metadata->spec_count; i++) {
        const partition_spec *spec = metadata->specs[i];
        for (size_t j = 0; j < spec->field_count; j++) {
            if (spec->fields[j].source_id == field_id && spec_is_used(metadata, spec, retained))
                return true;
        }
    }
    return reachable_uses_equality_field(retained, field_id);
}

/* Schemas come newest first, so the first that has a field has its final type. */
static bool defines_needed_field(const table_metadata *metadata, const reachable *retained, size_t position)
{
    const table_schema *schema = metadata->schemas[position];
    for (size_t i = 0; i < schema->total_count; i++) {
        int32_t id = schema->by_id[i]->id;
        size_t first = 0;
        while (!table_schema_find_id(metadata->schemas[first], id))
            first++;
        if (first == position && field_is_needed(metadata, retained, id))
            return true;
    }
    return false;
}

unused_layout unused_layout_find(const table_metadata *metadata, const bool *expired, const reachable *retained,
                                 nv_arena *arena)
{
    unused_layout unused = {0};
    for (size_t i = 0; i < metadata->spec_count; i++) {
        if (!spec_is_used(metadata, metadata->specs[i], retained))
            *NV_ARENA_PUSH(arena, unused.spec_ids, unused.spec_count) = metadata->specs[i]->id;
    }
    for (size_t i = 0; i < metadata->schema_count; i++) {
        int32_t id = metadata->schemas[i]->id;
        if (id != metadata->schema->id && !snapshot_uses_schema(metadata, expired, id) &&
            !defines_needed_field(metadata, retained, i))
            *NV_ARENA_PUSH(arena, unused.schema_ids, unused.schema_count) = id;
    }
    return unused;
}
