#include "flight/clip.h"

#include "base/periods.h"
#include "base/saturate.h"

static uint64_t scaled(uint64_t ns, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((unsigned __int128)ns * part / whole) : 0;
}

static uint64_t contended_ns(const uint64_t *values)
{
    return values[OWN_RUN_QUEUE_NS] - values[OWN_THROTTLED_NS] - values[OWN_WAKEUP_NS];
}

/* A wait is a sleep, and then the run queue. That begins with a quota's part, and ends with an idle CPU's. */
static void clip_wait(uint64_t *values, const struct period *window)
{
    uint64_t start = values[OWN_START];
    uint64_t end = values[OWN_END];
    uint64_t woken_at = end - values[OWN_RUN_QUEUE_NS];
    values[OWN_NS] = period_overlap(window, start, end);
    values[OWN_RUN_QUEUE_NS] = period_overlap(window, woken_at, end);
    values[OWN_IO_NS] = period_overlap(window, start, start + values[OWN_IO_NS]);
    values[OWN_THROTTLED_NS] = period_overlap(window, woken_at, woken_at + values[OWN_THROTTLED_NS]);
    values[OWN_WAKEUP_NS] = period_overlap(window, end - values[OWN_WAKEUP_NS], end);
}

static void clip_lock_wait(uint64_t *values, const struct period *window)
{
    static const enum own_field times[] = {OWN_NS, OWN_SPIN_NS, OWN_NET_SPIN_NS, OWN_SLEPT_NS};
    uint64_t part_ns = period_overlap(window, values[OWN_START], values[OWN_END]);
    for (size_t i = 0; i < sizeof(times) / sizeof(*times); i++)
        values[times[i]] = scaled(values[times[i]], part_ns, values[OWN_END] - values[OWN_START]);
}

/* When each culprit had its turn is not known, so they keep their shares. */
static void clip_culprits(struct own_record *record, const uint64_t *whole, bool keeps_waker, unsigned char *room)
{
    const uint64_t *part = record->values;
    const char *list = (const char *)record->culprits;
    struct text rest = {list, list + record->culprits_size};
    unsigned char *end = room;
    for (struct own_culprit culprit; own_culprit_take(&rest, &culprit);) {
        if (culprit.role == OWN_HELD_CPU)
            culprit.ns = scaled(culprit.ns, contended_ns(part), contended_ns(whole));
        else if (culprit.role == OWN_NET_RX)
            culprit.ns = scaled(culprit.ns, part[OWN_RUN_QUEUE_NS], whole[OWN_RUN_QUEUE_NS]);
        else if (culprit.role == OWN_RECLAIM)
            culprit.ns = scaled(culprit.ns, part[OWN_RUNNING_NS], whole[OWN_RUNNING_NS]);
        bool is_waker = culprit.role == OWN_WOKE_BY_INTERRUPT || culprit.role == OWN_WOKE_BY_TASK;
        bool has_time = culprit.role == OWN_HELD_CPU || culprit.role == OWN_NET_RX || culprit.role == OWN_RECLAIM;
        if (is_waker ? keeps_waker : !has_time || culprit.ns)
            end = own_culprit_append(end, &culprit);
    }
    record->culprits = room;
    record->culprits_size = (size_t)(end - room);
}

void clip_sample(struct own_sample *sample, uint64_t from, uint64_t to, unsigned char room[OWN_CULPRITS_SIZE])
{
    const struct period window = {from, to, 0};
    const struct own_record whole = sample->record;
    uint64_t *values = sample->record.values;
    if (values[OWN_KIND] == OWN_KIND_LOCK)
        clip_lock_wait(values, &window);
    else if (values[OWN_RUNNING_NS])
        values[OWN_RUNNING_NS] = period_overlap(&window, values[OWN_START], values[OWN_END]);
    else
        clip_wait(values, &window);

    uint64_t woken_at = values[OWN_END] - whole.values[OWN_RUN_QUEUE_NS];
    if (whole.culprits_size)
        clip_culprits(&sample->record, whole.values, woken_at >= from && woken_at < to, room);
    if (values[OWN_END] >= to)
        values[OWN_FLAGS] = (values[OWN_FLAGS] | OWN_IS_OPEN) & ~(uint64_t)OWN_GAVE_UP;
    values[OWN_START] = at_least(values[OWN_START], from);
    values[OWN_END] = at_most(values[OWN_END], to);
    sample->period -= whole.values[OWN_NS] - values[OWN_NS];
}
