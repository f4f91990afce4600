#include "formats/parquet/statistics.h"

#include "formats/parquet/kernels.h"

parquet_statistics parquet_statistics_read(nv_cursor *in, thrift_type type)
{
    parquet_statistics statistics = {.null_count = -1};
    if (!thrift_struct(in, type))
        return statistics;
    bool exact_max = false;
    bool exact_min = false;
    for (thrift_field field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 3: statistics.null_count = thrift_int(in, field.type); break;
        case 5: statistics.max = thrift_binary(in, field.type); break;
        case 6: statistics.min = thrift_binary(in, field.type); break;
        case 7: exact_max = thrift_bool(in, field.type); break;
        case 8: exact_min = thrift_bool(in, field.type); break;
        default: thrift_skip(in, field.type);
        }
    }
    statistics.inexact = !exact_max || !exact_min;
    return statistics;
}

void parquet_statistics_write(thrift_writer *writer, int id, const parquet_type *type,
                              const parquet_statistics *statistics)
{
    uint8_t min_room[PARQUET_BOUND_ROOM];
    uint8_t max_room[PARQUET_BOUND_ROOM];
    thrift_begin(writer, id);
    thrift_put_i64(writer, 3, statistics->null_count);
    if (statistics->min.data) {
        nv_bytes min = parquet_stored_bound(min_room, type, statistics->min, false, PARQUET_BOUND_ROOM);
        nv_bytes max = parquet_stored_bound(max_room, type, statistics->max, true, PARQUET_BOUND_ROOM);
        thrift_put_binary(writer, 5, max);
        thrift_put_binary(writer, 6, min);
        thrift_put_bool(writer, 7, !statistics->inexact && max.size == statistics->max.size);
        thrift_put_bool(writer, 8, !statistics->inexact && min.size == statistics->min.size);
    }
    thrift_end(writer);
}

static bounding_box box_of(const parquet_statistics *statistics)
{
    bounding_box box = bounding_box_empty();
    if (statistics->min.data) {
        memcpy(box.least, statistics->min.data, sizeof box.least);
        memcpy(box.greatest, statistics->max.data, sizeof box.greatest);
    }
    return box;
}

bool parquet_statistics_box(bounding_box *out, const parquet_type *type, const parquet_statistics *statistics)
{
    if (type->annotation != PARQUET_GEOMETRY)
        return false;
    *out = box_of(statistics);
    return bounding_box_has(out, BOX_X) && bounding_box_has(out, BOX_Y);
}

void parquet_statistics_write_box(thrift_writer *writer, int id, const parquet_type *type,
                                  const parquet_statistics *statistics)
{
    bounding_box box;
    if (!parquet_statistics_box(&box, type, statistics))
        return;
    thrift_begin(writer, id);
    thrift_begin(writer, 1);
    for (int dimension = BOX_X; dimension < BOX_DIMENSIONS; dimension++) {
        if (!bounding_box_has(&box, dimension))
            continue;
        thrift_put_double(writer, 2 * dimension + 1, box.least[dimension]);
        thrift_put_double(writer, 2 * dimension + 2, box.greatest[dimension]);
    }
    thrift_end(writer);
    thrift_end(writer);
}

static int64_t number_key(parquet_physical physical, nv_bytes value)
{
    switch (physical) {
    case PARQUET_INT32: return (int32_t)nv_load_u32(value.data);
    case PARQUET_FLOAT: return parquet_float_key((int32_t)nv_load_u32(value.data));
    case PARQUET_DOUBLE: return parquet_double_key((int64_t)nv_load_u64(value.data));
    default: return (int64_t)nv_load_u64(value.data);
    }
}

int parquet_compare(const parquet_type *type, nv_bytes a, nv_bytes b)
{
    if (type->physical >= PARQUET_INT32 && type->physical <= PARQUET_DOUBLE) {
        int64_t left = number_key(type->physical, a);
        int64_t right = number_key(type->physical, b);
        return (left > right) - (left < right);
    }
    if (type->annotation == PARQUET_DECIMAL && (a.data[0] ^ b.data[0]) & 0x80)
        return a.data[0] & 0x80 ? -1 : 1;
    return nv_bytes_compare(a, b);
}

nv_bytes parquet_stored_bound(uint8_t *room, const parquet_type *type, nv_bytes bound, bool upper, size_t limit)
{
    if (type->physical == PARQUET_FLOAT || type->physical == PARQUET_DOUBLE) {
        int64_t key = number_key(type->physical, bound);
        if (key != 0 && key != -1)
            return bound;
        memset(room, 0, bound.size);
        room[bound.size - 1] = upper ? 0 : 0x80;
        return nv_bytes_of(room, bound.size);
    }
    if (type->physical != PARQUET_BYTE_ARRAY || bound.size <= limit)
        return bound;
    /* Text stays valid: a lower bound ends between characters, and an upper one at a byte that can be raised by one
     * without leaving its range, which is ASCII or the last byte of a longer character. */
    size_t size = limit;
    while (size > 0 && (bound.data[size] & 0xc0) == 0x80)
        size--;
    if (!upper)
        return nv_bytes_of(bound.data, size);
    for (; size > 0; size--) {
        uint8_t last = bound.data[size - 1];
        if (last < 0x7f || (last >= 0x80 && last < 0xbf && (bound.data[size] & 0xc0) != 0x80)) {
            memcpy(room, bound.data, size);
            room[size - 1]++;
            return nv_bytes_of(room, size);
        }
    }
    return bound;
}

void parquet_summary_init(parquet_summary *summary, const parquet_type *type, nv_budget *budget)
{
    *summary = (parquet_summary){.type = type, .min = {.budget = budget}, .max = {.budget = budget}};
}

void parquet_summary_reset(parquet_summary *summary)
{
    summary->statistics = (parquet_statistics){0};
}

void parquet_summary_free(parquet_summary *summary)
{
    nv_buffer_free(&summary->min);
    nv_buffer_free(&summary->max);
}

static nv_status keep(nv_bytes *bound, nv_buffer *owner, nv_bytes value, nv_error *err)
{
    owner->size = 0;
    NV_TRY(nv_buffer_append(owner, value.data, value.size, err));
    *bound = nv_buffer_bytes(owner);
    return NV_OK;
}

static nv_status add_box(parquet_summary *summary, bounding_box box, nv_error *err)
{
    parquet_statistics *own = &summary->statistics;
    bounding_box earlier = box_of(own);
    bounding_box_unite(&box, &earlier);
    NV_TRY(keep(&own->min, &summary->min, nv_bytes_of(box.least, sizeof box.least), err));
    return keep(&own->max, &summary->max, nv_bytes_of(box.greatest, sizeof box.greatest), err);
}

static nv_status add_geometries(parquet_summary *summary, parquet_values values, nv_error *err)
{
    bounding_box box = bounding_box_empty();
    const uint8_t *at = values.data;
    for (size_t i = 0; i < values.count; i++)
        bounding_box_add(&box, parquet_value_next(&at, 0));
    return add_box(summary, box, err);
}

nv_status parquet_summary_add(parquet_summary *summary, const parquet_statistics *statistics, nv_error *err)
{
    parquet_statistics *own = &summary->statistics;
    own->null_count += statistics->null_count;
    own->nan_count += statistics->nan_count;
    if (!statistics->min.data)
        return NV_OK;
    if (summary->type->annotation == PARQUET_GEOMETRY)
        return add_box(summary, box_of(statistics), err);
    own->inexact |= statistics->inexact;
    if (!own->min.data || parquet_compare(summary->type, statistics->min, own->min) < 0)
        NV_TRY(keep(&own->min, &summary->min, statistics->min, err));
    if (!own->max.data || parquet_compare(summary->type, statistics->max, own->max) > 0)
        NV_TRY(keep(&own->max, &summary->max, statistics->max, err));
    return NV_OK;
}

static parquet_range range_of_numbers(parquet_physical physical, parquet_values values)
{
    const parquet_kernels *kernels = parquet_kernels_best();
    parquet_range range;
    switch (physical) {
    case PARQUET_INT32: return kernels->range_int32(values.data, values.count);
    case PARQUET_FLOAT:
        range = kernels->range_float(values.data, values.count);
        return (parquet_range){parquet_float_key((int32_t)range.min), parquet_float_key((int32_t)range.max),
                               range.nan_count};
    case PARQUET_DOUBLE:
        range = kernels->range_double(values.data, values.count);
        return (parquet_range){parquet_double_key(range.min), parquet_double_key(range.max), range.nan_count};
    default: return kernels->range_int64(values.data, values.count);
    }
}

/* The first eight bytes as a number of the same order, which settles most comparisons without a call. */
static inline uint64_t prefix_of(nv_bytes value, uint64_t sign_flip)
{
    uint64_t prefix = __builtin_bswap64(nv_load_u64(value.data));
    return (value.size >= 8 ? prefix : prefix & ~(UINT64_MAX >> 8 * value.size)) ^ sign_flip;
}

static parquet_statistics bounds_of_bytes(const parquet_type *type, parquet_values values)
{
    size_t width = parquet_type_width(type);
    uint64_t sign_flip = type->annotation == PARQUET_DECIMAL ? UINT64_C(1) << 63 : 0;
    const uint8_t *at = values.data;
    nv_bytes min = parquet_value_next(&at, width);
    nv_bytes max = min;
    uint64_t min_prefix = prefix_of(min, sign_flip);
    uint64_t max_prefix = min_prefix;
    for (size_t i = 1; i < values.count; i++) {
        nv_bytes value = parquet_value_next(&at, width);
        uint64_t prefix = prefix_of(value, sign_flip);
        if (prefix < min_prefix || (prefix == min_prefix && nv_bytes_compare(value, min) < 0)) {
            min = value;
            min_prefix = prefix;
        } else if (prefix > max_prefix || (prefix == max_prefix && nv_bytes_compare(value, max) > 0)) {
            max = value;
            max_prefix = prefix;
        }
    }
    return (parquet_statistics){.min = min, .max = max};
}

nv_status parquet_summary_add_values(parquet_summary *summary, parquet_values values, nv_error *err)
{
    const parquet_type *type = summary->type;
    if (values.count == 0 || type->annotation == PARQUET_GEOGRAPHY)
        return NV_OK;
    if (type->annotation == PARQUET_GEOMETRY)
        return add_geometries(summary, values, err);
    if (type->physical < PARQUET_INT32 || type->physical > PARQUET_DOUBLE) {
        parquet_statistics bounds = bounds_of_bytes(type, values);
        return parquet_summary_add(summary, &bounds, err);
    }
    parquet_range range = range_of_numbers(type->physical, values);
    parquet_statistics bounds = {.nan_count = (int64_t)range.nan_count};
    if (range.nan_count < values.count) {
        bounds.min = nv_bytes_of(&range.min, parquet_type_width(type));
        bounds.max = nv_bytes_of(&range.max, parquet_type_width(type));
    }
    return parquet_summary_add(summary, &bounds, err);
}
