#include "base/periods.h"

#include "base/saturate.h"

static int compare_periods(const void *first_period, const void *second_period)
{
    const struct period *first = first_period;
    const struct period *second = second_period;
    return first->start != second->start ? COMPARE(first->start, second->start) : COMPARE(first->reach, second->reach);
}

void periods_sort(struct array *items, size_t item_size)
{
    /* So that equal starts keep their order. */
    for (size_t i = 0; i < items->count; i++)
        ((struct period *)array_at(items, i, item_size))->reach = i;
    array_sort(items, item_size, compare_periods);
    uint64_t reach = 0;
    for (size_t i = 0; i < items->count; i++) {
        struct period *period = array_at(items, i, item_size);
        period->reach = reach = at_least(reach, period->end);
    }
}

static size_t count_before(const struct array *items, size_t item_size, uint64_t time)
{
    size_t count = 0;
    for (size_t end = items->count; count < end;) {
        size_t middle = (count + end) / 2;
        if (((const struct period *)array_at(items, middle, item_size))->start < time)
            count = middle + 1;
        else
            end = middle;
    }
    return count;
}

void *periods_find(const struct array *items, size_t item_size, uint64_t from, uint64_t to, const void *later)
{
    size_t index = later ? (size_t)((const char *)later - (const char *)items->items) / item_size
                         : count_before(items, item_size, to);
    while (index--) {
        struct period *period = array_at(items, index, item_size);
        if (period->reach <= from)
            break;
        if (period->end > from)
            return period;
    }
    return NULL;
}
