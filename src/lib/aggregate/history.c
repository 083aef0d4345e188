#include "aggregate/history.h"

#include "base/saturate.h"

static struct happening of_interval(const struct span *span)
{
    bool is_single = span->type == SPAN_INTERVAL || (span->type == SPAN_SUM && span->count == 1);
    return (struct happening){span->thread,           span->row,
                              span->place.time,       span->type == SPAN_SAMPLE ? span->place.time : span->end,
                              span_listed_ns(span),   span->place.cpu,
                              .is_single = is_single, .is_unfinished = span->wait && span->wait->is_unfinished};
}

static struct happening of_stretch(const struct span *span, const struct span_request *request)
{
    bool is_machine = span->feeds & FEEDS_MACHINE;
    return (struct happening){is_machine ? NULL : span->thread,
                              NULL,
                              span->place.time > request->from ? span->place.time : request->from,
                              at_most(span->end, request->to),
                              part_in_range(span, span->net_ns, request),
                              span->place.cpu,
                              (uint8_t)(is_machine ? span->sum->vector : span->activity),
                              !is_machine && span->net_ns == span->end - span->place.time,
                              span->is_unfinished};
}

bool history_add(struct array *history, const struct span *span, bool passes, const struct span_request *request)
{
    struct happening happening = {0};
    if (span->feeds & FEEDS_TOTALS && passes && request->kinds & 1U << span->row->kind)
        happening = of_interval(span);
    else if (span->feeds & FEEDS_MACHINE ? span->sum->vector < NAMED_VECTORS
                                         : span->feeds & FEEDS_THREAD_TIMES && activity_is_wait(span->activity) &&
                                               request->wants_waits && span->thread->tid > 0)
        happening = of_stretch(span, request);
    struct happening *slot = happening.ns ? array_append(history, sizeof(*slot)) : NULL;
    if (slot)
        *slot = happening;
    return slot || !happening.ns;
}

struct wait_culprit {
    struct wait_end {
        const struct thread *thread;
        uint64_t time;
    } key;
    struct blamed by;
};

bool history_add_culprit(struct table *culprits, const struct span *span)
{
    struct wait_culprit *culprit =
        TABLE_OBTAIN(culprits, struct wait_culprit, &(struct wait_end){span->thread, span->end});
    if (culprit)
        culprit->by = blamed_for(span);
    return culprit;
}

const struct blamed *history_culprit(const struct table *culprits, const struct happening *happening)
{
    const struct wait_culprit *culprit = table_find(culprits, &(struct wait_end){happening->thread, happening->end});
    return culprit && !happening->row && blamed_is_known(&culprit->by) ? &culprit->by : NULL;
}
