/* Units of time such as "hours since 1900-01-01", in the calendars of the CF conventions. */
#include "cli/dimensions.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct time_unit {
    double seconds, epoch; /* the epoch is in seconds too */
    int year_days;         /* or 0, in the calendars that count real days */
} time_unit;

static int year_days_of(const char *calendar)
{
    return strcasestr(calendar, "noleap") || strstr(calendar, "365")     ? 365
           : strcasestr(calendar, "all_leap") || strstr(calendar, "366") ? 366
           : strstr(calendar, "360")                                     ? 360
                                                                         : 0;
}

/* Years begin in March here, so that a leap day is the last. The standard calendar is Julian until October 1582. */
static double day_number(const char *calendar, int year, int month, int day)
{
    int year_days = year_days_of(calendar);
    bool is_julian = strcasecmp(calendar, "julian") == 0 ||
                     (!strcasestr(calendar, "proleptic") && 1e4 * year + 100 * month + day < 15821015);
    double years = year - (month < 3),
           days = day + floor(year_days == 360 ? 30.0 * ((month + 9) % 12) : 30.6 * ((month + 9) % 12) + 0.5);
    if (year_days)
        return years * year_days + days;
    return 365 * years + floor(years / 4) + days + (is_julian ? -2 : floor(years / 400) - floor(years / 100));
}

static bool read_unit(coordinates list, time_unit *out)
{
    static const struct {
        const char *start;
        double seconds;
    } units[] = {{"day", 86400}, {"hour", 3600}, {"hr", 3600}, {"min", 60}, {"sec", 1}};
    *out = (time_unit){.year_days = year_days_of(list.calendar)};
    for (int i = 0; i < COUNT_OF(units); i++)
        out->seconds =
            strncasecmp(list.units, units[i].start, strlen(units[i].start)) ? out->seconds : units[i].seconds;
    int year, month, day, hour = 0, minute = 0, end = 0;
    double second = 0;
    /* NOLINTNEXTLINE(cert-err34-c): the widths leave no room for overflow */
    int count = sscanf(list.units, "%*s since %5d-%2d-%2d%n%*[ T]%2d%n:%2d%n:%lf%n", &year, &month, &day, &end, &hour,
                       &end, &minute, &end, &second, &end);
    if (count < 3 || month < 1 || month > 12 || out->seconds == 0 ||
        list.units[end + strspn(list.units + end, " +-0:UTCZ")])
        return false;
    out->epoch = 86400 * day_number(list.calendar, year, month, day) + 3600 * hour + 60 * minute + second;
    return true;
}

bool coordinates_are_dates(coordinates list)
{
    return strcasestr(list.units, " since ") != NULL;
}

bool calendar_convert(coordinates from, coordinates to, double *scale, double *offset)
{
    *scale = 1;
    *offset = 0;
    time_unit a, b;
    if (strcmp(from.units, to.units) == 0)
        return !*from.calendar || !*to.calendar || year_days_of(from.calendar) == year_days_of(to.calendar);
    if (!read_unit(from, &a) || !read_unit(to, &b) || a.year_days != b.year_days)
        return false;
    *scale = a.seconds / b.seconds;
    *offset = (a.epoch - b.epoch) / b.seconds;
    return true;
}

bool coordinates_lie_in_year_zero(coordinates list)
{
    const coordinates days = {.units = "days since 0000-01-01", .calendar = ""};
    double scale, offset;
    bool all_do = list.values && !*list.calendar && calendar_convert(list, days, &scale, &offset);
    for (int64_t i = 0; all_do && i < list.count; i++)
        all_do = offset + scale * list.values[i] >= 0 && offset + scale * list.values[i] < 366;
    return all_do;
}
