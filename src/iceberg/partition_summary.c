#include "iceberg/partition_summary.h"

typedef struct {
    value item;
    GByteArray *storage; /* of its bytes, reused so that memory does not grow with the entries */
} extreme;

typedef struct {
    bool has_null;
    bool has_nan;
    extreme least;
    extreme greatest;
} field_range;

struct partition_summary {
    const partition_spec *spec;
    field_range *ranges;
};

static GByteArray *new_storage(nv_arena *arena)
{
    return nv_arena_own(arena, g_byte_array_sized_new(1), (GDestroyNotify)g_byte_array_unref);
}

partition_summary *partition_summary_new(const partition_spec *spec, nv_arena *arena)
{
    partition_summary *summary = nv_arena_make(arena, partition_summary, 1);
    *summary = (partition_summary){spec, nv_arena_make(arena, field_range, spec->field_count)};
    for (size_t i = 0; i < spec->field_count; i++)
        summary->ranges[i] = (field_range){.least.storage = new_storage(arena), .greatest.storage = new_storage(arena)};
    return summary;
}

static void remember(extreme *kept, value item)
{
    kept->item = item;
    if (item.kind == VALUE_BYTES) {
        g_byte_array_append(g_byte_array_set_size(kept->storage, 0), item.bytes.data, (guint)item.bytes.size);
        kept->item.bytes.data = kept->storage->data;
    }
}

void partition_summary_add(partition_summary *summary, const value *tuple)
{
    for (size_t i = 0; i < summary->spec->field_count; i++) {
        field_range *range = &summary->ranges[i];
        range->has_null |= tuple[i].kind == VALUE_NULL;
        range->has_nan |= value_is_nan(tuple[i]);
        if (tuple[i].kind == VALUE_NULL || value_is_nan(tuple[i]))
            continue;
        if (range->least.item.kind == VALUE_NULL || value_compare(tuple[i], range->least.item) < 0)
            remember(&range->least, tuple[i]);
        if (value_compare(tuple[i], range->greatest.item) > 0)
            remember(&range->greatest, tuple[i]);
    }
}

/* Java orders UUIDs as two signed numbers, and others as bytes, so only a single UUID has bounds that all accept. */
static bool has_agreed_order(const field_type *type, value lower, value upper)
{
    return type->kind != TYPE_UUID || value_compare(lower, upper) == 0;
}

void partition_summary_finish(const partition_summary *summary, manifest_file *manifest, nv_arena *arena)
{
    const partition_spec *spec = summary->spec;
    field_summary *fields = nv_arena_make(arena, field_summary, spec->field_count);
    manifest->partitions = NULL;
    manifest->partition_count = 0;
    for (size_t i = 0; i < spec->field_count; i++) {
        const field_range *range = &summary->ranges[i];
        const field_type *type = &spec->fields[i].type;
        value_scratch scratch;
        /* Leaving out only this field's bounds would say that it is always null. */
        if (!has_agreed_order(type, range->least.item, range->greatest.item))
            return;
        fields[i] = (field_summary){.contains_null = range->has_null, .contains_nan = {true, range->has_nan}};
        fields[i].lower_bound = nv_arena_bytes(arena, value_to_bytes(range->least.item, type, &scratch));
        fields[i].upper_bound = nv_arena_bytes(arena, value_to_bytes(range->greatest.item, type, &scratch));
    }
    manifest->partitions = spec->field_count > 0 ? fields : NULL;
    manifest->partition_count = spec->field_count;
}

bool field_summary_bounds(value *lower, value *upper, const field_summary *summary, const field_type *type)
{
    nv_error ignored;
    if (value_from_bytes(lower, type, summary->lower_bound, &ignored) != NV_OK ||
        value_from_bytes(upper, type, summary->upper_bound, &ignored) != NV_OK || lower->kind != upper->kind)
        return false;
    if (lower->kind == VALUE_NULL)
        return summary->contains_null || summary->contains_nan.value;
    return !value_is_nan(*upper) && value_compare(*lower, *upper) <= 0 && has_agreed_order(type, *lower, *upper);
}

bool partition_summary_may_overlap(const partition_summary *summary, const manifest_file *manifest)
{
    for (size_t i = 0; i < summary->spec->field_count && i < manifest->partition_count; i++) {
        const field_range *range = &summary->ranges[i];
        const field_type *type = &summary->spec->fields[i].type;
        value lower;
        value upper;
        if ((range->has_null && manifest->partitions[i].contains_null) || type_is_floating(type) ||
            !field_summary_bounds(&lower, &upper, &manifest->partitions[i], type))
            continue;
        if (value_compare(range->greatest.item, lower) < 0 || value_compare(range->least.item, upper) > 0)
            return false;
    }
    return true;
}

struct partition_ranges {
    nv_arena *arena;
    GHashTable *by_spec_id;
};

partition_ranges *partition_ranges_new(nv_arena *arena)
{
    partition_ranges *ranges = nv_arena_make(arena, partition_ranges, 1);
    *ranges = (partition_ranges){arena, nv_arena_table(arena, NULL, NULL)};
    return ranges;
}

void partition_ranges_add(partition_ranges *ranges, const partition_spec *spec, const value *tuple)
{
    void *id = GINT_TO_POINTER(spec->id);
    if (!g_hash_table_contains(ranges->by_spec_id, id))
        g_hash_table_insert(ranges->by_spec_id, id, partition_summary_new(spec, ranges->arena));
    partition_summary_add(g_hash_table_lookup(ranges->by_spec_id, id), tuple);
}

bool partition_ranges_may_overlap(const partition_ranges *ranges, const manifest_file *manifest)
{
    const partition_summary *summary = g_hash_table_lookup(ranges->by_spec_id, GINT_TO_POINTER(manifest->spec_id));
    return summary && partition_summary_may_overlap(summary, manifest);
}
