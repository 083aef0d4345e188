// The whole wall time in a report and in hotspot, against the kernel's counts and the workloads' own.
#include "programs/livebpf.h"
#include "programs/tools.h"
#include "support/live.h"
#include "support/perffile.h"
#include "support/wire.h"

#include <QDateTime>
#include <QJsonArray>

#include <linux/magic.h>
#include <sys/vfs.h>

using testing::HasSubstr;
using testing::Not;

namespace
{

std::string printed(const QStringList &arguments)
{
    return mustRun(QStringList{programPath("hotspot-softirq"), "report"} + arguments).toStdString();
}

CostByStack wallStacks(const QStringList &arguments)
{
    CostByStack stacks;
    for (const QString &line : QString::fromStdString(printed(QStringList{"--format", "folded", "--wall"} + arguments))
                                   .split('\n', Qt::SkipEmptyParts))
        stacks[line.section(' ', 0, -2).toStdString()] += line.section(' ', -1).toULongLong();
    return stacks;
}

void expectWallStacksToAddUp(const QString &recording, const QStringList &options = {})
{
    std::map<std::string, double> expected;
    for (const auto thread : report(recording, options)["threads"].toArray()) {
        const QJsonObject times = thread.toObject();
        expected[times["comm"].toString("[unknown]").toStdString()] += times["wall_ns"].toDouble();
        if (!times["sleep_ns"].isNull()) {
            EXPECT_EQ(figure(times, "run_queue_ns") + figure(times, "io_wait_ns") + figure(times, "sleep_ns"),
                      figure(times, "other_off_cpu_ns"));
        }
    }
    std::map<std::string, double> actual;
    for (const auto &[stack, ns] : wallStacks(options + QStringList{recording}))
        actual[stack.substr(0, stack.find(';'))] += static_cast<double>(ns);
    ASSERT_FALSE(expected.empty());
    EXPECT_EQ(actual.size(), expected.size());
    for (const auto &[name, ns] : expected)
        EXPECT_NEAR(actual[name], ns, 0.0001 * ns + 10) << name;
}

double waitsUnder(const QJsonObject &figures, const QString &reason, const QString &function)
{
    double ns = 0;
    for (const QJsonValue wait : figures["waits"].toArray())
        ns += wait["reason"] == reason && wait["stack"].toArray().contains(function) ? wait["total_ns"].toDouble() : 0;
    return ns;
}

using LiveWallTime = LiveBpf;

} // namespace

TEST(WallTime, TheStacksAddUpForEverySortOfRecording)
{
    for (const char *name : {"x61-all.data", "x61-twin.data", "x61-twin.ftrace", "x61-lock.data", "x61rt-preempt.data",
                             "x61-F1000.data", "x61-lost.data", "x61-proc-dwarf.data"}) {
        SCOPED_TRACE(name);
        expectWallStacksToAddUp(recordingPath(QString("guest/") + name));
    }
    expectWallStacksToAddUp(recordingPath("guest/x61-all.data"), {"--time", "7.5,8.25"});
    expectWallStacksToAddUp(sourcePath("testdata/demo/bpf.data"));
}

TEST(WallTime, NeedsFoldedStacksAndNoOtherKey)
{
    for (const QString options : {"--wall", "--wall --format json", "--wall --format folded --kind lock",
                                  "--wall --format folded -C 0", "--wall --format folded -t"}) {
        const Outcome outcome =
            run(QStringList{programPath("hotspot-softirq"), "report", recordingPath("guest/x61-all.data")} +
                options.split(' '));
        EXPECT_EQ(outcome.status, 2) << options.toStdString();
        EXPECT_THAT(outcome.err, HasSubstr("--wall"));
    }
}

TEST(WallTime, HotspotsLeavesHaveTheReportsWaits)
{
    // A recording of a command has a switch record for every wait, as hotspot needs.
    const QString recording = recordingPath("guest/x61-proc-dwarf.data");
    const CostByStack waits = Profile(convert(recording).events).waitsByReason;
    const QJsonObject figures = report(recording);
    double runQueueNs = 0;
    for (const QJsonValue thread : figures["threads"].toArray())
        runQueueNs += thread["run_queue_ns"].toDouble();
    ASSERT_GT(runQueueNs, 0);
    // hotspot lacks a new thread's wait for its first run.
    EXPECT_LE(under(waits, "[wait] run queue"), runQueueNs * 1.02);
    EXPECT_GT(under(waits, "[wait] run queue"), 0U);
}

TEST(WallTime, APoolIsOneLine)
{
    QByteArray trace;
    for (int i = 100; i < 600; ++i) {
        const QByteArray task = "worker-" + QByteArray::number(i) + '-' + QByteArray::number(i);
        trace += task + " [000] ..s. 1.000" + QByteArray::number(i) + "000: softirq_entry: vec=3\n";
        trace += task + " [000] ..s. 1.000" + QByteArray::number(i) + "500: softirq_exit: vec=3\n";
    }
    const QString file = writeFile("pool.ftrace", trace);
    EXPECT_THAT(printed({file}), HasSubstr("The busiest threads, 500 of 500"));
    EXPECT_THAT(printed({file}), HasSubstr("\nworker-* (500 threads) "));
    EXPECT_THAT(printed({file, "-t"}), Not(HasSubstr("500 threads")));
    EXPECT_EQ(report(file)["threads"].toArray().size(), 500);
    EXPECT_EQ(figure(report(file).value("pools")[0].toObject(), "softirq_ns"), 500U * 500U);
}

TEST(WallTime, ASparseColumnIsPaddedTo100HertzForHours)
{
    constexpr quint64 kernel = 0xffffffff81000000;
    constexpr quint64 seconds = 7200;
    PerfFile file;
    file.mapKernel(kernel);
    for (int i = 0; i <= 100; ++i, file.time += seconds * 10000000)
        file.sample({PERF_CONTEXT_KERNEL, kernel + 0x110, kernel + 0x210});
    const QString kallsyms =
        writeFile("padded.kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T net_rx_action\n"
                                     "ffffffff81000200 T handle_softirqs\nffffffff81000300 T _etext\n");
    const Profile profile(convert(file.write(), {"--estimate", "--kallsyms", kallsyms}).events);
    EXPECT_GE(profile.sampleCounts.at(softirqColumn), 100 * seconds);
    EXPECT_EQ(total(profile.column(softirqColumn)), 101 * PerfFile::period);
}

TEST_F(LiveWallTime, TwoThreadsOnOneCpuWaitAsSchedstatSays)
{
    for (const QString backend : {"bpf", "perf"}) {
        SCOPED_TRACE(backend.toStdString());
        if (backend == "perf") {
            SKIP_WITHOUT_TRACING();
        }
        const QDateTime before = QDateTime::currentDateTimeUtc();
        const QList<QByteArray> truth =
            record({"--backend", backend, "--", TIMED, "waits", "600"}).out.trimmed().split(' ');
        ASSERT_EQ(truth.size(), 4);
        if (truth[2] == "0")
            GTEST_SKIP() << "this kernel has no schedstat";
        const QJsonObject figures = report(path(), {"--tid", truth[0]});
        EXPECT_NEAR(figures["threads"][0]["run_queue_ns"].toDouble(), truth[2].toDouble(), 0.05 * truth[2].toDouble());
        EXPECT_NEAR(waitsUnder(figures, "run_queue", "spin_and_nap"), truth[2].toDouble(), 0.1 * truth[2].toDouble());
        EXPECT_GT(figures["threads"][0]["user_ns"].toDouble(), figures["threads"][0]["kernel_ns"].toDouble());
        EXPECT_EQ(figures["findings"][0]["cause"], "run_queue");
        EXPECT_NEAR(under(Profile(convert(path()).events).waitsByReason, "[wait] run queue"), 2 * truth[2].toDouble(),
                    0.3 * truth[2].toDouble());
        expectWallStacksToAddUp(path());

        const QJsonArray slowest = figures["slowest"].toArray();
        const auto stall = std::find_if(slowest.begin(), slowest.end(),
                                        [](const QJsonValue &each) { return each["name"] == "run queue"; });
        ASSERT_NE(stall, slowest.end());
        const QDateTime start = QDateTime::fromString(stall->toObject()["wall_time"].toString(), Qt::ISODateWithMs);
        EXPECT_TRUE(before <= start && start <= QDateTime::currentDateTimeUtc());
    }
}

TEST_F(LiveWallTime, FrequentSleepsStandInHotspotAsTheyWere)
{
    // The kernel counts a wake-up as CPU time. Both naps have as many, so only their difference is free of that.
    double differenceNs = 0;
    double trueDifferenceNs = 0;
    // The draws of one recording leave it 5% off, and a longer one gets fewer for each second.
    for (int i = 0; i < 3; i++) {
        const QList<QByteArray> truth = record({"--", TIMED, "naps", "3", "4000"}).out.trimmed().split(' ');
        ASSERT_EQ(truth.size(), 3);
        const CostByStack waits = byStack(Profile(convert(path()).events).schedulerWaits);
        const auto longNs = static_cast<double>(under(waits, "nap_long"));
        const auto shortNs = static_cast<double>(under(waits, "nap_short"));
        differenceNs += longNs - shortNs;
        trueDifferenceNs += truth[0].toDouble() - truth[1].toDouble();
        EXPECT_GT(longNs + shortNs, 0.9 * (truth[0].toDouble() + truth[1].toDouble()));

        // Twice the 95% bound, and the wake-ups.
        const QJsonObject figures = report(path());
        for (const QJsonValue wait : figures["waits"].toArray()) {
            if (wait["reason"] == "sleep" && wait["stack"].toArray().contains("nap_long") &&
                wait["total_ns"].toDouble() > longNs / 2) {
                EXPECT_NEAR(wait["total_ns"].toDouble(), truth[0].toDouble(),
                            2 * wait["error_ns"].toDouble() + 0.05 * truth[0].toDouble());
            }
        }
    }
    RecordProperty("share", std::to_string(differenceNs / trueDifferenceNs));
    EXPECT_NEAR(differenceNs, trueDifferenceNs, 0.13 * trueDifferenceNs);
}

TEST_F(LiveWallTime, AnFsyncIsIoAndANanosleepIsNot)
{
    struct statfs folder {
    };
    ASSERT_EQ(statfs(LIBRARY_DIR, &folder), 0);
    if (folder.f_type == TMPFS_MAGIC)
        GTEST_SKIP() << "the build folder is not on a disk";
    for (const QString backend : {"bpf", "perf"}) {
        SCOPED_TRACE(backend.toStdString());
        if (backend == "perf") {
            SKIP_WITHOUT_TRACING();
        }
        const QList<QByteArray> truth =
            record({"--backend", backend, "--", TIMED, "syncs", QString(LIBRARY_DIR) + "/synced", "1000"})
                .out.trimmed()
                .split(' ');
        ASSERT_EQ(truth.size(), 2);
        const QJsonObject figures = report(path());
        const double ioNs = figures["threads"][0]["io_wait_ns"].toDouble();
        EXPECT_GT(ioNs, 0);
        EXPECT_LE(waitsUnder(figures, "io", "save"), truth[0].toDouble() * 1.1);
        EXPECT_GT(waitsUnder(figures, "io", "save"), 0.8 * ioNs);
        EXPECT_EQ(waitsUnder(figures, "io", "nap"), 0);
        EXPECT_NEAR(figures["threads"][0]["sleep_ns"].toDouble(), truth[1].toDouble(), 0.1 * truth[1].toDouble());

        // With perf, hotspot's waits begin at the switch record, which follows the sample and its stack.
        const CostByStack waits = Profile(convert(path()).events).waitsByReason;
        if (backend == "bpf") {
            EXPECT_EQ(under(waits, "[wait] I/O"), ioNs);
        }
        EXPECT_GT(under(waits, "[wait] I/O"), under(waits, "save") / 2);
        for (const auto &[stack, ns] : waits)
            EXPECT_FALSE(under({{stack, ns}}, "nap") && under({{stack, ns}}, "[wait] I/O")) << stack;
    }
}

TEST_F(LiveWallTime, HotspotGetsFewColumnsTheInsidesAndTheSpikes)
{
    const QList<QByteArray> calls = record({"--", TIMED, "spikes", "300000"}).out.trimmed().split('\n');
    const Stream stream = convert(path(), {"--kallsyms", path() + ".kallsyms"});
    EXPECT_EQ(stream.messages, "");
    // The clock, the waits, softirqs, hardirqs, spikes and held-up time. hotspot adds off-CPU Time.
    EXPECT_LE(std::set<std::string>(stream.columns.begin(), stream.columns.end()).size(), 6U);

    const Profile profile(stream.events);
    const CostByStack softirqs = profile.column(softirqColumn);
    const QJsonObject row = rowNamed(report(path()), "NET_RX");
    EXPECT_EQ(under(softirqs, "[softirq] NET_RX"), figure(row, "total_ns"));
    EXPECT_GT(under(softirqs, "[softirq] NET_RX;net_rx_action"), 0.7 * figure(row, "total_ns"));
    EXPECT_EQ(under(byStack(profile.interruptWaits), "[softirq] NET_RX;net_rx_action"), 0U);

    for (const QByteArray &call : calls) {
        const auto isItsSpike = [&call](const Event &event) {
            return event.column == spikeColumn &&
                   event.time - call.split(' ').at(0).toULongLong() <= call.split(' ').at(1).toULongLong() &&
                   under({{event.stack, 1}}, "send_slow");
        };
        EXPECT_TRUE(std::any_of(stream.events.begin(), stream.events.end(), isItsSpike)) << call.toStdString();
    }
}
