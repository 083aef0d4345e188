#include "bpf/collector.h"

#include <stdlib.h>

/* Covers the time that a CPU's store takes to be seen, and a record's way from its timestamp into the ring. */
#define GRACE_NS 1000000
#define IDLE_CHECKS 20000
/* No program is waited for longer than this, lest the logs fill up. */
#define MAX_DELAY_NS 200000000

struct drained_cpu {
    uint64_t log_end;
    uint32_t cut_dumps; /* as far as they have been counted */
};

bool collector_prepare(struct collector *collector)
{
    collector->stack_rate.budget_ns = machine_stack_budget_ns(collector->rings.options.frequency);
    return (collector->drained = calloc(collector->program.cpu_count, sizeof(*collector->drained))) &&
           (collector->room = malloc(sizeof(*collector->room)));
}

bool collector_open(struct collector *collector, const struct collector_options *options, struct failure *failure)
{
    *collector =
        (struct collector){.rings.options = {.frequency = options->frequency, .stack_size = options->stack_size}};
    struct program *program = &collector->program;
    struct program_options program_options = options->program;
    program_options.settings.stack_size = options->stack_size;
    program_options.settings.tick_ns = 1000000000 / options->frequency;
    if (!program_load(program, &program_options, failure))
        return false;
    if (!collector_prepare(collector))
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
    free(collector->drained);
    free(collector->room);
    time_order_deinit(&collector->order);
}

/* Whether the CPU was seen outside the programs. Then the entries before its `log_end` are whole. */
static bool await_programs(struct collector *collector, unsigned cpu)
{
    const struct cpu_state *state = &collector->program.cpus[cpu];
    collector->drained[cpu].log_end = __atomic_load_n(&state->log.head, __ATOMIC_ACQUIRE);
    for (int i = 0; i < IDLE_CHECKS; i++) {
        if (__atomic_load_n(&state->depth, __ATOMIC_ACQUIRE) <= 0)
            return true;
    }
    return false;
}

static struct entry *entry_at(const struct collector *collector, unsigned cpu, uint64_t position)
{
    return logs_entry(&collector->program.logs, &collector->program.cpus[cpu].log, position);
}

/*
 * An interrupt that nests in a program can put a later window ahead of that program's entry, which would then be
 * delivered late. Returns the horizon that keeps that entry's whole window back.
 */
static uint64_t horizon_in_order(const struct collector *collector, unsigned cpu, uint64_t horizon)
{
    uint64_t last_window = horizon >> WINDOW_BITS;
    bool is_held = false;
    for (uint64_t position = collector->program.cpus[cpu].log.tail; position < collector->drained[cpu].log_end;
         position++) {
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
    uint64_t position = collector->program.cpus[cpu].log.tail;
    while (position < collector->drained[cpu].log_end) {
        const struct entry *entry = entry_at(collector, cpu, position);
        if (!entry->window || entry->window > horizon >> WINDOW_BITS)
            break;
        if (!time_order_add(&collector->order, (struct timed_item){entry->amounts.end, (uint32_t)position, cpu, false}))
            return false;
        position += 1 + (entry->amounts.type == ENTRY_LOCK);
    }
    collector->drained[cpu].log_end = position;
    for (uint64_t time; ring_next_before(&collector->rings.by_cpu[cpu], horizon, &position, &time);) {
        if (!time_order_add(&collector->order, (struct timed_item){time, (uint32_t)position, cpu, true}))
            return false;
    }
    return true;
}

static bool is_announcement(enum entry_type type)
{
    return type >= ENTRY_FORKED && type <= ENTRY_RENAMED;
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
        /* A higher shift would not thin the ticks that this one has spared. */
        if (collected.sample && (sample.ticks != 1 || !collector->stack_rate.shift))
            collector->stack_rate.spent_ns += stack_cost_ns(sample.stack.size);
    } else {
        collected.entry = entry_at(collector, item->cpu, item->position);
        if (collected.entry->amounts.type == ENTRY_LOCK)
            collected.lock = (const void *)entry_at(collector, item->cpu, item->position + 1);
    }
    collector->is_calm &= !collected.record && !(collected.entry && is_announcement(collected.entry->amounts.type));
    take(context, &collected);
}

bool collector_is_pressed(const struct collector *collector)
{
    const struct program *program = &collector->program;
    bool is_half_full = logs_free_blocks(&program->logs) < program->logs.block_count / 2;
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++) {
        const struct cpu_state *state = &program->cpus[cpu];
        const struct ring_use *use = &state->ring_use;
        is_half_full |= state->log.head - state->log.tail > LOG_SIZE / 2 ||
                        (use->allowed_bytes && use->sent_bytes - use->released_bytes > use->allowed_bytes / 2);
    }
    return is_half_full;
}

static void release(struct collector *collector, unsigned cpu)
{
    struct cpu_state *state = &collector->program.cpus[cpu];
    logs_release(&collector->program.logs, &state->log, collector->drained[cpu].log_end);
    collector->is_calm &= state->log.head - state->log.tail <= MAX_CALM_ITEMS;
    ring_release(&collector->rings.by_cpu[cpu], &state->ring_use);
}

static void steer_samplers(struct collector *collector)
{
    struct stack_rate *rate = &collector->stack_rate;
    const struct program *program = &collector->program;
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++) {
        uint32_t cut_dumps = __atomic_load_n(&program->cpus[cpu].ring_use.cut_dumps, __ATOMIC_RELAXED);
        rate->cut_dumps += cut_dumps - collector->drained[cpu].cut_dumps;
        collector->drained[cpu].cut_dumps = cut_dumps;
    }
    uint32_t shift = rate->shift;
    stack_rate_review(rate, collector->horizon);
    for (unsigned cpu = 0; rate->shift != shift && cpu < program->cpu_count; cpu++)
        __atomic_store_n(&program->cpus[cpu].stack_shift, rate->shift, __ATOMIC_RELAXED);
}

uint64_t collector_final_at(uint64_t time)
{
    return (((time >> WINDOW_BITS) + 1) << WINDOW_BITS) + GRACE_NS;
}

bool collector_drain(struct collector *collector, uint64_t now, void (*take)(void *context, const struct collected *),
                     void *context)
{
    unsigned cpu_count = collector->program.cpu_count;
    rings_follow_hotplug(&collector->rings, &collector->program);
    bool is_final = true;
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        is_final &= await_programs(collector, cpu);
    uint64_t horizon = (now - (is_final ? GRACE_NS : MAX_DELAY_NS)) >> WINDOW_BITS << WINDOW_BITS;
    for (unsigned cpu = 0; cpu < cpu_count && horizon > collector->horizon; cpu++)
        horizon = horizon_in_order(collector, cpu, horizon);
    if (horizon <= collector->horizon)
        return true;

    collector->is_pressed = collector_is_pressed(collector);
    collector->order.items.count = 0;
    for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
        if (!gather(collector, (uint16_t)cpu, horizon))
            return false;
    }
    if (!time_order_sort(&collector->order))
        return false;
    collector->is_calm = collector->order.items.count <= MAX_CALM_ITEMS;
    ARRAY_FOR_EACH (const struct timed_item, item, &collector->order.items)
        pass_on(collector, item, take, context);
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        release(collector, cpu);
    collector->horizon = horizon;
    steer_samplers(collector);
    return true;
}
