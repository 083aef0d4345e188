#include "trace/throttles.h"

#include <errno.h>

/* The next tick ends a throttle. One that seems longer was idle, or its thread slept. */
#define LONGEST_TICK_NS 10000000

struct counter {
    uint64_t key;
    uint64_t since; /* 0 while it samples */
};

struct cpu {
    uint64_t key;
    size_t stopped_group;
};

static bool is_grouped_with_tracepoints(const struct catalog *catalog, const struct event_info *info)
{
    for (size_t i = 0; info->group && i < catalog->info_count; i++) {
        if (catalog->infos[i].group == info->group && catalog->infos[i].family)
            return true;
    }
    return false;
}

int throttles_note(struct throttles *throttles, const struct catalog *catalog, const struct offcpu_place *place,
                   size_t event, uint64_t counter_id, bool is_throttled)
{
    if (event >= catalog->info_count)
        return 0;
    const struct event_info *info = &catalog->infos[event];
    struct counter *counter = TABLE_OBTAIN(&throttles->counters, struct counter, &counter_id);
    struct cpu *cpu = TABLE_OBTAIN(&throttles->cpus, struct cpu, &(uint64_t){place->cpu});
    if (!counter || !cpu)
        return -ENOMEM;

    uint64_t ns = counter->since && place->time > counter->since ? place->time - counter->since : 0;
    if (ns > LONGEST_TICK_NS)
        ns = LONGEST_TICK_NS;
    counter->since = is_throttled ? place->time : 0;

    if (info->role == ROLE_CLOCK)
        throttles->clock_ns += ns;
    if (info->family) {
        throttles->tracepoint_ns += ns;
    } else if (is_grouped_with_tracepoints(catalog, info)) {
        throttles->group_ns += ns;
        cpu->stopped_group = is_throttled ? info->group : 0;
    }
    return 0;
}

void throttles_event(struct throttles *throttles, const struct event *event)
{
    if (!throttles->cpus.count || throttles->group_went_on || !event->info || !event->info->family)
        return;
    const struct cpu *cpu = table_find(&throttles->cpus, &(uint64_t){event->place.cpu});
    throttles->group_went_on = cpu && cpu->stopped_group && cpu->stopped_group == event->info->group;
}

uint64_t throttles_tracepoint_ns(const struct throttles *throttles)
{
    return throttles->tracepoint_ns + (throttles->group_went_on ? 0 : throttles->group_ns);
}
