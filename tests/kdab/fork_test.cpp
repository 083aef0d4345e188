// hotspot's own parser with patches/kdab/perfparser.
#include "support/expected.h"
#include "support/live.h"
#include "support/wire.h"

#include <gmock/gmock.h>

#include <QDir>
#include <QRegularExpression>

using testing::HasSubstr;

namespace
{

// The order of a tracepoint's fields follows a hash.
Outcome parse(const char *parser, const QString &recording, const QStringList &options = {},
              const QString &variable = "PERFPARSER_CHARGE=")
{
    return run(QStringList{QString(WORK_DIR "/") + parser, "--max-frames", "1024", "--input", recording} + options,
               {{"QT_HASH_SEED=0", variable}, {}});
}

Stream patchedStream(const QString &recording, const QStringList &options)
{
    const Outcome outcome = parse("patched-perfparser", recording, options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return readStream(outcome.out, Reader::Hotspot13);
}

QStringList symbolsOf(const QString &recording)
{
    for (const QString &saved : {recording.chopped(5) + ".kallsyms", recording + ".kallsyms"}) {
        if (QFile::exists(saved))
            return {"--kallsyms", saved};
    }
    return {};
}

bool isCompressedByNewPerf(const QString &name)
{
    return QStringList{"x72rt-preempt.data", "x72rt-proc-dwarf.data", "x72rt-proc-preempt.data"}.contains(name);
}

// With or without our patches, this fork can read neither a pipe with tracepoints nor what perf 7.2 has compressed.
QStringList recordingsIn(const QString &folder)
{
    QStringList paths;
    for (const QFileInfo &file : QDir(folder).entryInfoList({"*.data"})) {
        if (!file.fileName().contains("pipe") && !isCompressedByNewPerf(file.fileName()))
            paths.append(file.filePath());
    }
    EXPECT_FALSE(paths.isEmpty()) << folder.toStdString();
    return paths;
}

void expectOurTotals(const QString &recording)
{
    SCOPED_TRACE(recording.toStdString());
    const QJsonObject figures = report(recording, symbolsOf(recording));
    const Profile fork(patchedStream(recording, symbolsOf(recording)).events);
    const Profile ours(convert(recording, symbolsOf(recording)).events);
    for (const std::string kind : {"softirq", "hardirq", "lock"})
        EXPECT_EQ(total(fork.column(columnOfKind(kind))), sumOf(figures, kind, "total_ns")) << kind;
    EXPECT_EQ(total(byStack(fork.interruptWaits)), total(byStack(ours.interruptWaits)));
    EXPECT_EQ(total(byStack(fork.schedulerWaits)), total(byStack(ours.schedulerWaits)));
    EXPECT_EQ(fork.faults, ours.faults);
}

// Runs the reproducer of the cover letter in the scratch folder.
Outcome runCoverLetter()
{
    const QString letter = readFile(sourcePath("patches/kdab/hotspot/0000-cover-letter.txt"));
    const auto part = [&](const char *pattern) {
        return QRegularExpression(pattern, QRegularExpression::DotMatchesEverythingOption).match(letter).captured();
    };
    const QString program = part("    #include.*\n    }\n");
    EXPECT_LT(program.count('\n'), 40);
    writeFile("loopback.c", program.toUtf8());
    // perf would record into a pipe.
    const QString commands = "exec >/dev/null\n" + part("    cc .*?\n\n");
    return run({"env", "-i", "--chdir", scratchPath(""), "PATH=/usr/bin:/bin", "sh", "-ec", commands});
}

} // namespace

TEST(KdabFork, GivesTheTimesThatPerfScriptAddsUpTo)
{
    for (const QString name : {"guest/x61ic-proc-fp", "guest/x61-all", "guest/a61-all", "guest/x61rt-preempt"}) {
        const Profile profile(patchedStream(recordingPath(name + ".data"), {}).events);
        uint64_t expectedNs = 0;
        const Expected expected(name + ".txt");
        for (const auto &[vector, figures] : expected.perfScript)
            expectedNs += figures.netNs;
        EXPECT_GT(expectedNs, 0U);
        EXPECT_EQ(total(profile.column(softirqColumn)), expectedNs) << name.toStdString();
    }
}

TEST(KdabFork, GivesTheTotalsOfTheReportForEveryRecording)
{
    for (const QString &recording : recordingsIn(recordingPath("guest")) + recordingsIn(recordingPath("released")) +
                                        recordingsIn(sourcePath("testdata/demo")))
        expectOurTotals(recording);
}

TEST(KdabFork, NamesTheKernelsFramesOfABpfRecordingFromTheFile)
{
    const Profile profile(
        patchedStream(sourcePath("testdata/demo/bpf.data"), {"--sysroot", sourcePath("testdata/demo")}).events);
    EXPECT_GT(under(profile.column(softirqColumn), "__dev_queue_xmit"), 0U);
}

TEST(KdabFork, SaysWhenRecordsWereLost)
{
    EXPECT_THAT(patchedStream(recordingPath("guest/x61-lost.data"), {}).messages, HasSubstr("lower bounds"));
}

TEST(KdabFork, DoesNotTakeUnreadableRecordsForAQuietRecording)
{
    const std::string messages = patchedStream(recordingPath("guest/x72rt-preempt.data"), {}).messages;
    EXPECT_THAT(messages, HasSubstr("without -z"));
    EXPECT_THAT(messages, testing::Not(HasSubstr("none ran")));
}

TEST(KdabFork, GivesTheStockStreamWithoutOurEvents)
{
    QStringList recordings{recordingPath("faults/sched-switch.p6"), recordingPath("faults/bogus-frame.p6")};
    const QDir own(WORK_DIR "/hotspot/3rdparty/perfparser/tests/auto/perfdata");
    for (const char *name :
         {"probe.data.file", "probe.data.stream", "vector_static_gcc/perf.data", "fork_static_gcc/perf.data.zstd"})
        recordings.append(own.filePath(name));
    for (const QString &recording : recordings) {
        SCOPED_TRACE(recording.toStdString());
        const QStringList options{"--arch", "x86_64", "--app", QFileInfo(recording).path()};
        const Outcome stock = parse("stock-perfparser", recording, options);
        const Outcome patched = parse("patched-perfparser", recording, options);
        ASSERT_EQ(stock.status, 0) << stock.err;
        EXPECT_GT(readStream(stock.out, Reader::Hotspot13).sampleCount(), 0U);
        EXPECT_EQ(patched.status, 0);
        EXPECT_TRUE(patched.out == stock.out);
    }
}

TEST(KdabFork, GivesTheStockStreamWhenSwitchedOff)
{
    const QString recording = recordingPath("guest/x61ic-proc-fp.data");
    EXPECT_TRUE(parse("patched-perfparser", recording, {}, "PERFPARSER_CHARGE=none").out ==
                parse("stock-perfparser", recording).out);
    EXPECT_THAT(
        readStream(parse("patched-perfparser", recording, {}, "PERFPARSER_CHARGE=all").out, Reader::Hotspot13).messages,
        HasSubstr("PERFPARSER_CHARGE is invalid"));
}

TEST(KdabForkLive, GivesOurTotalsForWhatRecordWrites)
{
    SKIP_WITHOUT_TRACING();
    SKIP_WITHOUT_BPF();

    for (const char *backend : {"bpf", "perf"}) {
        const QString recording = scratchPath(QString("by-") + backend + ".data");
        const Outcome outcome = run({"env", "-i", "PATH=/usr/bin:/bin", programPath("hotspot-softirq"), "record",
                                     "--backend", backend, "-o", recording, "--", SERVICE_WORKLOAD, "2", "4000"});
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_GT(sumOf(report(recording), "softirq", "total_ns"), 0U);
        expectOurTotals(recording);
    }
}

TEST(KdabForkLive, GivesTheTimeOfPerfScriptForTheCoverLetter)
{
    SKIP_WITHOUT_TRACING();

    const Outcome recorded = runCoverLetter();
    ASSERT_EQ(recorded.status, 0) << recorded.err;
    const QString recording = scratchPath("perf.data");
    const Outcome script = run({"perf", "script", "-i", recording, "-G", "--ns", "--show-switch-events",
                                "--show-task-events", "-F", "comm,tid,cpu,time,event,trace"});
    const QString sums = run({"awk", "-f", sourcePath("testdata/net-times.awk")}, {{}, script.out}).out;
    const auto netRx = QRegularExpression(R"(NET_RX count (\d+) total (\d+))").match(sums);
    EXPECT_GE(netRx.captured(1).toInt(), 20000);

    const Profile patched(patchedStream(recording, {}).events);
    EXPECT_EQ(under(patched.column(softirqColumn), "[softirq] NET_RX"), netRx.captured(2).toULongLong());
    const Profile stock(readStream(parse("stock-perfparser", recording).out, Reader::Hotspot13).events);
    EXPECT_EQ(total(stock.column(softirqColumn)), 0U);
}
