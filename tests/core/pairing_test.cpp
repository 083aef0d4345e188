#include "core/trace.h"

#include <gmock/gmock.h>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST(Pairing, SumsCountTotalAndMaximumByVector)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        130 0 7 leave 3
        130 0 7 enter 1
        135 0 7 leave 1
        200 0 7 enter 3
        250 0 7 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 2 80", "TIMER 1 5"));
    EXPECT_EQ(result.rows.at("NET_RX").max_ns, 50U);
    EXPECT_THAT(result.quality, IsEmpty());
    EXPECT_EQ(result.warnings, "");
}

TEST(Pairing, KeepsTheIdleTasksOfTwoCpusApart)
{
    const auto result = runTrace(R"(
        100 0 0 enter 3
        110 1 0 enter 3
        150 0 0 leave 3
        190 1 0 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 2 130"));
    EXPECT_EQ(result.rows.at("NET_RX").max_ns, 80U);
    EXPECT_EQ(result.rows.at("NET_RX").off_cpu_ns, 0U);
}

TEST(Pairing, ThreadsThatServeInterruptsAreNotDelayed)
{
    for (const std::string name : {"ksoftirqd/0", "ktimers/3", "irq/25-eth0", "irqbalance"}) {
        const auto result = runTrace("0 0 9 comm " + name + "\n100 0 9 enter 3\n140 0 9 leave 3");
        EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 40"));
        EXPECT_EQ(result.rows.at("NET_RX").off_cpu_ns, name == "irqbalance" ? 40U : 0U) << name;
    }
}

TEST(Pairing, AReusedTidStartsAfresh)
{
    const auto result = runTrace(R"(
        0   0 9 comm irq/25-eth0
        50  0 9 enter 3
        60  0 9 exit
        70  0 9 fork
        80  0 9 leave 3
        100 0 9 enter 3
        140 0 9 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 40"));
    EXPECT_EQ(result.rows.at("NET_RX").off_cpu_ns, 40U);
}

TEST(Pairing, FindsAReapedThreadByItsPayload)
{
    const auto result = runTrace(R"(
        90  0 7  exit
        100 0 7  enter 3
        140 0 -1 leave 3 common_pid=7)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 40"));
    EXPECT_EQ(result.rows.at("NET_RX").off_cpu_ns, 0U);
}

TEST(Pairing, LeavesOutNestedHardirqs)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        110 0 7 irq_enter 25
        112 0 7 timer_enter 236
        115 0 7 timer_leave 236
        120 0 7 irq_leave 25
        130 0 7 work_enter 246
        200 0 7 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 90", "eth0 1 7", "local_timer 1 3"));
    EXPECT_THAT(result.quality, IsEmpty());
}

TEST(Pairing, AHardirqInsideAnOrphanIsStillLeftOut)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        110 0 7 timer_enter 236
        120 0 7 irq_enter 25
        130 0 7 irq_leave 25
        200 0 7 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 90", "eth0 1 10"));
    EXPECT_THAT(result.quality, ElementsAre(Pair("missing_exit", 1)));
}

TEST(Pairing, PreemptedSoftirqsInterleave)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        110 0 7 sched 8
        112 0 7 out
        114 0 8 in
        120 0 8 enter 1
        150 0 8 leave 1
        160 0 8 sched 7 flags=1
        162 0 8 out
        164 0 7 in
        200 0 7 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 50", "TIMER 1 30"));
}

TEST(Pairing, ASwitchRecordWithoutACpuEndsThePreemption)
{
    const auto result = runTrace(R"(
        100 1 7 enter 3
        110 1 7 sched 8
        112 ? 7 out
        164 ? 7 in
        200 1 7 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 46"));
}

TEST(Pairing, APreemptionOfUnknownLengthIsNotCharged)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        110 0 7 sched 8
        900 0 7 leave 3)");
    EXPECT_THAT(result.table(), IsEmpty());
    EXPECT_EQ(result.quality.at("unseen_switch"), 1U);
    EXPECT_THAT(result.warnings, HasSubstr("--switch-events"));
}

TEST(Pairing, WarnsOfPreemptRtWithoutSwitches)
{
    TraceSetup setup;
    setup.remove("sched");
    setup.kernelRelease = "6.1.0-59-rt-amd64";
    EXPECT_THAT(runTrace("100 0 7 enter 3\n140 0 7 leave 3", setup).warnings, HasSubstr("PREEMPT_RT"));
    EXPECT_EQ(runTrace("90 0 7 in\n100 0 7 enter 3\n140 0 7 leave 3", setup).warnings, "");
}

TEST(Pairing, EntryEntryExitChargesTheSecondEntry)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        500 0 7 enter 3
        520 0 7 leave 3
        600 0 7 leave 3
        700 0 7 enter 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 20"));
    EXPECT_THAT(result.quality, ElementsAre(Pair("missing_entry", 1), Pair("missing_exit", 2)));
    EXPECT_EQ(result.warnings, "");
}

TEST(Pairing, EndsOfDifferentSoftirqsAreNoPair)
{
    for (const char *between : {
             "900 0 7 leave 1\n950 0 7 leave 3",                                  // another vector
             "900 1 7 leave 3",                                                   // another CPU
             "200 0 7 sched 8 flags=1\n201 0 7 out\n800 0 7 in\n900 0 7 leave 3", // seen outside a softirq
             "200 0 8 leave 1\n900 0 7 leave 3",                                  // another thread had the CPU
         }) {
        const auto result = runTrace(std::string("100 0 7 enter 3\n") + between);
        EXPECT_THAT(result.table(), IsEmpty()) << between;
        EXPECT_EQ(result.quality.at("missing_exit"), 1U) << between;
    }
}

TEST(Pairing, ALossSpoilsOnlyItsOwnCpu)
{
    const auto result = runTrace(R"(
        100  0 7 enter 3
        100  1 8 enter 3
        5000 0 9 lost 12
        5010 0 7 leave 3
        5020 1 8 leave 3)");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 4920"));
    EXPECT_THAT(result.quality,
                ElementsAre(Pair("lost_inside", 1), Pair("lost_records", 12), Pair("missing_entry", 1)));
    EXPECT_TRUE(result.rows.at("NET_RX").is_lower_bound);
    EXPECT_THAT(result.warnings, HasSubstr("lost 12 records"));
}

TEST(Pairing, ALossOnAnUnknownCpuSpoilsAll)
{
    EXPECT_THAT(runTrace("100 1 7 enter 3\n110 ? 9 lost 1\n120 1 7 leave 3").table(), IsEmpty());
}

TEST(Pairing, ALossAtTheVeryEndMakesALowerBound)
{
    TraceSetup setup;
    setup.lostSamples = 40;
    const auto result = runTrace("50 0 7 lost 30\n100 0 7 enter 3\n120 0 7 leave 3", setup);
    EXPECT_THAT(result.quality, ElementsAre(Pair("lost_records", 40)));
    EXPECT_TRUE(result.rows.at("NET_RX").is_lower_bound);
}

TEST(Pairing, ARecordOutOfOrderIsCountedAndNotCharged)
{
    const auto result = runTrace("100 0 7 enter 3\n90 0 7 leave 3\n200 0 7 enter 3\n210 0 7 leave 3");
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 10"));
    EXPECT_THAT(result.warnings, HasSubstr("out of time order"));
}

TEST(Pairing, ManyOrphansGetAWarning)
{
    std::string trace;
    for (int i = 1; i <= 100; ++i)
        trace += std::to_string(i) + " 0 7 enter 1\n";
    EXPECT_THAT(runTrace(trace).warnings, HasSubstr("100 entries and exits have no partner"));
}

TEST(Decoding, TakesOffsetsAndByteOrderFromTheRecording)
{
    TraceSetup setup;
    setup.subjectOffset = 13;
    setup.bigEndian = true;
    const auto result = runTrace("100 0 7 enter 3\n110 0 7 irq_enter 9\n115 0 7 irq_leave 9\n140 0 7 leave 3", setup);
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 35", "eth0 1 5"));
}

TEST(Decoding, CountsBadPayloads)
{
    const auto result =
        runTrace("100 0 7 enter 10\n110 0 7 enter 4000000000\n120 0 7 enter 3 size=11\n130 0 7 irq_enter 9 size=16");
    EXPECT_THAT(result.table(), IsEmpty());
    EXPECT_THAT(result.quality, ElementsAre(Pair("bad_payload", 4)));
}

TEST(Decoding, SpellsOutUnprintableNames)
{
    const auto result = runTrace("100 0 7 irq_enter 9 name=a\x1b[2J\"\xff\\\n110 0 7 irq_leave 9");
    EXPECT_THAT(result.table(), ElementsAre(R"(a\x1b[2J"\xff\x5c 1 10)"));
}

TEST(Thinning, APeriodInTheSamplesMeansEveryEvent)
{
    TraceSetup setup;
    setup.event("enter").period = setup.event("leave").period = 100;
    EXPECT_THAT(runTrace("100 0 7 enter 3\n140 0 7 leave 3", setup).table(), ElementsAre("NET_RX 1 40"));
}

TEST(Thinning, IsDeclinedIfTheHeaderDeniesIt)
{
    TraceSetup setup;
    setup.options.fold_ns = 1000;
    const auto result = runTrace("100 0 7 enter 3 period=5\n140 0 7 leave 3", setup);
    EXPECT_EQ(result.rows.at("NET_RX").method, OFFCPU_DECLINED);
    EXPECT_EQ(result.rows.at("NET_RX").total_ns, 0U);
    EXPECT_EQ(result.rows.at("NET_RX").samples, 1U);
    EXPECT_THAT(result.warnings, HasSubstr("thinned"));
    EXPECT_EQ(result.output.size(), 2U);
    EXPECT_EQ(Profile(result.output).columns, Profile(result.input).columns);
}

TEST(Thinning, TwinsCountOnce)
{
    TraceSetup setup;
    setup.events.insert(setup.events.begin(), {"thin_enter", "irq:softirq_entry", true, 101, false});
    setup.events.push_back({"twin_enter", "irq:softirq_entry"});
    const auto result = runTrace("98 0 7 twin_enter 3\n100 0 7 enter 3\n102 0 7 thin_enter 3\n140 0 7 leave 3", setup);
    EXPECT_THAT(result.table(), ElementsAre("NET_RX 1 38")); // less the 2 ns that a sample takes
    EXPECT_THAT(result.quality, IsEmpty());
}

TEST(Advice, NamesWhatIsNotRecorded)
{
    TraceSetup setup;
    EXPECT_THAT(runTrace("100 0 7 clock", setup).warnings, HasSubstr("have no samples"));
    setup.remove("leave");
    EXPECT_THAT(runTrace("100 0 7 enter 3", setup).warnings, HasSubstr("no irq:softirq_exit event"));
    setup.remove("enter");
    EXPECT_THAT(runTrace("100 0 7 raise 3", setup).warnings, HasSubstr("no softirq events"));
}
