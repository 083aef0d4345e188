// What hotspot makes of a stream, and which of its traps the stream falls into.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Frames joined by ';', the outermost first.
using Stack = std::string;
using CostByStack = std::map<Stack, uint64_t>;

struct Event {
    enum Type {
        Sample,
        SwitchOut,
        SwitchIn,
        Start,
        End,
        Other
    };

    Type type = Other;
    uint64_t time = 0;
    int32_t pid = 0;
    int32_t tid = 0;
    uint32_t cpu = 0;
    Stack stack;
    std::string column;
    uint64_t cost = 0;
    bool isFurtherCost = false; // of the previous event's sample
};

struct Wait {
    int32_t tid = 0;
    uint64_t start = 0;
    uint64_t ns = 0;
    Stack stack;

    bool operator==(const Wait &other) const;
};

std::ostream &operator<<(std::ostream &out, const Wait &wait);

inline const std::string waitColumn = "sched:sched_switch";
inline const std::string softirqColumn = "softirq time (ns)";
inline const std::string hardirqColumn = "hardirq time (ns)";
inline const std::string lockColumn = "lock wait (ns)";
inline const std::string heldUpColumn = "held-up time (ns)";
inline const std::string slowRequestColumn = "slow request time (ns)";
inline const std::string spikeColumn = "spikes (ns)";

const std::string &columnOfKind(const std::string &kind);

struct Profile {
    explicit Profile(const std::vector<Event> &events);

    std::map<std::string, CostByStack> columns;
    std::map<std::string, size_t> sampleCounts;
    // Whole, and without the leaves that tell their reasons, as the stock parser has them.
    std::vector<Wait> schedulerWaits;
    CostByStack waitsByReason;
    std::vector<Wait> interruptWaits;

    // Each names a trap and a time.
    std::vector<std::string> faults;
    // Samples of ours that are not later than the CPU's previous one.
    size_t tiedSamples = 0;
    // Gaps of ours inside a real wait, which only a lost switch-in can justify.
    size_t gapsInsideWaits = 0;

    CostByStack column(const std::string &name) const;
};

CostByStack byStack(const std::vector<Wait> &waits);
// The cost of the stacks that contain these whole frames in a row.
uint64_t under(const CostByStack &costs, const std::string &frames);
uint64_t total(const CostByStack &costs);
