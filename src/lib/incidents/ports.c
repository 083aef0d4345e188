#include "incidents/ports.h"

#include "base/saturate.h"
#include "base/statistics.h"
#include "model/histogram.h"

/* With fewer requests, nothing says what is usual. */
#define FEWEST_FOR_MEDIAN 20
/* These two are times the power of two below the median. The first makes 3 to 6 times the median. */
#define TIMES_USUAL 6
/* Of polls that wait for random events, about one in 65,000 is that long, at most. */
#define TIMES_USUAL_POLL 32
/* A proxy can have thousands under way. */
#define MAX_LOOKED_AT_CALLS 256

static bool note_silence(struct port *port, uint64_t time)
{
    const struct silence silence = answers_silence(&port->answers, time);
    struct silence *kept = silence.period.end ? array_append(&port->silences, sizeof(*kept)) : NULL;
    if (kept)
        *kept = silence;
    return kept || !silence.period.end;
}

bool port_take(struct port *port, const struct span *span)
{
    const struct request_details *details = span->requests;
    const struct sum_details *sum = span->sum;
    if (!span->count)
        return true;
    if (details->slow || !sum->bucket_count)
        port->counts[bit_count(span->net_ns)]++;
    for (size_t i = 0; !details->slow && i < sum->bucket_count; i++)
        port->counts[bit_count((uint64_t)histogram_floor(sum->buckets[i].bucket) << details->shift)] +=
            sum->buckets[i].count;
    bool is_noted = note_silence(port, details->slow ? span->end : span->place.time);
    answers_take(&port->answers, span->end, span->count, details->slow ? span->net_ns : sum->max_ns);
    return is_noted;
}

/* 0 if nothing says what is usual */
static uint64_t times_usual(const struct port *port, double factor)
{
    uint64_t count = 0;
    for (size_t bits = 0; bits < LENGTH_CLASSES; bits++)
        count += port->counts[bits];
    size_t bits = 0;
    for (uint64_t below = 0; bits < LENGTH_CLASSES - 1 && (below += port->counts[bits]) < (count + 1) / 2;)
        bits++;
    return count < FEWEST_FOR_MEDIAN || !bits ? 0 : saturating_round(factor * (double)(UINT64_C(1) << (bits - 1)));
}

/* The latest that it overlaps and that holds it */
static struct silence *silence_of(const struct port *port, const struct suspect *suspect)
{
    PERIODS_FOR_EACH(struct silence, silence, &port->silences, suspect->period.start, suspect->period.end)
    {
        if (silence_holds(silence, &suspect->period))
            return silence;
    }
    return NULL;
}

static void mark_outages(const struct port *port, struct suspect *first, const struct suspect *end)
{
    for (const struct suspect *suspect = first; suspect < end; suspect++) {
        struct silence *silence = request_was_parked(&suspect->request) ? silence_of(port, suspect) : NULL;
        if (silence)
            silence_take(silence, &suspect->period);
    }
    for (struct suspect *suspect = first; suspect < end; suspect++) {
        const struct silence *silence = silence_of(port, suspect);
        suspect->request.flags |= silence && silence_is_outage(silence) ? REQUEST_IS_UNUSUAL : 0;
    }
}

/* Of those that may be long polls, and are at least that long */
static bool is_one_mostly_open(const struct suspect *first, const struct suspect *end, uint64_t least_ns,
                               struct period recording)
{
    uint64_t covered_ns = 0;
    uint64_t reach = 0;
    for (const struct suspect *suspect = first; suspect < end; suspect++) {
        if (!suspect->is_slow || !request_may_be_long_poll(&suspect->request) || suspect->request.ns < least_ns)
            continue;
        covered_ns += period_overlap(&suspect->period, reach, UINT64_MAX);
        reach = at_least(reach, suspect->period.end);
    }
    return covered_ns > saturating_difference(recording.end, recording.start) / 2;
}

/* A port that mostly has a parked request open is meant to, unless that one is far longer than its others. */
static void dismiss_long_polls(struct port *port, struct suspect *first, const struct suspect *end,
                               struct period recording)
{
    if (!is_one_mostly_open(first, end, 0, recording))
        return;
    uint64_t outlier_ns = times_usual(port, TIMES_USUAL_POLL);
    if (is_one_mostly_open(first, end, outlier_ns, recording))
        outlier_ns = UINT64_MAX;
    for (struct suspect *suspect = first; suspect < end; suspect++) {
        if (!request_may_be_long_poll(&suspect->request))
            continue;
        port->counts[bit_count(suspect->request.ns)] -= !request_is_unanswered(&suspect->request);
        suspect->is_slow &= suspect->request.ns >= outlier_ns || silence_of(port, suspect);
    }
}

bool has_long_call(const struct array *calls, size_t item_size, const struct period *request)
{
    uint64_t half_ns = (request->end - request->start) / 2;
    const struct period *call = NULL;
    for (size_t i = 0; i < MAX_LOOKED_AT_CALLS; i++) {
        call = periods_find(calls, item_size, request->start, request->start + half_ns, call);
        if (!call || call->start < request->start)
            return false;
        if (period_overlap(call, request->start, request->end) > half_ns)
            return true;
    }
    return false;
}

/* Parked bytes without an answer may need none. */
static bool is_request(const struct suspect *suspect, const struct array *calls)
{
    const struct slow_request *request = &suspect->request;
    return !request_is_unanswered(request) || !request_was_parked(request) ||
           (request->flags & REQUEST_IS_UNUSUAL && request->ns >= SHORTEST_LONG_POLL_NS) ||
           has_long_call(calls, sizeof(struct suspect), &suspect->period);
}

bool port_judge(struct port *port, struct suspect *first, const struct suspect *end, const struct array *calls,
                struct period recording)
{
    bool is_noted = note_silence(port, recording.end);
    periods_sort(&port->silences, sizeof(struct silence));
    mark_outages(port, first, end);
    for (struct suspect *suspect = first; suspect < end; suspect++)
        suspect->is_slow = is_request(suspect, calls);
    dismiss_long_polls(port, first, end, recording);
    uint64_t threshold_ns = times_usual(port, TIMES_USUAL);
    for (struct suspect *suspect = first; suspect < end; suspect++)
        suspect->is_slow &= suspect->request.ns >= threshold_ns;
    return is_noted;
}
