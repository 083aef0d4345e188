#include "machine.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define WINDOW_NS (1ULL << WINDOW_BITS)
#define WINDOWS_PER_EPOCH (1U << (EPOCH_BITS - WINDOW_BITS))
/* On each CPU, about 120,000 softirqs and 15,000 waits a second */
#define SOFTIRQS_PER_WINDOW 1024
#define WAITS_PER_WINDOW 128
#define SOFTIRQ_NS 2000
#define WAIT_NS 3000

struct busy_cpu {
    uint32_t shift;
    uint32_t draw_credit;
    uint64_t tick_credit;
    uint64_t carried_ns[SAMPLER_COUNT];
    unsigned turn;
};

static void *zeroed(size_t size)
{
    void *memory = aligned_alloc(64, (size + 63) / 64 * 64);
    if (!memory)
        errx(EXIT_FAILURE, "Out of memory.");
    return memset(memory, 0, size);
}

void machine_init(struct machine *machine, const struct ring_options *options)
{
    unsigned count = machine->cpu_count;
    unsigned block_count = logs_block_count(count, count, false);
    struct collector *collector = machine->collector;
    collector->program =
        (struct program){.cpu_count = count,
                         .cpus = zeroed(count * sizeof(struct cpu_state)),
                         .logs = {zeroed(sizeof(struct block_pool)),
                                  zeroed(sizeof(struct entry) * BLOCK_ENTRIES * block_count), block_count},
                         .has_wait_stacks = true};
    logs_give_all_blocks(&collector->program.logs);
    collector->rings = (struct rings){*options, zeroed(count * sizeof(struct ring)), .count = count};
    for (unsigned cpu = 0; cpu < count; cpu++) {
        struct perf_event_mmap_page *page = zeroed(sizeof(*page) + rings_share(count));
        page->data_offset = sizeof(*page);
        page->data_size = rings_share(count);
        collector->rings.by_cpu[cpu].page = page;
        collector->program.cpus[cpu].is_recorded = true;
        collector->program.cpus[cpu].ring_use.allowed_bytes = room_for_dumps(page->data_size);
    }
    if (!collector_prepare(collector))
        errx(EXIT_FAILURE, "Out of memory.");
    machine->cpus = zeroed(count * sizeof(*machine->cpus));
    machine->stacks = zeroed(STACK_COUNT * sizeof(*machine->stacks));
    take_stacks(machine->stacks);
}

int32_t machine_tid(const struct machine *machine, unsigned cpu, unsigned thread)
{
    static int32_t pid;
    pid = pid ? pid : getpid();
    return pid + (int32_t)(cpu * machine->threads_per_cpu + thread);
}

static struct identity identity_of(const struct machine *machine, unsigned cpu, unsigned thread)
{
    return (struct identity){1, .pid = machine_tid(machine, 0, 0), .tid = machine_tid(machine, cpu, thread),
                             .flags = IS_ANNOUNCED};
}

static void put(struct perf_event_mmap_page *page, const void *bytes, size_t size)
{
    char *data = (char *)page + page->data_offset;
    size_t at = page->data_head % page->data_size;
    size_t first = size < page->data_size - at ? size : page->data_size - at;
    memcpy(data + at, bytes, first);
    memcpy(data, (const char *)bytes + first, size - first);
    page->data_head += size;
}

/* In the layout of RING_SAMPLE_TYPE. Returns false if the ring is full. */
static bool send_sample(struct machine *machine, unsigned cpu, struct stacked_interval *interval, uint32_t payload_size)
{
    const struct rings *rings = &machine->collector->rings;
    struct perf_event_mmap_page *page = rings->by_cpu[cpu].page;
    const struct taken_stack *stack = &machine->stacks[random() % STACK_COUNT];
    interval->dump =
        plan_dump(&machine->collector->program.cpus[cpu].ring_use, stack->depth, rings->options.stack_size);
    interval->dump.tick_shift = payload_size == sizeof(interval->dump) ? machine->cpus[cpu].shift : 0;
    uint64_t dump_bytes = dump_size(interval->dump.size_class, rings->options.stack_size);
    struct {
        struct perf_event_header header;
        uint64_t address;
        int32_t ids[2];
        uint64_t time;
        uint64_t period;
        uint64_t chain_size;
        uint64_t chain[1 + KERNEL_FRAME_COUNT + 2];
    } start = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0},
               *machine->kernel_frames,
               {interval->who.pid, interval->who.tid},
               interval->amounts.end,
               1,
               sizeof(start.chain) / WORD,
               {PERF_CONTEXT_KERNEL, [1 + KERNEL_FRAME_COUNT] = PERF_CONTEXT_USER, stack->address}};
    memcpy(start.chain + 1, machine->kernel_frames, sizeof(machine->kernel_frames));
    start.header.size = (uint16_t)(sizeof(start) + WORD + payload_size + WORD + sizeof(stack->registers) +
                                   (dump_bytes ? dump_bytes + 2 * WORD : 0));
    if (page->data_head + start.header.size - page->data_tail >= page->data_size)
        return false;

    put(page, &start, sizeof(start));
    put(page, &(uint32_t){payload_size + sizeof(uint32_t)}, sizeof(uint32_t));
    put(page, interval, payload_size);
    put(page, &(uint32_t){0}, sizeof(uint32_t));
    put(page, &(uint64_t){PERF_SAMPLE_REGS_ABI_64}, WORD);
    put(page, stack->registers, sizeof(stack->registers));
    if (dump_bytes) {
        put(page, &dump_bytes, WORD);
        put(page, stack->bytes, dump_bytes);
        put(page, &dump_bytes, WORD);
    }
    machine->dump_bytes += dump_bytes;
    return true;
}

static void count_softirqs(struct machine *machine, const struct amounts *amounts, uint64_t count)
{
    if (amounts->type == ENTRY_SOFTIRQ) {
        machine->softirq_count += count;
        machine->softirq_ns += amounts->ns;
    }
}

/* Intervals of one length, one after the other */
static struct amounts amounts_of(enum entry_type type, uint64_t start, uint32_t count)
{
    uint64_t ns = (uint64_t)count * (type == ENTRY_SOFTIRQ ? SOFTIRQ_NS : WAIT_NS);
    return (struct amounts){type == ENTRY_SOFTIRQ ? NET_RX : 0, start, start + ns, ns, .own_ns = ns, .type = type};
}

/* Returns its end. */
static uint64_t add_sum(struct machine *machine, unsigned cpu, unsigned thread, enum entry_type type, uint64_t start,
                        uint32_t count)
{
    const struct program *program = &machine->collector->program;
    struct cpu_state *state = &program->cpus[cpu];
    const struct amounts amounts = amounts_of(type, start, count);
    count_softirqs(machine, &amounts, count);
    machine->sum_count++;
    machine->cpus[cpu].carried_ns[type] += amounts.ns;
    uint64_t position = log_reserve(&state->log, program->logs.pool, 1);
    if (position == NO_POSITION) {
        state->lost_entries++;
        return amounts.end;
    }
    struct entry *entry = logs_entry(&program->logs, &state->log, position);
    entry->window = (amounts.end >> WINDOW_BITS) + 1;
    entry->who = identity_of(machine, cpu, thread);
    entry->amounts = amounts;
    entry->min_ns = entry->max_ns = amounts.ns / count;
    entry->max_at = start;
    entry->count = count;
    entry->histogram[histogram_bucket(entry->max_ns)] = type == ENTRY_SOFTIRQ ? (uint16_t)count : 0;
    return amounts.end;
}

/* Returns its end. */
static uint64_t draw(struct machine *machine, unsigned cpu, unsigned thread, enum entry_type type, uint64_t start)
{
    uint64_t *carried_ns = &machine->cpus[cpu].carried_ns[type];
    struct stacked_interval interval = {.who = identity_of(machine, cpu, thread),
                                        .amounts = amounts_of(type, start, 1),
                                        .carried_ns = *carried_ns,
                                        .choice = IS_DRAWN};
    if (!send_sample(machine, cpu, &interval, sizeof(interval)))
        return add_sum(machine, cpu, thread, type, start, 1);
    *carried_ns = 0;
    machine->drawn_count++;
    count_softirqs(machine, &interval.amounts, 1);
    return interval.amounts.end;
}

/* The threads take turns. */
static void run_cpu(struct machine *machine, unsigned cpu, uint64_t start)
{
    struct busy_cpu *busy = &machine->cpus[cpu];
    unsigned threads = machine->threads_per_cpu;
    if (start % (1ULL << EPOCH_BITS) == 0)
        busy->shift = machine->collector->program.cpus[cpu].stack_shift;
    for (unsigned i = 0; i < threads; i++) {
        unsigned thread = (busy->turn + i) % threads;
        uint64_t time = start + i * (WINDOW_NS / threads) + (uint64_t)random() % 1000;
        time = add_sum(machine, cpu, thread, ENTRY_TIMES, time, WAITS_PER_WINDOW / threads);
        time = add_sum(machine, cpu, thread, ENTRY_SOFTIRQ, time, SOFTIRQS_PER_WINDOW / threads);
        busy->draw_credit += scaled_budget(DRAW_BUDGET, busy->shift);
        for (; busy->draw_credit >= WINDOWS_PER_EPOCH * threads; busy->draw_credit -= WINDOWS_PER_EPOCH * threads)
            time = draw(machine, cpu, thread, ENTRY_SOFTIRQ, draw(machine, cpu, thread, ENTRY_TIMES, time));
        uint64_t period = ring_clock_period(&machine->collector->rings.options) << busy->shift;
        for (busy->tick_credit += WINDOW_NS / threads; busy->tick_credit >= period; busy->tick_credit -= period) {
            struct stacked_interval tick = {.who = identity_of(machine, cpu, thread), .amounts.end = ++time};
            machine->tick_count += send_sample(machine, cpu, &tick, sizeof(tick.dump));
        }
    }
    busy->turn = (unsigned)random();
}

void machine_run_window(struct machine *machine, uint64_t start)
{
    for (unsigned cpu = 0; cpu < machine->cpu_count; cpu++)
        run_cpu(machine, cpu, start);
}
