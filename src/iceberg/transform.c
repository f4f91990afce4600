#include "iceberg/transform.h"

#include "iceberg/calendar.h"

#include <inttypes.h>
#include <murmurhash.h>

enum { EPOCH_YEAR = 1970, HOURS_PER_DAY = 24, NANOS_PER_MICRO = 1000 };

transform transform_parse(const char *text)
{
    static const char *const NAMES[] = {
        [TRANSFORM_IDENTITY] = "identity", [TRANSFORM_BUCKET] = "bucket", [TRANSFORM_TRUNCATE] = "truncate",
        [TRANSFORM_YEAR] = "year",         [TRANSFORM_MONTH] = "month",   [TRANSFORM_DAY] = "day",
        [TRANSFORM_HOUR] = "hour",         [TRANSFORM_VOID] = "void",
    };
    for (transform_kind kind = TRANSFORM_IDENTITY; kind < TRANSFORM_UNKNOWN; kind++) {
        size_t length = strlen(NAMES[kind]);
        if (g_ascii_strncasecmp(text, NAMES[kind], length) != 0)
            continue;
        transform function = {.kind = kind};
        if (kind == TRANSFORM_BUCKET || kind == TRANSFORM_TRUNCATE
                ? type_parse_parameters(&function.parameter, 1, text + length, "[]") && function.parameter > 0
                : text[length] == '\0')
            return function;
    }
    return (transform){.kind = TRANSFORM_UNKNOWN};
}

bool transform_accepts(transform function, const field_type *source)
{
    type_kind kind = source->kind;
    switch (function.kind) {
    case TRANSFORM_IDENTITY: return value_kind_of(source) != VALUE_NULL;
    case TRANSFORM_BUCKET:
        return value_kind_of(source) != VALUE_NULL && kind != TYPE_BOOLEAN && !type_is_floating(source);
    case TRANSFORM_TRUNCATE:
        return kind == TYPE_INT || kind == TYPE_LONG || kind == TYPE_DECIMAL || kind == TYPE_STRING ||
               kind == TYPE_BINARY;
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_DAY: return type_units_per_day(source) > 0;
    case TRANSFORM_HOUR: return type_units_per_day(source) > 1;
    case TRANSFORM_VOID: return true;
    default: return false;
    }
}

field_type transform_result_type(transform function, const field_type *source)
{
    switch (function.kind) {
    case TRANSFORM_IDENTITY:
    case TRANSFORM_TRUNCATE: return *source;
    case TRANSFORM_VOID: return value_kind_of(source) != VALUE_NULL ? *source : (field_type){.kind = TYPE_INT};
    case TRANSFORM_DAY: return (field_type){.kind = TYPE_DATE};
    case TRANSFORM_UNKNOWN: return (field_type){.kind = TYPE_UNKNOWN};
    default: return (field_type){.kind = TYPE_INT};
    }
}

int32_t transform_hash(const field_type *source, value input)
{
    /* Every integer hashes as a long, and every timestamp as microseconds, so that promotion moves no row. */
    if (source->kind == TYPE_TIMESTAMP_NS || source->kind == TYPE_TIMESTAMPTZ_NS)
        input.integer = floor_divide(input.integer, NANOS_PER_MICRO);
    value_scratch scratch;
    nv_bytes bytes = value_to_bytes(input, &(field_type){.kind = TYPE_LONG}, &scratch);
    uint32_t hash;
    lmmh_x86_32(bytes.data, (unsigned)bytes.size, 0, &hash);
    return (int32_t)hash;
}

static size_t utf8_prefix_size(nv_bytes text, int32_t characters)
{
    size_t size = 0;
    while (size < text.size && ((text.data[size] & 0xc0) == 0x80 || characters-- > 0))
        size++;
    return size;
}

static value truncate_value(value input, const field_type *source, int32_t width)
{
    if (input.kind == VALUE_INTEGER) {
        /* At the very bottom of the range this wraps around, as it does in other writers. */
        uint64_t result = (uint64_t)input.integer - (uint64_t)floor_remainder(input.integer, width);
        return value_of_integer(source->kind == TYPE_INT ? (int32_t)result : (int64_t)result);
    }
    if (input.kind == VALUE_DECIMAL)
        return value_of_decimal(input.decimal - floor_remainder((int64_t)(input.decimal % width), width));
    input.bytes.size =
        source->kind == TYPE_STRING ? utf8_prefix_size(input.bytes, width) : MIN(input.bytes.size, (size_t)width);
    return input;
}

static int64_t periods_since_epoch(transform_kind period, int64_t units, int64_t per_day)
{
    if (period == TRANSFORM_HOUR)
        return floor_divide(units, per_day / HOURS_PER_DAY);
    int64_t days = floor_divide(units, per_day);
    if (period == TRANSFORM_DAY)
        return days;
    calendar_date date = calendar_date_of(days);
    return period == TRANSFORM_YEAR ? date.year - EPOCH_YEAR : (date.year - EPOCH_YEAR) * 12 + date.month - 1;
}

value transform_apply(transform function, const field_type *source, value input)
{
    if (input.kind == VALUE_NULL)
        return input;
    switch (function.kind) {
    case TRANSFORM_IDENTITY: return input;
    case TRANSFORM_BUCKET: return value_of_integer((transform_hash(source, input) & INT32_MAX) % function.parameter);
    case TRANSFORM_TRUNCATE: return truncate_value(input, source, function.parameter);
    case TRANSFORM_VOID:
    case TRANSFORM_UNKNOWN: return (value){0};
    default:
        return value_of_integer((int32_t)periods_since_epoch(function.kind, input.integer, type_units_per_day(source)));
    }
}

char *transform_result_text(transform function, const field_type *result_type, value result, nv_arena *arena)
{
    if (result.kind == VALUE_BYTES && (result_type->kind == TYPE_BINARY || result_type->kind == TYPE_FIXED))
        return nv_arena_own(arena, g_base64_encode(result.bytes.data, result.bytes.size), g_free);
    if (result.kind != VALUE_INTEGER)
        return value_to_text(result, result_type, arena);
    int64_t count = result.integer;
    switch (function.kind) {
    case TRANSFORM_YEAR: return nv_arena_printf(arena, "%04" PRId64, EPOCH_YEAR + count);
    case TRANSFORM_MONTH:
        return nv_arena_printf(arena, "%04" PRId64 "-%02" PRId64, EPOCH_YEAR + floor_divide(count, 12),
                               floor_remainder(count, 12) + 1);
    case TRANSFORM_HOUR: {
        value day = value_of_integer(floor_divide(count, HOURS_PER_DAY));
        return nv_arena_printf(arena, "%s-%02" PRId64, value_to_text(day, &(field_type){.kind = TYPE_DATE}, arena),
                               floor_remainder(count, HOURS_PER_DAY));
    }
    default: return value_to_text(result, result_type, arena);
    }
}
