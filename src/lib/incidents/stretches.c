#include "incidents/stretches.h"

#include "base/saturate.h"

/* With fewer sleeps, nothing says what is usual. */
#define FEWEST_SLEEPS 100
#define TIMES_USUAL 20

struct rhythm {
    uint64_t index;
    uint64_t first_sleep;
    uint64_t covered_until; /* by the spans of its sleeps */
    uint64_t woke_at;
    uint64_t sleep_count;
    uint64_t idle_ns;
    uint64_t listening_ns; /* of that: it waited for input, as a server does and a background thread does not */
    uint64_t long_ns;
    bool serves_tcp;
};

void stretches_deinit(struct stretches *stretches)
{
    table_deinit(&stretches->by_thread);
    array_deinit(&stretches->long_ones);
}

static struct rhythm *rhythm_of(struct stretches *stretches, const struct thread *thread)
{
    struct rhythm *rhythm = TABLE_OBTAIN(&stretches->by_thread, struct rhythm, &(uint64_t){thread->index});
    stretches->out_of_memory |= !rhythm;
    return rhythm;
}

void stretches_leave_out(struct stretches *stretches, const struct thread *thread)
{
    struct rhythm *rhythm = rhythm_of(stretches, thread);
    if (rhythm)
        rhythm->serves_tcp = true;
}

bool stretches_is_left_out(const struct stretches *stretches, const struct thread *thread)
{
    const struct rhythm *rhythm = table_find(&stretches->by_thread, &(uint64_t){thread->index});
    return rhythm && rhythm->serves_tcp;
}

static uint64_t short_ones_ns(const struct rhythm *rhythm)
{
    return saturating_difference(rhythm->covered_until - rhythm->first_sleep,
                                 saturating_sum(rhythm->idle_ns, rhythm->long_ns));
}

/* A sum does not say when its sleeps were. They take this long at the thread's usual pace; the rest may be a stall. */
static uint64_t usual_part_ns(const struct rhythm *rhythm, const struct span *span)
{
    double pace = rhythm->idle_ns ? 1 + (double)short_ones_ns(rhythm) / (double)rhythm->idle_ns : INFINITY;
    return at_most(saturating_round((double)span->net_ns * pace), span->end - span->place.time);
}

void stretches_take_sleep(struct stretches *stretches, const struct span *span)
{
    struct rhythm *rhythm =
        span->thread->tid > 0 && !span->thread->serves_interrupts ? rhythm_of(stretches, span->thread) : NULL;
    if (!rhythm || rhythm->serves_tcp)
        return;
    uint64_t usual_ns = usual_part_ns(rhythm, span);
    uint64_t slept_at = span->end - usual_ns;
    bool is_long = rhythm->sleep_count && span->place.time > rhythm->covered_until &&
                   saturating_difference(slept_at, rhythm->woke_at) >= SHORTEST_INCIDENT_NS;
    struct long_stretch *stretch = is_long ? array_append(&stretches->long_ones, sizeof(*stretch)) : NULL;
    stretches->out_of_memory |= is_long && !stretch;
    if (stretch) {
        *stretch = (struct long_stretch){span->thread, rhythm->woke_at, slept_at, 0};
        rhythm->long_ns += slept_at - rhythm->woke_at;
    }
    if (!rhythm->sleep_count)
        rhythm->first_sleep = span->place.time;
    rhythm->covered_until = at_least(rhythm->covered_until, span->end);
    rhythm->woke_at = at_least(rhythm->woke_at, span->place.time + usual_ns);
    saturating_add(&rhythm->sleep_count, at_least(span->count, 1));
    saturating_add(&rhythm->idle_ns, span->net_ns);
    bool is_listening = span->call == CALL_UNKNOWN || span->call == CALL_POLL || span->call == CALL_SOCKET;
    saturating_add(&rhythm->listening_ns, is_listening ? span->net_ns : 0);
}

void stretches_list(const struct stretches *stretches, void (*take)(void *context, const struct long_stretch *stretch),
                    void *context)
{
    ARRAY_FOR_EACH (struct long_stretch, stretch, &stretches->long_ones) {
        const struct rhythm *rhythm = table_find(&stretches->by_thread, &(uint64_t){stretch->thread->index});
        stretch->usual_ns = short_ones_ns(rhythm) / rhythm->sleep_count;
        /* A thread that spends most of its time in long ones is busy, not stalled. */
        bool is_rare = rhythm->long_ns < (rhythm->covered_until - rhythm->first_sleep) / 2;
        if (!rhythm->serves_tcp && rhythm->sleep_count >= FEWEST_SLEEPS && is_rare &&
            rhythm->listening_ns > rhythm->idle_ns / 2 &&
            (stretch->end - stretch->start) / TIMES_USUAL >= stretch->usual_ns)
            take(context, stretch);
    }
}
