#include "model/cpuholders.h"

#include "model/schedulerwaits.h"

#define KEPT_SWITCHES 256

struct cpu_switches {
    uint64_t cpu;
    uint64_t count;
    struct context_switch {
        uint64_t time;
        const struct thread *previous;
        const struct thread *next;
    } latest[KEPT_SWITCHES];
};

void cpu_holders_note_switch(struct threads *threads, const struct offcpu_place *place, const struct thread *previous,
                             const struct thread *next)
{
    if (!threads->sink.take || place->cpu == OFFCPU_UNKNOWN_CPU || threads_scope(threads) != OFFCPU_SCOPE_CPU)
        return;
    struct cpu_switches *cpu = TABLE_OBTAIN(&threads->switches, struct cpu_switches, &(uint64_t){place->cpu});
    threads->out_of_memory |= !cpu;
    if (cpu)
        cpu->latest[cpu->count++ % KEPT_SWITCHES] = (struct context_switch){place->time, previous, next};
}

static void add_holder(struct cpu_holders *holders, const struct thread *thread, uint64_t ns)
{
    size_t i = 0;
    while (i < holders->count && holders->items[i].thread != thread)
        i++;
    if (i == holders->count && i < MAX_HOLDERS)
        holders->items[holders->count++] = (struct cpu_holder){thread, 0};
    if (i < MAX_HOLDERS)
        holders->items[i].ns += ns;
}

bool cpu_holders_find(const struct threads *threads, const struct span *wait, struct cpu_holders *holders)
{
    const struct cpu_switches *cpu = table_find(&threads->switches, &(uint64_t){wait->place.cpu});
    holders->count = holders->idle_ns = 0;
    uint64_t end = wait->end;
    for (uint64_t i = 2; cpu && i <= cpu->count && i <= KEPT_SWITCHES && end > wait->place.time; i++) {
        const struct context_switch *in = &cpu->latest[(cpu->count - i) % KEPT_SWITCHES];
        const struct context_switch *out = &cpu->latest[(cpu->count - i + 1) % KEPT_SWITCHES];
        uint64_t start = in->time > wait->place.time ? in->time : wait->place.time;
        /* A switch is missing, or a record out of order. */
        if (in->next != out->previous || out->time != end || start > end)
            break;
        if (in->next->tid > 0)
            add_holder(holders, in->next, end - start);
        else if (!threads->has_outsiders)
            holders->idle_ns += end - start;
        end = start;
    }
    /* Nothing says when it came from another CPU. And only a quota makes it wait for one that is idle. */
    if (wait->thread->cpu != wait->place.cpu || holders->idle_ns >= LONGEST_WAKEUP_NS)
        holders->count = 0;
    return cpu;
}
