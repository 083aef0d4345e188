// The hotspot-softirq command.
#include "support/programs.h"

#include <QFileInfo>

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace
{

Outcome command(const QStringList &arguments, const Invocation &invocation = {})
{
    return run(QStringList{programPath("hotspot-softirq")} + arguments, invocation);
}

QString echoingHotspot()
{
    return writeFile(
        "hotspot", "#!/bin/sh\nprintf '%s\\n' \"$HOTSPOT_PERFPARSER\" \"$HOTSPOT_PERFPARSER_OPTIONS\" \"$@\"\n", true);
}

} // namespace

TEST(Report, CountsOrphansByReason)
{
    // a61-all.txt: 766 entries and 754 exits
    const QJsonObject quality = report(recordingPath("guest/a61-all.data"))["quality"].toObject();
    EXPECT_EQ(figure(quality, "missing_exit"), 12U);
    EXPECT_EQ(figure(quality, "missing_entry"), 0U);
}

TEST(Report, ReadsPerfDataByDefaultAndNeverOverwritesIt)
{
    const QByteArray bytes = readFile(recordingPath("guest/x61ic-proc-fp.data"));
    const QString path = writeFile("default/perf.data", bytes);
    const QStringList inFolder{"env", "-C", QFileInfo(path).path(), programPath("hotspot-softirq"), "report"};
    EXPECT_EQ(run(inFolder + QStringList{"-o", "out.txt"}).status, 0);
    EXPECT_THAT(readFile(scratchPath("default/out.txt")).toStdString(), HasSubstr("NET_RX"));
    EXPECT_EQ(run(inFolder + QStringList{"-o", "./perf.data"}).status, 2);
    EXPECT_TRUE(readFile(path) == bytes);
}

TEST(Report, FailsWhenItCannotWrite)
{
    const Outcome outcome = command({"report", "-o", "/dev/full", recordingPath("guest/x61ic-proc-fp.data")});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

TEST(Command, SaysWhatToRecordAsTheReadmeDoes)
{
    const QString recording = recordingPath("faults/sched-switch.p6");
    const Outcome reported = command({"report", recording});
    const Outcome opened = command({"open", "--hotspot", "true", recording});
    EXPECT_EQ(reported.status, 0);
    EXPECT_EQ(opened.status, 0);
    EXPECT_THAT(opened.err, HasSubstr("no softirq events"));
    EXPECT_THAT(reported.out.toStdString(), HasSubstr(opened.err));

    EXPECT_THAT(reported.out.simplified().toStdString(), HasSubstr("hotspot-softirq record -- COMMAND"));
}

TEST(Command, RefusesBadUsageInOneLine)
{
    const std::vector<QStringList> cases = {
        {"frobnicate"},
        {"report", "--format", "xml"},
        {"report", "--by", "colour"},
        {"report", "a", "b\nc"},
        {"report", "--nope"},
        {"open", "--fold", "soon"},
        {"open", "--charge", "x --output y"},
    };
    for (const QStringList &arguments : cases) {
        const Outcome outcome = command(arguments);
        EXPECT_EQ(outcome.status, 2) << arguments.join(' ').toStdString();
        EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
    }
}

// The build makes the man pages from the help, and may not have linked the parser by then.
TEST(Command, GivesHelpWithoutTheParser)
{
    const QString alone = writeFile("alone/hotspot-softirq", readFile(programPath("hotspot-softirq")), true);
    for (const QString name : {"record", "open", "convert", "report"}) {
        const Outcome outcome = run({alone, name, "--help"});
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(outcome.out.toStdString(), HasSubstr("Usage: hotspot-softirq " + name.toStdString()));
    }
}

TEST(Open, StartsHotspotWithOurParserAndKeepsNamesWhole)
{
    const QString name = "-a b; $(c).data";
    const QFileInfo recording(writeFile(name, readFile(recordingPath("guest/x61ic-proc-fp.data"))));
    const Outcome outcome =
        run({"env", "-C", recording.path(), programPath("hotspot-softirq"), "open", "--hotspot", echoingHotspot(),
             "--sysroot", "/a b", "--fold", "1ms", "-i", name, "--", "--arch", "arm"},
            {{"HOTSPOT_PERFPARSER_OPTIONS=--charge softirq"}, {}});
    EXPECT_EQ(outcome.err, "");
    const QStringList expected{QFileInfo(programPath("hotspot-perfparser")).canonicalFilePath(),
                               "--charge softirq --fold 1ms",
                               "--sysroot",
                               "/a b",
                               "--arch",
                               "arm",
                               recording.canonicalFilePath(),
                               ""};
    EXPECT_EQ(outcome.out.toStdString(), expected.join('\n').toStdString());
}

TEST(Open, SaysWhenHotspotIsMissing)
{
    const Outcome outcome = command({"open", recordingPath("guest/x61ic-proc-fp.data")}, {{"PATH=/nonexistent"}, {}});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("Install hotspot"));
}
