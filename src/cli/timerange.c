#include "cli/timerange.h"

#include "base/saturate.h"
#include "output/cells.h"
#include "perfdata/extent.h"

#include <time.h>

#define SECOND_NS UINT64_C(1000000000)
#define DAY_NS (86400 * SECOND_NS)
/* Later ones do not fit into 63 bits of nanoseconds. */
#define LAST_YEAR 2261

#define NO_WALL_CLOCK                                                                                                  \
    "It has no time of day, so --time takes only seconds. Files of `record` have one, and those of perf with -k "      \
    "CLOCK_MONOTONIC."

static uint64_t take_fraction(struct text *text)
{
    return text_skip(text, ".") ? text_take_fraction(text, SECOND_NS) : 0;
}

/* In integers, since a double cannot hold the nanoseconds of a long uptime. */
static bool take_seconds(struct text *text, uint64_t *ns)
{
    uint64_t seconds = 0;
    if (!text_take_number(text, 10, INT32_MAX, &seconds))
        return false;
    *ns = seconds * SECOND_NS + take_fraction(text);
    return true;
}

/* HH:MM[:SS[.FRACTION]][Z] */
static bool take_time_of_day(struct text *text, uint64_t *ns)
{
    uint64_t hours = 0;
    uint64_t minutes = 0;
    uint64_t seconds = 0;
    if (!text_take_number(text, 10, 23, &hours) || !text_skip(text, ":") || !text_take_number(text, 10, 59, &minutes))
        return false;
    bool has_seconds = text_skip(text, ":");
    if (has_seconds && !text_take_number(text, 10, 59, &seconds))
        return false;
    *ns = ((hours * 60 + minutes) * 60 + seconds) * SECOND_NS + (has_seconds ? take_fraction(text) : 0);
    if (!text_skip(text, "Z"))
        text_skip(text, "+00:00");
    return true;
}

/* YYYY-MM-DD, then T or a blank, and a time of day */
static bool take_date_and_time(struct text *text, uint64_t *ns)
{
    uint64_t year = 0;
    uint64_t month = 0;
    uint64_t day = 0;
    if (!text_take_number(text, 10, LAST_YEAR, &year) || !text_skip(text, "-") ||
        !text_take_number(text, 10, 12, &month) || !text_skip(text, "-") || !text_take_number(text, 10, 31, &day) ||
        !(text_skip(text, "T") || text_skip(text, " ")) || !take_time_of_day(text, ns))
        return false;
    struct tm parts = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
    time_t midnight = timegm(&parts);
    *ns += (uint64_t)midnight * SECOND_NS;
    /* timegm() moves a day that does not exist into another month. */
    return midnight >= 0 && parts.tm_mon == (int)month - 1;
}

static bool parse_time(struct text text, struct given_time *time)
{
    *time = (struct given_time){TIME_ABSENT, 0};
    if (!text_length(text))
        return true;
    time->form = !text_find(text, ":") ? TIME_ON_CLOCK : text_find(text, "-") ? TIME_SINCE_1970 : TIME_SINCE_MIDNIGHT;
    bool is_taken = time->form == TIME_ON_CLOCK     ? take_seconds(&text, &time->ns)
                    : time->form == TIME_SINCE_1970 ? take_date_and_time(&text, &time->ns)
                                                    : take_time_of_day(&text, &time->ns);
    return is_taken && !text_length(text);
}

bool time_range_parse(struct time_range *range, const char *value)
{
    const char *comma = strchr(value, ',');
    if (!comma || !parse_time((struct text){value, comma}, &range->from) || !parse_time(text_of(comma + 1), &range->to))
        return print_failure(value, "--time takes START,END in seconds, such as 7.5,8.25, or in UTC, such as "
                                    "2026-12-29T10:36:52.9Z or 10:36:52.9. Either may be empty.");
    /* Times of day can have midnight between them. */
    bool has_order = range->to.form != TIME_ABSENT && range->to.form != TIME_SINCE_MIDNIGHT &&
                     (range->from.form == range->to.form || range->from.form == TIME_ABSENT);
    return !has_order || range->to.ns > range->from.ns || print_failure(value, "--time takes an END after its START.");
}

static bool is_utc(struct given_time time)
{
    return time.form == TIME_SINCE_1970 || time.form == TIME_SINCE_MIDNIGHT;
}

/* A time without a date is on the day that puts it nearest to `middle`, which is since 1970. */
static uint64_t since_1970(struct given_time time, uint64_t middle)
{
    if (time.form != TIME_SINCE_MIDNIGHT)
        return time.ns;
    return saturating_difference(middle + DAY_NS / 2, time.ns) / DAY_NS * DAY_NS + time.ns;
}

bool time_range_resolve(const struct time_range *range, int descriptor, struct time_window *window,
                        struct failure *failure)
{
    *window = (struct time_window){range->from.ns, range->to.ns, is_utc(range->from) || is_utc(range->to)};
    if (!window->is_from_utc)
        return true;
    uint64_t start = 0;
    uint64_t wall_time = 0;
    if (!read_wall_clock(descriptor, &start, &wall_time) || wall_time <= start)
        return fail(failure, NO_WALL_CLOCK);
    uint64_t offset = wall_time - start;
    uint64_t end = start;
    read_extent(descriptor, &start, &end);
    uint64_t middle = offset + start + (end - start) / 2;

    uint64_t from = is_utc(range->from) ? since_1970(range->from, middle) : offset + range->from.ns;
    uint64_t to = is_utc(range->to) ? since_1970(range->to, middle) : offset + range->to.ns;
    window->from = saturating_difference(from, offset);
    if (range->to.form == TIME_ABSENT)
        return true;
    /* An end of 0 would mean none. */
    window->to = to > offset ? to - offset : 1;
    return range->from.form == TIME_ABSENT || to > from || fail(failure, "--time takes an END after its START.");
}

bool time_window_check(const struct time_window *window, const struct summary *summary, struct failure *failure)
{
    const struct coverage *coverage = &summary->coverage;
    if (!window->is_from_utc)
        return true;
    if (!coverage->wall_clock_offset)
        return fail(failure, NO_WALL_CLOCK);
    return (window->from <= coverage->end && (!window->to || window->to > coverage->start)) ||
           fail(failure, "--time lies outside the recording, which runs from %s to %s.",
                wall_time_cell(coverage->start + coverage->wall_clock_offset).text,
                wall_time_cell(coverage->end + coverage->wall_clock_offset).text);
}
