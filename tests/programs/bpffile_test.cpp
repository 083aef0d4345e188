// A stored BPF recording. testdata/record-bpf-demo made it, and had perf script add up its records.
#include "support/wire.h"

#include <gmock/gmock.h>

#include <QJsonArray>

using testing::HasSubstr;

namespace
{

const QString demo = sourcePath("testdata/demo/bpf.data");
const QStringList symbols{"--sysroot", sourcePath("testdata/demo"), "--kallsyms="};
// `relay batch 12000` sends four times in each round.
constexpr uint64_t sent = 48000;

std::map<std::string, uint64_t> sumsOfPerfScript()
{
    std::map<std::string, uint64_t> sums;
    for (const QByteArray &line : readFile(sourcePath("testdata/demo/bpf.txt")).trimmed().split('\n'))
        sums[line.split(' ').at(0).toStdString()] = line.split(' ').at(1).toULongLong();
    EXPECT_EQ(sums.size(), 4U);
    return sums;
}

} // namespace

TEST(BpfFile, TheReportHasTheSumsThatPerfReads)
{
    const QJsonObject figures = report(demo);
    EXPECT_EQ(figures["source"], "bpf");
    EXPECT_EQ(warningsOf(figures), "");
    EXPECT_EQ(figure(rowNamed(figures, "NET_RX"), "count"), sent);
    const QJsonObject thread = figures["threads"][0].toObject();
    for (const auto &[key, ns] : sumsOfPerfScript())
        EXPECT_EQ(figure(thread, key.c_str()), ns) << key;
    EXPECT_EQ(figure(thread, "unknown_ns"), 0U);
    EXPECT_GE(figure(thread, "sleep_ns"), 100000000U);
    EXPECT_GE(figure(figures["machine"].toObject(), "softirq_ns"), figure(thread, "softirq_ns"));
}

TEST(BpfFile, HotspotGetsEveryNanosecondUnderItsCallerWithTheFilesOwnKernelSymbols)
{
    const Profile profile(convert(demo, symbols).events);
    auto sums = sumsOfPerfScript();
    const CostByStack interrupts = byStack(profile.interruptWaits);
    EXPECT_EQ(total(profile.column(softirqColumn)), sums["softirq_ns"]);
    EXPECT_EQ(total(interrupts), sums["softirq_ns"] + sums["hardirq_ns"]);
    EXPECT_EQ(total(byStack(profile.schedulerWaits)), sums["other_off_cpu_ns"]);
    EXPECT_GE(under(byStack(profile.schedulerWaits), "main;relay;nap"), 100000000U);
    EXPECT_EQ(under(interrupts, "handle_softirqs;[softirq] NET_RX"),
              figure(rowNamed(report(demo), "NET_RX"), "total_ns"));
    const auto softirqNs = static_cast<double>(sums["softirq_ns"]);
    EXPECT_NEAR(under(profile.column(softirqColumn), "main;relay;upload") / softirqNs, 0.75, 0.05);
    EXPECT_THAT(profile.faults, testing::IsEmpty());
}

TEST(BpfFile, OneThatHasLostItsEndStillGivesTheRest)
{
    const QByteArray whole = readFile(demo);
    const QJsonObject figures = report(writeFile("cut.data", whole.left(whole.size() / 2)));
    EXPECT_THAT(warningsOf(figures), HasSubstr("not finished"));
    const QJsonObject row = rowNamed(figures, "NET_RX");
    EXPECT_TRUE(row["lower_bound"].toBool());
    EXPECT_GT(figure(row, "count"), sent / 4);
    EXPECT_LT(figure(row, "count"), sent);
}

TEST(BpfOptions, ThoseOfTheOtherBackEndAreRefused)
{
    const std::vector<std::pair<QStringList, const char *>> refusals{
        {{"--backend", "bpf", "--exact"}, "--exact: Only perf"},
        {{"--slow", "1ms", "-m", "8M"}, "-m: Only perf"},
        {{"--backend", "perf", "--slow", "1ms"}, "Only BPF"},
        {{"--backend", "bpf", "-o", "-"}, "pipe"},
        {{"--backend", "bpf", "--call-graph", "fp"}, "dwarf"},
        {{"--backend", "ebpf"}, "auto, bpf or perf"},
        {{"--slow", "100"}, "with its unit"},
        {{"-G", "no-such-cgroup-here"}, "cgroup"},
    };
    for (const auto &[options, message] : refusals) {
        const Outcome outcome =
            run(QStringList{programPath("hotspot-softirq"), "record"} + options + QStringList{"--", "true"});
        EXPECT_EQ(outcome.status, 2) << message;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
}
