// Runs the ftrace reader, the survey and the ledger over a trace.
#pragma once

#include "offcpuftrace.h"
#include "offcpuwaits.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

// Time 0 of a short trace.
constexpr uint64_t traceStart = 1000000000;

offcpu_query queryBy(offcpu_grouping grouping);

struct Reading {
    offcpu_query query = queryBy(OFFCPU_BY_NAME);
    offcpu_wait_query waits{}; // if it has a size
    offcpu_scope scope = OFFCPU_SCOPE_CPU;
    uint64_t lostSamples = 0;
    bool hasSwitchRecords = false;
    bool countsCycles = false;            // then a number after "clock" is its period
    std::pair<uint64_t, uint64_t> extent; // after traceStart, if it has an end
    size_t pieceSize = 4096;
    bool skipsRecords = false;                 // in the second pass, where the ledger allows it
    std::vector<offcpu_frame> unwoundStack;    // of every sample in the second pass
    std::map<uint64_t, std::string> variables; // the kernel's, by address
};

class Summary
{
public:
    // Lines are "NS CPU TID FLAGS EVENT: FIELDS [@FRAME,FRAME...] [%CGROUP]", with the innermost frame first. FLAGS is
    // ftrace's letter for the context, or a dot. These events stand for records that ftrace lacks: clock, out, in and
    // exit. Any other line is passed on as it is.
    static Summary ofShortTrace(const std::string &trace, const Reading &reading = {});
    static Summary ofText(const std::string &text, const Reading &reading = {});

    const offcpu_statement *operator->() const { return m_summary; }
    const offcpu_statement *get() const { return m_summary; }
    offcpu_ftrace_verdict finding() const { return m_finding; }

    size_t replayedCount() const { return m_replayedCount; }

    // "[KEY ]NAME COUNT TOTAL" for each line with time or intervals, in order.
    std::vector<std::string> table() const;
    offcpu_figures figures(const std::string &keyAndName) const;
    offcpu_budget budget(int32_t tid) const;
    std::map<std::string, uint64_t> quality() const; // without zeros
    std::string messages() const;

private:
    Summary(const std::string &text, const Reading &reading, bool isShort);

    std::shared_ptr<offcpu_survey> m_survey;
    std::shared_ptr<offcpu_ledger> m_ledger;
    const offcpu_statement *m_summary = nullptr;
    size_t m_replayedCount = 0;
    offcpu_ftrace_verdict m_finding = OFFCPU_FTRACE_NOT_A_TRACE;
};

// Running, softirq, hardirq, lock spin, lock sleep, other off-CPU and unknown time.
std::vector<uint64_t> usesOf(const offcpu_budget &budget);
