// Programs that are built and recorded here. The names are those of perf script, and of their sources.
#include "programs/tools.h"
#include "support/live.h"
#include "support/wire.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QRegularExpression>

#include <gmock/gmock.h>

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;

namespace
{

const QString userClock = "-e cpu-clock:u -c 500000 -m 64M ";
const QString framePointers = " -O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls";
const QStringList functions{"main", "outer", "inner", "other"};

struct PerfSample {
    QString program;
    QStringList names; // of the program's functions, the innermost first
};

std::map<uint64_t, PerfSample> samplesByPerfScript(const QString &recording)
{
    const QByteArray text =
        mustRun({"perf", "script", "-i", recording, "--ns", "--no-inline", "-F", "comm,time,ip,sym"});
    std::map<uint64_t, PerfSample> samples;
    for (const QString &block : QString(text).split("\n\n", Qt::SkipEmptyParts)) {
        const QStringList lines = block.split('\n');
        QStringList head = lines.first().simplified().split(' ');
        PerfSample &sample = samples[head.last().remove('.').remove(':').toULongLong()];
        sample.program = head.first();
        for (const QString &line : lines.mid(1)) {
            if (const QString name = line.simplified().section(' ', 1); functions.contains(name))
                sample.names << name;
        }
    }
    return samples;
}

QStringList programFunctionsIn(const Stack &stack)
{
    QStringList names;
    for (const QString &name : QString::fromStdString(stack).split(';')) {
        if (functions.contains(name))
            names.prepend(name);
    }
    return names;
}

// Returns our stacks by program.
std::map<QString, std::set<Stack>> expectNamesOfPerfScript(const QString &recording, bool isUnwound)
{
    const auto expected = samplesByPerfScript(recording);
    const Stream stream = convert(recording);
    EXPECT_EQ(stream.messages, "");
    EXPECT_EQ(stream.sampleCount(), expected.size());

    std::map<QString, std::set<Stack>> stacks;
    std::set<QString> namedByPerf;
    for (const Event &event : stream.events) {
        if (event.type != Event::Sample)
            continue;
        const PerfSample &sample = expected.at(event.time);
        // perf's unwinder may stop earlier.
        const QStringList names = programFunctionsIn(event.stack).mid(0, isUnwound ? sample.names.size() : -1);
        EXPECT_EQ(names.join(' ').toStdString(), sample.names.join(' ').toStdString())
            << sample.program.toStdString() << ": " << event.stack;
        stacks[sample.program].insert(event.stack);
        if (!sample.names.isEmpty())
            namedByPerf.insert(sample.program);
    }
    for (const auto &entry : stacks)
        EXPECT_TRUE(!entry.first.contains('-') || namedByPerf.count(entry.first)) << entry.first.toStdString();
    return stacks;
}

struct LiveToolchain : testing::TestWithParam<std::tuple<const char *, const char *>> {
};

} // namespace

TEST_P(LiveToolchain, GetsTheNamesOfPerfScript)
{
    const QString compiler = std::get<0>(GetParam());
    const QString linker = std::get<1>(GetParam());
    SKIP_WITHOUT_TRACING();
    SKIP_WITHOUT_TOOLS(compiler, "ld." + linker, "objcopy");

    QStringList programs;
    for (const QString kind : {"pie-whole", "pie-stripped", "fixed-whole", "fixed-stripped"}) {
        const QString position = kind.startsWith("pie") ? " -fPIE -pie" : " -fno-pie -no-pie";
        programs << compile(compiler + framePointers + position + " -Wl,--build-id -fuse-ld=" + linker,
                            sourcePath("tests/workload/layers.c"), compiler + '/' + linker + '/' + kind);
        if (kind.endsWith("stripped"))
            splitOffDebugFile(programs.last());
    }

    for (const QString method : {"fp", "dwarf,4096"}) {
        SCOPED_TRACE(method.toStdString());
        const QString recording = scratchPath("toolchain.data");
        const Outcome recorded =
            perfRecord(recording, userClock + "--call-graph " + method, {"/bin/sh", "-ec", programs.join(';')});
        ASSERT_EQ(recorded.status, 0) << recorded.err;

        auto stacks = expectNamesOfPerfScript(recording, method != "fp");
        for (const QString &program : programs) {
            SCOPED_TRACE(program.toStdString());
            const std::set<Stack> &seen = stacks[QFileInfo(program).fileName()];
            EXPECT_THAT(seen, Contains(EndsWith("main;outer;between")));
            EXPECT_THAT(seen, Contains(EndsWith("main;other")));
            if (method != "fp") {
                EXPECT_THAT(seen, Contains(EndsWith("main;outer;between;inner")));
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Names, LiveToolchain,
                         testing::Combine(testing::Values("gcc", "clang"), testing::Values("bfd", "lld", "mold")),
                         [](const auto &each) {
                             return std::string(std::get<0>(each.param)) + '_' + std::get<1>(each.param);
                         });

TEST(LiveNames, TheUnwindingRulesMayBeInTheDebugFile)
{
    SKIP_WITHOUT_TRACING();
    SKIP_WITHOUT_TOOLS("gcc", "objcopy");
    const QString program = compile("gcc -O2 -g -fomit-frame-pointer -fno-asynchronous-unwind-tables",
                                    sourcePath("tests/workload/layers.c"), "frames/layers");
    splitOffDebugFile(program);
    const QString recording = scratchPath("frames.data");
    ASSERT_EQ(perfRecord(recording, userClock + "--call-graph dwarf,4096", {program}).status, 0);
    EXPECT_THAT(convert(recording).stacks(), Contains(EndsWith("main;outer;between;inner")));
}

TEST(LiveNames, PerfsCacheHasTheBuildOfAnMmapRecord)
{
    SKIP_WITHOUT_TRACING();
    SKIP_WITHOUT_TOOLS("gcc");
    const QString source = sourcePath("tests/workload/layers.c");
    const QString program = compile("gcc -Wl,--build-id" + framePointers, source, "upgraded/layers");
    const QString recording = scratchPath("upgraded.data");
    const Outcome recorded = perfRecord(recording, userClock + "-g --buildid-mmap", {program});
    if (recorded.err.find("kernel") != std::string::npos && recorded.status != 0)
        GTEST_SKIP() << recorded.err;

    const QString cache = scratchPath("upgraded/cache");
    ASSERT_TRUE(QDir().mkpath(cache) && QFile::rename(program, program + ".old"));
    mustRun({"perf", "--buildid-dir", cache, "buildid-cache", "--add", program + ".old"});
    ASSERT_TRUE(QFile::remove(program + ".old"));
    EXPECT_THAT(convert(recording, {"--debug", cache}).stacks(), Contains(EndsWith("main;other")));

    compile("gcc -Wl,--build-id -Dother=renamed" + framePointers, source, "upgraded/layers");
    EXPECT_THAT(convert(recording, {"--debug", cache}).stacks(), Contains(EndsWith("main;other")));
    const Stream refused = convert(recording);
    EXPECT_THAT(refused.stacks(), testing::Each(testing::Not(HasSubstr("renamed"))));
    EXPECT_THAT(refused.messages, HasSubstr("layers is not the build that was recorded"));
}

TEST(LiveNames, AJitdumpNamesEachUseOfAnAddress)
{
    SKIP_WITHOUT_TRACING();
    SKIP_WITHOUT_TOOLS("gcc");
    if (QSysInfo::currentCpuArchitecture() != "x86_64")
        GTEST_SKIP() << "the workload generates code for x86-64";
    const QString program = compile("gcc" + framePointers, sourcePath("tests/workload/generator.c"), "jit/generator");
    const QString recording = scratchPath("jit/perf.data");
    const QString injected = scratchPath("jit/injected.data");
    ASSERT_EQ(perfRecord(recording, userClock + "-g -k mono", {program, scratchPath("jit")}).status, 0);
    mustRun({"HOME=" + scratchPath("jit"), "perf", "inject", "--jit", "-i", recording, "-o", injected});

    const Stream stream = convert(injected);
    EXPECT_EQ(stream.messages, "");
    const std::vector<Stack> stacks = stream.stacks();
    EXPECT_THAT(stacks, testing::AllOf(Contains(HasSubstr(";early;first")), Contains(HasSubstr(";late;second"))));
    EXPECT_THAT(stacks, testing::Not(Contains(testing::ContainsRegex("early;second|late;first"))));
}

TEST(LiveNames, AThousandWorkersNeedFewDescriptors)
{
    SKIP_WITHOUT_TRACING();
    SKIP_WITHOUT_TOOLS("gcc", "objcopy", "prlimit");
    const int workers = 1000;
    const QString program = compile("gcc -O1 -g", sourcePath("tests/workload/workers.c"), "workers/workers");
    splitOffDebugFile(program);
    const QString recording = scratchPath("workers.data");
    const Outcome recorded = perfRecord(
        recording,
        "-m 64M --call-graph dwarf,2048 --sample-cpu --switch-events -e irq:softirq_entry -e irq:softirq_exit",
        {program, QString::number(workers)});
    ASSERT_EQ(recorded.status, 0) << recorded.err;

    // Far below the usual 1,024, and the hard limit too.
    const QStringList limited{"prlimit", "--nofile=64:64"};
    const QByteArray figures = mustRun(limited + QStringList{programPath("hotspot-softirq"), "report", "--by", "caller",
                                                             "--format", "json", recording});
    uint64_t count = 0;
    for (const auto entry : QJsonDocument::fromJson(figures)["rows"].toArray()) {
        const QJsonObject row = entry.toObject();
        count += row["name"] == "NET_RX" && row["caller"] == "transmit" ? figure(row, "count") : 0;
    }
    // The machine's other traffic can add some. Below, each worker is looked for.
    EXPECT_GE(count, 2U * workers);
    const QByteArray edges = mustRun({"perf", "script", "-i", recording, "--hide-call-graph", "-F", "trace:trace"});
    EXPECT_LE(2 * count, static_cast<uint64_t>(edges.count("NET_RX")));

    const QByteArray bytes = mustRun(
        limited + QStringList{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", recording});
    const QRegularExpression whole("main;.*transmit;.*NET_RX");
    std::set<int32_t> named;
    for (const Event &event : readStream(bytes, Reader::Hotspot16).events) {
        if (QString::fromStdString(event.stack).contains(whole))
            named.insert(event.pid);
    }
    EXPECT_EQ(named.size(), size_t{workers});
}
