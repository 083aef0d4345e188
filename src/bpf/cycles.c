#include "bpf/cycles.h"

#include "os/clock.h"
#include "os/input.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPIN_NS 2000000

static uint64_t measure_cycles_per_second(void)
{
    const struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                          .size = sizeof(event),
                                          .config = PERF_COUNT_HW_CPU_CYCLES,
                                          .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING};
    int counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (counter < 0)
        return 0;
    struct {
        uint64_t cycles;
        uint64_t ns;
    } first = {0}, latest = {0};
    bool is_read = read(counter, &first, sizeof(first)) == sizeof(first);
    for (uint64_t until = monotonic_ns() + SPIN_NS; monotonic_ns() < until;)
        continue;
    is_read &= read(counter, &latest, sizeof(latest)) == sizeof(latest);
    close(counter);
    return is_read && latest.ns > first.ns
               ? (uint64_t)(1e9 * (double)(latest.cycles - first.cycles) / (double)(latest.ns - first.ns))
               : 0;
}

uint64_t cycles_per_second(void)
{
    /* A CPU that was idle is slow for a while. */
    char highest_khz[32];
    read_first_line("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", highest_khz, sizeof(highest_khz));
    uint64_t highest = strtoull(highest_khz, NULL, 10) * 1000;
    uint64_t measured = measure_cycles_per_second();
    return measured && highest > measured ? highest : measured;
}
