// The findings of a BPF recording, and the verdict on two.
#include "core/sums.h"

extern "C" {
#include "aggregate/verdict.h"
}

#include <random>

using testing::ElementsAre;
using testing::IsEmpty;

namespace
{

constexpr uint64_t block = 4;

// One second of a thread and of its machine, in milliseconds.
struct Load {
    uint64_t running = 700; // with the softirqs
    uint64_t ownSoftirq = 250;
    uint64_t landedSoftirq = 0;
    uint64_t runQueue = 10;
    uint64_t throttled = 0;
    uint64_t io = 0;

    uint64_t othersSoftirq = 250;
    uint64_t polls = 0;
    uint64_t netfilterTicks = 20; // of 500
    uint64_t packets = 100000;
    uint64_t ownPackets = 50000;
    uint64_t vector = netRx;
};

// A load of a fixed rate, on a host that takes this much longer for everything.
Load onHost(double slowness, double softirqCost = 1)
{
    Load load;
    load.ownSoftirq = load.othersSoftirq = static_cast<uint64_t>(100 * slowness * softirqCost);
    load.running = load.ownSoftirq + static_cast<uint64_t>(200 * slowness);
    return load;
}

class Findings : public Sums
{
protected:
    const summary *read(const Load &load)
    {
        clear();
        constexpr uint64_t windows = 10;
        constexpr uint64_t step = ms / windows;
        for (uint64_t i = 0; i < windows; ++i) {
            const uint64_t start = i * 1000 * step;
            const uint64_t end = start + 1000 * step;
            const uint64_t paid = (load.ownSoftirq + load.landedSoftirq) * step;
            if (paid)
                add(OWN_EVENT_SUM, 7, start, end,
                    {{OWN_VECTOR, load.vector},
                     {OWN_COUNT, 1},
                     {OWN_NS, paid},
                     {OWN_MIN_NS, paid},
                     {OWN_MAX_NS, paid},
                     {OWN_OWN_NS, load.ownSoftirq * step}});
            add(OWN_EVENT_TIMES, 7, start, end,
                {{OWN_COUNT, 100},
                 {OWN_NS, (1000 - load.running) * step},
                 {OWN_RUNNING_NS, load.running * step},
                 {OWN_RUN_QUEUE_NS, load.runQueue * step},
                 {OWN_THROTTLED_NS, load.throttled * step},
                 {OWN_IO_NS, load.io * step}});
            add(OWN_EVENT_SUM, -1, start, end,
                {{OWN_KIND, OWN_KIND_MACHINE},
                 {OWN_VECTOR, load.vector},
                 {OWN_COUNT, 1},
                 {OWN_NS, paid + load.othersSoftirq * step}});
            add(OWN_EVENT_SUM, -1, start, end, {{OWN_KIND, OWN_KIND_COUNTER}, {OWN_NS, load.polls * step}}, {}, 0,
                "poll_ns");
            const std::map<std::string, uint64_t> counts = {{"packets", load.packets},
                                                            {"targets_packets", load.ownPackets},
                                                            {"net_rx_ticks", 500},
                                                            {"netfilter_ticks", load.netfilterTicks},
                                                            {"of_a_later_release", 10}};
            for (const auto &[name, count] : counts)
                add(OWN_EVENT_SUM, -1, start, end, {{OWN_KIND, OWN_KIND_COUNTER}, {OWN_COUNT, count / windows}}, {}, 0,
                    name);
        }
        status(1000 * ms, OWN_IS_LAST);
        const offcpu_statement &statement = report({}, {sizeof(offcpu_wait_query), false, false});
        EXPECT_EQ(statement.quality[OFFCPU_BAD_PAYLOAD], 0U);
        return results();
    }

    template <typename Change>
    const summary *readWith(const Change &change)
    {
        Load load;
        change(load);
        return read(load);
    }

    static std::vector<std::pair<cause, uint64_t>> causes(const summary *of)
    {
        std::vector<std::pair<cause, uint64_t>> found;
        for (size_t i = 0; i < of->finding_count; ++i)
            found.emplace_back(of->findings[i].cause, of->findings[i].cost_ns / ms);
        return found;
    }

    machine_change compare(const std::vector<Load> &before, const std::vector<Load> &after)
    {
        std::array<runs, 2> sides{};
        for (size_t side = 0; side < 2; ++side) {
            for (const Load &load : side ? after : before)
                sides[side].items[sides[side].count++] = read(load);
        }
        return compare_machines(sides.data());
    }

    // Of the change, and of taking it back.
    template <typename Change>
    std::pair<verdict, verdict> verdicts(const Change &change, const Load &before = {})
    {
        Load after = before;
        change(after);
        return {compare({before}, {after}).verdict, compare({after}, {before}).verdict};
    }
};

} // namespace

TEST_F(Findings, AHealthyLoadHasNone)
{
    EXPECT_THAT(causes(read({})), IsEmpty());
    // Most of its active time, but nothing of the recording.
    EXPECT_THAT(causes(readWith([](Load &load) { load = {5, 1, 0, 20}; })), IsEmpty());
}

TEST_F(Findings, NameEachCauseWithItsCost)
{
    EXPECT_THAT(causes(readWith([](Load &load) { load.runQueue = 300; })),
                ElementsAre(std::pair(CAUSE_RUN_QUEUE, 300)));
    EXPECT_THAT(causes(readWith([](Load &load) { load.runQueue = 300, load.throttled = 290; })),
                ElementsAre(std::pair(CAUSE_QUOTA, 290)));
    EXPECT_THAT(causes(readWith([](Load &load) { load.io = 280; })), ElementsAre(std::pair(CAUSE_IO, 280)));
    EXPECT_THAT(causes(readWith([](Load &load) { load.landedSoftirq = 200; })),
                ElementsAre(std::pair(CAUSE_OTHER_TRAFFIC, 200)));
    EXPECT_THAT(causes(readWith([](Load &load) { load.netfilterTicks = 400; })),
                ElementsAre(std::pair(CAUSE_MACHINE_NETFILTER, 400)));
}

TEST_F(Findings, AFirewallWithUnderHalfOfNetRxCountsIfEachPacketPaysDearly)
{
    // 200 ms for 100,000 packets, and for 20,000
    EXPECT_THAT(causes(readWith([](Load &load) { load.netfilterTicks = 200; })), testing::IsEmpty());
    EXPECT_THAT(causes(readWith([](Load &load) { load.netfilterTicks = 200, load.packets = load.ownPackets = 20000; })),
                ElementsAre(std::pair(CAUSE_MACHINE_NETFILTER, 200)));
}

TEST_F(Findings, AreTheThreeLargestInOrder)
{
    const summary *all = readWith([](Load &load) { load = {250, 0, 210, 520, 300, 230}; });
    EXPECT_THAT(causes(all),
                ElementsAre(std::pair(CAUSE_QUOTA, 300), std::pair(CAUSE_IO, 230), std::pair(CAUSE_RUN_QUEUE, 220)));
}

TEST_F(Findings, TheMachinesTotalHasThePollsAndWhatTheTargetsPaid)
{
    const machine_summary &machine = readWith([](Load &load) { load.polls = 100; })->machine;
    EXPECT_EQ(machine.total.softirq_ns, 600 * ms);
    EXPECT_EQ(machine.total.paid_ns, 250 * ms);
}

TEST_F(Findings, WorkThatOthersDoNowHasMoved)
{
    const std::pair moved(VERDICT_MOVED, VERDICT_MOVED);
    EXPECT_EQ(verdicts([](Load &load) { load.ownSoftirq = 20, load.othersSoftirq = 480, load.ownPackets = 0; }), moved);
    EXPECT_EQ(verdicts([](Load &load) { load.ownSoftirq = 0, load.polls = 250, load.ownPackets = 0; }), moved);
    // The client sends half as much, so the machine's total falls as far as the targets'.
    EXPECT_EQ(verdicts([](Load &load) { load.ownSoftirq = 0, load.packets = 50000, load.ownPackets = 0; }), moved);
    // Sending the packets away costs as much as handling them did.
    EXPECT_EQ(verdicts([](Load &load) { load.othersSoftirq = 400, load.ownPackets = 0; }), moved);
}

TEST_F(Findings, NothingHasMovedUnlessPacketsHave)
{
    Load diskWork;
    diskWork.packets = diskWork.ownPackets = 0;
    diskWork.vector = block;
    EXPECT_EQ(
        verdicts([](Load &load) { load.ownSoftirq = 20, load.othersSoftirq = 480, load.running = 470; }, diskWork),
        std::pair(VERDICT_UNCLEAR, VERDICT_UNCLEAR));
    // The targets' share falls, because others get more traffic.
    EXPECT_EQ(verdicts([](Load &load) { load.othersSoftirq = 750, load.packets = 200000; }),
              std::pair(VERDICT_SAME, VERDICT_SAME));
    // Beside a neighbour's traffic, a slow client sends less, and in smaller batches.
    const auto slowClient = [](Load &load) { load.running = 400, load.ownSoftirq = 80, load.ownPackets = 18000; };
    EXPECT_EQ(verdicts(slowClient), std::pair(VERDICT_UNCLEAR, VERDICT_UNCLEAR));
}

TEST_F(Findings, HalfOfThePacketsCanMove)
{
    const auto steerHalf = [](Load &load) {
        load.running = 575, load.ownSoftirq = 125, load.othersSoftirq = 375, load.ownPackets = 25000;
    };
    EXPECT_EQ(verdicts(steerHalf), std::pair(VERDICT_MOVED, VERDICT_MOVED));
}

TEST_F(Findings, CheaperPacketsAreAGain)
{
    const std::pair gain(VERDICT_GAIN, VERDICT_LOSS);
    EXPECT_EQ(verdicts([](Load &load) { load.ownSoftirq = 100; }), gain);
    // A saturated service spends the saving on more packets.
    EXPECT_EQ(verdicts([](Load &load) { load.packets *= 4, load.ownPackets *= 4; }), gain);
    // It was the client that paid, and now the targets have more to do.
    Load slowClient;
    slowClient.running = 350, slowClient.ownSoftirq = 125, slowClient.othersSoftirq = 550;
    slowClient.packets = 50000, slowClient.ownPackets = 25000;
    EXPECT_EQ(verdicts([](Load &load) { load = {}; }, slowClient), gain);
}

TEST_F(Findings, AClientThatBecomesSlowIsALossAndNoMove)
{
    // Each packet also costs the targets a third less, as it can from one run to the next.
    const auto slowClient = [](Load &load) {
        load.ownSoftirq = 80, load.othersSoftirq = 700, load.packets /= 2, load.ownPackets /= 2;
    };
    EXPECT_EQ(verdicts(slowClient), std::pair(VERDICT_LOSS, VERDICT_GAIN));
}

TEST_F(Findings, NeitherLessTrafficNorNoiseIsAGain)
{
    EXPECT_EQ(verdicts([](Load &load) {
                  load.ownSoftirq = load.othersSoftirq = 125, load.packets /= 2, load.ownPackets /= 2;
              }),
              std::pair(VERDICT_LESS_TRAFFIC, VERDICT_MORE_TRAFFIC));
    // Each packet costs 2.4 times as much, which can be the cause as well as noise.
    EXPECT_EQ(verdicts([](Load &load) {
                  load.ownSoftirq = 125, load.othersSoftirq = 475, load.packets /= 2, load.ownPackets /= 2;
              }),
              std::pair(VERDICT_UNCLEAR, VERDICT_UNCLEAR));
    EXPECT_EQ(verdicts([](Load &load) { load.ownSoftirq = 230; }), std::pair(VERDICT_SAME, VERDICT_SAME));
}

TEST_F(Findings, ASlowerHostIsNoLoss)
{
    for (const double slowness : {1.4, 2.0, 2.9}) {
        const machine_change change = compare({onHost(1)}, {onHost(slowness)});
        EXPECT_EQ(change.verdict, VERDICT_UNCLEAR) << slowness;
        EXPECT_TRUE(change.may_be_noise);
    }
    // Its runs agree, as those that follow each other do.
    EXPECT_EQ(compare({onHost(1), onHost(1.01), onHost(1.02)}, {onHost(1.4), onHost(1.41), onHost(1.42)}).verdict,
              VERDICT_UNCLEAR);
}

TEST_F(Findings, SeveralRunsShowAGainThatOneCannot)
{
    EXPECT_EQ(compare({onHost(1)}, {onHost(1, 0.7)}).verdict, VERDICT_UNCLEAR);
    const std::vector<Load> before{onHost(0.97), onHost(1), onHost(1.03)};
    const machine_change change = compare(before, {onHost(0.97, 0.7), onHost(1, 0.7), onHost(1.03, 0.7)});
    EXPECT_EQ(change.verdict, VERDICT_GAIN);
    // The targets paid 97, 100 and 103 ms, and then 67, 70 and 72. Student's t for four degrees is 2.776.
    EXPECT_DOUBLE_EQ(change.paid_ns_per_second.before, 100e6);
    const double error = 2.776 * std::sqrt((18 + 12.667) / 4 * 2 / 3) * 1e6;
    EXPECT_NEAR(change.paid_ns_per_second.error, error, 0.04 * error);
    EXPECT_EQ(compare(before, {onHost(1, 0.4), onHost(1, 0.7), onHost(1, 1.05)}).verdict, VERDICT_UNCLEAR);
}

TEST_F(Findings, NoisyRunsOfOneLoadSeldomGetAVerdict)
{
    std::mt19937 random(23);
    std::uniform_real_distribution<double> slowness(1, 2);
    std::uniform_real_distribution<double> cost(0.8, 1.3);
    for (const size_t count : {1, 2, 3}) {
        int wrongCount = 0;
        for (int pair = 0; pair < 200; ++pair) {
            std::array<std::vector<Load>, 2> sides;
            for (size_t i = 0; i < 2 * count; ++i) {
                const double host = slowness(random);
                sides[i % 2].push_back(onHost(host, cost(random)));
            }
            const verdict found = compare(sides[0], sides[1]).verdict;
            wrongCount += found != VERDICT_SAME && found != VERDICT_UNCLEAR;
        }
        EXPECT_LE(wrongCount, 2) << count << " a side";
    }
}
