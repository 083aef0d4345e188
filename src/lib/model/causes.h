/* What a finding is about, and what a part of an incident is due to. */
#pragma once

enum __attribute__((packed)) cause {
    /* These three only in totals */
    CAUSE_NETFILTER,
    CAUSE_MACHINE_NETFILTER, /* in softirqs that other threads pay for */
    CAUSE_OTHER_TRAFFIC,

    CAUSE_RUN_QUEUE,
    CAUSE_QUOTA,
    CAUSE_IO,
    CAUSE_LOCK,
    CAUSE_MUTEX,
    CAUSE_MEMORY,
    CAUSE_BLOCKED,
    CAUSE_STOPPED,

    /* These only in incidents */
    CAUSE_RUNNING,
    CAUSE_SOFTIRQ,
    CAUSE_HARDIRQ,
    CAUSE_UPSTREAM,
    CAUSE_CPU_STALL,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
};

static inline const char *cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {
        "netfilter", "netfilter", "other_traffic", "run_queue", "quota",   "io",       "lock",      "mutex",  "memory",
        "blocked",   "stopped",   "running",       "softirq",   "hardirq", "upstream", "cpu_stall", "unknown"};
    return names[cause];
}
