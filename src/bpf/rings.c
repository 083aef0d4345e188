#include "bpf/rings.h"

#include "base/saturate.h"
#include "bpf/cycles.h"
#include "os/cpus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define KB ((size_t)1024)
#define SMALLEST_RING_SIZE (256 * KB)
#define LARGEST_RING_SIZE (16 * KB * KB)
#define ALL_RINGS_SIZE (32 * KB * KB)
/* A ring holds the clock's samples of a tenth of a second, and what a burst sends until the samplers have adapted. */
#define BURST_SAMPLES 800
#define LOWEST_BELL_FREQUENCY 200
#define REVIEW_INTERVAL_NS 1000000000

static void close_all(struct rings *rings)
{
    bell_close(&rings->bell);
    for (unsigned cpu = 0; cpu < rings->count; cpu++)
        ring_close(&rings->by_cpu[cpu]);
}

size_t rings_share(unsigned cpu_count)
{
    size_t size = LARGEST_RING_SIZE;
    while (size > SMALLEST_RING_SIZE && size * cpu_count > ALL_RINGS_SIZE)
        size /= 2;
    return size;
}

/* Many virtual machines could have hundreds of CPUs, so only those count that are there. */
static void share_memory(struct rings *rings, const struct program *program)
{
    struct array present = {0};
    read_cpu_list("present", &present);
    unsigned count = 0;
    for (unsigned cpu = 0; cpu < rings->count; cpu++)
        count += program->cpus[cpu].is_recorded && cpu_list_has(&present, cpu);
    array_deinit(&present);
    rings->size_limit = at_most(rings->size_limit, rings_share(count));
}

/* Returns 0, also for a CPU that is offline, or an errno. */
static int connect_cpu(struct rings *rings, const struct program *program, unsigned cpu)
{
    struct cpu_state *state = &program->cpus[cpu];
    uint32_t steps = __atomic_load_n(&state->hotplug_steps, __ATOMIC_ACQUIRE);
    struct ring *ring = &rings->by_cpu[cpu];
    /* Elsewhere, a ring gets only mappings and names. */
    size_t size = state->is_recorded ? rings->size_limit : SMALLEST_RING_SIZE;
    int error = ring_connect(ring, cpu, size, &rings->options, program) ? 0 : errno;
    state->ring_use.allowed_bytes = ring->page ? room_for_dumps(ring->page->data_size) : 0;
    __atomic_store_n(&state->connected_steps, steps, __ATOMIC_RELEASE);
    rings->misses_cpus |= !error && !state->is_recorded;
    ring_set_ticking(ring, state->is_recorded && !cpu_list_has(&rings->isolated, cpu));
    return error == ENODEV ? 0 : error;
}

/* Returns 0 or an errno. */
static int connect_all(struct rings *rings, const struct program *program)
{
    int error = 0;
    bool has_ring = false;
    for (unsigned cpu = 0; cpu < rings->count && !error; cpu++) {
        error = connect_cpu(rings, program, cpu);
        has_ring |= rings->by_cpu[cpu].page != NULL;
    }
    if (error)
        close_all(rings);
    return error || has_ring ? error : ENODEV;
}

/* The kernel refuses a frequency that is too high, but would throttle such a period in silence. */
static uint64_t choose_cycles_per_tick(uint64_t frequency)
{
    return frequency <= max_sample_rate() ? cycles_per_second() / frequency : 0;
}

/* The clock of an isolated CPU stands until the loader has seen a target there. The rings get their memory first. */
static void open_bell(struct rings *rings)
{
    if (!rings->isolated.count && rings->options.frequency >= LOWEST_BELL_FREQUENCY)
        bell_open(&rings->bell, rings->by_cpu, rings->count);
}

bool rings_open(struct rings *rings, const struct program *program, struct failure *failure)
{
    if (!(rings->by_cpu = calloc(program->cpu_count, sizeof(struct ring))))
        return fail(failure, "Out of memory.");
    rings->count = program->cpu_count;
    read_cpu_list("nohz_full", &rings->isolated);
    read_cpu_list("isolated", &rings->isolated);

    struct ring_options *options = &rings->options;
    size_t wanted = (options->frequency / 10 + BURST_SAMPLES) * (options->stack_size + KB);
    for (rings->size_limit = SMALLEST_RING_SIZE; rings->size_limit < wanted;)
        rings->size_limit *= 2;
    share_memory(rings, program);
    options->cycles_per_tick = choose_cycles_per_tick(options->frequency);
    for (int error; (error = connect_all(rings, program));) {
        if (error == ENOBUFS && rings->size_limit > SMALLEST_RING_SIZE) {
            rings->size_limit /= 2;
            rings->are_small = true;
        } else if (error == ENOBUFS) {
            return fail(failure, "The limit on locked memory is too low. Raise ulimit -l, or grant CAP_IPC_LOCK.");
        } else if (options->cycles_per_tick) {
            options->cycles_per_tick = 0;
        } else if (error == EACCES || error == EPERM) {
            return fail(failure, "No permission to open perf events. Run as root. With CAP_BPF and CAP_PERFMON, "
                                 "kernel.perf_event_paranoid must be 2 or less.");
        } else {
            return fail(failure, "The perf events cannot be opened: %s.%s", strerror(error),
                        error == EINVAL ? " Is -F above kernel.perf_event_max_sample_rate?" : "");
        }
    }
    open_bell(rings);
    return true;
}

void rings_close(struct rings *rings)
{
    close_all(rings);
    free(rings->by_cpu);
    array_deinit(&rings->isolated);
}

void rings_follow_hotplug(struct rings *rings, const struct program *program)
{
    for (unsigned cpu = 0; cpu < rings->count; cpu++) {
        const struct cpu_state *state = &program->cpus[cpu];
        if (__atomic_load_n(&state->hotplug_steps, __ATOMIC_RELAXED) == state->connected_steps)
            continue;
        bell_close(&rings->bell);
        share_memory(rings, program);
        int error;
        while ((error = connect_cpu(rings, program, cpu)) == ENOBUFS && rings->size_limit > SMALLEST_RING_SIZE)
            rings->size_limit /= 2;
        rings->are_small |= error == ENOBUFS;
        rings->failure_count += error != 0;
        open_bell(rings);
    }
}

/* A CPU is isolated to spare its task all interrupts. So its clock runs only while targets do. */
void rings_follow_targets(struct rings *rings, const struct program *program, uint64_t now)
{
    bool is_review = now >= rings->next_review;
    if (is_review)
        rings->next_review = now + REVIEW_INTERVAL_NS;
    for (unsigned cpu = 0; cpu < rings->count; cpu++) {
        struct cpu_state *state = &program->cpus[cpu];
        struct ring *ring = &rings->by_cpu[cpu];
        if (!state->is_recorded || !cpu_list_has(&rings->isolated, cpu) || (ring->is_ticking && !is_review))
            continue;
        bool has_run_target = __atomic_exchange_n(&state->has_run_target, false, __ATOMIC_RELAXED);
        ring_set_ticking(ring, has_run_target || (state->is_target && state->current.tid));
    }
}
