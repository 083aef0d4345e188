#include "incidents/inquiry.h"

#include "base/saturate.h"

/* One thread during one incident */
struct window {
    struct period period;
    const struct suspect_group *group;
    struct array doings;
    bool is_sorted;
};

struct thread_windows {
    uint64_t tid;
    struct array windows;
};

void inquiry_deinit(struct inquiry *inquiry)
{
    TABLE_FOR_EACH (struct thread_windows, thread, &inquiry->windows) {
        ARRAY_FOR_EACH (struct window, window, &thread->windows)
            array_deinit(&window->doings);
        array_deinit(&thread->windows);
    }
    table_deinit(&inquiry->windows);
    array_deinit(&inquiry->early);
    array_deinit(&inquiry->shares.items);
}

static bool is_wanted(const struct inquiry *inquiry, const struct suspect_group *group)
{
    return group->period.end > group->period.start && (inquiry->feeds == FEEDS_INCIDENTS || group->incident.endpoint);
}

static void open_window(struct inquiry *inquiry, const struct suspect_group *group, int32_t tid)
{
    struct thread_windows *thread = TABLE_OBTAIN(&inquiry->windows, struct thread_windows, &(uint64_t){(uint32_t)tid});
    struct window *window = thread ? array_at(&thread->windows, thread->windows.count - 1, sizeof(*window)) : NULL;
    if (window && window->group == group)
        return;
    window = thread ? array_append(&thread->windows, sizeof(*window)) : NULL;
    inquiry->out_of_memory |= !window;
    if (window)
        *window = (struct window){group->period, .group = group};
}

static const struct array *windows_of(const struct inquiry *inquiry, int32_t tid)
{
    static const struct array none;
    const struct thread_windows *thread = table_find(&inquiry->windows, &(uint64_t){(uint32_t)tid});
    return thread ? &thread->windows : &none;
}

static void keep(struct inquiry *inquiry, struct array *doings, const struct doing *doing)
{
    struct doing *copy = array_extend(doings, 1, sizeof(*copy));
    inquiry->out_of_memory |= !copy;
    if (copy)
        *copy = *doing;
}

static void put_into_windows(struct inquiry *inquiry, const struct doing *doing)
{
    PERIODS_FOR_EACH(struct window, window, windows_of(inquiry, doing->thread->tid), doing->period.start,
                     doing->period.end)
    {
        if (!window->is_sorted)
            keep(inquiry, &window->doings, doing);
    }
}

static bool has_windows(struct inquiry *inquiry)
{
    if (inquiry->has_windows || !inquiry->suspects->is_closed)
        return inquiry->has_windows;
    ARRAY_FOR_EACH (const struct suspect_group, group, &inquiry->suspects->groups) {
        for (size_t i = 0; i < group->count && is_wanted(inquiry, group); i++) {
            open_window(inquiry, group, group->suspects[i].request.reader);
            open_window(inquiry, group, group->suspects[i].request.writer);
        }
    }
    TABLE_FOR_EACH (struct thread_windows, thread, &inquiry->windows)
        periods_sort(&thread->windows, sizeof(struct window));
    ARRAY_FOR_EACH (const struct doing, doing, &inquiry->early)
        put_into_windows(inquiry, doing);
    array_deinit(&inquiry->early);
    return inquiry->has_windows = true;
}

bool inquiry_wants(struct inquiry *inquiry, const struct thread *thread, uint64_t from, uint64_t to)
{
    return inquiry->feeds && thread->tid > 0 &&
           (!has_windows(inquiry) ||
            periods_find(windows_of(inquiry, thread->tid), sizeof(struct window), from, to, NULL));
}

void inquiry_take(struct inquiry *inquiry, const struct doing *doing)
{
    if (!inquiry->feeds || doing->thread->tid <= 0 || !doing->ns)
        return;
    if (has_windows(inquiry))
        put_into_windows(inquiry, doing);
    else
        keep(inquiry, &inquiry->early, doing);
}

static struct array *doings_of(const struct inquiry *inquiry, const struct suspect_group *group, int32_t tid)
{
    PERIODS_FOR_EACH(struct window, window, windows_of(inquiry, tid), group->period.end - 1, group->period.end)
    {
        if (window->group != group)
            continue;
        if (!window->is_sorted)
            periods_sort(&window->doings, sizeof(struct doing));
        window->is_sorted = true;
        return &window->doings;
    }
    return NULL;
}

static void explain(struct inquiry *inquiry, const struct suspect_group *group, const struct suspect *suspect,
                    uint64_t from)
{
    explain_request(&(struct explanation){suspect, doings_of(inquiry, group, suspect->request.reader),
                                          doings_of(inquiry, group, suspect->request.writer), &inquiry->suspects->calls,
                                          inquiry->threads, &inquiry->clock, &inquiry->shares},
                    at_least(from, suspect->period.start));
}

/* Each moment goes by the request that has waited longest by then, so the shares add up to the incident. */
static void explain_incident(struct inquiry *inquiry, const struct suspect_group *group)
{
    inquiry->shares.items.count = 0;
    uint64_t reach = group->period.start;
    for (const struct suspect *suspect = group->suspects; suspect < group->suspects + group->count; suspect++) {
        if (suspect->is_passenger || suspect->period.end <= reach)
            continue;
        explain(inquiry, group, suspect, reach);
        reach = suspect->period.end;
    }
}

/* Likewise, nothing says that a request which has no answer needs one. */
static bool is_long_poll(const struct inquiry *inquiry, const struct incident *incident)
{
    uint64_t unknown_ns = 0;
    ARRAY_FOR_EACH (const struct cause_share, share, &inquiry->shares.items)
        unknown_ns += share->cause == CAUSE_UNKNOWN ? share->ns : 0;
    if (incident->is_window || unknown_ns <= incident_ns(incident) / 2)
        return false;
    bool is_long = incident->longest_ns >= SHORTEST_LONG_POLL_NS;
    return !incident->endpoint ||
           (incident_lacks_answers(incident) ? !(is_long && incident->is_unusual) : is_long && !incident->is_unusual);
}

static void send_share(const struct inquiry *inquiry, const struct incident *incident, const struct cause_share *share)
{
    const struct doing nothing = {.thread = incident->thread, .blame.by = share->by, .cpu = OFFCPU_UNKNOWN_CPU};
    const struct doing *doing = share->doing ? share->doing : &nothing;
    /* A wait can have begun long before. */
    uint64_t time = at_least(share->doing ? doing->period.start : share->start, incident->start);
    uint64_t end = at_most(share->doing ? doing->period.end : saturating_sum(share->start, share->ns), incident->end);
    span_send(&inquiry->sink, &(struct span){
                                  .type = share->is_estimated ? SPAN_SAMPLE : SPAN_ACTIVITY,
                                  .feeds = inquiry->feeds,
                                  .row = doing->row,
                                  .incident = incident,
                                  .activity = doing->activity,
                                  .blame = doing->blame,
                                  .place = {time, doing->thread->pid, doing->thread->tid, doing->cpu},
                                  .end = at_least(end, time),
                                  .thread = doing->thread,
                                  .stack = doing->stack,
                                  .cause = share->cause,
                                  .call = doing->call,
                                  .net_ns = share->ns,
                              });
}

static void describe_softirqs(const struct inquiry *inquiry, struct suspect_group *group)
{
    struct incident *incident = &group->incident;
    ARRAY_FOR_EACH (const struct cause_share, share, &inquiry->shares.items) {
        if (share->doing && share->doing->own_ns)
            incident->own_softirq_ns +=
                saturating_round((double)share->ns * (double)share->doing->own_ns / (double)share->doing->ns);
    }
    const struct array *doings = doings_of(inquiry, group, incident->thread->tid);
    for (size_t i = 0; doings && i < doings->count; i++) {
        const struct doing *doing = array_at(doings, i, sizeof(*doing));
        incident->softirq_ticks += doing->type == DOING_TICK && doing->row && doing->row->kind == OFFCPU_SOFTIRQ;
        incident->netfilter_ticks += doing->work == TICK_IN_NETFILTER;
    }
}

static void charge_request(struct inquiry *inquiry, const struct suspect_group *group, const struct suspect *suspect)
{
    inquiry->shares.items.count = 0;
    explain(inquiry, group, suspect, group->period.start);
    ARRAY_FOR_EACH (const struct cause_share, share, &inquiry->shares.items) {
        if (!share->doing) {
            send_share(inquiry, &group->incident, share);
            continue;
        }
        share->doing->cause = share->cause;
        saturating_add(&share->doing->charged_ns, share->ns);
    }
}

static void close_window(struct inquiry *inquiry, const struct suspect_group *group, int32_t tid)
{
    struct array *doings = doings_of(inquiry, group, tid);
    ARRAY_FOR_EACH (struct doing, doing, doings) {
        if (doing->charged_ns)
            send_share(inquiry, &group->incident, &(struct cause_share){doing->cause, doing, .ns = doing->charged_ns});
    }
    array_deinit(doings);
}

static void send_incident(struct inquiry *inquiry, struct suspect_group *group)
{
    explain_incident(inquiry, group);
    bool is_sent = group->incident.thread && !is_long_poll(inquiry, &group->incident);
    if (is_sent && inquiry->feeds == FEEDS_INCIDENTS) {
        describe_softirqs(inquiry, group);
        ARRAY_FOR_EACH (const struct cause_share, share, &inquiry->shares.items)
            send_share(inquiry, &group->incident, share);
    }
    for (size_t i = 0; i < group->count && is_sent && inquiry->feeds == FEEDS_SLOW_REQUESTS; i++)
        charge_request(inquiry, group, &group->suspects[i]);
    for (size_t i = 0; i < group->count; i++) {
        close_window(inquiry, group, group->suspects[i].request.reader);
        close_window(inquiry, group, group->suspects[i].request.writer);
    }
    inquiry->out_of_memory |= inquiry->shares.out_of_memory;
}

void inquiry_advance(struct inquiry *inquiry, uint64_t time)
{
    if (!inquiry->feeds || !has_windows(inquiry))
        return;
    for (struct suspect_group *group;
         (group = array_at(&inquiry->suspects->groups, inquiry->next_group, sizeof(*group))) && !inquiry->out_of_memory;
         inquiry->next_group++) {
        if (!is_wanted(inquiry, group))
            continue;
        if (group->period.end > time)
            return;
        send_incident(inquiry, group);
    }
}

uint64_t inquiry_horizon(const struct inquiry *inquiry)
{
    const struct suspect_group *group = array_at(&inquiry->suspects->groups, inquiry->next_group, sizeof(*group));
    return inquiry->feeds && group ? group->period.start : UINT64_MAX;
}
