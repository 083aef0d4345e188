// A thread's life, whatever happens to its id, and at both ends of the recording.
#include "core/summary.h"
#include "core/trace.h"

#include <gmock/gmock.h>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

namespace
{

const char *const briefRun = R"(
    490 0 5 . in
    500 0 5 s softirq_entry: vec=3
    504 0 5 s softirq_exit: vec=3
    510 0 5 . out)";

Reading ofAProcess()
{
    Reading reading;
    reading.scope = OFFCPU_SCOPE_THREAD_ON_CPU;
    reading.hasSwitchRecords = true;
    return reading;
}

} // namespace

TEST(Threads, SleepAtBothEndsCounts)
{
    Reading reading = ofAProcess();
    reading.extent = {10, 1010};
    EXPECT_THAT(usesOf(Summary::ofShortTrace(briefRun, reading).budget(5)), ElementsAre(16, 4, 0, 0, 0, 980, 0));
}

TEST(Threads, AFileWithoutItsExtentSaysThatSleepIsMissing)
{
    EXPECT_THAT(Summary::ofShortTrace(briefRun, ofAProcess()).messages(), HasSubstr("Sleep before its first record"));
}

TEST(Threads, OneThatWasNeverSwitchedOutWasRunning)
{
    const Summary summary = Summary::ofShortTrace(R"(
        100 0 5 s softirq_entry: vec=3
        110 0 5 s softirq_exit: vec=3
        190 0 5 s softirq_entry: vec=3
        200 0 5 s softirq_exit: vec=3)",
                                                  ofAProcess());
    EXPECT_THAT(usesOf(summary.budget(5)), ElementsAre(80, 20, 0, 0, 0, 0, 0));
}

TEST(Threads, OneThatCallsExecGoesOnUnderItsLeadersId)
{
    const TraceResult result = runTrace(R"(
        10 0 7 clock
        20 1 8 clock pid=7
        30 0 7 exit
        40 1 7 comm next
        50 1 7 enter 3
        60 1 7 leave 3)");
    EXPECT_EQ(result.rows.at("NET_RX").off_cpu_ns, 10U);
}

TEST(Threads, AnIdFromOutsideThePidNamespaceIsNotTakenForAnothers)
{
    // Outside, 7 is 9007. The thread that is 8 outside is not our 8, whose softirq stays switched out.
    TraceSetup setup;
    setup.kernelRelease = "6.1.0-rt";
    const TraceResult result = runTrace(R"(
        10 1 8 enter 3 common_pid=9008
        20 1 8 sched 0 common_pid=9008
        21 1 8 out
        30 0 7 sched 8 common_pid=9007
        31 0 7 out
        90 1 8 in
        95 1 8 leave 3 common_pid=9008)",
                                        setup);
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 15"));
    EXPECT_THAT(result.quality, IsEmpty());
}
