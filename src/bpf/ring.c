#include "bpf/ring.h"

#include "bpf/program.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static struct perf_event_attr event_of(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .type = type,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_period = 1,
        .sample_type = RING_SAMPLE_TYPE,
        .sample_regs_user = USER_REGISTERS,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* Asked for a dump of no bytes, the kernel would write a word past the sample's end. */
static struct perf_event_attr output_event(uint32_t dump_bytes)
{
    struct perf_event_attr event = event_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT);
    event.sample_type |= dump_bytes ? PERF_SAMPLE_STACK_USER : 0;
    event.sample_stack_user = dump_bytes;
    return event;
}

struct perf_event_attr ring_clock_event(const struct ring_options *options)
{
    struct perf_event_attr event = options->cycles_per_tick ? event_of(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)
                                                            : event_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    event.sample_type |= PERF_SAMPLE_STACK_USER;
    event.sample_stack_user = options->stack_size;
    event.exclude_callchain_user = event.freq = event.disabled = true;
    event.sample_freq = options->frequency;
    return event;
}

uint64_t ring_clock_period(const struct ring_options *options)
{
    return options->cycles_per_tick ? options->cycles_per_tick : 1000000000 / options->frequency;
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

static bool connect_output(struct ring *ring, unsigned cpu, size_t size)
{
    struct perf_event_attr output = output_event(0);
    /* Unwinders find a binary's base by its first mapping, which holds no code. */
    output.mmap = output.mmap2 = output.mmap_data = output.build_id = true;
    output.comm = output.comm_exec = output.ksymbol = true;
    /* Only a loader that dozes needs a wakeup, and each costs an interrupt. */
    output.watermark = true;
    output.wakeup_watermark = (uint32_t)(size / 4);
    if ((ring->output = open_event(&output, cpu)) < 0)
        return false;
    if (ring->page)
        return !ioctl(ring->output, PERF_EVENT_IOC_SET_OUTPUT, ring->owner);
    ring->owner = ring->output;
    if (map_ring(ring, size))
        return true;
    int error = errno;
    close(ring->owner);
    errno = error;
    return false;
}

/* The program's map keeps these open. With many CPUs, their descriptors would pass the usual limit. */
static bool connect_dumps(const struct ring *ring, unsigned cpu, const struct ring_options *options,
                          const struct program *program)
{
    bool is_connected = true;
    unsigned largest = dump_class_for(options->stack_size, options->stack_size);
    for (unsigned size_class = 1; is_connected && size_class <= largest; size_class++) {
        const struct perf_event_attr attributes = output_event(dump_size(size_class, options->stack_size));
        int event = open_event(&attributes, cpu);
        if (event < 0)
            return false;
        is_connected = !ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) &&
                       program_set_output(program, cpu, size_class, event);
        int error = errno;
        close(event);
        errno = error;
    }
    return is_connected;
}

/* It only runs the program and rings the bell, and so asks for no field. */
static bool connect_clock(struct ring *ring, unsigned cpu, const struct ring_options *options,
                          const struct program *program)
{
    const struct perf_event_attr declared = ring_clock_event(options);
    struct perf_event_attr clock = {.type = declared.type,
                                    .size = sizeof(clock),
                                    .config = declared.config,
                                    .sample_freq = options->frequency,
                                    .disabled = true,
                                    .freq = true,
                                    .wakeup_events = 1};
    /* To hold a PMU's frequency, the kernel would restart the tick on every isolated CPU. A timer's needs none. */
    if (options->cycles_per_tick) {
        clock.freq = false;
        clock.sample_period = options->cycles_per_tick;
    }
    return (ring->clock = open_event(&clock, cpu)) >= 0 && program_set_clock(program, ring->clock);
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

bool ring_connect(struct ring *ring, unsigned cpu, size_t size, const struct ring_options *options,
                  const struct program *program)
{
    disconnect(ring);
    if (connect_output(ring, cpu, size) && program_set_output(program, cpu, 0, ring->output) &&
        connect_dumps(ring, cpu, options, program) && connect_clock(ring, cpu, options, program))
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
