#include "flight/schedule.h"

#include "base/saturate.h"

#define SECOND_NS UINT64_C(1000000000)
#define PROBE_INTERVAL_NS (UINT64_C(1) << PROBE_INTERVAL_BITS)
/* A file has this much before its first slowness, and after its last. */
#define MARGIN_NS SECOND_NS
#define MAX_DELAY_NS (5 * SECOND_NS)
#define CALM_NS (60 * SECOND_NS)
#define SAVES_AT_FULL_PACE 5
#define FIRST_PAUSE_NS (10 * SECOND_NS)
#define MAX_PAUSE_DOUBLINGS 6
/* So saving takes at most 5% of a CPU. */
#define REST_PER_CPU_NS 20

static uint64_t length_of(const struct slowness *slow)
{
    return slow->end - slow->start;
}

static bool is_saved(const struct schedule *schedule, const struct slowness *slow)
{
    return (slow->is_open ? slow->start + schedule->when_ns : slow->end) < schedule->saved_until;
}

void schedule_take(struct schedule *schedule, const struct slowness *slow)
{
    if (is_saved(schedule, slow))
        return;
    if (slow->end > schedule->latest_end + CALM_NS)
        schedule->longest_saved_ns = schedule->pauses_until = schedule->save_count = 0;
    schedule->latest_end = at_least(schedule->latest_end, slow->end);
    if (!schedule->worst.end) {
        if (slow->end < schedule->pauses_until && length_of(slow) < 2 * schedule->longest_saved_ns)
            return;
        schedule->since = slow->start;
        schedule->deadline = slow->end + MAX_DELAY_NS;
    }
    schedule->since = at_most(schedule->since, slow->start);
    /* The next probe tells whether it is still open. */
    schedule->settles_at =
        at_least(schedule->settles_at, slow->end + MARGIN_NS + (slow->is_open ? PROBE_INTERVAL_NS / 2 : 0));
    if (length_of(slow) >= length_of(&schedule->worst))
        schedule->worst = *slow;
}

bool schedule_is_due(const struct schedule *schedule, uint64_t now)
{
    return schedule->worst.end && now >= at_most(schedule->settles_at, schedule->deadline) &&
           now >= schedule->rests_until;
}

static uint64_t lead_ns(const struct schedule *schedule)
{
    return at_most(MARGIN_NS, schedule->last_ns / 4);
}

uint64_t schedule_window_start(const struct schedule *schedule, uint64_t now)
{
    uint64_t start = saturating_difference(now, schedule->last_ns);
    return schedule->worst.end ? at_most(start, saturating_difference(schedule->since, lead_ns(schedule))) : start;
}

uint64_t schedule_needed_from(const struct schedule *schedule, uint64_t now)
{
    uint64_t unnoticed_ns = schedule->when_ns ? schedule->when_ns + 2 * PROBE_INTERVAL_NS + lead_ns(schedule) : 0;
    return at_most(schedule_window_start(schedule, now), saturating_difference(now, unnoticed_ns));
}

void schedule_note_save(struct schedule *schedule, uint64_t end)
{
    schedule->saved_until = end;
    if (!schedule->worst.end)
        return;
    schedule->rests_until = end + at_most(MAX_DELAY_NS, schedule->last_ns / 2);
    schedule->longest_saved_ns = at_least(schedule->longest_saved_ns, length_of(&schedule->worst));
    schedule->save_count++;
    unsigned level = schedule_storm_level(schedule);
    if (level)
        schedule->pauses_until = end + (FIRST_PAUSE_NS << at_most(level - 1, MAX_PAUSE_DOUBLINGS));
    schedule->worst = (struct slowness){0};
    schedule->since = 0;
}

void schedule_note_cost(struct schedule *schedule, uint64_t cpu_ns)
{
    schedule->rests_until = at_least(schedule->rests_until, schedule->saved_until + REST_PER_CPU_NS * cpu_ns);
}

unsigned schedule_storm_level(const struct schedule *schedule)
{
    return (unsigned)saturating_difference(schedule->save_count, SAVES_AT_FULL_PACE - 1);
}
