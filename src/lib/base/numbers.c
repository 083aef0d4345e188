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
