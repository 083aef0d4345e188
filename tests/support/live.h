// Records the test workload on this machine.
#pragma once

#include "support/programs.h"

#include <gtest/gtest.h>

#include <chrono>

Outcome perfRecord(const QString &path, const QString &options, const QStringList &command);

// Empty where tracing is permitted.
std::string whyNoTracing();
// The same for BPF. It asks the kernel, so that no fault of `record` can pass for the machine's.
std::string whyNoBpf();
// Where TRACING_IS_REQUIRED is set, as in CI, a reason also fails the test.
bool isReasonToSkip(const std::string &reason);

#define SKIP_FOR(whyNot)                                                                                               \
    if (const std::string reason = (whyNot); isReasonToSkip(reason))                                                   \
    GTEST_SKIP() << "tracing is not possible: " << reason
#define SKIP_WITHOUT_TRACING() SKIP_FOR(whyNoTracing())
#define SKIP_WITHOUT_BPF() SKIP_FOR(whyNoBpf())

// A workload exits with this if the machine lacks what it needs.
constexpr int cannotRun = 77;

// Times from two runs can be compared only if the hypervisor left the CPUs alone. Construct this before both.
class StolenTime
{
public:
    StolenTime();
    double share() const; // of one CPU, since the construction

private:
    double m_stolenSeconds;
    std::chrono::steady_clock::time_point m_start;
};

// Goes before the assertions on such times, so that the decision cannot depend on their result.
#define SKIP_IF_DISTURBED(stolen)                                                                                      \
    if (const double share = (stolen).share(); share > 0.01)                                                           \
    GTEST_SKIP() << "the hypervisor took " << 100 * share << "% of a CPU, so times are not compared"

struct LiveRecording {
    QString path;
    std::map<std::string, std::string> stacks; // by function, as libunwind saw them, from main
};

LiveRecording recordWorkload(const QString &perfOptions, const QString &workloadArguments);
