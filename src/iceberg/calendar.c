#include "iceberg/calendar.h"

/* Years here start in March, which puts the leap day last and gives the months a regular rhythm of 153 days in five. */
enum { DAYS_IN_400_YEARS = 146097, DAYS_BEFORE_1970 = 719468 };

static int64_t days_before_year(int64_t year)
{
    return year * 365 + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

static int days_before_month(int months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

calendar_date calendar_date_of(int64_t days)
{
    int64_t cycles = floor_divide(days, DAYS_IN_400_YEARS);
    int64_t rest = floor_remainder(days, DAYS_IN_400_YEARS) + DAYS_BEFORE_1970;
    int64_t year = rest * 400 / DAYS_IN_400_YEARS + 1;
    while (days_before_year(year) > rest)
        year--;
    int day_of_year = (int)(rest - days_before_year(year));
    int months = (5 * day_of_year + 2) / 153;
    return (calendar_date){
        .year = cycles * 400 + year + (months >= 10),
        .month = (months + 2) % 12 + 1,
        .day = day_of_year - days_before_month(months) + 1,
    };
}

int64_t calendar_days_of(calendar_date date)
{
    return days_before_year(date.year - (date.month <= 2)) + days_before_month((date.month + 9) % 12) + date.day - 1 -
           DAYS_BEFORE_1970;
}
