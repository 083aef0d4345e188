/* Decides from the machine's totals whether a change in the targets' softirq time is a saving. */
#pragma once

#include "aggregate/compare.h"
#include "aggregate/summary.h"

enum verdict {
    VERDICT_UNKNOWN, /* a recording lacks the machine's totals, or a part of them */
    VERDICT_SAME,
    VERDICT_GAIN,
    VERDICT_LOSS,
    VERDICT_MOVED,   /* from the targets to other threads, or the other way */
    VERDICT_UNCLEAR, /* the runs differ, but noise could do that, or the machine's total does not follow */
    VERDICT_LESS_TRAFFIC,
    VERDICT_MORE_TRAFFIC,
};

struct machine_change {
    bool is_known;
    enum verdict verdict;
    bool may_be_noise; /* is why it is unclear */
    struct offcpu_change ns_per_second;
    struct offcpu_change paid_ns_per_second;
    struct offcpu_change ns_per_packet; /* of the network work */
    struct offcpu_change packets_per_second;
    double packet_shares[2]; /* that the targets handled, before and after; or NAN */
};

struct machine_change compare_machines(const struct runs sides[2]);
/* The one in which the targets paid the median. */
const struct summary *typical_run(const struct runs *runs);
