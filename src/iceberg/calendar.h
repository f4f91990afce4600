/* The proleptic Gregorian calendar, over a far wider range of years than the C library's. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t year;
    int month; /* from 1 */
    int day;   /* from 1 */
} calendar_date;

/* Rounds down, also below zero. `divisor` must be positive. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static inline int64_t floor_remainder(int64_t number, int64_t divisor)
{
    return number % divisor + (number % divisor < 0 ? divisor : 0);
}

/* Days count from 1970-01-01. */
calendar_date calendar_date_of(int64_t days);
int64_t calendar_days_of(calendar_date date);
