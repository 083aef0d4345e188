// Recordings of tests/workload/relay.c, made on this machine.
#include "support/live.h"
#include "support/wire.h"

#include <QJsonArray>

#include <gmock/gmock.h>

#include <numeric>

using testing::IsEmpty;

namespace
{

const QString softirqEvents = "-e irq:softirq_entry -e irq:softirq_exit";
const uint64_t napNs = 100000000;

struct NetRx {
    std::map<std::string, uint64_t> byFunction;
    std::map<std::string, uint64_t> stalledByFunction;
    std::vector<uint64_t> lengths;
};

// From perf's own timestamps and stacks. The workload has one thread.
NetRx netRxByPerfScript(const LiveRecording &recording)
{
    const uint64_t stallNs = 200000;
    const Outcome script =
        run({"perf", "script", "-i", recording.path, "--ns", "--no-inline", "-F", "time,event,trace,ip,sym"});
    EXPECT_EQ(script.status, 0) << script.err;

    NetRx netRx;
    uint64_t start = 0;
    uint64_t ns = 0;
    for (const QByteArray &line : script.out.split('\n')) {
        const QList<QByteArray> words = line.simplified().split(' ');
        if (line.contains("irq:softirq_") || line.contains("sched:sched_switch")) {
            const uint64_t time = QByteArray(words[0]).replace('.', "").replace(':', "").toULongLong();
            ns = line.contains("softirq_exit") && line.contains("NET_RX") ? time - start : 0;
            start = line.contains("softirq_entry") ? time : start;
            if (ns)
                netRx.lengths.push_back(ns);
        } else if (words.size() == 2 && (words[1] == "upload" || words[1] == "heartbeat")) {
            netRx.byFunction[words[1].toStdString()] += ns;
            netRx.stalledByFunction[words[1].toStdString()] += ns > stallNs ? ns : 0;
        }
    }
    return netRx;
}

uint64_t netRxUnder(const Profile &profile, const std::string &frames)
{
    CostByStack inFrames;
    for (const auto &[stack, ns] : byStack(profile.interruptWaits))
        inFrames[stack] = under({{stack, ns}}, frames);
    return under(inFrames, "[softirq] NET_RX");
}

Profile checkedProfile(const LiveRecording &recording)
{
    const QJsonObject figures = report(recording.path);
    EXPECT_EQ(warningsOf(figures), "");
    Profile profile(convert(recording.path).events);
    EXPECT_EQ(total(profile.column(softirqColumn)), sumOf(figures, "softirq", "total_ns"));
    EXPECT_EQ(total(byStack(profile.interruptWaits)), sumOf(figures, "softirq", "total_ns"));
    EXPECT_EQ(profile.schedulerWaits, Profile(convert(recording.path, {"--charge", "none"}).events).schedulerWaits);
    EXPECT_THAT(profile.faults, IsEmpty());
    return profile;
}

class LiveStacks : public testing::TestWithParam<std::string>
{
protected:
    static QString perfOptions()
    {
        return "--call-graph " + QString::fromStdString(GetParam()) + " --switch-events -e sched:sched_switch " +
               softirqEvents;
    }
};

} // namespace

TEST_P(LiveStacks, SoftirqTimeFollowsTheSendsAndTheSleepStaysApart)
{
    SKIP_WITHOUT_TRACING();
    const StolenTime stolen;
    const LiveRecording recording = recordWorkload(perfOptions(), "ratio 2500");
    const Profile profile = checkedProfile(recording);
    EXPECT_GE(under(byStack(profile.schedulerWaits), recording.stacks.at("nap")), napNs * 99 / 100);
    EXPECT_EQ(netRxUnder(profile, "nap"), 0U);
    SKIP_IF_DISTURBED(stolen);

    // A virtual CPU that stalls inside one softirq can outweigh thousands, so perf script picks out those.
    NetRx perf = netRxByPerfScript(recording);
    const auto steadyNs = [&](const char *function) {
        return static_cast<double>(netRxUnder(profile, recording.stacks.at(function)) -
                                   perf.stalledByFunction[function]);
    };
    RecordProperty("ratio", std::to_string(steadyNs("upload") / steadyNs("heartbeat")));
    EXPECT_NEAR(steadyNs("upload") / steadyNs("heartbeat"), 3, 0.3);
}

TEST_P(LiveStacks, UnequalCostsGetTheSplitOfPerfScript)
{
    SKIP_WITHOUT_TRACING();
    const LiveRecording recording = recordWorkload(perfOptions(), "cost 1500");
    const Profile profile = checkedProfile(recording);
    NetRx perf = netRxByPerfScript(recording);
    for (const char *function : {"upload", "heartbeat"})
        EXPECT_EQ(netRxUnder(profile, recording.stacks.at(function)), perf.byFunction[function]) << function;

    const auto steadyNs = [&](const char *function) {
        return perf.byFunction[function] - perf.stalledByFunction[function];
    };
    EXPECT_GT(steadyNs("upload"), steadyNs("heartbeat") * 3 / 2);
}

INSTANTIATE_TEST_SUITE_P(CallGraph, LiveStacks, testing::Values("fp", "dwarf,2048"),
                         [](const auto &test) { return test.param.substr(0, test.param.find(',')); });

TEST(Live, TheSlowestHaveTheirOwnStacksAlthoughTheRestIsSkipped)
{
    SKIP_WITHOUT_TRACING();
    const QString path = scratchPath("spikes.data");
    const QList<QByteArray> calls =
        perfRecord(path, "-m 64M --call-graph dwarf,512 " + softirqEvents, {TIMED, "spikes", "20000"})
            .out.trimmed()
            .split('\n');
    ASSERT_EQ(calls.size(), 10);
    // Stalls of the machine are slow too, but have the other caller.
    int spikeCount = 0;
    for (const QJsonValue interval : report(path, {"--slowest", "40"})["slowest"].toArray()) {
        ASSERT_FALSE(interval["stack"].toArray().isEmpty());
        spikeCount += interval["name"] == "NET_RX" && interval["stack"].toArray().contains("send_slow");
    }
    EXPECT_GE(spikeCount, calls.size());
}

TEST(Live, SwitchEventsAloneKeepTheSleepOutOfOurFrames)
{
    SKIP_WITHOUT_TRACING();
    // With a clock first, the switch records have no CPU.
    const Profile profile =
        checkedProfile(recordWorkload("-g --switch-events -e cpu-clock/call-graph=no/ " + softirqEvents, "ratio 500"));
    EXPECT_GE(byStack(profile.schedulerWaits)[""], napNs * 99 / 100);
}

TEST(Live, SoftirqTimeAppearsWithoutAnySwitches)
{
    SKIP_WITHOUT_TRACING();
    const LiveRecording recording = recordWorkload("-g " + softirqEvents, "ratio 500");
    const Profile profile = checkedProfile(recording);
    EXPECT_GT(netRxUnder(profile, recording.stacks.at("upload")), 0U);
    EXPECT_THAT(profile.schedulerWaits, IsEmpty());
}

TEST(Live, TheRunningKernelsSymbolsShowThatLoopbackSendsRunTheirOwnSoftirqs)
{
    SKIP_WITHOUT_TRACING();
    const QJsonObject figures = report(recordWorkload("-g " + softirqEvents, "ratio 5000").path);
    EXPECT_GE(figure(figures["threads"][0].toObject(), "softirq_own_ns"),
              figure(rowNamed(figures, "NET_RX"), "total_ns") * 9 / 10);
}

TEST(Live, StacklessPairsBorrowFromAThinnedEvent)
{
    SKIP_WITHOUT_TRACING();
    const QString id = readFile("/sys/kernel/tracing/events/irq/softirq_exit/id").trimmed();
    const LiveRecording recording = recordWorkload(
        "-R -e tracepoint/config=" + id + ",period=7,call-graph=fp,name=stacks/ " + softirqEvents, "ratio 5000");
    const Profile profile = checkedProfile(recording);
    const uint64_t upload = netRxUnder(profile, recording.stacks.at("upload"));
    const uint64_t heartbeat = netRxUnder(profile, recording.stacks.at("heartbeat"));
    EXPECT_GT(heartbeat, 0U);
    EXPECT_GT(upload, 0U);
    const uint64_t totalNs = figure(rowNamed(report(recording.path), "NET_RX"), "total_ns");
    EXPECT_LE(upload + heartbeat, totalNs);

    // Only one of over 50 times the mean, such as a stall of the virtual CPU, gets no stack of the usual ones.
    const std::vector<uint64_t> lengths = netRxByPerfScript(recording).lengths;
    uint64_t usualNs = 0;
    for (size_t i = 0, count = 0; i < lengths.size(); i++) {
        if (!count || lengths[i] * count <= 50 * usualNs)
            usualNs += lengths[i], count++;
    }
    EXPECT_GE(upload + heartbeat, usualNs);
    EXPECT_EQ(std::accumulate(lengths.begin(), lengths.end(), uint64_t{0}), totalNs);

    // 20,000 sends give 2,857 stacks, of which upload's 2,143 have a 95% error of 4.2%.
    const QJsonObject busiest = rowNamed(report(recording.path, {"--by", "caller"}), "NET_RX");
    EXPECT_EQ(busiest.value("method"), "estimated");
    EXPECT_TRUE(busiest.value("count").isNull() && busiest.value("max_ns").isNull());
    EXPECT_NEAR(static_cast<double>(figure(busiest, "error_ns")) / static_cast<double>(figure(busiest, "total_ns")),
                0.042, 0.02);
}

TEST(Live, ManySwitchesGetFewStackSamples)
{
    SKIP_WITHOUT_TRACING();
    const Profile profile = checkedProfile(recordWorkload("-g --switch-events " + softirqEvents, "switch 20000"));
    EXPECT_GE(profile.schedulerWaits.size(), 20000U);
    EXPECT_LE(profile.sampleCounts.at(waitColumn), profile.schedulerWaits.size() / 100);
}
