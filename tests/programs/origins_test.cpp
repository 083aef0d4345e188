// Whose time a softirq is: the thread's own, others', or the recorder's.
#include "programs/livebpf.h"
#include "programs/tools.h"
#include "support/traffic.h"
#include "support/wire.h"

#include <QJsonArray>
#include <QRegularExpression>
#include <QSysInfo>

using testing::HasSubstr;

namespace
{

class LiveOrigins : public LiveBpf
{
protected:
    static Outcome steered(const QString &load, const QString &mask)
    {
        Outcome outcome = script("export TIMED TRAFFIC; '" + sourcePath("tests/workload/steered") + "' " + load + ' ' +
                                 mask + " \"$@\"");
        EXPECT_THAT(outcome.status, testing::AnyOf(0, cannotRun)) << outcome.err;
        return outcome;
    }

    static QJsonObject busiestThread() { return report(path(), {"--slowest", "0"}).value("threads")[0].toObject(); }
};

} // namespace

TEST_F(LiveOrigins, ASpinnerOwnsNoSoftirqOfATimerWithoutATracepoint)
{
    if (QSysInfo::currentCpuArchitecture() != "x86_64")
        GTEST_SKIP() << "only x86 has interrupts outside the handlers' tracepoints";
    QStringList hidden = command();
    hidden.insert(2, "LD_PRELOAD=" LIBRARY_DIR "/libuntraced_timer.so");
    hidden.insert(2, "ASAN_OPTIONS=verify_asan_link_order=0");
    ASSERT_EQ(run(hidden + QStringList{"--", "env", "-i", TIMED, "spin", "1500"}).status, 0);
    const QJsonObject figures = report(path());
    const QJsonObject thread = figures["threads"][0].toObject();
    EXPECT_THAT(warningsOf(figures), HasSubstr("no tracepoint"));
    EXPECT_TRUE(thread["lower_bound"].toBool());
    // Its exec and its exit can raise a few.
    EXPECT_GT(figure(thread, "softirq_landed_ns"), 4 * figure(thread, "softirq_own_ns"));
}

TEST_F(LiveOrigins, AFloodThatItsOwnSoftirqPollsHasLandedOnASender)
{
    // Beside its running time, since the machine's speed varies.
    const auto shareOf = [](const QJsonObject &thread, const char *key) {
        return thread[key].toDouble() / thread["running_ns"].toDouble();
    };
    const auto ownPerRequest = [](const QJsonObject &thread, const Outcome &sender) {
        return thread["softirq_own_ns"].toDouble() / sender.out.split(' ').first().toDouble();
    };
    const Outcome sentAlone = steered("loopback", "0");
    if (sentAlone.status)
        GTEST_SKIP() << "it needs CPUs 0 and 1, namespaces, veth and RPS";
    const QJsonObject alone = busiestThread();
    const Outcome sentFlooded = steered("loopback", "1");
    const QJsonObject flooded = busiestThread();
    const double ownShare = shareOf(alone, "softirq_own_ns");
    EXPECT_LT(shareOf(alone, "softirq_landed_ns"), 0.05 * ownShare);
    EXPECT_LT(shareOf(flooded, "softirq_own_ns"), 1.3 * ownShare);
    // The flood's cold caches and hooks lengthen the running time, so that is no measure for a lower limit.
    EXPECT_GT(ownPerRequest(flooded, sentFlooded), ownPerRequest(alone, sentAlone) / 3);

    // How many of the flood's packets meet the sender is chance. But each costs more than one of its own.
    const QJsonObject machine = report(path(), {"--slowest", "0"}).value("machine").toObject();
    const double ownPackets = sentFlooded.out.split(' ').first().toDouble();
    const double landedPackets = machine["targets_packets"].toDouble() - ownPackets;
    ASSERT_GT(landedPackets, 0.1 * ownPackets);
    EXPECT_GT(flooded["softirq_landed_ns"].toDouble() / landedPackets, ownPerRequest(flooded, sentFlooded));
}

TEST_F(LiveOrigins, APacketThatRpsTakesFromAPollCountsOnce)
{
    SKIP_WITHOUT_TOOLS("ip", "nsenter");
    for (const QString mask : {"0", "1", "2"}) {
        const Outcome outcome = steered("polled", mask);
        if (outcome.status)
            GTEST_SKIP() << "it needs CPUs 0 and 1, namespaces, veth and RPS";
        const double sent = outcome.out.trimmed().toDouble();
        const QJsonObject machine = report(path())["machine"].toObject();
        EXPECT_NEAR(machine["packets"].toDouble(), sent, 0.05 * sent) << mask.toStdString();
        if (mask != "2") {
            EXPECT_NEAR(machine["targets_packets"].toDouble(), sent, 0.05 * sent) << mask.toStdString();
        }
    }
}

TEST_F(LiveOrigins, TheRecordersOwnTimeIsTakenOutAndHasOneFrame)
{
    const Traffic traffic(path(), record({"--", TRAFFIC, "0:1000"}).out);
    const QJsonObject figures = report(path());
    // A softirq has two programs in it at least, and no clock is read in less than 5 ns.
    const double recorderNs = figures["machine"]["recorder_ns"].toDouble();
    EXPECT_GT(recorderNs, traffic.softirqs() * 2 * 5);
    EXPECT_LT(recorderNs, figures["machine"]["softirq_ns"].toDouble() / 3);
    EXPECT_EQ(rowNamed(figures, "NET_RX")["bias"], "hooks");

    const QString folded = mustRun({programPath("hotspot-softirq"), "report", "--format", "folded", "--wall", path()});
    EXPECT_TRUE(folded.contains(QRegularExpression(R"(;upload;.*softirqs?;\[profiler\] )")));
    const QRegularExpression own(R"(bpf_prog_\w+_on_\w+|bpf_trace_run\d|__bpf_trace_\w+|\[softirq\].*\[profiler\])");
    EXPECT_EQ(own.match(folded).captured().toStdString(), "");
    const Profile profile(convert(path(), {"--kallsyms", ""}).events);
    EXPECT_GT(under(profile.column("cpu-clock"), "[profiler]") + under(profile.column("cycles"), "[profiler]"), 0U);
}
