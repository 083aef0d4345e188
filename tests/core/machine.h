// A seeded model of a kernel that writes a trace, and knows where each nanosecond went.
#pragma once

#include "support/profile.h"

struct MachineSetup {
    unsigned seed = 0;
    bool preemptsSoftirqs = false;
    bool recordsSchedSwitch = true;
    bool recordsSwitches = true;
    bool losesRecords = false;
    uint64_t shortestStep = 0; // 0 gives equal timestamps
};

struct MachineRun {
    std::string trace;
    CostByStack truth;      // all interrupt time
    CostByStack intact;     // of the intervals that no loss touched
    CostByStack intactPaid; // of those, on ordinary threads
};

MachineRun runMachine(const MachineSetup &setup);
