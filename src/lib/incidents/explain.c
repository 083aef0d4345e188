#include "incidents/explain.h"

#include "base/saturate.h"

#define MAX_CALLS 32
/* Of the calls that began last. A proxy can have thousands under way. */
#define MAX_LOOKED_AT_CALLS 4096
#define CLOSE_IN_TIME_NS 1000000

/* The thread in whose time a stretch of the request lies */
struct leg {
    uint64_t start;
    uint64_t end;
    const struct array *doings; /* NULL if none is known to have worked for it */
};

static bool is_same_process(const struct threads *threads, int32_t first_tid, int32_t second_tid)
{
    const struct thread *first = threads_find(threads, first_tid);
    const struct thread *second = threads_find(threads, second_tid);
    return first_tid == second_tid || (first && second && first->pid == second->pid);
}

/* Nothing links a call to its request. So it must lie within the gap, and begin with that or end with it. */
static const struct suspect *call_within(const struct explanation *explanation, uint64_t from, uint64_t to)
{
    const struct suspect *longest = NULL;
    size_t count = 0;
    PERIODS_FOR_EACH(const struct suspect, call, explanation->calls, from, to)
    {
        if (call->period.start < from || ++count > MAX_LOOKED_AT_CALLS)
            break;
        uint64_t slack_ns = at_least(CLOSE_IN_TIME_NS, call->request.ns / 8);
        bool fits =
            call->period.end <= to && (call->period.start - from <= slack_ns || to - call->period.end <= slack_ns);
        /* It may have needed no answer, and it is given up after its client's reset. */
        if (request_is_unanswered(&call->request))
            fits = request_was_parked(&explanation->suspect->request) && call->period.start - from <= slack_ns &&
                   call->period.end <= saturating_sum(to, slack_ns);
        if (fits && (!longest || call->request.ns > longest->request.ns) &&
            is_same_process(explanation->threads, call->request.reader, explanation->suspect->request.reader))
            longest = call;
    }
    return longest;
}

/* In their order. Returns their number. */
static size_t find_calls(const struct explanation *explanation, const struct suspect *calls[MAX_CALLS])
{
    const struct suspect *suspect = explanation->suspect;
    size_t count = 0;
    for (size_t gap = 0; gap <= count && count < MAX_CALLS;) {
        const struct suspect *call =
            call_within(explanation, gap ? calls[gap - 1]->period.end : request_read_at(&suspect->request),
                        gap < count ? calls[gap]->period.start : suspect->period.end);
        for (size_t i = count; call && i > gap; i--)
            calls[i] = calls[i - 1];
        if (call)
            calls[gap] = call;
        *(call ? &count : &gap) += 1;
    }
    return count;
}

static const struct culprit *upstream_of(struct threads *threads, const struct endpoint *endpoint)
{
    char name[ENDPOINT_NAME_SIZE];
    texts_add_printable(&threads->texts, endpoint_name(endpoint, name));
    return threads_culprit(threads,
                           (struct culprit_key){.name = texts_take(&threads->texts), .reason = BLAME_UPSTREAM});
}

static void split_legs(const struct explanation *explanation, const struct leg *legs, size_t count, uint64_t from,
                       uint64_t to)
{
    for (const struct leg *leg = legs; leg < legs + count; leg++) {
        uint64_t start = at_least(leg->start, from);
        uint64_t end = at_most(leg->end, to);
        if (leg->doings)
            doings_split(leg->doings, start, end, explanation->clock, explanation->shares);
        else
            doings_split_halts(explanation->of_reader, start, end, explanation->shares);
    }
}

/*
 * While it is queued, it waits for whatever its reader does, from that thread's last rest on. Once it is read, a thread
 * explains it only while that works for it: see model/slowrequest.h.
 */
void explain_request(const struct explanation *explanation, uint64_t from)
{
    const struct suspect *suspect = explanation->suspect;
    const struct slow_request *request = &suspect->request;
    const struct array *reader = explanation->of_reader;
    uint64_t start = suspect->period.start;
    uint64_t end = suspect->period.end;
    if (!suspect->endpoint) {
        doings_split(reader, from, end, explanation->clock, explanation->shares);
        return;
    }
    uint64_t read_at = request_read_at(request);
    uint64_t rested_until = doings_last_rest(reader, start, read_at);
    bool is_dedicated = request->flags & REQUEST_HAD_ITS_THREAD && doings_last_rest(reader, read_at, end) == read_at;
    uint64_t left_at = is_dedicated ? end : request_left_at(request);
    uint64_t resumed_at = at_least(request_resumed_at(request), left_at);
    const struct leg legs[] = {{start, rested_until, NULL},
                               {rested_until, left_at, reader},
                               {left_at, resumed_at, NULL},
                               {resumed_at, end, explanation->of_writer}};
    const size_t leg_count = sizeof(legs) / sizeof(*legs);

    const struct suspect *calls[MAX_CALLS];
    for (size_t i = 0, count = find_calls(explanation, calls); i < count; i++) {
        const struct period *call = &calls[i]->period;
        split_legs(explanation, legs, leg_count, from, call->start);
        cause_shares_add(explanation->shares,
                         (struct cause_share){CAUSE_UPSTREAM, NULL,
                                              upstream_of(explanation->threads, calls[i]->endpoint),
                                              at_least(from, call->start), period_overlap(call, from, end), false});
        from = at_least(from, call->end);
    }
    split_legs(explanation, legs, leg_count, from, end);
}
