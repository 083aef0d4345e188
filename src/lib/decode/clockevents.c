#include "decode/clockevents.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define CORE_PMU "?(@(cpu|armv[0-9]|apple)*([[:alnum:]_])/)"
#define CYCLES "@(?(cpu[-_]|ref-)cycles|cpu_clk_unhalted.@(thread|core|ref_tsc)?(_p)|ls_not_halted_cyc)"
/* Each of these makes an event count only some cycles. */
#define THRESHOLD "*[/,:]@(cmask|inv|edge)=*"

/* fnmatch() can take long on a long name, and no clock has one. */
#define MAX_NAME_LENGTH 256

static bool matches(const char *pattern, const char *text)
{
    return strlen(text) <= MAX_NAME_LENGTH && fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Such as cpu_core/cycles/P or armv8_pmuv3_0/cpu_cycles/. */
static bool is_named_cycles(const char *name)
{
    return matches(CORE_PMU CYCLES "?([/:,]*)", name) && !matches(THRESHOLD, name);
}

/* Each vendor has its own number for unhalted cycles. */
static bool is_raw_cycles(uint64_t config, const char *cpu_id, const char *architecture)
{
    if (matches("GenuineIntel*", cpu_id))
        return config == 0x3c;
    if (matches("@(AuthenticAMD|HygonGenuine)*", cpu_id))
        return config == 0x76;
    return matches("@(aarch64|arm64)", architecture) && config == 0x11;
}

enum clock_unit clock_unit_of(const struct perf_event_attr *event, const char *name, const char *cpu_id,
                              const char *architecture)
{
    /* On CPUs with two sorts of core, the upper half names the PMU. */
    uint32_t config = (uint32_t)event->config;
    bool counts_cycles = false;
    if (event->type == PERF_TYPE_SOFTWARE) {
        if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK)
            return CLOCK_UNIT_NANOSECONDS;
    } else if (event->type == PERF_TYPE_HARDWARE) {
        counts_cycles = config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES;
    } else if (event->type == PERF_TYPE_RAW || event->type > PERF_TYPE_BREAKPOINT) {
        /* A PMU with a number of its own may be outside the cores, so only the name tells. */
        bool is_of_cores = event->type == PERF_TYPE_RAW || matches("@(cpu|armv)*", name);
        counts_cycles = is_named_cycles(name) || (is_of_cores && is_raw_cycles(event->config, cpu_id, architecture));
    }
    return counts_cycles ? CLOCK_UNIT_CYCLES : CLOCK_UNIT_NONE;
}
