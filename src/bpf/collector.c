#include "bpf/collector.h"

#include "os/input.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define KB ((size_t)1024)
#define SMALLEST_RING_SIZE (256 * KB)
#define LARGEST_RING_SIZE (64 * KB * KB)
/* A ring holds the clock's samples of a tenth of a second, and what a burst sends until the samplers have adapted. */
#define BURST_SAMPLES 800

/* Covers the time that a CPU's store takes to be seen, and a record's way from its timestamp into the ring. */
#define GRACE_NS 1000000
#define IDLE_CHECKS 20000
/* No program is waited for longer than this, lest the logs fill up. */
#define MAX_DELAY_NS 200000000

/* Many virtual machines could have hundreds of CPUs, each of which would take megabytes. */
static unsigned count_cpus(void)
{
    char list[4096];
    read_first_line("/sys/devices/system/cpu/online", list, sizeof(list));
    const char *last = list + strcspn(list, "\n");
    while (last > list && !strchr(",-", last[-1]))
        last--;
    int possible = *list ? 0 : libbpf_num_possible_cpus();
    return possible > 0 ? (unsigned)possible : (unsigned)strtoul(last, NULL, 10) + 1;
}

static void close_rings(struct collector *collector)
{
    for (unsigned cpu = 0; collector->rings && cpu < collector->program.cpu_count; cpu++)
        ring_close(&collector->rings[cpu]);
}

/* Returns 0 or an errno. */
static int try_rings(struct collector *collector)
{
    for (unsigned cpu = 0; cpu < collector->program.cpu_count; cpu++) {
        if (!ring_open(&collector->rings[cpu], cpu, &collector->ring_options, &collector->program) && errno != ENODEV) {
            int error = errno;
            close_rings(collector);
            return error;
        }
    }
    return collector->rings[collector->program.cpu_count - 1].page ? 0 : ENODEV;
}

static bool open_rings(struct collector *collector, struct failure *failure)
{
    struct ring_options *options = &collector->ring_options;
    size_t wanted = (options->frequency / 10 + BURST_SAMPLES) * (options->stack_size + KB);
    for (options->size = SMALLEST_RING_SIZE; options->size < wanted && options->size < LARGEST_RING_SIZE;)
        options->size *= 2;
    options->counts_cycles = true;
    for (int error; (error = try_rings(collector));) {
        if (error == ENOBUFS && options->size > SMALLEST_RING_SIZE) {
            options->size /= 2;
            collector->has_small_rings = true;
        } else if (error == ENOBUFS) {
            return fail(failure, "The limit on locked memory is too low. Raise ulimit -l, or grant CAP_IPC_LOCK.");
        } else if (options->counts_cycles) {
            options->counts_cycles = false;
        } else if (error == EACCES || error == EPERM) {
            return fail(failure, "No permission to open perf events. Run as root. With CAP_BPF and CAP_PERFMON, "
                                 "kernel.perf_event_paranoid must be 2 or less.");
        } else {
            return fail(failure, "The perf events cannot be opened: %s.%s", strerror(error),
                        error == EINVAL ? " Is -F above kernel.perf_event_max_sample_rate?" : "");
        }
    }
    return true;
}

bool collector_open(struct collector *collector, const struct collector_options *options, struct failure *failure)
{
    unsigned cpu_count = count_cpus();
    *collector = (struct collector){
        .ring_options = {.frequency = options->frequency,
                         .stack_size = options->stack_size,
                         .omits_mappings = options->omits_mappings},
        .rings = calloc(cpu_count, sizeof(struct ring)),
        .log_ends = calloc(cpu_count, sizeof(uint64_t)),
    };
    if (!collector->rings || !collector->log_ends)
        return fail(failure, "Out of memory.");
    ARRAY_FOR_EACH (const int, cpu, options->cpus) {
        if ((unsigned)*cpu >= cpu_count)
            return fail(failure, "CPU %d is not online.", *cpu);
    }
    if (!program_load(&collector->program, &options->program, cpu_count, failure))
        return false;
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        collector->program.cpus[cpu].is_recorded = !options->cpus->count;
    ARRAY_FOR_EACH (const int, cpu, options->cpus)
        collector->program.cpus[*cpu].is_recorded = true;
    return open_rings(collector, failure);
}

void collector_close(struct collector *collector)
{
    close_rings(collector);
    program_unload(&collector->program);
    free(collector->rings);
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
    return &collector->program.logs[(size_t)cpu * LOG_SIZE + position % LOG_SIZE];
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
    for (const struct perf_event_header *record; (record = ring_next_before(&collector->rings[cpu], horizon));) {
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
    ring_release(&collector->rings[cpu]);
}

bool collector_drain(struct collector *collector, uint64_t now, void (*take)(void *context, const struct collected *),
                     void *context)
{
    unsigned cpu_count = collector->program.cpu_count;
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
