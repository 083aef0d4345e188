#include "trace/longwaits.h"

bool is_long_wait(const struct interval *interval)
{
    return interval_is_wait(interval) && interval->wait.total_ns > LONG_WAIT_NS && wait_has_stack_of_begin(interval);
}

bool long_waits_add(struct table *waits, const struct interval *interval)
{
    struct long_wait *wait = TABLE_OBTAIN(waits, struct long_wait, &interval->entry.ordinal);
    if (wait)
        *wait = (struct long_wait){interval->entry.ordinal, interval->wait.total_ns, interval->net_ns,
                                   interval->place.pid, interval->delays_thread};
    return wait;
}

bool long_waits_find(const struct table *waits, const struct event *begin, struct interval *interval)
{
    const struct long_wait *wait = table_find(waits, &begin->ordinal);
    if (wait)
        *interval = (struct interval){
            .entry = *begin,
            .place = {begin->place.time, wait->pid, begin->tid, begin->place.cpu},
            .end = begin->place.time + wait->total_ns,
            .net_ns = wait->net_ns,
            .delays_thread = wait->delays_thread,
            .wait.total_ns = wait->total_ns,
        };
    return wait;
}
