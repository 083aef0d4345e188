#include "core/machine.h"
#include "core/trace.h"

#include <gmock/gmock.h>

#include <random>

using testing::IsEmpty;

namespace
{

constexpr unsigned seedCount = 300;

struct Case {
    MachineRun run;
    TraceResult result;
};

// The seed also chooses the kernel, the events and the window.
Case simulate(unsigned seed, bool losesRecords, uint64_t shortestStep = 0)
{
    MachineSetup machine;
    machine.seed = seed;
    machine.recordsSchedSwitch = seed % 4 < 2;
    machine.recordsSwitches = seed % 2 == 0;
    machine.preemptsSoftirqs = seed % 3 == 0 && (machine.recordsSchedSwitch || machine.recordsSwitches);
    machine.losesRecords = losesRecords;
    machine.shortestStep = shortestStep;

    TraceSetup setup;
    setup.options.fold_ns = std::vector<uint64_t>{0, 1, 60, 900, 100000}[seed % 5];
    if (!machine.recordsSchedSwitch)
        setup.remove("sched");

    MachineRun run = runMachine(machine);
    TraceResult result = runTrace(run.trace, setup);
    return {std::move(run), std::move(result)};
}

CostByStack interruptColumns(const Profile &profile)
{
    CostByStack costs = profile.column(softirqColumn);
    costs.merge(profile.column(hardirqColumn));
    return costs;
}

void expectRowsEqual(const TraceResult &result, const CostByStack &all, const CostByStack &paid)
{
    for (const auto &[name, row] : result.rows) {
        const std::string leaf = std::string("[") + offcpu_kind_name(row.kind) + "] " + name;
        EXPECT_EQ(row.total_ns, under(all, leaf)) << leaf;
        EXPECT_EQ(row.off_cpu_ns, under(paid, leaf)) << leaf;
    }
}

void expectEventsKeepTheirCost(const TraceResult &result)
{
    const Profile input(result.input);
    const Profile output(result.output);
    for (const auto &[column, costs] : input.columns)
        EXPECT_EQ(total(output.column(column)), total(costs)) << column;
}

std::string randomRecords(unsigned seed)
{
    const std::vector<std::string> whats = {
        "enter 3",      "leave 3",      "enter 1",       "leave 1",       "enter 77", "irq_enter 5", "irq_leave 5",
        "irq_enter 6",  "irq_leave 6",  "timer_enter 9", "timer_leave 9", "sched 7",  "sched 8",     "sched 0 flags=0",
        "out",          "in",           "lost 1",        "fork",          "exit",     "comm irq/1",  "comm app",
        "spare 3 @one", "spare 3 @two", "enter 3",       "leave 3",
    };
    std::mt19937 random(seed);
    std::string trace;
    uint64_t now = 1000;
    for (int i = 0; i < 600; ++i) {
        now += random() % 3 * 10;
        const uint64_t time = seed % 2 && random() % 50 == 0 ? now - random() % 200 : now;
        const int tid = std::vector<int>{7, 7, 7, 8, 8, 0, -1}[random() % 7];
        const std::string cpu = random() % 10 ? std::to_string(tid & 1) : "?";
        trace +=
            std::to_string(time) + ' ' + cpu + ' ' + std::to_string(tid) + ' ' + whats[random() % whats.size()] + '\n';
    }
    return trace;
}

} // namespace

TEST(Property, ALosslessRecordingGivesEachNanosecondOnce)
{
    for (unsigned seed = 0; seed < seedCount && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        const auto [run, result] = simulate(seed, false);
        const Profile profile(result.output);
        ASSERT_GT(total(run.intactPaid), 0U);
        expectRowsEqual(result, run.truth, run.intactPaid);
        expectEventsKeepTheirCost(result);
        EXPECT_EQ(interruptColumns(profile), run.truth);
        EXPECT_EQ(byStack(profile.interruptWaits), run.intactPaid);
        EXPECT_EQ(profile.schedulerWaits, Profile(result.input).schedulerWaits);
        EXPECT_THAT(profile.faults, IsEmpty());
        EXPECT_THAT(result.quality, IsEmpty());
        if (seed % 2 == 0) {
            EXPECT_EQ(profile.gapsInsideWaits, 0U);
        }
    }
}

TEST(Property, ALossyRecordingGivesExactlyTheIntactIntervals)
{
    uint64_t spoiledNs = 0;
    for (unsigned seed = 0; seed < seedCount && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        const auto [run, result] = simulate(seed, true);
        const Profile profile(result.output);
        expectRowsEqual(result, run.intact, run.intactPaid);
        expectEventsKeepTheirCost(result);
        EXPECT_EQ(interruptColumns(profile), run.intact);
        EXPECT_EQ(byStack(profile.interruptWaits), run.intactPaid);
        EXPECT_THAT(profile.faults, IsEmpty());
        spoiledNs += total(run.truth) - total(run.intact);
    }
    EXPECT_GT(spoiledNs, 0U);
}

TEST(Property, UnfoldedSamplesOfOursGetTimesOfTheirOwn)
{
    for (unsigned seed = 0; seed < seedCount && !HasFailure(); seed += 5)
        EXPECT_EQ(Profile(simulate(seed, false, 10).result.output).tiedSamples, 0U) << "seed " << seed;
}

TEST(Property, NonsenseInventsNoTimeAndLosesNoSample)
{
    for (unsigned seed = 0; seed < seedCount && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        TraceSetup setup;
        setup.options.fold_ns = seed % 3 * 50UL;
        setup.event("enter").hasStack = setup.event("leave").hasStack = seed % 5 != 0;
        setup.events.push_back({"spare", "irq:softirq_exit", true, 7, false});
        const TraceResult result = runTrace(randomRecords(seed), setup);
        expectEventsKeepTheirCost(result);

        uint64_t reported = 0;
        for (const auto &entry : result.rows)
            reported += entry.second.total_ns;
        EXPECT_EQ(total(interruptColumns(Profile(result.output))), reported);

        std::map<int32_t, uint64_t> byThread;
        for (const Event &event : result.output)
            byThread[event.tid] += event.column == softirqColumn || event.column == hardirqColumn ? event.cost : 0;
        for (const int32_t tid : {7, 8})
            EXPECT_LE(byThread[tid], result.input.back().time + 200 - 800);
    }
}
