#include "base/numbers.h"

#include "base/cursor.h"

#include <errno.h>

bool parse_number(const char *text, uint64_t max, uint64_t *number)
{
    struct text rest = text_of(text);
    return text_take_number(&rest, 10, max, number) && !text_length(rest);
}

int parse_ranges(const char *text, uint64_t max, struct array *ranges)
{
    struct text rest = text_of(text);
    do {
        struct offcpu_range *range = array_append(ranges, sizeof(*range));
        if (!range)
            return -ENOMEM;
        if (!text_take_number(&rest, 10, max, &range->first))
            return -EINVAL;
        range->last = range->first;
        if (text_skip(&rest, "-") && (!text_take_number(&rest, 10, max, &range->last) || range->last < range->first))
            return -EINVAL;
    } while (text_skip(&rest, ","));
    return text_length(rest) ? -EINVAL : 0;
}

bool parse_duration(const char *text, uint64_t max_ns, uint64_t *ns)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"ns", 1}, {"us", 1000}, {"ms", 1000000}, {"s", 1000000000}, {"m", 60000000000}, {"min", 60000000000}};
    *ns = 0;
    for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
        uint64_t unit_ns = units[i].ns;
        struct text rest = text_of(text);
        uint64_t whole;
        if (!text_take_number(&rest, 10, max_ns / unit_ns, &whole))
            continue;
        uint64_t tenths_of_ns = text_skip(&rest, ".") ? text_take_fraction(&rest, 10 * unit_ns) : 0;
        *ns = whole * unit_ns + (tenths_of_ns + 5) / 10;
        if (strcmp(text, "0") == 0 || (rest.at[-1] != '.' && text_equals(rest, units[i].name) && *ns <= max_ns))
            return true;
    }
    return false;
}
