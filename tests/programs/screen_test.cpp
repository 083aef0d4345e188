// The default report: its size, its order, its head, and UTC in --time.
#include "programs/tools.h"
#include "support/programs.h"

#include <QDateTime>
#include <QDirIterator>
#include <QJsonArray>
#include <QRegularExpression>

#include <gmock/gmock.h>

using testing::HasSubstr;
using testing::Not;

namespace
{

const QString bpfDemo = sourcePath("testdata/demo/bpf.data");
const QString withLocks = sourcePath("testdata/released/locks.data");

Outcome reportOf(const QStringList &arguments)
{
    return run(QStringList{programPath("hotspot-softirq"), "report"} + arguments);
}

QString screenOf(const QStringList &arguments)
{
    return mustRun(QStringList{programPath("hotspot-softirq"), "report"} + arguments);
}

void expectOneScreen(const QString &text)
{
    EXPECT_LE(text.count('\n'), 45) << text.toStdString();
    for (const QString &line : text.split('\n'))
        EXPECT_LE(line.size(), 100) << line.toStdString();
    EXPECT_FALSE(text.contains('\x1b'));
}

// The same file, with other words in the place of its command line. perf pads each to 64 bytes, after its size.
QString withCommand(const QString &recording, const QByteArray &first, const QList<QByteArray> &words, int count)
{
    QByteArray bytes = readFile(recording);
    int at = bytes.lastIndexOf(QByteArray("\x40\0\0\0", 4) + first + '\0');
    EXPECT_GT(at, 0);
    for (int i = 0; i < count; ++i, at += 4 + 64)
        bytes.replace(at + 4, 64, words.value(i, "secret").leftJustified(64, '\0'));
    return writeFile("command.data", bytes);
}

QString withOwnCommand(const QByteArray &command)
{
    return withCommand(bpfDemo, "hotspot-softirq", command.split(' '), 10);
}

} // namespace

TEST(OneScreen, HoldsEveryRecordingAndItsWarnings)
{
    QStringList files;
    for (const QString &folder : {recordingPath(""), sourcePath("testdata")}) {
        QDirIterator each(folder, {"*.data", "*.ftrace", "*.p6", "*.p7", "*.tar.zst"}, QDir::Files,
                          QDirIterator::Subdirectories);
        while (each.hasNext())
            files << each.next();
    }
    int readCount = 0;
    for (const QString &file : qAsConst(files)) {
        SCOPED_TRACE(file.toStdString());
        const Outcome screen = reportOf({file});
        const Outcome full = reportOf({file, "--full"});
        ASSERT_EQ(screen.status, full.status);
        if (screen.status)
            continue;
        ++readCount;
        expectOneScreen(screen.out);
        EXPECT_EQ(QString(screen.out).section("\n\n", 0, 0), QString(full.out).section("\n\n", 0, 0));
        for (const QString &line : QString(full.out).split('\n')) {
            EXPECT_LE(line.size(), 100) << line.toStdString();
            EXPECT_TRUE(!line.startsWith("Warning:") || screen.out.contains(line.left(60).toUtf8()))
                << line.toStdString();
        }
    }
    EXPECT_GE(readCount, 50);
}

TEST(OneScreen, HoldsManyThreadsWithLongNamesAndLongFilters)
{
    QByteArray trace;
    for (int i = 100; i < 400; ++i) {
        const QByteArray task = QByteArray(60, '\x1b') + char('a' + i % 26) + '-' + QByteArray::number(i);
        for (const char *event : {"000: softirq_entry", "500: softirq_exit"})
            trace += task + " [000] ..s. 1.000" + QByteArray::number(i) + event + ": vec=" + char('0' + i % 10) + '\n';
    }
    const QString text = screenOf({writeFile("many.ftrace", trace), "--tid", QString("1-999,").repeated(99) + "1"});
    expectOneScreen(text);
    EXPECT_THAT(text.toStdString(), testing::ContainsRegex("only --tid 1-999,.* of 300 .*the largest 5 of 10"));
}

TEST(OneScreen, HasItsSectionsInOrder)
{
    const QString text = screenOf({withLocks});
    QStringList titles;
    for (const QString &section : text.split("\n\n"))
        titles << section.section(QRegularExpression("[ \n]"), 0, 0);
    EXPECT_EQ(titles.join(' ').toStdString(), "Recorded Findings The Softirqs Kernel Note:");
    // `contend pipe 50 2`
    EXPECT_THAT(text.toStdString(), testing::ContainsRegex("mutex +2 [^\n]*\n    in pipe_ioctl"));
    EXPECT_THAT(screenOf({bpfDemo}).toStdString(), HasSubstr("\n\nNo findings"));
}

TEST(OneScreen, ExplainsSoftirqOnceInTheSectionThatFirstHasTheWord)
{
    for (const QStringList &arguments : {QStringList{bpfDemo}, {withLocks}, {withLocks, "--full"}}) {
        const QString text = screenOf(arguments);
        EXPECT_EQ(text.count("Softirq: kernel work"), 1);
        EXPECT_THAT(text.split("\n\n").filter("softirq", Qt::CaseInsensitive).value(0).toStdString(),
                    HasSubstr("Softirq: kernel work"));
    }
}

TEST(OneScreen, GivesWayToEachOptionThatAsksForATable)
{
    EXPECT_THAT(screenOf({withLocks}).toStdString(), Not(HasSubstr("The slowest")));
    for (const QString options : {"--full", "--by name", "-t", "-l", "--lock-cgroup", "-k max", "-E 2", "--histogram",
                                  "--slowest 1", "--kind lock", "-Y mutex", "-L &kmalloc-cg-192", "-S pipe_ioctl"})
        EXPECT_THAT(screenOf(options.split(' ') << withLocks).toStdString(), HasSubstr("The slowest"))
            << options.toStdString();
}

TEST(OneScreen, AStacksLineHasNoPlumbing)
{
    const QString text = screenOf({bpfDemo, "--full"});
    EXPECT_THAT(text.toStdString(), HasSubstr("    in recv < drain < relay < main\n"));
    EXPECT_FALSE(text.contains(QRegularExpression("__libc_|__GI_|_start\\b")));
}

TEST(Provenance, IsThatOfPerfsHeader)
{
    // perf report --header-only
    const QJsonObject own = report(bpfDemo, {"-p", "21131", "--time", "16599,"})["recording"].toObject();
    EXPECT_EQ(own["host"], "vm");
    EXPECT_EQ(own["kernel"], "7.3.0-fc-v793");
    EXPECT_EQ(own["command"], "hotspot-softirq record --backend bpf --no-buildid-cache -o bpf.data -- ./relay");
    EXPECT_EQ(own["filters"], QJsonArray({"--pid 21131", "--time 16599,"}));
    EXPECT_THAT(screenOf({bpfDemo, "-p", "21131"}).toStdString(),
                testing::StartsWith("Recorded relay with BPF for 5.41 s, from " +
                                    own["start"].toString().toStdString() +
                                    "\non host vm, Linux 7.3.0-fc-v793; only --pid 21131\n\n"));

    const QJsonObject piped = report(recordingPath("guest/x61-pipe.data"))["recording"].toObject();
    EXPECT_EQ(piped["host"], "guest");
    EXPECT_THAT(piped["command"].toString().toStdString(), testing::EndsWith(" -o - -- /tmp/in"));
    EXPECT_TRUE(piped["start"].isNull());
    const QJsonObject text = report(recordingPath("guest/x61-twin.ftrace"))["recording"].toObject();
    EXPECT_TRUE(text["host"].isNull() && text["kernel"].isNull() && text["command"].isNull());
}

TEST(Provenance, NeverHasTheProgramsArguments)
{
    for (const QByteArray options : {"", "--locks ", "-F 99 ", "-aF99 ", "-gF 99 ", "-z ", "--output=x ", "-o x -- "}) {
        const QString file = withOwnCommand("hotspot-softirq " + options + "/bin/app secret -- secret");
        EXPECT_EQ(report(file).value("recording")["command"],
                  QString("hotspot-softirq record " + options + "/bin/app"));
        for (const char *format : {"table", "json", "html", "trace"})
            EXPECT_FALSE(screenOf({file, "--format", format}).contains("secret")) << format;
    }
    // perf's --period, unlike ours, has no value.
    const QString perf = withCommand(recordingPath("guest/x61-lock-record.data"), "/usr/bin/perf",
                                     {"perf", "record", "--period", "app"}, 8);
    EXPECT_EQ(report(perf).value("recording")["command"], "perf record --period app");
}

TEST(Provenance, StaysText)
{
    const QString text = screenOf({withOwnCommand("hotspot-softirq \x1b[2J" + QByteArray(50, 'x')), "--tid", "1"});
    expectOneScreen(text);
    EXPECT_THAT(text.toStdString(), testing::StartsWith("Recorded \\x1b[2Jxxx"));
}

TEST(UtcTime, SelectsWhatTheSameSecondsDo)
{
    const QJsonValue slowest = report(bpfDemo).value("slowest")[0];
    const QString start = slowest["wall_time"].toString();
    const QDateTime second = QDateTime::fromString(start.left(19) + 'Z', Qt::ISODate);
    const QString end = second.addSecs(1).toString(Qt::ISODate);
    const double lengthNs = 1e9 - 1000 * start.mid(20, 6).toDouble();
    for (const QString &range : {start + ',' + end, start.chopped(1).replace('T', ' ') + ',' + end.mid(11),
                                 QString(start.mid(11) + ',' + end.mid(11, 8))}) {
        const QJsonObject figures = report(bpfDemo, {"--time", range});
        // The text has microseconds.
        EXPECT_NEAR(figures["start_ns"].toDouble(), slowest["start_ns"].toDouble() - 500, 500);
        EXPECT_EQ(figures["end_ns"].toDouble() - figures["start_ns"].toDouble(), lengthNs);
        EXPECT_EQ(figures["slowest"][0], slowest);
        const QString seconds =
            QString::asprintf("%.9f,%.9f", figures["start_ns"].toDouble() / 1e9, figures["end_ns"].toDouble() / 1e9);
        for (const char *format : {"csv", "folded"})
            EXPECT_EQ(screenOf({bpfDemo, "--format", format, "--time", range}),
                      screenOf({bpfDemo, "--format", format, "--time", seconds}));
    }
}

TEST(UtcTime, IsRefusedOutsideTheRecordingAndWithoutATimeOfDay)
{
    const std::string start = report(bpfDemo).value("recording")["start"].toString().toStdString();
    for (const char *range : {"2030-01-01T00:00,", ",2001-01-01T00:00Z", "03:00,03:01"}) {
        const Outcome outcome = reportOf({bpfDemo, "--time", range});
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr("outside the recording, which runs from " + start));
    }
    for (const char *name : {"guest/x61-all.data", "guest/x61-twin.ftrace"}) {
        const Outcome outcome = reportOf({recordingPath(name), "--time", "10:00,"});
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr("no time of day"));
    }
}
