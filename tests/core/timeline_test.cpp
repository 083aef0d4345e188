#include "core/trace.h"

#include <gmock/gmock.h>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

namespace
{

const std::string netRx = "main;[softirq] NET_RX";

Profile show(const std::string &trace, uint64_t foldNs = 0)
{
    TraceSetup setup;
    setup.options.fold_ns = foldNs;
    Profile profile(runTrace(trace, setup).output);
    EXPECT_THAT(profile.faults, IsEmpty());
    EXPECT_EQ(profile.tiedSamples, 0U);
    return profile;
}

} // namespace

TEST(Timeline, UnfoldedIntervalsStandWhereTheyRan)
{
    const Profile profile = show(R"(
        100 0 7 enter 3
        110 0 7 irq_enter 25
        120 0 7 irq_leave 25
        150 0 7 leave 3)");
    EXPECT_THAT(profile.interruptWaits,
                ElementsAre(Wait{7, 100, 10, netRx}, Wait{7, 110, 10, "main;[hardirq] eth0"}, Wait{7, 120, 30, netRx}));
    EXPECT_EQ(total(profile.column(waitColumn)), 0U);
}

TEST(Timeline, FoldsEqualStacksWithinTheWindow)
{
    const Profile profile = show(R"(
        100  0 7 enter 3
        110  0 7 leave 3
        115  0 7 enter 3 @other
        135  0 7 leave 3 @other
        1099 0 7 enter 3
        1129 0 7 leave 3
        1200 0 7 enter 3
        1240 0 7 leave 3)",
                                 1000);
    EXPECT_THAT(profile.interruptWaits, ElementsAre(Wait{7, 100, 40, netRx}, Wait{7, 140, 20, "other;[softirq] NET_RX"},
                                                    Wait{7, 1200, 40, netRx}));
    EXPECT_THAT(profile.column("enter"), ElementsAre(Pair("main", 3), Pair("other", 1)));
    EXPECT_EQ(profile.sampleCounts.at("enter"), 3U);
}

TEST(Timeline, FoldedTimeStepsAroundARealWait)
{
    const Profile profile = show(R"(
        100 0 7 enter 3
        110 0 7 leave 3
        120 0 7 sched 8 @sleep
        125 0 7 out
        500 0 7 in
        510 0 7 enter 3
        560 0 7 leave 3)",
                                 1000);
    EXPECT_THAT(profile.interruptWaits, ElementsAre(Wait{7, 100, 20, netRx}, Wait{7, 500, 40, netRx}));
    EXPECT_THAT(profile.schedulerWaits, ElementsAre(Wait{7, 125, 375, "sleep"}));
}

TEST(Timeline, AWaitWithoutASampleGetsThePreviousStackBack)
{
    const Profile profile = show(R"(
        10  0 7 enter 3
        20  0 7 leave 3
        30  0 7 out
        40  0 7 in
        50  0 7 sched 8 @sleep
        55  0 7 out
        60  0 7 in
        100 0 7 enter 3
        110 0 7 leave 3
        200 0 7 out
        300 0 7 in)");
    EXPECT_THAT(profile.schedulerWaits,
                ElementsAre(Wait{7, 30, 10, ""}, Wait{7, 55, 5, "sleep"}, Wait{7, 200, 100, "sleep"}));
}

TEST(Timeline, ASchedSwitchWithoutSwitchRecordsTakesNoneOfOurTime)
{
    const Profile profile = show(R"(
        100 0 7 enter 3
        110 0 7 leave 3
        120 0 7 sched 8 @sleep
        500 0 7 enter 3
        550 0 7 leave 3)",
                                 1000);
    EXPECT_THAT(byStack(profile.interruptWaits), ElementsAre(Pair(netRx, 60)));
    EXPECT_THAT(profile.schedulerWaits, IsEmpty());
}

TEST(Timeline, DoesNotIntroduceAThreadThatHotspotIgnores)
{
    const Profile profile = show("100 0 7 enter 3\n110 0 7 leave 3\n200 1 8 out\n300 1 8 in");
    EXPECT_THAT(profile.schedulerWaits, IsEmpty());
}

TEST(Timeline, KeepsHotspotsSearchShortWithFewSamples)
{
    std::string trace = "5 1 8 fork\n10 0 7 enter 3\n20 0 7 leave 3\n";
    for (int i = 1; i <= 2000; ++i)
        trace += std::to_string(i * 100) + " 1 8 out\n" + std::to_string(i * 100 + 50) + " 1 8 in\n";
    const Profile profile = show(trace);
    EXPECT_THAT(byStack(profile.schedulerWaits), ElementsAre(Pair("", 2000 * 50)));
    EXPECT_LE(profile.sampleCounts.at(waitColumn), 2000U / 128);
}

TEST(Timeline, IdleTimeAndTimeAfterTheExitAreInTheColumnOnly)
{
    const Profile profile = show(R"(
        100 0 0 enter 3
        110 0 0 leave 3
        200 0 7 exit
        210 0 7 enter 3
        230 0 7 leave 3)");
    EXPECT_THAT(profile.column(softirqColumn), ElementsAre(Pair(netRx, 30)));
    EXPECT_THAT(profile.interruptWaits, IsEmpty());
    EXPECT_EQ(profile.sampleCounts.count(waitColumn), 0U);
}

TEST(Timeline, ALostSwitchInDoesNotHoldBackTheThread)
{
    const Profile profile = show(R"(
        10  0 7 clock
        20  0 7 out
        100 0 7 lost 1
        100 0 7 enter 3
        130 0 7 leave 3)");
    EXPECT_THAT(profile.interruptWaits, ElementsAre(Wait{7, 100, 30, netRx}));
}

TEST(Timeline, SaysWhenTimeDoesNotFit)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        110 0 7 sched 8
        112 0 7 out
        150 0 8 sched 7
        156 0 7 in
        160 0 7 leave 3
        161 0 7 exit)");
    const Profile profile(result.output);
    EXPECT_EQ(total(profile.column(softirqColumn)), 20U);
    EXPECT_EQ(total(byStack(profile.interruptWaits)), 15U);
    EXPECT_THAT(result.warnings, HasSubstr("5 ns of interrupt time did not fit"));
}

TEST(Timeline, AKindThatIsNotChargedStaysAsRecorded)
{
    TraceSetup setup;
    setup.options = {1U << OFFCPU_SOFTIRQ, 1000, false};
    const Profile profile(
        runTrace("100 0 7 enter 3\n110 0 7 irq_enter 25 @a\n120 0 7 irq_leave 25 @b\n150 0 7 leave 3", setup).output);
    EXPECT_THAT(byStack(profile.interruptWaits), ElementsAre(Pair(netRx, 40)));
    EXPECT_THAT(profile.column("irq_enter"), ElementsAre(Pair("a", 1)));
    EXPECT_THAT(profile.column(hardirqColumn), IsEmpty());
}

TEST(Timeline, SaysThatClockSamplesHoldTheSameTime)
{
    TraceSetup setup;
    const std::string trace = "100 0 7 enter 3\n110 0 7 leave 3";
    EXPECT_THAT(runTrace(trace, setup).notes, HasSubstr("Do not add"));
    setup.remove("clock");
    EXPECT_THAT(runTrace(trace, setup).notes, testing::Not(HasSubstr("Do not add")));
}
