// Softirq time from clock samples alone.
#include "core/lines.h"
#include "core/trace.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace
{

constexpr uint64_t us = 1000;
constexpr uint64_t ms = 1000 * us;
const std::string netRx = "handle_softirqs;net_rx_action";

TraceSetup clockOnly()
{
    TraceSetup setup;
    setup.events = {{"clock", ""}};
    return setup;
}

// A sample each millisecond: 10 with these kernel frames, then 10 in a system call.
Lines samples(const std::string &frames, const std::string &period = "1000000")
{
    Lines lines;
    for (uint64_t i = 0; i < 20; ++i)
        lines.add((i + 1) * ms, "0 7 clock period=" + period + " kernel=" + (i < 10 ? frames : "sendmsg"));
    return lines;
}

std::map<std::string, uint64_t> totals(const TraceResult &result)
{
    std::map<std::string, uint64_t> byName;
    for (const auto &[name, row] : result.rows)
        byName[name] = row.total_ns;
    return byName;
}

// 100 threads that run for 400 us. The first `sampled` of every 10 get a sample, in NET_RX in every second ten.
Lines shortThreads(uint64_t sampled)
{
    Lines lines;
    for (uint64_t i = 0; i < 100; ++i) {
        const std::string thread = "0 " + std::to_string(100 + i);
        const uint64_t start = (i + 1) * ms;
        lines.add(start, thread + " fork pid=7").add(start + 100 * us, thread + " in pid=7");
        if (i % 10 >= 10 - sampled)
            lines.add(start + 350 * us,
                      thread + " clock pid=7 period=250000 kernel=" + (i / 10 % 2 ? netRx : "sendmsg"));
        lines.add(start + 500 * us, thread + " exit pid=7");
    }
    return lines;
}

} // namespace

TEST(Clock, TheInnermostMarkerAndItsHandlerDecide)
{
    using Totals = std::map<std::string, uint64_t>;
    const std::vector<std::pair<std::string, Totals>> cases = {
        {"do_softirq.part.0;handle_softirqs;net_rx_action;tcp_v4_rcv", {{"NET_RX", 10 * ms}}},
        {"asm_sysvec_apic_timer_interrupt;irq_exit_rcu;__do_softirq;run_timer_softirq", {{"TIMER", 10 * ms}}},
        {"__softirqentry_text_start;rcu_core", {{"RCU", 10 * ms}}},
        {"el1_interrupt;_stext;tasklet_hi_action;tasklet_action_common.isra.0", {{"HI", 10 * ms}}},
        {"handle_softirqs", {{"other", 10 * ms}}},
        {netRx + ";asm_common_interrupt;e1000_intr", {}},
        {"handle_softirqs;perf_trace_softirq;copy_stack", {}},
        {"rcu_cpu_kthread;rcu_core", {}},
        {"_stext;start_kernel", {}},
    };
    for (const auto &[frames, expected] : cases)
        EXPECT_EQ(totals(runTrace(samples(frames).text(), clockOnly())), expected) << frames;
}

TEST(Clock, ChargesTheStackUpToTheSoftirqAndKeepsTheSamples)
{
    const auto result = runTrace(samples("sendmsg;" + netRx + ";tcp_v4_rcv").text(), clockOnly());
    const offcpu_row &row = result.rows.at("NET_RX");
    EXPECT_EQ(row.method, OFFCPU_ESTIMATED);
    EXPECT_TRUE(row.lacks_count);
    EXPECT_GE(row.error_ns, 6 * ms); // 1.96 standard deviations of 10 samples
    EXPECT_EQ(result.warnings, "");

    const Profile profile(result.output);
    EXPECT_EQ(byStack(profile.interruptWaits),
              (CostByStack{{"main;sendmsg;handle_softirqs;[softirq] NET_RX", 10 * ms}}));
    EXPECT_EQ(profile.column("clock"), Profile(result.input).column("clock"));
}

TEST(Clock, TimeInKsoftirqdDelaysNobody)
{
    const auto result = runTrace(samples("run_ksoftirqd;" + netRx).text(), clockOnly());
    EXPECT_EQ(result.rows.at("NET_RX").total_ns, 10 * ms);
    EXPECT_EQ(result.rows.at("NET_RX").off_cpu_ns, 0U);
}

TEST(Clock, NeedsTheKernelsSymbols)
{
    TraceSetup setup = clockOnly();
    setup.hasKernelSymbols = false;
    const auto result = runTrace(samples(netRx).text(), setup);
    EXPECT_TRUE(result.rows.empty());
    EXPECT_THAT(result.warnings, HasSubstr("--kallsyms"));
}

TEST(Clock, CyclesBecomeTimeByHowLongTheThreadRan)
{
    TraceSetup setup = clockOnly();
    setup.event("clock").countsCycles = true;
    Lines lines = samples(netRx, "1500000");
    const auto guessed = runTrace(lines.text(), setup);
    EXPECT_EQ(guessed.rows.at("NET_RX").total_ns, 10 * ms);
    EXPECT_THAT(guessed.warnings, HasSubstr("--switch-events"));

    for (uint64_t i = 1; i < 20; ++i)
        lines.add(i * ms + 250 * us, "0 7 out").add(i * ms + 750 * us, "0 7 in");
    const auto known = runTrace(lines.text(), setup);
    EXPECT_EQ(known.rows.at("NET_RX").total_ns, 5 * ms);
    EXPECT_EQ(known.warnings, "");
}

TEST(Clock, ShortLivedThreadsCountWithTheirRunTime)
{
    for (const uint64_t sampled : {10, 5}) {
        const auto result = runTrace(shortThreads(sampled).text(), clockOnly());
        EXPECT_EQ(result.rows.at("NET_RX").total_ns, 400 * us * 50) << sampled;
        EXPECT_EQ(total(byStack(Profile(result.output).interruptWaits)), 400 * us * 50) << sampled;
    }
    const auto result = runTrace(shortThreads(1).text(), clockOnly());
    EXPECT_TRUE(result.rows.empty());
    EXPECT_THAT(result.warnings, HasSubstr("cover only 6%"));
}

TEST(Clock, TheBoundHasWhatAFewShortLivedThreadsMayHide)
{
    Lines lines = samples(netRx);
    const offcpu_row alone = runTrace(lines.text(), clockOnly()).rows.at("NET_RX");

    // Half of the sampled time is in NET_RX, and so may be half of these 800 us.
    lines.add(21 * ms, "1 8 fork pid=7").add(21 * ms + 800 * us, "1 8 exit pid=7");
    const offcpu_row beside = runTrace(lines.text(), clockOnly()).rows.at("NET_RX");
    EXPECT_EQ(beside.total_ns, 10 * ms);
    EXPECT_NEAR(beside.error_ns - alone.error_ns, 400 * us, 1);
}

TEST(Throttle, OfTheClockMakesItsEstimateALowerBound)
{
    Lines lines = samples(netRx);
    lines.add(20 * ms + 1, "0 7 throttle clock").add(25 * ms + 1, "0 7 unthrottle clock");
    const auto result = runTrace(lines.text(), clockOnly());
    EXPECT_TRUE(result.rows.at("NET_RX").is_lower_bound);
    EXPECT_THAT(result.warnings, HasSubstr("throttled the clock for 20% of the time"));
}

TEST(Throttle, ReachesTheTracepointsOnlyThroughAGroupThatStops)
{
    const std::string before = "100 0 7 enter 3\n140 0 7 leave 3\n200 0 7 throttle clock\n";
    const std::string after = "2000200 0 7 unthrottle clock";
    TraceSetup setup;
    EXPECT_FALSE(runTrace(before + after, setup).rows.at("NET_RX").is_lower_bound);

    setup.event("clock").group = setup.event("enter").group = setup.event("leave").group = 1;
    const auto stopped = runTrace(before + after, setup);
    EXPECT_TRUE(stopped.rows.at("NET_RX").is_lower_bound);
    EXPECT_THAT(stopped.warnings, HasSubstr("throttled the tracepoints for 2.0 ms"));
    EXPECT_EQ(runTrace(before + "300 0 7 enter 3\n340 0 7 leave 3\n" + after, setup).warnings, "");
}

TEST(Clock, SoftirqsThatNoTracepointReportedAreNotMeasuredAsZero)
{
    const TraceResult result = runTrace(samples(netRx).text());
    EXPECT_EQ(result.rows.at("NET_RX").method, OFFCPU_ESTIMATED);
    EXPECT_EQ(result.rows.at("NET_RX").total_ns, 10 * ms);
}

TEST(Clock, ARowThatIsTwiceWhatTheClockSawIsInflated)
{
    // 1,000 softirqs of 400 us. The clock finds its share of them, or half of that.
    const auto biasesWith = [](uint64_t samplesInTen) {
        Lines lines;
        for (uint64_t i = 0; i < 1000; ++i) {
            const uint64_t start = (i + 1) * ms;
            const bool isInside = i % 10 < samplesInTen;
            lines.add(start, "0 7 enter 3").add(start + 400 * us, "0 7 leave 3");
            lines.add(start + (isInside ? 200 : 700) * us,
                      "0 7 clock period=1000000 kernel=" + (isInside ? netRx : "sendmsg"));
        }
        return runTrace(lines.text()).biases;
    };
    EXPECT_THAT(biasesWith(4), testing::IsEmpty());
    EXPECT_THAT(biasesWith(2), testing::ElementsAre(testing::Pair("NET_RX", "inflated")));
}

TEST(Clock, TheSharedCodeOfHiAndTaskletIsNeitherOfThem)
{
    const auto found = totals(runTrace(samples("handle_softirqs;tasklet_action_common").text(), clockOnly()));
    EXPECT_THAT(found, testing::ElementsAre(testing::Pair("HI or TASKLET", 10 * ms)));
}
