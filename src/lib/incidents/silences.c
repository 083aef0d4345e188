#include "incidents/silences.h"

#include "base/saturate.h"

#define FEWEST_ANSWERS 20
#define SHORTEST_SILENCE_NS 100000000
#define TIMES_LONGEST 4
#define MEMORY_NS UINT64_C(600000000000)
#define FEWEST_PILED_UP 3

void answers_take(struct answers *answers, uint64_t last, uint64_t count, uint64_t longest_ns)
{
    saturating_add(&answers->count, count);
    answers->latest = at_least(answers->latest, last);
    if (saturating_difference(last, answers->longest_at) > MEMORY_NS)
        answers->longest_ns = 0;
    if (longest_ns >= answers->longest_ns / 2) {
        answers->longest_ns = at_least(answers->longest_ns, longest_ns);
        answers->longest_at = last;
    }
}

struct silence answers_silence(const struct answers *answers, uint64_t time)
{
    uint64_t ns = saturating_difference(time, answers->latest);
    bool is_silent =
        answers->count >= FEWEST_ANSWERS && ns >= SHORTEST_SILENCE_NS && ns / TIMES_LONGEST >= answers->longest_ns;
    return is_silent ? (struct silence){{answers->latest, time, 0}, 0} : (struct silence){{0}, 0};
}

bool silence_holds(const struct silence *silence, const struct period *request)
{
    return period_overlap(&silence->period, request->start, request->end) > (request->end - request->start) / 2;
}

void silence_take(struct silence *silence, const struct period *request)
{
    bool is_late = request->start >= saturating_sum(silence->period.start, SHORTEST_SILENCE_NS);
    bool waits_to_end = saturating_sum(request->end, (request->end - request->start) / 4) >= silence->period.end;
    silence->piled_up += silence_holds(silence, request) && is_late && waits_to_end;
}

bool silence_is_outage(const struct silence *silence)
{
    return silence->piled_up >= FEWEST_PILED_UP;
}
