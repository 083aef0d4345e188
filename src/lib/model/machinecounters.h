/* What is counted for each CPU besides its softirqs, whichever thread runs. The BPF program includes this too. */
#pragma once

enum machine_counter {
    /* Nanoseconds */
    MACHINE_POLL_NS, /* network work outside softirqs: NAPI threads and busy polling */
    MACHINE_TARGETS_POLL_NS,
    MACHINE_STEAL_NS,
    MACHINE_RECORDER_NS, /* what the recorder's hooks took inside softirqs, whose times leave it out */

    /* Counts */
    MACHINE_POLLS,
    MACHINE_UNTIMED_POLLS, /* that found packets, but whose start is unknown */
    MACHINE_PACKETS,       /* that polls gave to the network stack, inside softirqs too */
    MACHINE_TARGETS_PACKETS,
    MACHINE_NET_RX_TICKS, /* of the clock */
    MACHINE_NETFILTER_TICKS,
    MACHINE_UNTRACED_RAISES, /* of softirqs, by hardirqs that have no tracepoint and that hit a target */
    MACHINE_COUNTER_COUNT,
};
#define MACHINE_FIRST_COUNT MACHINE_POLLS
