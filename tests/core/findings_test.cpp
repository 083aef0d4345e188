// The findings of a BPF recording, and the verdict on two.
#include "core/sums.h"

extern "C" {
#include "aggregate/verdict.h"
}

using testing::ElementsAre;
using testing::IsEmpty;

namespace
{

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
    uint64_t swing = 0; // of the others' softirqs, up and down among the windows
};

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
                    {{OWN_VECTOR, netRx},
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
            const uint64_t others = i % 2 ? load.othersSoftirq + load.swing : load.othersSoftirq - load.swing;
            add(OWN_EVENT_SUM, -1, start, end,
                {{OWN_KIND, OWN_KIND_MACHINE}, {OWN_VECTOR, netRx}, {OWN_COUNT, 1}, {OWN_NS, paid + others * step}});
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
        return summary_of(&statement);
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

    // Of the change, and of taking it back.
    template <typename Change>
    std::pair<verdict, verdict> verdicts(const Change &change)
    {
        const summary *before = read({});
        const summary *after = readWith(change);
        return {compare_machines(before, after).verdict, compare_machines(after, before).verdict};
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

    // It is no network work.
    const summary *before = readWith([](Load &load) { load.packets = load.ownPackets = 0; });
    const summary *after = readWith(
        [](Load &load) { load.ownSoftirq = 20, load.othersSoftirq = 480, load.packets = load.ownPackets = 0; });
    EXPECT_EQ(compare_machines(before, after).verdict, VERDICT_MOVED);
}

TEST_F(Findings, CheaperPacketsAreAGain)
{
    const std::pair gain(VERDICT_GAIN, VERDICT_LOSS);
    EXPECT_EQ(verdicts([](Load &load) { load.ownSoftirq = 100; }), gain);
    // A saturated service spends the saving on more packets.
    EXPECT_EQ(verdicts([](Load &load) { load.packets *= 3, load.ownPackets *= 3; }), gain);
    // It was the client that paid, and now the targets have more to do.
    EXPECT_EQ(verdicts([](Load &load) {
                  load.ownSoftirq = 500, load.othersSoftirq = 10, load.packets = 220000, load.ownPackets = 110000;
              }),
              gain);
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
    EXPECT_EQ(verdicts([](Load &load) { load.ownSoftirq = 230; }), std::pair(VERDICT_SAME, VERDICT_SAME));

    const summary *before = readWith(
        [](Load &load) { load.ownSoftirq = 40, load.othersSoftirq = 600, load.swing = 200, load.packets = 0; });
    const summary *after = readWith(
        [](Load &load) { load.ownSoftirq = 10, load.othersSoftirq = 600, load.swing = 200, load.packets = 0; });
    EXPECT_EQ(compare_machines(before, after).verdict, VERDICT_UNCLEAR);
}
