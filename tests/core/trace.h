// Runs both passes of the core over a trace in text. A line is
//
//     TIME CPU TID WHAT [SUBJECT] [@STACK] [KEY=VALUE...]
//
// WHAT is an event's alias, or one of out, in, fork, exit, comm, lost, throttle and unthrottle. SUBJECT is the vector,
// the interrupt line, the next tid, the name, the number lost or the throttled event. CPU may be "?". The keys are
// name, flags, pid, common_pid, period, size, lock for a lock's flags, and kernel, which lists the frames that the
// stack ends with.
#pragma once

#include "offcpu.h"
#include "support/profile.h"

struct EventSetup {
    std::string alias;
    std::string tracepoint; // empty for a clock
    bool hasStack = true;
    uint64_t period = 1;
    bool hasPeriod = true;
    bool usesFrequency = false;
    size_t group = 0;
    bool countsCycles = false;
    bool isRenamed = false;
};

struct TraceSetup {
    std::vector<EventSetup> events = {
        {"enter", "irq:softirq_entry"},
        {"leave", "irq:softirq_exit"},
        {"raise", "irq:softirq_raise"},
        {"irq_enter", "irq:irq_handler_entry"},
        {"irq_leave", "irq:irq_handler_exit"},
        {"timer_enter", "irq_vectors:local_timer_entry"},
        {"timer_leave", "irq_vectors:local_timer_exit"},
        {"work_enter", "irq_vectors:irq_work_entry"},
        {"sched", "sched:sched_switch"},
        {"clock", ""},
    };
    offcpu_charge_options options = {OFFCPU_ALL_KINDS, 0, false};
    std::string kernelRelease = "6.1.0";
    bool bigEndian = false;
    uint32_t subjectOffset = 8;
    uint64_t lostSamples = 0;
    offcpu_scope scope = OFFCPU_SCOPE_THREAD_ON_CPU;
    bool hasKernelSymbols = true;

    EventSetup &event(const std::string &alias);
    void remove(const std::string &alias);
};

struct TraceResult {
    std::map<std::string, offcpu_row> rows; // by name, which is not set inside
    std::map<std::string, std::string> biases;
    std::map<std::string, uint64_t> quality; // without zeros
    std::string warnings;
    std::string notes;
    std::vector<Event> input;
    std::vector<Event> output;
    size_t resolvedStacks = 0;
    size_t mostHeld = 0; // of the records that the host had to keep at one time

    // "NAME COUNT TOTAL" for each row with intervals.
    std::vector<std::string> table() const;
};

offcpu_survey *newSurvey(const TraceSetup &setup);
TraceResult runTrace(const std::string &text, const TraceSetup &setup = {});
