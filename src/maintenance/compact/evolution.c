#include "maintenance/compact/evolution.h"

#include "iceberg/calendar.h"

static bool is_period(transform_kind kind)
{
    return kind == TRANSFORM_YEAR || kind == TRANSFORM_MONTH || kind == TRANSFORM_DAY || kind == TRANSFORM_HOUR;
}

/* Whether values that `from` puts together are never set apart by `to`. */
static bool determines(transform from, transform to, const field_type *source)
{
    if (from.kind == TRANSFORM_IDENTITY)
        return transform_accepts(to, source);
    if (is_period(from.kind) && is_period(to.kind))
        return to.kind <= from.kind;
    if (from.kind == TRANSFORM_DAY && to.kind == TRANSFORM_IDENTITY)
        return source->kind == TYPE_DATE;
    if (from.kind != to.kind)
        return false;
    if (from.kind == TRANSFORM_BUCKET)
        return from.parameter % to.parameter == 0;
    if (from.kind != TRANSFORM_TRUNCATE)
        return false;
    return value_kind_of(source) == VALUE_BYTES ? to.parameter <= from.parameter : to.parameter % from.parameter == 0;
}

static value coarsen(value old, transform from, transform to, const field_type *source)
{
    if (old.kind == VALUE_NULL || (from.kind == to.kind && from.parameter == to.parameter))
        return old;
    switch (from.kind) {
    case TRANSFORM_BUCKET: return value_of_integer(old.integer % to.parameter);
    case TRANSFORM_MONTH: return value_of_integer(floor_divide(old.integer, 12));
    case TRANSFORM_HOUR: old.integer = floor_divide(old.integer, 24); G_GNUC_FALLTHROUGH;
    case TRANSFORM_DAY: return transform_apply(to, &(field_type){.kind = TYPE_DATE}, old);
    default: return transform_apply(to, source, old);
    }
}

/* Truncation wraps around at the very bottom of an integer's range, and the result then stands for nothing else. */
static bool has_wrapped(value old, transform from, transform to)
{
    return from.kind == TRANSFORM_TRUNCATE && from.parameter != to.parameter && old.kind == VALUE_INTEGER &&
           old.integer % from.parameter != 0;
}

static bool derive_field(value *out, const partition_key *from, const partition_field *field)
{
    if (field->transform.kind == TRANSFORM_VOID)
        return true;
    for (size_t i = 0; field->source && i < from->spec->field_count; i++) {
        const partition_field *old = &from->spec->fields[i];
        if (old->source_id == field->source_id && determines(old->transform, field->transform, &field->source->type) &&
            !has_wrapped(from->tuple[i], old->transform, field->transform)) {
            *out = coarsen(from->tuple[i], old->transform, field->transform, &field->source->type);
            return true;
        }
    }
    return false;
}

derived_partition partition_derive(const partition_key *from, const partition_spec *target, nv_arena *arena)
{
    value *tuple = nv_arena_make(arena, value, target->field_count);
    bool *known = nv_arena_make(arena, bool, target->field_count);
    derived_partition derived = {{target, tuple}, known, .complete = true};
    for (size_t i = 0; i < target->field_count; i++) {
        if (from->spec->id == target->id)
            tuple[i] = from->tuple[i];
        known[i] = from->spec->id == target->id || derive_field(&tuple[i], from, &target->fields[i]);
        derived.complete &= known[i];
    }
    return derived;
}

guint derived_partition_hash(gconstpointer partition)
{
    return partition_key_hash(&((const derived_partition *)partition)->key);
}

gboolean derived_partition_equal(gconstpointer a, gconstpointer b)
{
    const derived_partition *left = a;
    const derived_partition *right = b;
    return partition_key_equal(&left->key, &right->key) &&
           memcmp(left->known, right->known, left->key.spec->field_count * sizeof *left->known) == 0;
}

static void spread_widen(field_spread *spread, const field_spread *other)
{
    if (other->has_values) {
        spread->lower = spread->has_values ? MIN(spread->lower, other->lower) : other->lower;
        spread->upper = spread->has_values ? MAX(spread->upper, other->upper) : other->upper;
    }
    spread->has_values |= other->has_values;
    spread->has_nulls |= other->has_nulls;
    spread->unbounded |= other->unbounded;
}

static bool read_bound(int64_t *out, field_bounds bounds, const partition_field *field)
{
    value bound;
    nv_error unreadable;
    const field_type *type = &field->source->type;
    if (value_from_bytes(&bound, type, field_bounds_find(bounds, field->source_id), &unreadable) != NV_OK ||
        bound.kind != VALUE_INTEGER)
        return false;
    *out = field->transform.kind == TRANSFORM_TRUNCATE ? floor_divide(bound.integer, field->transform.parameter)
                                                       : transform_apply(field->transform, type, bound).integer;
    return true;
}

static field_spread spread_of(const partition_field *field, const data_file *file)
{
    if (!field->source || !transform_accepts(field->transform, &field->source->type))
        return (field_spread){.unbounded = true};
    int64_t nulls = field_counts_find(file->metrics.null_value_counts, field->source_id);
    field_spread spread = {.has_values = nulls != file->record_count, .has_nulls = nulls != 0};
    if (field->transform.kind == TRANSFORM_BUCKET)
        spread.upper = field->transform.parameter - 1;
    else if (spread.has_values)
        spread.unbounded = !read_bound(&spread.lower, file->metrics.lower_bounds, field) ||
                           !read_bound(&spread.upper, file->metrics.upper_bounds, field) || spread.lower > spread.upper;
    return spread;
}

void spread_add_file(field_spread *spreads, const partition_spec *target, const data_file *file)
{
    for (size_t i = 0; i < target->field_count; i++) {
        field_spread own = spread_of(&target->fields[i], file);
        spread_widen(&spreads[i], &own);
    }
}

void spread_unite(field_spread *spreads, const field_spread *others, const partition_spec *target)
{
    for (size_t i = 0; i < target->field_count; i++)
        spread_widen(&spreads[i], &others[i]);
}

int64_t spread_count_partitions(const field_spread *spreads, const derived_partition *shared)
{
    int64_t count = 1;
    for (size_t i = 0; i < shared->key.spec->field_count; i++) {
        const field_spread *spread = &spreads[i];
        int64_t values = 0;
        if (shared->known[i])
            continue;
        if (spread->unbounded ||
            (spread->has_values && __builtin_sub_overflow(spread->upper, spread->lower, &values)) ||
            __builtin_add_overflow(values, spread->has_values + spread->has_nulls, &values) ||
            __builtin_mul_overflow(count, MAX(values, 1), &count))
            return INT64_MAX;
    }
    return count;
}
