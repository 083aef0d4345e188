#include "bpf/collector.h"

#include <stdlib.h>
#include <string.h>

/* Covers the time that a CPU's store takes to be seen, and a record's way from its timestamp into the ring. */
#define GRACE_NS 1000000
#define IDLE_CHECKS 20000
/* No program is waited for longer than this, lest the logs fill up. */
#define MAX_DELAY_NS 200000000

bool collector_open(struct collector *collector, const struct collector_options *options, struct failure *failure)
{
    *collector =
        (struct collector){.rings.options = {.frequency = options->frequency, .stack_size = options->stack_size}};
    struct program *program = &collector->program;
    struct program_options program_options = options->program;
    program_options.settings.stack_size = options->stack_size;
    if (!program_load(program, &program_options, failure))
        return false;
    if (!(collector->log_ends = calloc(program->cpu_count, sizeof(uint64_t))) ||
        !(collector->room = malloc(sizeof(*collector->room))))
        return fail(failure, "Out of memory.");
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++)
        program->cpus[cpu].is_recorded = !options->cpus->count;
    ARRAY_FOR_EACH (const int, cpu, options->cpus) {
        if ((unsigned)*cpu >= program->cpu_count)
            return fail(failure, "There is no CPU %d.", *cpu);
        program->cpus[*cpu].is_recorded = true;
    }
    return rings_open(&collector->rings, program, failure);
}

void collector_close(struct collector *collector)
{
    rings_close(&collector->rings);
    program_unload(&collector->program);
    free(collector->log_ends);
    free(collector->room);
    time_order_deinit(&collector->order);
}

/* Whether the CPU was seen outside the programs. Then the entries before its `log_ends` are whole. */
static bool await_programs(struct collector *collector, unsigned cpu)
{
    const struct cpu_state *state = &collector->program.cpus[cpu];
    collector->log_ends[cpu] = __atomic_load_n(&state->head, __ATOMIC_ACQUIRE);
    for (int i = 0; i < IDLE_CHECKS; i++) {
        if (__atomic_load_n(&state->depth, __ATOMIC_ACQUIRE) <= 0)
            return true;
    }
    return false;
}

static struct entry *entry_at(const struct collector *collector, unsigned cpu, uint64_t position)
{
    const struct program *program = &collector->program;
    return &program->logs[(size_t)(program->cpus[cpu].log - 1) * LOG_SIZE + position % LOG_SIZE];
}

/*
 * An interrupt that nests in a program can put a later window ahead of that program's entry, which would then be
 * delivered late. Returns the horizon that keeps that entry's whole window back.
 */
static uint64_t horizon_in_order(const struct collector *collector, unsigned cpu, uint64_t horizon)
{
    uint64_t last_window = horizon >> WINDOW_BITS;
    bool is_held = false;
    for (uint64_t position = collector->program.cpus[cpu].tail; position < collector->log_ends[cpu]; position++) {
        uint64_t window = entry_at(collector, cpu, position)->window;
        if (is_held && window && window <= last_window)
            last_window = window - 1;
        is_held |= window > horizon >> WINDOW_BITS;
    }
    return last_window << WINDOW_BITS;
}

/* A thread's last sum ends at the very time at which it is announced to have ended, so the order of adding counts. */
static bool gather(struct collector *collector, uint16_t cpu, uint64_t horizon)
{
    uint64_t position = collector->program.cpus[cpu].tail;
    while (position < collector->log_ends[cpu]) {
        const struct entry *entry = entry_at(collector, cpu, position);
        if (!entry->window || entry->window > horizon >> WINDOW_BITS)
            break;
        if (!time_order_add(&collector->order, (struct timed_item){entry->amounts.end, (uint32_t)position, cpu, false}))
            return false;
        position += 1 + (entry->amounts.type == ENTRY_LOCK);
    }
    collector->log_ends[cpu] = position;
    for (uint64_t time; ring_next_before(&collector->rings.by_cpu[cpu], horizon, &position, &time);) {
        if (!time_order_add(&collector->order, (struct timed_item){time, (uint32_t)position, cpu, true}))
            return false;
    }
    return true;
}

static void pass_on(struct collector *collector, const struct timed_item *item,
                    void (*take)(void *context, const struct collected *), void *context)
{
    /* A CPU that stalled can deliver late. */
    struct collected collected = {.time = item->time > collector->horizon ? item->time : collector->horizon,
                                  .cpu = item->cpu};
    struct ring_sample sample;
    if (item->is_in_ring) {
        collected.record = ring_read(&collector->rings.by_cpu[item->cpu], item->position, collector->room, &sample);
        collected.sample = collected.record ? NULL : &sample;
    } else {
        collected.entry = entry_at(collector, item->cpu, item->position);
        if (collected.entry->amounts.type == ENTRY_LOCK)
            collected.lock = (const void *)entry_at(collector, item->cpu, item->position + 1);
    }
    take(context, &collected);
}

static void release(struct collector *collector, unsigned cpu)
{
    struct cpu_state *state = &collector->program.cpus[cpu];
    for (uint64_t position = state->tail; position < collector->log_ends[cpu]; position++)
        memset(entry_at(collector, cpu, position), 0, sizeof(struct entry));
    __atomic_store_n(&state->tail, collector->log_ends[cpu], __ATOMIC_RELEASE);
    ring_release(&collector->rings.by_cpu[cpu], &state->ring_use);
}

bool collector_drain(struct collector *collector, uint64_t now, void (*take)(void *context, const struct collected *),
                     void *context)
{
    unsigned cpu_count = collector->program.cpu_count;
    program_attach_wanted_hooks(&collector->program);
    rings_follow_hotplug(&collector->rings, &collector->program);
    bool is_final = true;
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        is_final &= await_programs(collector, cpu);
    uint64_t horizon = (now - (is_final ? GRACE_NS : MAX_DELAY_NS)) >> WINDOW_BITS << WINDOW_BITS;
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        horizon = horizon_in_order(collector, cpu, horizon);
    if (horizon <= collector->horizon)
        return true;

    collector->order.items.count = 0;
    for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
        if (!gather(collector, (uint16_t)cpu, horizon))
            return false;
    }
    if (!time_order_sort(&collector->order))
        return false;
    ARRAY_FOR_EACH (const struct timed_item, item, &collector->order.items)
        pass_on(collector, item, take, context);
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        release(collector, cpu);
    collector->horizon = horizon;
    return true;
}
