// A recording holds its names and none of the program's memory, and the static program reads it.
#include "programs/standalone.h"
#include "programs/tools.h"

#include <QDir>

using testing::HasSubstr;

namespace
{

const QByteArray secret = "SECRET-ON-THE-STACK";
const QString planted = "^[^;]*;_start;.*;main;planted;";

QString unpacked(const QString &pack)
{
    const QString folder = scratchPath("unpacked");
    QDir(folder).removeRecursively();
    EXPECT_EQ(shell(R"(mkdir "$1" && tar -C "$1" -xf "$2")", {folder, pack}).status, 0);
    return folder + "/perf.data";
}

class LiveDumps : public LiveStandalone, public testing::WithParamInterface<const char *>
{
};

} // namespace

TEST_P(LiveDumps, NoneReachesTheFileUnlessAskedFor)
{
    const QString program = build("secretive");
    mustRecord({"--backend", GetParam(), "--keep-stack-dumps", "--", program});
    EXPECT_TRUE(allBytesOf(path()).contains(secret));
    EXPECT_MOSTLY(run({programPath("hotspot-softirq"), "report", "--format", "folded", "--wall", path()}).out, planted);

    mustRecord({"--backend", GetParam(), "--", program});
    QFile::remove(program);
    EXPECT_FALSE(allBytesOf(path()).contains(secret));
    EXPECT_THAT(run({testedPerf(), "evlist", "-v", "-i", path()}).out.toStdString(),
                testing::AllOf(HasSubstr("CALLCHAIN"), testing::Not(testing::ContainsRegex("REGS|STACK_USER"))));
    EXPECT_MOSTLY(wallStacks(), planted);
    EXPECT_THAT(warningsOf(report(path(), {"--sysroot", "/nonexistent"})), testing::Not(HasSubstr("secretive")));
}

TEST_P(LiveDumps, PerfReadsTheChains)
{
    mustRecord({"--backend", GetParam(), "--", build("for-perf"), "deep", "2"});
    EXPECT_THAT(QString::fromStdString(perfScript({"-F", "ip,sym", "--no-inline"})).simplified().toStdString(),
                testing::ContainsRegex("planted [0-9a-f]+ descend [0-9a-f]+ descend [0-9a-f]+ main "));
}

INSTANTIATE_TEST_SUITE_P(Backends, LiveDumps, testing::Values("bpf", "perf"));

TEST_F(LiveStandalone, AStreamHasNoDumpsEither)
{
    const QString program = build("streamed");
    const Outcome outcome = run(
        {"env", "-i", "PATH=/usr/bin:/bin", programPath("hotspot-softirq"), "record", "-N", "-o", "-", "--", program});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const QString stream = writeFile("stream.data", outcome.out);
    EXPECT_THAT(run({testedPerf(), "script", "-i", "-"}, {{}, outcome.out}).out.toStdString(), HasSubstr(" planted"));
    QFile::remove(program);
    EXPECT_FALSE(allBytesOf(stream).contains(secret));
    EXPECT_MOSTLY(wallStacks(stream), planted);
}

TEST_F(LiveStandalone, APackOfPlainPerfHasChainsInPlaceOfDumps)
{
    const QString program = build("packed");
    const QString events =
        "-N -e irq:softirq_entry -e irq:softirq_exit -e sched:sched_switch --switch-events --call-graph dwarf";
    const QString pack = scratchPath("stripped.tar.zst");
    for (const char *options : {"", " -z", " -I"}) {
        ASSERT_EQ(perfRecord(path(), events + options, {program}).status, 0);
        ASSERT_EQ(run({programPath("hotspot-softirq"), "pack", "--keep-stack-dumps", "-o", pack, path()}).status, 0);
        EXPECT_EQ(readFile(unpacked(pack)), readFile(path()));
        EXPECT_TRUE(allBytesOf(path()).contains(secret));

        const Outcome packed = run({programPath("hotspot-softirq"), "pack", "-o", pack, path()});
        ASSERT_EQ(packed.status, 0) << packed.err;
        const QString stripped = unpacked(pack);
        EXPECT_FALSE(allBytesOf(stripped).contains(secret));
        EXPECT_MOSTLY(wallStacks(stripped), planted);
        EXPECT_EQ(report(pack)["threads"], report(path())["threads"]);
    }
}

#ifdef __x86_64__
TEST_F(LiveStandalone, APackKeepsTheChainOfASampleWithRegistersAndNoDump)
{
    const QString pack = scratchPath("chains.tar.zst");
    const QString events = "-N -e irq:softirq_entry -e irq:softirq_exit -g --user-regs=ax";
    ASSERT_EQ(perfRecord(path(), events, {MANY, "stacks", "200"}).status, 0);
    ASSERT_EQ(run({programPath("hotspot-softirq"), "pack", "-o", pack, path()}).status, 0);
    const auto folded = [](const QString &file) {
        return mustRun({programPath("hotspot-softirq"), "report", "--format", "folded", file});
    };
    EXPECT_GE(folded(path()).count(";main;"), 200);
    EXPECT_EQ(folded(pack).count(";main;"), folded(path()).count(";main;"));
}
#endif

// The sanitized build has no static program.
#ifndef __SANITIZE_ADDRESS__

TEST_P(LiveDumps, TheStaticProgramReportsTheSame)
{
    // The full program would add to the names of any binary that it finds.
    const QString program = build("same", "-static", "cc", "traffic.c");
    mustRecord({"--backend", GetParam(), "--locks", "--", program, "-t", "100", "20000:300"});
    QFile::remove(program);
    const QString pack = scratchPath("same.tar.zst");
    ASSERT_EQ(run({programPath("hotspot-softirq-static"), "pack", "-o", pack, path()}).status, 0);
    for (const char *options :
         {"table --by thread", "json", "csv --by caller", "folded", "folded --wall", "lkp", "html", "trace"}) {
        const QStringList arguments = QString("report --format ").append(options).split(' ');
        const Outcome full = run(QStringList{programPath("hotspot-softirq")} + arguments + QStringList{path()});
        for (const QString &file : {path(), pack}) {
            const Outcome outcome =
                run(QStringList{programPath("hotspot-softirq-static")} + arguments + QStringList{file});
            EXPECT_EQ(outcome.status, full.status) << options << outcome.err;
            // The page names its file.
            EXPECT_TRUE(QByteArray(outcome.out).replace(file.toUtf8(), path().toUtf8()) == full.out) << options;
        }
    }
}

TEST(StaticReport, NamesTheProgramThatReadsOtherFiles)
{
    for (const QString &file :
         {recordingPath("guest/x61ic-proc-fp.data"), sourcePath("testdata/released/pack1.tar.zst")}) {
        const Outcome outcome = run({programPath("hotspot-softirq-static"), "report", file});
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr("hotspot-softirq with Qt, reads it"));
    }
}

#endif
