// Thins a known series of softirqs as the kernel would, and surveys the result.
#pragma once

#include "offcpu.h"

#include <vector>

struct Softirq {
    uint64_t start;
    uint64_t ns;
};

using Load = std::vector<Softirq>;

struct Thinning {
    uint64_t period = 0;      // of true pairs
    uint64_t frequency = 0;   // of entries and exits, independently
    uint64_t clockPeriod = 0; // nanoseconds
    bool alternates = false;  // full events for the first tenth of every 10,000 softirqs
    uint64_t phase = 0;
};

struct ThinnedRow : offcpu_row {
    bool hasBias = false;
};

// The row of NET_RX, without its name. It is declined if there is none.
ThinnedRow surveyThinned(const Load &load, const Thinning &thinning);
