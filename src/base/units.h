/* Sizes, ages, times and counts, as people write and read them. */
#pragma once

#include "base/error.h"

#define NV_KB INT64_C(1024)
#define NV_MB (1024 * NV_KB)
#define NV_GB (1024 * NV_MB)
#define NV_SECOND_MS INT64_C(1000)
#define NV_MINUTE_MS (60 * NV_SECOND_MS)
#define NV_HOUR_MS (60 * NV_MINUTE_MS)
#define NV_DAY_MS (24 * NV_HOUR_MS)

/* For totals of the sizes and counts that metadata states: a negative amount is unknown, and the sum cannot wrap. */
static inline int64_t nv_add_capped(int64_t total, int64_t amount)
{
    return __builtin_add_overflow(total, MAX(amount, 0), &total) ? INT64_MAX : total;
}

/* The parsers ignore surrounding spaces, and fail with NV_USAGE and an example. */
NV_MUST_USE nv_status nv_parse_int(int64_t *out, const char *text, nv_error *err);
NV_MUST_USE nv_status nv_parse_double(double *out, const char *text, nv_error *err);
/* `true` or `false`, in any case. */
NV_MUST_USE nv_status nv_parse_bool(bool *out, const char *text, nv_error *err);
/* `1048576`, `512MB`, `1.5 GiB`; MB means MiB. */
NV_MUST_USE nv_status nv_parse_size(int64_t *out, const char *text, nv_error *err);
/* `7d`, `36h`, `0s`, `1h30m`, `2 weeks`. A number needs a unit. */
NV_MUST_USE nv_status nv_parse_age(int64_t *out_ms, const char *text, nv_error *err);
/* `2026-03-14`, `2026-03-14 00:00:00`, or ISO 8601; UTC unless a zone is given. */
NV_MUST_USE nv_status nv_parse_time(int64_t *out_ms, const char *text, nv_error *err);
/* A time, or an age before `now_ms`. */
NV_MUST_USE nv_status nv_parse_cutoff(int64_t *out_ms, const char *text, int64_t now_ms, nv_error *err);

/* Returned by value, to be used within one expression: `printf("%s", nv_format_size(n).text)`. */
typedef struct {
    char text[40];
} nv_label;

nv_label nv_format_size(int64_t bytes);  /* 1.5 GB */
nv_label nv_format_count(int64_t count); /* 12,345 */
nv_label nv_format_age(int64_t ms);      /* 350 ms, 2.4 s, 36 hours, 7 days */
nv_label nv_format_time(int64_t ms);     /* 2026-03-14 00:00:00 UTC */
/* 1 file, 12,345 files: for a short noun whose plural ends in an added `s`. */
nv_label nv_format_counted(int64_t count, const char *noun);
