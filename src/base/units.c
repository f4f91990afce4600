#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

typedef struct {
    const char *names; /* between spaces */
    int64_t factor;
} unit;

static const unit SIZE_UNITS[] = {
    {"  b byte bytes ", 1}, {" k kb kib ", NV_KB},        {" m mb mib ", NV_MB},
    {" g gb gib ", NV_GB},  {" t tb tib ", 1024 * NV_GB}, {0},
};

static const unit AGE_UNITS[] = {
    {" ms ", 1},
    {" s sec secs second seconds ", NV_SECOND_MS},
    {" m min mins minute minutes ", NV_MINUTE_MS},
    {" h hr hrs hour hours ", NV_HOUR_MS},
    {" d day days ", NV_DAY_MS},
    {" w week weeks ", 7 * NV_DAY_MS},
    {0},
};

static char *trimmed(const char *text)
{
    return g_strstrip(g_strdup(text));
}

/* Reads a number and its unit at `*at`, and moves past them. */
static bool scan_quantity(int64_t *out, const char **at, const unit *units)
{
    size_t digits = strspn(*at, "0123456789.");
    g_autofree char *number = g_strndup(*at, digits);
    const char *name = *at + digits + strspn(*at + digits, " ");
    size_t letters = 0;
    while (g_ascii_isalpha(name[letters]))
        letters++;
    g_autofree char *lower = g_ascii_strdown(name, (gssize)letters);
    g_autofree char *padded = g_strconcat(" ", lower, " ", NULL);
    while (units->names && !strstr(units->names, padded))
        units++;
    if (!units->names || digits == 0)
        return false;
    *at = name + letters + strspn(name + letters, " ");

    gint64 whole;
    if (g_ascii_string_to_signed(number, 10, 0, INT64_MAX, &whole, NULL))
        return !__builtin_mul_overflow(whole, units->factor, out);
    char *end;
    double scaled = g_ascii_strtod(number, &end) * (double)units->factor;
    if (*end || units->factor == 1 || scaled >= 9e18)
        return false;
    *out = llround(scaled);
    return true;
}

nv_status nv_parse_int(int64_t *out, const char *text, nv_error *err)
{
    g_autofree char *bare = trimmed(text);
    gint64 value;
    if (!g_ascii_string_to_signed(bare, 10, INT64_MIN, INT64_MAX, &value, NULL))
        return nv_fail(err, NV_USAGE, "\"%s\" is not a whole number", text);
    *out = value;
    return NV_OK;
}

nv_status nv_parse_double(double *out, const char *text, nv_error *err)
{
    g_autofree char *bare = trimmed(text);
    char *end;
    *out = g_ascii_strtod(bare, &end);
    if (end == bare || *end || !isfinite(*out))
        return nv_fail(err, NV_USAGE, "\"%s\" is not a number such as 0.3", text);
    return NV_OK;
}

nv_status nv_parse_bool(bool *out, const char *text, nv_error *err)
{
    g_autofree char *bare = trimmed(text);
    *out = g_ascii_strcasecmp(bare, "true") == 0;
    if (!*out && g_ascii_strcasecmp(bare, "false") != 0)
        return nv_fail(err, NV_USAGE, "\"%s\" is neither true nor false", text);
    return NV_OK;
}

nv_status nv_parse_size(int64_t *out, const char *text, nv_error *err)
{
    g_autofree char *bare = trimmed(text);
    const char *at = bare;
    if (!scan_quantity(out, &at, SIZE_UNITS) || *at)
        return nv_fail(err, NV_USAGE, "\"%s\" is not a size such as 512MB or 1.5GB", text);
    return NV_OK;
}

nv_status nv_parse_age(int64_t *out_ms, const char *text, nv_error *err)
{
    g_autofree char *bare = trimmed(text);
    const char *at = bare;
    *out_ms = 0;
    do {
        int64_t part;
        if (!scan_quantity(&part, &at, AGE_UNITS) || __builtin_add_overflow(*out_ms, part, out_ms))
            return nv_fail(err, NV_USAGE, "\"%s\" is not an age such as 7d, 36h or 0s", text);
    } while (*at);
    return NV_OK;
}

/* Completes `2026-03-14` and `2026-03-14 08:30` to the forms that GLib reads. */
static char *iso_8601_of(const char *text)
{
    enum { DATE_END = 10, MINUTE_END = 16 };
    g_autofree char *bare = trimmed(text);
    GString *iso = g_string_new(bare);
    if (g_str_has_suffix(iso->str, " UTC"))
        g_string_truncate(iso, iso->len - 4);
    if (iso->len == DATE_END)
        g_string_append(iso, "T00:00");
    if (iso->len >= MINUTE_END && iso->str[MINUTE_END - 3] == ':' && iso->str[MINUTE_END] != ':')
        g_string_insert(iso, MINUTE_END, ":00");
    return g_string_free(iso, FALSE);
}

nv_status nv_parse_time(int64_t *out_ms, const char *text, nv_error *err)
{
    g_autofree char *iso = iso_8601_of(text);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(iso, utc);
    if (!time)
        return nv_fail(err, NV_USAGE, "\"%s\" is not a time such as 2026-03-14 or \"2026-03-14 08:30:00\"", text);
    *out_ms = g_date_time_to_unix(time) * NV_SECOND_MS + g_date_time_get_microsecond(time) / 1000;
    return NV_OK;
}

nv_status nv_parse_cutoff(int64_t *out_ms, const char *text, int64_t now_ms, nv_error *err)
{
    int64_t age;
    if (nv_parse_age(&age, text, err) == NV_OK) {
        *out_ms = now_ms - age;
        return NV_OK;
    }
    if (nv_parse_time(out_ms, text, err) == NV_OK)
        return NV_OK;
    return nv_fail(err, NV_USAGE, "\"%s\" is neither an age such as 7d or 36h nor a time such as 2026-03-14", text);
}

/* One decimal where it tells something: 1.5, 24, 512. */
static nv_label rounded(double value, const char *one, const char *many)
{
    int64_t tenths = llround(value * 10);
    nv_label label;
    if (tenths >= 100 || tenths % 10 == 0)
        g_snprintf(label.text, sizeof label.text, "%lld %s", llround(value), tenths == 10 ? one : many);
    else
        g_snprintf(label.text, sizeof label.text, "%.1f %s", value, many);
    return label;
}

nv_label nv_format_size(int64_t bytes)
{
    static const char *const NAMES[] = {"B", "KB", "MB", "GB", "TB", "PB", "EB"};
    double value = (double)bytes;
    size_t step = 0;
    for (; fabs(value) >= 1023.5 && step + 1 < G_N_ELEMENTS(NAMES); step++)
        value /= 1024;
    return rounded(value, NAMES[step], NAMES[step]);
}

nv_label nv_format_count(int64_t count)
{
    char plain[24];
    int length = g_snprintf(plain, sizeof plain, "%" PRId64, count);
    nv_label label = {0};
    char *to = label.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && plain[i - 1] != '-' && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = plain[i];
    }
    return label;
}

nv_label nv_format_counted(int64_t count, const char *noun)
{
    nv_label label;
    g_snprintf(label.text, sizeof label.text, "%s %s%s", nv_format_count(count).text, noun, count == 1 ? "" : "s");
    return label;
}

nv_label nv_format_age(int64_t ms)
{
    if (ms >= 2 * NV_DAY_MS || ms == NV_DAY_MS)
        return rounded((double)ms / NV_DAY_MS, "day", "days");
    if (ms >= NV_HOUR_MS)
        return rounded((double)ms / NV_HOUR_MS, "hour", "hours");
    if (ms >= NV_MINUTE_MS)
        return rounded((double)ms / NV_MINUTE_MS, "minute", "minutes");
    if (ms >= NV_SECOND_MS)
        return rounded((double)ms / NV_SECOND_MS, "s", "s");
    return rounded((double)ms, "ms", "ms");
}

nv_label nv_format_time(int64_t ms)
{
    time_t seconds = (time_t)(ms / NV_SECOND_MS - (ms % NV_SECOND_MS < 0));
    struct tm parts;
    nv_label label = {0};
    if (!gmtime_r(&seconds, &parts) || !strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M:%S UTC", &parts))
        g_snprintf(label.text, sizeof label.text, "%" PRId64 " ms", ms);
    return label;
}
