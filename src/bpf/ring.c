#include "bpf/ring.h"

#include "bpf/program.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define CHAIN_SIZE_INDEX 5
#define LOSS_WORDS 5
#define THROTTLE_WORDS 6

static struct perf_event_attr event_of(uint32_t type, uint64_t config, const struct ring_options *options)
{
    return (struct perf_event_attr){
        .type = type,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_period = 1,
        .sample_type = RING_SAMPLE_TYPE,
        .sample_regs_user = USER_REGISTERS,
        .sample_stack_user = options->stack_size,
        .exclude_callchain_user = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

struct perf_event_attr ring_clock_event(const struct ring_options *options)
{
    struct perf_event_attr event = options->cycles_per_tick
                                       ? event_of(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, options)
                                       : event_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, options);
    event.freq = event.disabled = true;
    event.sample_freq = options->frequency;
    return event;
}

static int open_event(const struct perf_event_attr *event, unsigned cpu)
{
    return (int)syscall(SYS_perf_event_open, event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool map_ring(struct ring *ring, size_t size)
{
    void *memory = mmap(NULL, size + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->owner, 0);
    if (memory == MAP_FAILED && errno == EPERM)
        errno = ENOBUFS;
    return (ring->page = memory == MAP_FAILED ? NULL : memory);
}

static bool connect_output(struct ring *ring, unsigned cpu, const struct ring_options *options)
{
    struct perf_event_attr output = event_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, options);
    /* Unwinders find a binary's base by its first mapping, which holds no code. */
    output.mmap = output.mmap2 = output.mmap_data = output.build_id = !options->omits_mappings;
    output.comm = output.comm_exec = true;
    /* Nobody waits for a wakeup, and each costs an interrupt. */
    output.watermark = true;
    output.wakeup_watermark = UINT32_MAX;
    if ((ring->output = open_event(&output, cpu)) < 0)
        return false;
    if (ring->page)
        return !ioctl(ring->output, PERF_EVENT_IOC_SET_OUTPUT, ring->owner);
    ring->owner = ring->output;
    if (map_ring(ring, options->size))
        return true;
    int error = errno;
    close(ring->owner);
    errno = error;
    return false;
}

static bool connect_clock(struct ring *ring, unsigned cpu, const struct ring_options *options,
                          const struct program *program)
{
    struct perf_event_attr clock = ring_clock_event(options);
    /* To hold a PMU's frequency, the kernel would restart the tick on every isolated CPU. A timer's needs none. */
    if (options->cycles_per_tick) {
        clock.freq = false;
        clock.sample_period = options->cycles_per_tick;
    }
    /* Until its filter is in place, the clock would sample any process. */
    return (ring->clock = open_event(&clock, cpu)) >= 0 && program_filter_clock(program, ring->clock) &&
           !ioctl(ring->clock, PERF_EVENT_IOC_SET_OUTPUT, ring->owner);
}

static void disconnect(struct ring *ring)
{
    if (ring->page && ring->clock >= 0)
        close(ring->clock);
    if (ring->page && ring->output == ring->owner)
        ioctl(ring->owner, PERF_EVENT_IOC_DISABLE, 0);
    else if (ring->page && ring->output >= 0)
        close(ring->output);
    ring->clock = ring->output = -1;
    ring->is_ticking = false;
}

bool ring_connect(struct ring *ring, unsigned cpu, const struct ring_options *options, const struct program *program)
{
    disconnect(ring);
    if (connect_output(ring, cpu, options) && program_set_ring(program, cpu, ring->output) &&
        connect_clock(ring, cpu, options, program))
        return true;
    int error = errno;
    disconnect(ring);
    errno = error;
    return false;
}

void ring_set_ticking(struct ring *ring, bool is_ticking)
{
    if (ring->page && ring->clock >= 0 && is_ticking != ring->is_ticking &&
        !ioctl(ring->clock, is_ticking ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
        ring->is_ticking = is_ticking;
}

void ring_close(struct ring *ring)
{
    if (!ring->page)
        return;
    disconnect(ring);
    munmap(ring->page, ring->page->data_offset + ring->page->data_size);
    close(ring->owner);
    ring->page = NULL;
}

/* A sample has it after the address and the ids. Any other record ends with it. */
static size_t time_offset(const struct perf_event_header *record)
{
    return ring_record_is_sample(record) ? 3 * sizeof(uint64_t) : record->size - sizeof(uint64_t);
}

uint64_t ring_record_time(const struct perf_event_header *record)
{
    return ((const uint64_t *)record)[time_offset(record) / sizeof(uint64_t)];
}

/* Of the next record */
static uint64_t word_at(const struct ring *ring, size_t index)
{
    const uint64_t *data = (const uint64_t *)((const char *)ring->page + ring->page->data_offset);
    return data[(ring->position / WORD + index) % (ring->page->data_size / WORD)];
}

/* By its fields, which RING_SAMPLE_TYPE lists. */
static size_t size_of_sample(const struct ring *ring)
{
    size_t end = CHAIN_SIZE_INDEX + 1 + word_at(ring, CHAIN_SIZE_INDEX);
    end += (sizeof(uint32_t) + (uint32_t)word_at(ring, end)) / WORD;
    end += 1 + (word_at(ring, end) ? (size_t)__builtin_popcountll(USER_REGISTERS) : 0);
    uint64_t dump_size = word_at(ring, end);
    return (end + 1) * WORD + (dump_size ? dump_size + WORD : 0);
}

/* Besides samples, an interrupt writes only losses and throttles. No total needs those, and a throttle has one id
 * twice. */
static void skip_headless_notices(struct ring *ring, uint64_t head)
{
    while (ring->position < head && !word_at(ring, 0) && word_at(ring, CHAIN_SIZE_INDEX) > UINT16_MAX / WORD)
        ring->position += (word_at(ring, 2) == word_at(ring, 3) ? THROTTLE_WORDS : LOSS_WORDS) * WORD;
}

/* Between two releases, at most one record lies across the end. */
const struct perf_event_header *ring_next_before(struct ring *ring, uint64_t time)
{
    if (!ring->page)
        return NULL;
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    skip_headless_notices(ring, head);
    if (ring->position >= head)
        return NULL;
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t at = ring->position & (ring->page->data_size - 1);
    size_t rest = ring->page->data_size - at;
    const struct perf_event_header *record = (const struct perf_event_header *)(data + at);
    size_t size = record->size ? record->size : (uint16_t)size_of_sample(ring);
    if (size > rest) {
        memcpy(ring->wrapped, record, rest);
        memcpy((char *)ring->wrapped + rest, data, size - rest);
        record = (const struct perf_event_header *)ring->wrapped;
    }
    if (ring_record_time(record) >= time)
        return NULL;
    ring->position += size;
    return record;
}

void ring_release(struct ring *ring)
{
    if (ring->page)
        __atomic_store_n(&ring->page->data_tail, ring->position, __ATOMIC_RELEASE);
}
