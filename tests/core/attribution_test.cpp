#include "core/trace.h"

#include <gmock/gmock.h>

using testing::ElementsAre;
using testing::Pair;

namespace
{

TraceSetup withSpareStacks(const std::string &tracepoint)
{
    TraceSetup setup;
    setup.event("enter").hasStack = setup.event("leave").hasStack = false;
    setup.events.push_back({"spare", tracepoint, true, 7, false});
    return setup;
}

std::string line(uint64_t time, const std::string &rest)
{
    return std::to_string(time) + " 0 7 " + rest + '\n';
}

} // namespace

TEST(Attribution, UnwindsOnlyTheExitAndGivesItsStackToBothEnds)
{
    TraceSetup setup;
    setup.options.fold_ns = 1000;
    const auto result = runTrace("100 0 7 enter 3 @send;before\n140 0 7 leave 3 @send;after", setup);
    const Profile profile(result.output);
    EXPECT_THAT(profile.column(softirqColumn), ElementsAre(Pair("send;after;[softirq] NET_RX", 40)));
    EXPECT_THAT(profile.column("enter"), ElementsAre(Pair("send;after", 1)));
    EXPECT_THAT(profile.column("leave"), ElementsAre(Pair("send;after", 1)));
    EXPECT_EQ(result.resolvedStacks, 1U);
}

TEST(Attribution, TakesTheStackFromTheOtherEnd)
{
    for (const std::string stackless : {"enter", "leave"}) {
        TraceSetup setup;
        setup.event(stackless).hasStack = false;
        const Profile profile(runTrace("100 0 7 enter 3\n140 0 7 leave 3", setup).output);
        EXPECT_THAT(byStack(profile.interruptWaits), ElementsAre(Pair("main;[softirq] NET_RX", 40))) << stackless;
    }
}

TEST(Attribution, AnOrphanKeepsItsOwnStackAndCost)
{
    TraceSetup setup;
    setup.options.fold_ns = 1000;
    const Profile profile(runTrace("50 0 7 leave 3 @a\n100 0 7 enter 3 @b\n110 0 7 enter 3 @c", setup).output);
    EXPECT_THAT(profile.column("leave"), ElementsAre(Pair("a", 1)));
    EXPECT_THAT(profile.column("enter"), ElementsAre(Pair("b", 1), Pair("c", 1)));
}

TEST(Attribution, BorrowsOnlyFromTheSameThreadAndVector)
{
    const auto result = runTrace(R"(
        100 0 7 enter 3
        110 0 7 leave 3
        200 0 7 enter 1
        220 0 7 leave 1
        300 1 8 enter 3
        330 1 8 leave 3
        400 0 7 enter 3
        440 0 7 leave 3
        441 0 7 spare 3 @send)",
                                 withSpareStacks("irq:softirq_exit"));
    EXPECT_THAT(byStack(Profile(result.output).interruptWaits),
                ElementsAre(Pair("pc;[softirq] NET_RX", 30), Pair("pc;[softirq] TIMER", 20),
                            Pair("send;[softirq] NET_RX", 50)));
}

TEST(Attribution, SharesByTheTimeInWhichEachStackWasSeen)
{
    // The spare sample comes before or after the chosen one, at either end.
    for (const auto &[tracepoint, offset] : {std::pair("irq:softirq_entry", -1),
                                             {"irq:softirq_entry", 1},
                                             {"irq:softirq_exit", -1},
                                             {"irq:softirq_exit", 1}}) {
        std::string trace;
        for (uint64_t i = 0; i < 1400; ++i) {
            const uint64_t start = 1000 * (i + 1);
            const uint64_t end = start + (i % 2 ? 300 : 100);
            std::map<uint64_t, std::string> lines = {{start, "enter 3"}, {end, "leave 3"}};
            if (i % 7 == 6)
                lines[(tracepoint == std::string("irq:softirq_entry") ? start : end) + offset] =
                    i % 2 ? "spare 3 @heavy" : "spare 3 @light";
            for (const auto &[time, rest] : lines)
                trace += line(time, rest);
        }
        const CostByStack costs = byStack(Profile(runTrace(trace, withSpareStacks(tracepoint)).output).interruptWaits);
        EXPECT_EQ(total(costs), 700U * 400);
        EXPECT_NEAR(static_cast<double>(under(costs, "heavy")), 700 * 300, 3000) << tracepoint << offset;
        EXPECT_NEAR(static_cast<double>(under(costs, "light")), 700 * 100, 3000) << tracepoint << offset;
    }
}

TEST(Attribution, DoesNotMultiplyAStallButFollowsAStackThatIsAlwaysSlow)
{
    // Every 7th of 14,000 intervals shows its stack.
    const auto costsOf = [](const auto &lengthOf, uint64_t rarity) {
        std::string trace;
        for (uint64_t i = 0; i < 14000; ++i) {
            const uint64_t end = 1000000 * (i + 1);
            trace += line(end - lengthOf(i), "enter 3") + line(end, "leave 3");
            if (i % 7 == 6)
                trace += line(end + 1, i % rarity ? "spare 3 @common" : "spare 3 @rare");
        }
        return byStack(Profile(runTrace(trace, withSpareStacks("irq:softirq_exit")).output).interruptWaits);
    };

    // Multiplied by 7, the stall would give 87% to the stack that has a quarter of the other 1.4 ms.
    const CostByStack stalled = costsOf([](uint64_t i) { return i == 20 ? 900000 : 100; }, 4);
    EXPECT_GT(under(stalled, "common"), 14000U * 100 * 3 / 4 * 95 / 100);

    const CostByStack slow = costsOf([](uint64_t i) { return i % 100 ? 100 : 100000; }, 100);
    EXPECT_NEAR(static_cast<double>(under(slow, "rare")), 140 * 100000, 0.05 * 140 * 100000);
}

TEST(Attribution, DoesNotWaitForAStackForEver)
{
    const uint64_t later = 5000000000;
    const auto result = runTrace(line(100, "enter 3") + line(110, "leave 3") + line(later, "enter 3") +
                                     line(later + 20, "spare 3 @send") + line(later + 20, "leave 3"),
                                 withSpareStacks("irq:softirq_exit"));
    EXPECT_THAT(Profile(result.output).interruptWaits,
                ElementsAre(Wait{7, 100, 10, "pc;[softirq] NET_RX"}, Wait{7, later, 20, "send;[softirq] NET_RX"}));
}

TEST(ColumnsOnly, AddsNoSwitch)
{
    TraceSetup setup;
    setup.options.columns_only = true;
    const auto result = runTrace("100 0 7 enter 3\n140 0 7 leave 3", setup);
    EXPECT_EQ(total(Profile(result.output).column(softirqColumn)), 40U);
    EXPECT_EQ(result.output.size(), 3U);
}
