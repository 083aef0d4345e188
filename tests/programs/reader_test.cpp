// The patches in patches/fixes. Sample counts are those of perf script.
#include "support/wire.h"

#include <QtEndian>

#include <gmock/gmock.h>

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

namespace
{

Stream plain(const QString &fault, const QStringList &options = {})
{
    return convert(recordingPath("faults/" + fault), QStringList{"--charge", "none"} + options);
}

} // namespace

TEST(Reader, DeliversEverySampleInTimeOrder)
{
    const std::map<QString, size_t> sampleCounts = {
        {"order-loss.p6", 10104}, {"compressed2.p7", 792},  {"delay-tracepoint.p6", 354}, {"pipe-tracepoint.p6", 995},
        {"pipe-z.p6", 132},       {"sched-switch.p6", 304}, {"trunc-buildid.p6", 634},    {"pipe-header-only.p6", 0},
    };
    for (const auto &[name, count] : sampleCounts) {
        const Stream stream = plain(name);
        EXPECT_EQ(stream.sampleCount(), count) << name.toStdString();
        EXPECT_THAT(Profile(stream.events).faults, IsEmpty()) << name.toStdString();
    }
}

TEST(Reader, OrdersByRoundsHoweverSmallTheBuffer)
{
    const QString recording = recordingPath("guest/x61-lost.data"); // 135 rounds; perf gets one sample out of order
    const Stream stream = convert(recording, {"--charge", "none", "--buffer-size", "1", "--max-buffer-size", "1"});
    EXPECT_EQ(stream.sampleCount(), 2123U);
    EXPECT_THAT(Profile(stream.events).faults, IsEmpty());
}

TEST(Reader, PairsAllOfALargeRing)
{
    const QJsonObject figures = report(recordingPath("faults/order-loss.p6"));
    EXPECT_EQ(sumOf(figures, "softirq", "count"), 10104U / 2);
    EXPECT_EQ(warningsOf(figures), "");
}

TEST(Reader, ALostRecordWithALateTimeStillSpoilsItsInterval)
{
    // perf_event_header {type 2, misc, size 56}, id, lost, pid, tid, time, cpu, identifier
    const QByteArray lostHeader = QByteArray::fromHex("0200000000003800");
    const int timeOffset = 32;
    const QString original = recordingPath("guest/x61-lost.data");
    QByteArray bytes = readFile(original);
    ASSERT_EQ(bytes.count(lostHeader), 14);
    for (int at = bytes.indexOf(lostHeader); at >= 0; at = bytes.indexOf(lostHeader, at + 1)) {
        char *time = bytes.data() + at + timeOffset;
        qToLittleEndian(qFromLittleEndian<quint64>(time) + 100, time);
    }
    EXPECT_EQ(report(writeFile("late.data", bytes)), report(original));
}

TEST(Reader, APipeHasFeaturesAndEventNames)
{
    const Stream stream = plain("pipe-nofeatures.p7");
    EXPECT_NE(stream.kernelRelease, "");
    EXPECT_THAT(plain("pipe-tracepoint.p6").columns, Contains("irq:softirq_entry"));
}

TEST(Reader, EventsWithoutDescriptionsAreNotTwins)
{
    EXPECT_EQ(sumOf(report(recordingPath("faults/trunc-buildid.p6")), "softirq", "count"), 634U / 2);
}

TEST(Reader, AKernelSampleHasNoExtraFrame)
{
    // perf script -F time,ip shows 11 kernel frames and 1 user frame for the first sample.
    const Stream stream = plain("bogus-frame.p6");
    const auto first = std::find_if(stream.events.begin(), stream.events.end(),
                                    [](const Event &event) { return event.type == Event::Sample; });
    ASSERT_NE(first, stream.events.end());
    EXPECT_EQ(first->time, 1516707472839U);
    EXPECT_EQ(std::count(first->stack.begin(), first->stack.end(), ';') + 1, 12);
}

TEST(Reader, ShowsAnInlinedFunctionOnce)
{
    const QString demo = sourcePath("testdata/demo");
    const Stream stream = convert(demo + "/relay.data", {"--sysroot", demo});
    EXPECT_GT(stream.inlinedSymbols, 0U);

    // upload() inlines transmit().
    size_t stacksInUpload = 0;
    for (const auto &entry : Profile(stream.events).column(softirqColumn)) {
        const QString stack = QString::fromStdString(entry.first);
        if (stack.contains("upload") && stack.contains("NET_RX")) {
            EXPECT_EQ(stack.count("transmit"), 1) << entry.first;
            ++stacksInUpload;
        }
    }
    EXPECT_GT(stacksInUpload, 0U);
}

TEST(Reader, AGoodFilePrintsNothing)
{
    const QString demo = sourcePath("testdata/demo");
    const Outcome outcome =
        run({programPath("hotspot-perfparser"), "--input", demo + "/relay.data", "--sysroot", demo});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
}

TEST(Reader, StandardInputGivesWhatTheFileGives)
{
    for (const char *name : {"guest/x61-pipe.data", "guest/x61ic-proc-dwarf.data"}) {
        const QString path = recordingPath(name);
        const QStringList parser{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--kallsyms",
                                 "/dev/null"};
        const Outcome piped = run(parser, {{}, readFile(path)});
        EXPECT_EQ(piped.status, 0);
        const Profile profile(readStream(piped.out, Reader::Hotspot16).events);
        EXPECT_THAT(profile.interruptWaits, testing::Not(IsEmpty()));
        EXPECT_EQ(profile.interruptWaits, Profile(convert(path).events).interruptWaits);

        const QStringList command{programPath("hotspot-softirq"), "report"};
        EXPECT_EQ(run(command + QStringList{"-"}, {{}, readFile(path)}).out, run(command + QStringList{path}).out);
    }
}

TEST(Reader, BadInputGetsOneLineWithTheCause)
{
    const std::map<QString, std::string> causes = {
        {scratchPath("missing.data"), "No such file"},
        {writeFile("empty.data", ""), "empty"},
        {writeFile("short.data", "PERFILE2"), "too small"},
        {sourcePath("README.md"), "Not a perf.data file"},
        {sourcePath("testdata/faults/pipe-z.p6.xz"), "Not a perf.data file"},
        {sourcePath("testdata"), "directory|regular file"},
        {"/dev/zero", "Not a perf.data file|regular file"},
        {recordingPath("faults/killed.p6"), "perf was killed"},
        {recordingPath("faults/trunc-half.p6"), "too small"},
    };
    const std::vector<QStringList> commands = {{programPath("hotspot-softirq"), "report"},
                                               {programPath("hotspot-softirq"), "open", "--hotspot", "true"},
                                               {programPath("hotspot-perfparser"), "--input"}};
    for (const auto &[path, cause] : causes) {
        for (const QStringList &command : commands) {
            SCOPED_TRACE((command.join(' ') + ' ' + path).toStdString());
            const Outcome outcome = run(command + QStringList{path});
            EXPECT_THAT(outcome.status, testing::AllOf(testing::Gt(0), testing::Lt(10)));
            EXPECT_THAT(outcome.err, testing::ContainsRegex(cause));
            EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
        }
    }
}

TEST(Reader, APipeThatIsCutShortIsNotReportedAsWhole)
{
    const Outcome outcome = run({programPath("hotspot-softirq"), "report", recordingPath("faults/pipe-trunc.p6")});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("ends inside a record"));
}
