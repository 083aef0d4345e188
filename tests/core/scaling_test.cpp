// Thinned tracepoints. Times are in nanoseconds, and vector 3 is NET_RX.
#include "core/lines.h"
#include "core/trace.h"

#include <gmock/gmock.h>

#include <array>

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

namespace
{

constexpr uint64_t period = 101;
constexpr uint64_t us = 1000;
constexpr uint64_t ms = 1000 * us;
const std::string inNetRx = "kernel=sendmsg;__local_bh_enable_ip;handle_softirqs;net_rx_action;tcp_v4_rcv";

EventSetup thinned(const std::string &alias, const std::string &end, bool hasStack)
{
    return {alias, "irq:softirq_" + end, hasStack, period, false};
}

TraceSetup thinnedPairs()
{
    TraceSetup setup;
    setup.events = {thinned("enter", "entry", false), thinned("leave", "exit", true), {"clock", ""}};
    return setup;
}

// One sampled softirq every 10 ms.
Lines pairs(uint64_t count, uint64_t ns, const std::string &stack = "main")
{
    Lines lines;
    for (uint64_t i = 1; i <= count; ++i)
        lines.add(i * 10 * ms, "0 7 enter 3").add(i * 10 * ms + ns, "0 7 leave 3 @" + stack);
    return lines;
}

// 1,000 samples of 1 ms, that many of them in NET_RX.
Lines withClock(Lines lines, uint64_t inSoftirq)
{
    for (uint64_t i = 0; i < 1000; ++i) {
        const bool isInside = i * inSoftirq / 1000 != (i + 1) * inSoftirq / 1000;
        lines.add((i + 1) * ms + 500 * us, "0 7 clock period=1000000 " + (isInside ? inNetRx : "kernel=sendmsg"));
    }
    return lines;
}

uint64_t offCpu(const TraceResult &result, const std::string &frames = "[softirq] NET_RX")
{
    const Profile profile(result.output);
    EXPECT_THAT(profile.faults, IsEmpty());
    return under(byStack(profile.interruptWaits), frames);
}

} // namespace

TEST(Scaling, MultipliesTruePairsInTheRowAndInHotspot)
{
    const auto result = runTrace(pairs(100, 30 * us, "main;send").text(), thinnedPairs());
    const offcpu_row &row = result.rows.at("NET_RX");
    EXPECT_EQ(row.method, OFFCPU_SCALED);
    EXPECT_EQ(row.count, 100 * period);
    EXPECT_EQ(row.total_ns, 100 * period * 30 * us);
    EXPECT_GT(row.error_ns, 0U);
    EXPECT_EQ(offCpu(result, "main;send;[softirq] NET_RX"), row.total_ns);
    EXPECT_EQ(result.warnings, "");
}

TEST(Scaling, FitsTheTimeBetweenTheRealWaits)
{
    Lines lines = pairs(100, 30 * us);
    for (uint64_t i = 1; i <= 100; ++i)
        lines.add(i * 10 * ms + ms, "0 7 out").add(i * 10 * ms + 7 * ms, "0 7 in");
    const auto result = runTrace(lines.add(1010 * ms, "0 7 exit").text(), thinnedPairs());
    EXPECT_EQ(offCpu(result), 100 * period * 30 * us);
    EXPECT_EQ(Profile(result.output).schedulerWaits, Profile(result.input).schedulerWaits);
}

TEST(Scaling, IsNetOfRecordedHardirqs)
{
    TraceSetup setup = thinnedPairs();
    setup.events.push_back({"irq_enter", "irq:irq_handler_entry"});
    setup.events.push_back({"irq_leave", "irq:irq_handler_exit"});
    Lines lines = pairs(10, 30 * us);
    lines.add(10 * ms + us, "0 7 irq_enter 5").add(10 * ms + 6 * us, "0 7 irq_leave 5");
    const auto result = runTrace(lines.text(), setup);
    EXPECT_EQ(result.rows.at("NET_RX").total_ns, (10 * 30 - 5) * us * period);
    EXPECT_EQ(result.rows.at("eth0").total_ns, 5 * us);
}

TEST(Scaling, TakesOffTheLastGapBetweenTwins)
{
    TraceSetup setup = thinnedPairs();
    setup.events.push_back(thinned("twin", "entry", false));
    setup.events.push_back(thinned("triplet", "entry", false));
    for (const auto &order : {std::array{"triplet", "twin", "enter"}, {"enter", "twin", "triplet"}}) {
        Lines lines;
        for (uint64_t start = 10 * ms; start <= 100 * ms; start += 10 * ms) {
            lines.add(start, "0 7 " + std::string(order[0]) + " 3")
                .add(start + 1300, "0 7 " + std::string(order[1]) + " 3");
            lines.add(start + 2000, "0 7 " + std::string(order[2]) + " 3").add(start + 5000, "0 7 leave 3");
        }
        const auto result = runTrace(lines.text(), setup);
        EXPECT_EQ(result.rows.at("NET_RX").count, 10 * period);
        EXPECT_EQ(result.rows.at("NET_RX").total_ns, 10 * period * (3000 - 700));
        EXPECT_EQ(result.warnings, "");
    }
}

TEST(Scaling, WarnsOfTheSampleCostInShortSoftirqs)
{
    EXPECT_THAT(runTrace(pairs(100, 3 * us).text(), thinnedPairs()).warnings, HasSubstr("cost of its entry's sample"));
}

TEST(Scaling, AStackOnEntryMakesAnEstimateWithAWarning)
{
    TraceSetup setup = thinnedPairs();
    setup.event("enter").hasStack = true;
    const auto result = runTrace(pairs(100, 30 * us).text(), setup);
    EXPECT_EQ(result.rows.at("NET_RX").method, OFFCPU_ESTIMATED);
    EXPECT_THAT(result.warnings, HasSubstr("stack of its entry"));

    const auto beside = runTrace(withClock(pairs(100, 30 * us), 250).text(), setup);
    EXPECT_EQ(beside.rows.at("NET_RX").total_ns, 250 * ms);
    EXPECT_EQ(beside.rows.at("NET_RX").count, 100 * period);
}

TEST(Scaling, DeclinesMoreTimeThanTheThreadRan)
{
    Lines lines = pairs(100, 30 * us);
    for (uint64_t i = 1; i <= 100; ++i)
        lines.add(i * 10 * ms + ms, "0 7 out").add((i + 1) * 10 * ms - us, "0 7 in");
    const auto result = runTrace(lines.text(), thinnedPairs());
    EXPECT_EQ(result.rows.at("NET_RX").method, OFFCPU_DECLINED);
    EXPECT_EQ(result.rows.at("NET_RX").count, 100 * period);
    EXPECT_THAT(result.warnings, HasSubstr("longer than their threads ran"));
    EXPECT_EQ(offCpu(result), 0U);
}

TEST(Scaling, FindsCountersOutOfStep)
{
    // 100 us from one softirq to the next: this exit is that of the following one.
    TraceSetup setup = thinnedPairs();
    setup.scope = OFFCPU_SCOPE_CPU;
    const auto late = runTrace(pairs(100, 101 * us).text(), setup);
    EXPECT_EQ(late.rows.at("NET_RX").method, OFFCPU_DECLINED);
    EXPECT_THAT(late.warnings, HasSubstr("out of step"));

    Lines lines = pairs(100, 30 * us);
    lines.add(1015 * ms, "0 7 enter 3").add(1015 * ms + 30 * us, "0 7 leave 1");
    EXPECT_THAT(runTrace(lines.text(), setup).warnings, HasSubstr("out of step"));
    EXPECT_EQ(runTrace(withClock(lines, 200).text(), setup).rows.at("NET_RX").total_ns, 200 * ms);
}

TEST(Scaling, TrustsAGroupOnABusyCpu)
{
    TraceSetup setup = thinnedPairs();
    setup.scope = OFFCPU_SCOPE_CPU;
    setup.event("enter").group = setup.event("leave").group = 1;
    EXPECT_EQ(runTrace(pairs(100, 90 * us).text(), setup).rows.at("NET_RX").method, OFFCPU_SCALED);
}

TEST(Scaling, CountsAStallOnce)
{
    Lines lines = pairs(99, 30 * us);
    lines.add(1000 * ms, "0 7 enter 3").add(1004 * ms, "0 7 leave 3");
    const auto result = runTrace(lines.text(), thinnedPairs());
    const offcpu_row &row = result.rows.at("NET_RX");
    EXPECT_EQ(row.total_ns, (100 * period - 1) * 30 * us + 4 * ms);
    EXPECT_EQ(row.method, OFFCPU_ESTIMATED);
    EXPECT_THAT(result.warnings, HasSubstr("stalled"));
    EXPECT_GT(row.error_ns, 100 * (4 * ms - 30 * us));

    EXPECT_LT(runTrace(withClock(lines, 300).text(), thinnedPairs()).rows.at("NET_RX").error_ns, 100 * ms);
}

TEST(Scaling, SaysWhenTheClockDisagreesAndTakesItsFigure)
{
    const auto agreeing = runTrace(withClock(pairs(100, 30 * us), 290).text(), thinnedPairs());
    EXPECT_EQ(agreeing.rows.at("NET_RX").method, OFFCPU_SCALED);
    EXPECT_EQ(agreeing.warnings, "");

    const auto result = runTrace(withClock(pairs(100, 30 * us), 100).text(), thinnedPairs());
    EXPECT_EQ(result.rows.at("NET_RX").total_ns, 100 * ms);
    EXPECT_THAT(result.warnings, HasSubstr("give 303.0 ms of softirq time and the clock samples 100.0 ms"));
}

TEST(Scaling, KnowsThatShortLivedThreadsAreMissed)
{
    const auto withThreads = [](uint64_t count) {
        Lines lines = pairs(10, 30 * us);
        for (uint64_t i = 0; i < count; ++i) {
            const std::string thread = "1 " + std::to_string(100 + i);
            lines.add((i + 1) * ms, thread + " fork").add((i + 1) * ms + 500 * us, thread + " exit");
        }
        return runTrace(lines.text(), thinnedPairs());
    };
    EXPECT_EQ(withThreads(1).warnings, "");
    // Too few for a warning, but the bound has their half a period each.
    EXPECT_NEAR(withThreads(1).rows.at("NET_RX").error_ns - withThreads(0).rows.at("NET_RX").error_ns, 30 * us * 50, 1);
    EXPECT_TRUE(withThreads(10).rows.at("NET_RX").is_lower_bound);
    const auto many = withThreads(90);
    EXPECT_EQ(many.rows.at("NET_RX").method, OFFCPU_DECLINED);
    EXPECT_TRUE(many.rows.at("NET_RX").lacks_count);
    EXPECT_THAT(many.warnings, HasSubstr("--exact"));
}

TEST(Scaling, StacklessPairsBorrowFromTheClock)
{
    TraceSetup setup = thinnedPairs();
    setup.event("leave").hasStack = false;
    const auto result = runTrace(withClock(pairs(100, 30 * us, "pc"), 300).text(), setup);
    EXPECT_EQ(offCpu(result, "main;sendmsg;__local_bh_enable_ip;handle_softirqs;[softirq] NET_RX"),
              100 * period * 30 * us);
    EXPECT_THAT(result.notes, HasSubstr("100.0% has borrowed"));
}

TEST(Scaling, ALossMakesALowerBoundButNoSkew)
{
    Lines lines = pairs(100, 30 * us);
    lines.add(1005 * ms, "0 7 lost 50").add(1006 * ms, "0 7 leave 3");
    const auto result = runTrace(lines.text(), thinnedPairs());
    EXPECT_EQ(result.rows.at("NET_RX").method, OFFCPU_SCALED);
    EXPECT_TRUE(result.rows.at("NET_RX").is_lower_bound);
    EXPECT_THAT(result.warnings, HasSubstr("lost 50 records (19.9% of the samples)"));
}

TEST(Scaling, AThinnedSchedSwitchGetsANotice)
{
    TraceSetup setup = thinnedPairs();
    setup.events.push_back({"sched", "sched:sched_switch", true, period, false});
    EXPECT_THAT(runTrace(pairs(10, 30 * us).add(ms, "0 7 sched 8").text(), setup).warnings,
                HasSubstr("sched_switch is thinned"));
}

class FullAndThinned : public testing::Test
{
protected:
    FullAndThinned()
    {
        m_setup.events.push_back({"all_enter", "irq:softirq_entry", false});
        m_setup.events.push_back({"all_leave", "irq:softirq_exit"});
        m_setup.events.push_back({"ended", "sched:sched_process_exit"});
        m_setup.events.push_back({"counted", "irq:softirq_entry", false, 211, false});
    }

    TraceResult run(const Lines &lines) const { return runTrace(lines.text(), m_setup); }

private:
    TraceSetup m_setup = thinnedPairs();
};

TEST_F(FullAndThinned, EachSoftirqCountsOnceFromTheBestSource)
{
    // The full events fire outside the first thinned pair and inside the second, and are then switched off.
    Lines lines = pairs(10, 30 * us);
    lines.add(10 * ms - us, "0 7 all_enter 3").add(10 * ms + 31 * us, "0 7 all_leave 3");
    lines.add(20 * ms + us, "0 7 all_enter 3").add(20 * ms + 29 * us, "0 7 all_leave 3");
    const auto result = run(lines);
    const offcpu_row &row = result.rows.at("NET_RX");
    EXPECT_EQ(row.method, OFFCPU_SCALED);
    EXPECT_EQ(row.count, 2 + 8 * period);
    EXPECT_EQ(row.total_ns, (32 + 28 + 8 * period * 30) * us);
    EXPECT_EQ(offCpu(result), row.total_ns);
}

TEST_F(FullAndThinned, IsMeasuredIfTheFullEventsNeverStop)
{
    const auto result =
        run(pairs(1, 30 * us).add(10 * ms - us, "0 7 all_enter 3").add(10 * ms + 31 * us, "0 7 all_leave 3"));
    EXPECT_THAT(result.table(), testing::ElementsAre("NET_RX 1 32000"));
    EXPECT_EQ(result.rows.at("NET_RX").method, OFFCPU_MEASURED);
    EXPECT_THAT(result.notes, Not(HasSubstr("scaled")));
}

TEST_F(FullAndThinned, NoIntervalSpansTheTimeWhenTheyWereOff)
{
    const auto result = run(pairs(10, 30 * us).add(ms, "0 7 all_enter 3").add(900 * ms, "0 7 all_leave 3"));
    EXPECT_LE(result.rows.at("NET_RX").total_ns, 10 * period * 30 * us);
    EXPECT_GE(result.rows.at("NET_RX").total_ns, 9 * period * 30 * us);
}

TEST_F(FullAndThinned, WhereSoftirqsWereOnlyCountedTheClockGivesTheTime)
{
    Lines lines = pairs(2, 30 * us);
    lines.add(100 * us, "0 7 all_enter 3").add(130 * us, "0 7 all_leave 3");
    for (uint64_t i = 3; i < 100; ++i)
        lines.add(i * 10 * ms, "0 7 counted 3");
    const offcpu_row row = run(withClock(lines, 300)).rows.at("NET_RX");
    EXPECT_EQ(row.method, OFFCPU_ESTIMATED);
    EXPECT_EQ(row.count, 1 + 2 * period + 97UL * 211);
    EXPECT_EQ(row.total_ns, 30 * us + 300 * ms);

    const auto blind = run(lines);
    EXPECT_TRUE(blind.rows.at("NET_RX").is_lower_bound);
    EXPECT_THAT(blind.warnings, HasSubstr("only counted"));

    // One TIMER is measured, and the clock finds another that no counter hit.
    lines.add(200 * us, "0 7 all_enter 1").add(210 * us, "0 7 all_leave 1");
    lines.add(505 * ms + 7, "0 7 clock period=1000000 kernel=handle_softirqs;run_timer_softirq");
    EXPECT_TRUE(run(withClock(lines, 300)).rows.at("TIMER").lacks_count);
}

TEST_F(FullAndThinned, WhatWasCountedBesideAFinerEventCountsOnce)
{
    // 3,000 softirqs: the counting event sees all, and the full events the middle ones.
    Lines lines;
    for (uint64_t i = 1; i <= 3000; ++i) {
        if (i % 211 == 0)
            lines.add(i * 100 * us - 1, "0 7 counted 3");
        if (i > 1000 && i <= 2000)
            lines.add(i * 100 * us, "0 7 all_enter 3").add(i * 100 * us + 30 * us, "0 7 all_leave 3");
    }
    EXPECT_NEAR(run(withClock(lines, 60)).rows.at("NET_RX").count, 3000, 211);

    // So do the thinned events.
    Lines thinned = pairs(30, 30 * us);
    for (uint64_t i = 211; i <= 6000; i += 211)
        thinned.add(i * 10 * ms / period + 50 * us, "0 7 counted 3");
    EXPECT_NEAR(run(withClock(thinned, 180)).rows.at("NET_RX").count, 6000, 2 * 211);
}

TEST_F(FullAndThinned, ThreadsThatEndWhileThinnedMakeALowerBound)
{
    Lines lines;
    lines.add(ms, "0 7 all_enter 3").add(ms + 30 * us, "0 7 all_leave 3");
    for (uint64_t i = 0; i < 20; ++i)
        lines.add((2 + i) * ms, "0 " + std::to_string(100 + i) + " ended");
    const auto result = run(lines);
    EXPECT_TRUE(result.rows.at("NET_RX").is_lower_bound);
    EXPECT_THAT(result.warnings, HasSubstr("short-lived threads"));
}

TEST(CheaperSchedSwitch, GivesItsWaitsTheirOwnStacks)
{
    TraceSetup setup;
    setup.events.push_back({"cheap", "sched:sched_switch"});
    setup.event("cheap").isRenamed = true;
    const auto result = runTrace(R"(
        100 0 7 sched 8 @main;poll
        101 0 7 out
        201 0 7 in
        300 0 7 cheap 8 @read
        301 0 7 out
        321 0 7 in
        400 0 7 sched 8 @main;poll
        401 0 7 cheap 8 @poll
        402 0 7 out
        405 0 7 in)",
                                 setup);
    EXPECT_EQ(byStack(Profile(result.output).schedulerWaits), (CostByStack{{"main;poll", 103}, {"read", 20}}));
}

namespace
{

TraceSetup byFrequency()
{
    TraceSetup setup;
    setup.events = {{"enter", "irq:softirq_entry", false, 1000, true, true},
                    {"leave", "irq:softirq_exit", true, 1000, true, true}};
    return setup;
}

// Softirqs of 3 us every 10 us. Every 100th entry is sampled, and every 97th exit.
Lines independentlyThinned(uint64_t count, uint64_t exitsAhead = 0)
{
    Lines lines;
    for (uint64_t i = 0; i < count; ++i) {
        if (i % 100 == 0)
            lines.add(ms + i * 10 * us, "0 7 enter 3 period=100");
        if (i % 97 == 0)
            lines.add(ms + (i + exitsAhead) * 10 * us + 3 * us, "0 7 leave 3 period=97");
    }
    return lines;
}

} // namespace

TEST(Frequency, CountsByPeriodsAndNeverPairsNeighbours)
{
    const auto result = runTrace(independentlyThinned(100000).text(), byFrequency());
    const offcpu_row &row = result.rows.at("NET_RX");
    EXPECT_EQ(row.method, OFFCPU_ESTIMATED);
    EXPECT_NEAR(row.count, 100000, 50);
    EXPECT_NEAR(row.total_ns, 3 * us * 100000, 3 * us * 50);
    EXPECT_EQ(offCpu(result), row.total_ns);
    EXPECT_THAT(result.warnings, HasSubstr("Uneven durations make that too low"));
}

TEST(Frequency, DeclinesEndsThatAreOutOfStep)
{
    const auto result = runTrace(independentlyThinned(9000, 2).text(), byFrequency());
    EXPECT_EQ(result.rows.at("NET_RX").method, OFFCPU_DECLINED);
    EXPECT_NEAR(result.rows.at("NET_RX").count, 9000, 50);
    EXPECT_THAT(result.warnings, HasSubstr("hotspot-softirq record"));
}

TEST(Frequency, BelowItsRateEverySoftirqIsExactAndCopiesCountOnce)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        101 0 7 enter 3
        102 0 7 enter 3
        140 0 7 leave 3
        141 0 7 leave 3
        142 0 7 leave 3
        500 0 7 enter 3
        530 0 7 leave 3)",
                                 byFrequency());
    EXPECT_THAT(result.table(), testing::ElementsAre("NET_RX 2 70"));
}

TEST(Frequency, AHugeLastPeriodIsNotCounted)
{
    const auto result =
        runTrace(independentlyThinned(9701).add(99 * ms, "0 7 leave 3 period=7000").text(), byFrequency());
    EXPECT_NEAR(result.rows.at("NET_RX").count, 9800, 100);
}
