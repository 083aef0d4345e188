// The names that a recording holds, read after its binaries have changed. They are those of tests/workload/sender.c.
#include "programs/livebpf.h"
#include "programs/tools.h"
#include "support/wire.h"

#include <QDateTime>
#include <QJsonArray>

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

namespace
{

const QString withId = "gcc -Wl,--build-id";
const QString withoutId = "gcc -Wl,--build-id=none";
// The frame behind the sender is libc's, whose name depends on its debug file.
const auto hasBareSender = AllOf(Contains(HasSubstr("main;sender;")), Each(Not(HasSubstr("transmit;"))));
const auto hasInlining = Contains(HasSubstr("main;sender;transmit;"));

class LiveRecordedNames : public LiveBpf
{
protected:
    void SetUp() override
    {
        SKIP_WITHOUT_TOOLS("gcc", "objcopy");
        LiveBpf::SetUp();
    }

    static QString build(const QString &compiler, const QString &name = "named/program")
    {
        return compile(compiler + " -O1 -g", sourcePath("tests/workload/sender.c"), name);
    }

    static QByteArray recordRun(const QStringList &program, const QStringList &options = {})
    {
        const Outcome outcome = record(options + QStringList{"--"} + program);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome.out;
    }

    // Unlike convert(), with the kernel's names in the file
    static Stream parse(const QStringList &options = {})
    {
        const QStringList parser{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", path()};
        return readStream(mustRun(parser + options), Reader::Hotspot16);
    }

    static std::vector<Stack> stacks(const QStringList &options = {})
    {
        const Stream stream = parse(options);
        EXPECT_EQ(stream.messages, "");
        return stream.stacks();
    }

    // The user's part of each stack that sends
    static std::set<Stack> sendingStacks()
    {
        std::set<Stack> found;
        for (const Stack &stack : stacks({"--charge", "none"})) {
            const size_t end = stack.find(";transmit;");
            if (end != Stack::npos)
                found.insert(stack.substr(0, end));
        }
        return found;
    }

    // Of most of the softirq time
    static std::string reportedCaller()
    {
        const QJsonObject figures = report(path(), {"--by", "caller", "--kind", "softirq"});
        EXPECT_THAT(warningsOf(figures), AllOf(Not(HasSubstr("named/")), Not(HasSubstr("end early"))));
        return rowNamed(figures, "NET_RX")["caller"].toString().toStdString();
    }
};

} // namespace

TEST_F(LiveRecordedNames, OutliveTheirBinary)
{
    for (const QString &compiler : {withId, withoutId + " -no-pie"}) {
        SCOPED_TRACE(compiler.toStdString());
        const QString program = build(compiler);
        recordRun({program});
        ASSERT_TRUE(QFile::remove(program));

        EXPECT_THAT(stacks(), hasBareSender);
        EXPECT_THAT(stacks({"--charge", "none", "--sysroot", "/nowhere"}), hasBareSender);
        EXPECT_EQ(parse().binaries["sender"], "program " + program.toStdString());
        EXPECT_EQ(reportedCaller(), "sender");
    }
    EXPECT_THAT(stacks({"--charge", "none", "--sysroot", "/nowhere"}), Contains(HasSubstr(";udp_sendmsg;")));
}

TEST_F(LiveRecordedNames, OnlyTheRecordedBuildAddsInlinedFunctions)
{
    for (const QString &compiler : {withId, withoutId}) {
        SCOPED_TRACE(compiler.toStdString());
        const QString program = build(compiler);
        const QByteArray recorded = readFile(program);
        recordRun({program});

        build(compiler + " -DSENDER=sunder");
        EXPECT_THAT(stacks(), hasBareSender);
        EXPECT_EQ(reportedCaller(), "sender");

        writeFile("elsewhere/program", recorded);
        EXPECT_THAT(stacks({"--app", scratchPath("elsewhere")}), hasInlining);

        QFile restored(writeFile("named/program", recorded));
        ASSERT_TRUE(restored.open(QIODevice::ReadOnly) &&
                    restored.setFileTime(QDateTime::currentDateTime().addDays(1), QFile::FileModificationTime));
        EXPECT_THAT(stacks(), hasInlining);
    }
}

TEST_F(LiveRecordedNames, FillInForAStrippedBinaryAndAreDemangled)
{
    const QString program = build(withId + " -DSENDER=_ZN5space6senderEv");
    recordRun({program});
    mustRun({"objcopy", "--strip-all", program});
    EXPECT_THAT(stacks(), Contains(HasSubstr("main;space::sender();")));
    ASSERT_TRUE(QFile::remove(program));
    EXPECT_THAT(stacks(), Contains(HasSubstr("main;space::sender();")));
}

TEST_F(LiveRecordedNames, TwoBuildsWithOnePathAndInodeKeepTheirOwn)
{
    const QString first = build(withoutId + " -no-pie -DSENDER=first", "named/first");
    const QString other = build(withoutId + " -no-pie -DSENDER=other", "named/other");
    // The pause lets the recorder read the first before it is overwritten.
    const QString script = R"(cp "$1" "$0"; "$0"; sleep 0.3; cat "$2" > "$0"; "$0")";
    recordRun({"/bin/sh", "-ec", script, scratchPath("named/service"), first, other});

    std::map<std::string, std::set<int32_t>> processes;
    for (const Event &event : parse().events) {
        for (const std::string frames : {"first;", "first;transmit;", "other;transmit;"}) {
            if (event.stack.find("main;" + frames) != Stack::npos)
                processes[frames].insert(event.pid);
        }
    }
    EXPECT_EQ(processes["first;"].size(), 1U);
    EXPECT_EQ(processes["first;transmit;"].size(), 0U);
    EXPECT_EQ(processes["other;transmit;"].size(), 1U);
    EXPECT_NE(processes["first;"], processes["other;transmit;"]);
}

TEST_F(LiveRecordedNames, OfGeneratedCodeWinOverALaterMap)
{
    if (QSysInfo::currentCpuArchitecture() != "x86_64")
        GTEST_SKIP() << "the workload generates code for x86-64";
    const QString map = recordRun({build(withId + " -fno-omit-frame-pointer"), "generated"});
    writeFile("maps" + map.mid(map.lastIndexOf('/')), readFile(map).replace("compiled", "stale"));
    ASSERT_TRUE(QFile::remove(map));

    const auto hasName = Contains(HasSubstr("main;generate;compiled;sender;"));
    EXPECT_THAT(stacks(), hasName);
    EXPECT_THAT(stacks({"--perf-map-path", scratchPath("maps")}), hasName);
}

TEST_F(LiveRecordedNames, CoverA32BitProgramAndItsVdso)
{
    if (QSysInfo::currentCpuArchitecture() != "x86_64")
        GTEST_SKIP() << "the workload is for i386";
    const QString program = compile(withId + " -m32 -O1 -nostdlib -static -fno-pie -fno-stack-protector",
                                    sourcePath("tests/workload/sender32.c"), "named/narrow");
    if (run({program}).status != 0)
        GTEST_SKIP() << "this kernel runs no 32-bit programs";
    recordRun({program});
    const auto hasWholeStack = Contains(StartsWith("_start;begin;sender;call_kernel;__kernel_vsyscall;"));
    EXPECT_THAT(stacks(), hasWholeStack);
    ASSERT_TRUE(QFile::remove(program));
    EXPECT_THAT(stacks(), hasWholeStack);
}

TEST_F(LiveRecordedNames, ComeLastInAPipe)
{
    SKIP_WITHOUT_TRACING();
    const QString program = build(withoutId);
    const QByteArray recording = recordRun({program}, {"--backend", "perf", "-o", "-"});
    ASSERT_TRUE(QFile::remove(program));
    const Outcome outcome =
        run({programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--charge", "none"}, {{}, recording});
    EXPECT_EQ(outcome.err, "");
    EXPECT_THAT(readStream(outcome.out, Reader::Hotspot16).stacks(), hasBareSender);
}

TEST_F(LiveRecordedNames, ThatAreDamagedGetOneWarning)
{
    recordRun({build(withId)});
    // They are the file's last zstd frame, which has a checksum.
    QByteArray recording = readFile(path());
    const int inside = recording.lastIndexOf("\x28\xb5\x2f\xfd") + 20;
    recording[inside] = static_cast<char>(~recording.at(inside));
    writeFile("bpf.data", recording);

    const Stream stream = parse();
    EXPECT_EQ(stream.messages, "The names that the recording holds are damaged.\n");
    EXPECT_THAT(stream.stacks(), hasInlining);
    const QString warnings = QString::fromStdString(warningsOf(report(path(), {"--by", "caller"})));
    EXPECT_EQ(warnings.count("are damaged"), 1);
}

TEST_F(LiveRecordedNames, AStackThatWasCutSaysSo)
{
    recordRun({build(withId), "deep"});
    EXPECT_THAT(sendingStacks(), AllOf(Not(testing::IsEmpty()), Each(StartsWith("[stack cut];descend;descend;"))));
}

TEST_F(LiveRecordedNames, ACallChainHasTheFramesOfItsDump)
{
    const QString program = build(withId);
    for (const QString way : {"plain", "signal"}) {
        SCOPED_TRACE(way.toStdString());
        recordRun({program, way}, {"--keep-stack-dumps"});
        const std::set<Stack> unwoundLater = sendingStacks();
        recordRun({program, way});
        EXPECT_EQ(sendingStacks(), unwoundLater);
        EXPECT_THAT(unwoundLater, Contains(AllOf(HasSubstr(";main;"), testing::EndsWith(";sender"))));
    }
}

TEST_F(LiveRecordedNames, DoNotHideThatADumpCannotBeUnwound)
{
    const QString program = build(withId);
    recordRun({program}, {"--keep-stack-dumps"});
    ASSERT_TRUE(QFile::remove(program));
    const Stream stream = parse();
    EXPECT_THAT(stream.stacks(), Contains(HasSubstr("sender;")));
    EXPECT_THAT(stream.messages, HasSubstr("Could not find ELF file for " + program.toStdString()));
}
