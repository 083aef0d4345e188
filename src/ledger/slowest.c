#include "ledger/slowest.h"

bool slowest_offer(struct slowest *slowest, size_t limit, const struct interval *interval)
{
    uint64_t ns = interval_listed_ns(interval);
    size_t slot = slowest->intervals.count;
    struct offcpu_slow_interval *list = slowest->intervals.items;
    if (slot == limit) {
        if (!limit || list[--slot].ns >= ns)
            return true;
    } else if (!array_append(&slowest->intervals, sizeof(*list))) {
        return false;
    }

    list = slowest->intervals.items;
    for (; slot && list[slot - 1].ns < ns; slot--)
        list[slot] = list[slot - 1];
    list[slot] = (struct offcpu_slow_interval){
        .kind = interval->entry.row->kind,
        .name = interval->entry.row->name,
        .thread.tid = interval->thread.tid,
        .cpu = interval->thread.cpu,
        .start = interval->thread.time,
        .ns = ns,
        .is_unfinished = interval->wait.is_unfinished,
    };
    return true;
}
