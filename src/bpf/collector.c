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
    *collector = (struct collector){.rings.options = {.frequency = options->frequency,
                                                      .stack_size = options->stack_size,
                                                      .omits_mappings = options->omits_mappings}};
    struct program *program = &collector->program;
    if (!program_load(program, &options->program, failure))
        return false;
    if (!(collector->log_ends = calloc(program->cpu_count, sizeof(uint64_t))))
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
    array_deinit(&collector->items);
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

struct item {
    struct collected collected;
    size_t order;
};

static bool add_item(struct collector *collector, struct collected collected)
{
    struct item *item = array_append(&collector->items, sizeof(*item));
    if (item)
        *item = (struct item){collected, collector->items.count};
    return item;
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

static bool gather(struct collector *collector, unsigned cpu, uint64_t horizon)
{
    uint64_t position = collector->program.cpus[cpu].tail;
    for (; position < collector->log_ends[cpu]; position++) {
        const struct entry *entry = entry_at(collector, cpu, position);
        if (!entry->window || entry->window > horizon >> WINDOW_BITS)
            break;
        const void *lock = entry->amounts.type == ENTRY_LOCK ? entry_at(collector, cpu, ++position) : NULL;
        if (!add_item(collector, (struct collected){entry, NULL, entry->amounts.end, cpu, lock}))
            return false;
    }
    collector->log_ends[cpu] = position;
    for (const struct perf_event_header *record; (record = ring_next_before(&collector->rings.by_cpu[cpu], horizon));) {
        if (!add_item(collector, (struct collected){NULL, record, ring_record_time(record), cpu, NULL}))
            return false;
    }
    return true;
}

/* A thread's last sum ends at the very time at which it is announced to have ended. */
static int compare_items(const void *first_item, const void *second_item)
{
    const struct item *first = first_item;
    const struct item *second = second_item;
    int order = COMPARE(first->collected.time, second->collected.time);
    return order ? order : COMPARE(first->order, second->order);
}

static void release(struct collector *collector, unsigned cpu)
{
    struct cpu_state *state = &collector->program.cpus[cpu];
    for (uint64_t position = state->tail; position < collector->log_ends[cpu]; position++)
        memset(entry_at(collector, cpu, position), 0, sizeof(struct entry));
    __atomic_store_n(&state->tail, collector->log_ends[cpu], __ATOMIC_RELEASE);
    ring_release(&collector->rings.by_cpu[cpu]);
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

    collector->items.count = 0;
    for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
        if (!gather(collector, cpu, horizon))
            return false;
    }
    array_sort(&collector->items, sizeof(struct item), compare_items);
    ARRAY_FOR_EACH (struct item, item, &collector->items) {
        /* A CPU that stalled can deliver late. */
        if (item->collected.time < collector->horizon)
            item->collected.time = collector->horizon;
        take(context, &item->collected);
    }
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        release(collector, cpu);
    collector->horizon = horizon;
    return true;
}
