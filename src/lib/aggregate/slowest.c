#include "aggregate/slowest.h"

bool slowest_offer(struct array *slowest, size_t limit, const struct span *span)
{
    uint64_t ns = span_listed_ns(span);
    size_t slot = slowest->count;
    struct slow_interval *list = slowest->items;
    if (slot == limit) {
        if (!limit || list[--slot].interval.ns >= ns)
            return true;
    } else if (!array_append(slowest, sizeof(*list))) {
        return false;
    }

    list = slowest->items;
    for (; slot && list[slot - 1].interval.ns < ns; slot--)
        list[slot] = list[slot - 1];
    const struct offcpu_slow_interval interval = {
        span->row->kind,           span->row->name, .cpu = span->place.cpu,
        .start = span->place.time, .ns = ns,        .is_unfinished = span->wait && span->wait->is_unfinished};
    list[slot] = (struct slow_interval){interval, span->row, span->thread};
    return true;
}
