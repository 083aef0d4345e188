// Stock hotspot with our parser. HOTSPOT names the program; KALLSYMS gives the system-wide screenshots their symbols.
#include "gui/window.h"
#include "support/expected.h"
#include "support/live.h"
#include "support/wire.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace
{

// hotspot cuts times off at a thousandth of their unit.
constexpr uint64_t microsecond = 1000;
constexpr uint64_t millisecond = 1000000;

QString hotspot()
{
    return qEnvironmentVariable("HOTSPOT", "hotspot");
}

QString version()
{
    return run({hotspot(), "--version"}, {{"QT_QPA_PLATFORM=offscreen"}, {}}).out.trimmed().split(' ').last();
}

QStringList open(const QStringList &arguments)
{
    return QStringList{programPath("hotspot-softirq"), "open", "--hotspot", hotspot()} + arguments;
}

QStringList demo()
{
    return {sourcePath("testdata/demo/relay.data"), "--sysroot", sourcePath("testdata/demo")};
}

uint64_t demoOffCpuNs()
{
    const Expected expected("demo/relay.txt");
    return (expected.waitsNs + expected.offCpuNs()) / microsecond * microsecond;
}

} // namespace

TEST(Hotspot, ShowsSoftirqTimeBesideTheWaits)
{
    Window window(open(demo()));
    EXPECT_EQ(window.summaryOffCpuNs(), demoOffCpuNs());
    EXPECT_EQ(window.parserErrors().toStdString(), "");
    Window::saveScreenshot("summary");

    window.showOffCpuFlameGraph();
    EXPECT_EQ(window.flameGraphOffCpuNs(), demoOffCpuNs());
    Window::saveScreenshot("flame-graph");
}

TEST(Hotspot, OpensAConvertedFileWithoutAnyParser)
{
    if (version() < "1.4")
        GTEST_SKIP() << "hotspot 1.3 cannot open such files; scripts/test-hotspot-sid runs this";
    const QString converted = scratchPath("relay.perfparser");
    const QStringList convert{
        programPath("hotspot-softirq"), "convert", "--hotspot-version", version(), "-o", converted};
    ASSERT_EQ(run(convert + demo()).status, 0);

    Window window({hotspot(), converted}, {"HOTSPOT_PERFPARSER=/bin/false"});
    EXPECT_EQ(window.summaryOffCpuNs(), demoOffCpuNs());
    window.showOffCpuFlameGraph();
    EXPECT_EQ(window.flameGraphOffCpuNs(), demoOffCpuNs());
    Window::saveScreenshot("converted");
}

TEST(Hotspot, FiltersToATimeRange)
{
    const Expected expected("demo/relay.range.txt");
    Window window(open(demo()));
    window.showOffCpuFlameGraph();
    window.filterToTimeRange(expected.tid, 0.1, 0.35);

    // A folding window and a few pixels at each end.
    EXPECT_NEAR(static_cast<double>(window.flameGraphOffCpuNs()), static_cast<double>(expected.offCpuNs()),
                0.07 * static_cast<double>(expected.offCpuNs()));
    Window::saveScreenshot("time-range");
}

TEST(Hotspot, ShowsASystemWideFileAndOneOfItsThreads)
{
    const QString recording = recordingPath("guest/x61-all.data");
    const uint64_t waitsNs = Window(open({recording, "--charge", "none"})).summaryOffCpuNs();

    Window window(
        open({recording, "--charge", "softirq", "--kallsyms", qEnvironmentVariable("KALLSYMS", "/dev/null")}));
    EXPECT_NEAR(static_cast<double>(window.summaryOffCpuNs() - waitsNs),
                static_cast<double>(Expected("guest/x61-all.txt").offCpuNs()), millisecond);
    window.showOffCpuFlameGraph();
    window.flameGraphOffCpuNs();
    Window::saveScreenshot("system-wide");

    const Expected server("guest/x61-all.tid182.txt");
    window.filterToThread(server.tid);
    EXPECT_NEAR(static_cast<double>(window.flameGraphOffCpuNs()),
                static_cast<double>(server.waitsNs + server.offCpuNs()), millisecond);
    Window::saveScreenshot("one-thread");
}

TEST(Hotspot, ShowsAllThreeKindsBesideTheWaits)
{
    const QString recording = recordingPath("guest/x61-twin.data");
    const uint64_t waitsNs = Window(open({recording, "--charge", "none"})).summaryOffCpuNs();
    const QJsonObject figures = report(recording);
    uint64_t addedNs = 0;
    for (const char *kind : {"softirq", "hardirq", "lock"})
        addedNs += sumOf(figures, kind, "off_cpu_ns");

    Window window(open({recording}));
    EXPECT_NEAR(static_cast<double>(window.summaryOffCpuNs() - waitsNs), static_cast<double>(addedNs), millisecond);
    window.showOffCpuFlameGraph();
    window.flameGraphOffCpuNs();
    Window::saveScreenshot("three-kinds");
}

TEST(Hotspot, CountsAMutexsSleepOnce)
{
    const QString recording = recordingPath("guest/x61-lock.data");
    const uint64_t waitsNs = Window(open({recording, "--charge", "none"})).summaryOffCpuNs();
    const uint64_t addedNs = Window(open({recording})).summaryOffCpuNs() - waitsNs;

    // x61-lock.txt: 343 ms of waits that only spin, and 315 ms of others, of which one sleeps for 303 ms
    EXPECT_GE(addedNs, (343 - 1) * millisecond);
    EXPECT_LE(addedNs, (343 + 315 - 303 + 1) * millisecond);
}

TEST(Hotspot, GetsItsOwnDialectWhateverIsOnPath)
{
    // The wrapper keeps a copy of the stream, and puts a hotspot of another dialect first on PATH.
    const bool isNewest = version() >= "1.5";
    const QString decoy = writeFile(
        "decoy/hotspot", isNewest ? "#!/bin/sh\necho hotspot 1.3.0\n" : "#!/bin/sh\necho hotspot 1.6.0\n", true);
    const QString wrapper =
        writeFile("parser", "#!/bin/sh\nPATH=\"${DECOY%/*}:$PATH\" \"$PARSER\" \"$@\" | tee \"$COPY\"\n", true);
    const QString copy = scratchPath("copy.perfparser");
    const QString recording = recordingPath("guest/x61ic-proc-fp.data");
    const Window window({hotspot(), recording}, {"HOTSPOT_PERFPARSER=" + wrapper, "DECOY=" + decoy, "COPY=" + copy,
                                                 "QT_HASH_SEED=0", "PARSER=" + programPath("hotspot-perfparser")});

    const Outcome wanted = run({programPath("hotspot-perfparser"), "--input", recording, "--max-frames", "1024",
                                "--hotspot-version", version()},
                               {{"QT_HASH_SEED=0"}, {}});
    EXPECT_EQ(wanted.status, 0);
    EXPECT_TRUE(readFile(copy) == wanted.out);
}

TEST(Hotspot, ShowsAllOffCpuTimeOfABpfRecording)
{
    uint64_t expectedNs = 0;
    for (const QByteArray &line : readFile(sourcePath("testdata/demo/bpf.txt")).trimmed().split('\n'))
        expectedNs += line.startsWith("run_queue_ns") ? 0 : line.split(' ').at(1).toULongLong();
    Window window(open({sourcePath("testdata/demo/bpf.data"), "--sysroot", sourcePath("testdata/demo")}));
    // Above a second, hotspot prints milliseconds.
    EXPECT_EQ(window.summaryOffCpuNs(), expectedNs / 1000000 * 1000000);
    Window::saveScreenshot("bpf-summary");
    window.showOffCpuFlameGraph();
    EXPECT_EQ(window.flameGraphOffCpuNs(), expectedNs / 1000000 * 1000000);
    Window::saveScreenshot("bpf-flame-graph");
}

TEST(Hotspot, WarnsOfLostRecords)
{
    EXPECT_THAT(Window(open({recordingPath("guest/x61-lost.data")})).parserErrors().toStdString(),
                HasSubstr("lower bounds"));
}

TEST(Hotspot, OpensADefaultRecordingWithFewColumnsAndNoWarning)
{
    SKIP_WITHOUT_BPF();
    const QString recording = scratchPath("default.data");
    const Outcome recorded = run({"env", "-i", "PATH=/usr/bin:/bin", programPath("hotspot-softirq"), "record",
                                  "--backend", "bpf", "-N", "-o", recording, "--", TIMED, "spikes", "300000"});
    ASSERT_EQ(recorded.status, 0) << recorded.err;

    Window window(open({recording}));
    EXPECT_EQ(window.parserErrors().toStdString(), "");
    const QStringList columns = window.columns();
    EXPECT_FALSE(columns.contains("WARNING"));
    EXPECT_LE(columns.size() + 1, 7) << columns.join(", ").toStdString();
    for (const std::string &column : {softirqColumn, spikeColumn, heldUpColumn})
        EXPECT_TRUE(columns.contains(column.c_str())) << columns.join(", ").toStdString();
    Window::saveScreenshot("default-summary");
    window.showFlameGraph(softirqColumn.c_str());
    window.showOnTimeline(spikeColumn.c_str());
    Window::saveScreenshot("default");
}

TEST(Hotspot, MarksTheIncidentsOfSlowRequests)
{
    SKIP_WITHOUT_BPF();
    const QString recording = scratchPath("keys.data");
    const Outcome recorded = run({"env", "--chdir", LIBRARY_DIR, QString("WORKLOADS=") + LIBRARY_DIR,
                                  sourcePath("tests/workload/planted"), "--rare", "redis", "command", "2",
                                  programPath("hotspot-softirq"), "record", "--backend", "bpf", "-N", "-o", recording});
    if (recorded.status == cannotRun)
        GTEST_SKIP() << recorded.err;
    ASSERT_EQ(recorded.status, 0) << recorded.err;

    Window window(open({recording}));
    const QStringList columns = window.columns();
    EXPECT_FALSE(columns.contains("WARNING"));
    EXPECT_TRUE(columns.contains(slowRequestColumn.c_str())) << columns.join(", ").toStdString();
    EXPECT_FALSE(columns.contains(spikeColumn.c_str()));
    window.showFlameGraph(slowRequestColumn.c_str());
    window.showOnTimeline(slowRequestColumn.c_str());
    Window::saveScreenshot("slow-requests");
}
