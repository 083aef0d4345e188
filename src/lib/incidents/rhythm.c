#include "incidents/rhythm.h"

#include "base/saturate.h"
#include "model/slowrequest.h"

/* With fewer sleeps, nothing says what is usual. */
#define FEWEST_SLEEPS 100
#define TIMES_USUAL 20

static uint64_t short_ones_ns(const struct rhythm *rhythm)
{
    return saturating_difference(rhythm->covered_until - rhythm->first_sleep,
                                 saturating_sum(rhythm->idle_ns, rhythm->long_ns));
}

/* A sum does not say when its sleeps were. They take this long at the thread's usual pace; the rest may be a stall. */
static uint64_t usual_part_ns(const struct rhythm *rhythm, const struct idle_sleeps *sleeps)
{
    double pace = rhythm->idle_ns ? 1 + (double)short_ones_ns(rhythm) / (double)rhythm->idle_ns : INFINITY;
    return at_most(saturating_round((double)sleeps->ns * pace), sleeps->end - sleeps->start);
}

struct period rhythm_take(struct rhythm *rhythm, const struct idle_sleeps *sleeps)
{
    uint64_t usual_ns = usual_part_ns(rhythm, sleeps);
    uint64_t slept_at = sleeps->end - usual_ns;
    bool is_long = rhythm->sleep_count && sleeps->start > rhythm->covered_until &&
                   saturating_difference(slept_at, rhythm->woke_at) >= SHORTEST_INCIDENT_NS;
    const struct period stretch = {is_long ? rhythm->woke_at : slept_at, slept_at, 0};
    rhythm->long_ns += stretch.end - stretch.start;
    if (!rhythm->sleep_count)
        rhythm->first_sleep = sleeps->start;
    rhythm->covered_until = at_least(rhythm->covered_until, sleeps->end);
    rhythm->woke_at = at_least(rhythm->woke_at, sleeps->start + usual_ns);
    saturating_add(&rhythm->sleep_count, at_least(sleeps->count, 1));
    saturating_add(&rhythm->idle_ns, sleeps->ns);
    bool is_listening = sleeps->call == CALL_UNKNOWN || sleeps->call == CALL_POLL || sleeps->call == CALL_SOCKET;
    saturating_add(&rhythm->listening_ns, is_listening ? sleeps->ns : 0);
    return stretch;
}

uint64_t rhythm_usual_ns(const struct rhythm *rhythm)
{
    return short_ones_ns(rhythm) / at_least(rhythm->sleep_count, 1);
}

bool rhythm_is_broken_by(const struct rhythm *rhythm, uint64_t ns)
{
    /* A thread that spends most of its time in long ones is busy, not stalled. */
    bool is_rare = rhythm->long_ns < (rhythm->covered_until - rhythm->first_sleep) / 2;
    return ns >= SHORTEST_INCIDENT_NS && rhythm->sleep_count >= FEWEST_SLEEPS && is_rare &&
           rhythm->listening_ns > rhythm->idle_ns / 2 && ns / TIMES_USUAL >= rhythm_usual_ns(rhythm);
}
