// The accounting, on real recordings of several kernels.
#include "support/expected.h"
#include "support/wire.h"

#include <QJsonArray>

#include <gmock/gmock.h>

using testing::HasSubstr;
using testing::IsEmpty;

namespace
{

QString guest(const QString &name)
{
    return recordingPath("guest/" + name + ".data");
}

void expectRecordedCostsUnchanged(const Profile &charged, const Profile &plain)
{
    for (const auto &[column, costs] : plain.columns)
        EXPECT_EQ(total(charged.column(column)), total(costs)) << column;
    EXPECT_EQ(charged.schedulerWaits, plain.schedulerWaits);
}

void expectStreamToEqualReport(const Profile &profile, const QJsonObject &figures)
{
    const CostByStack offCpu = byStack(profile.interruptWaits);
    for (const auto value : figures["rows"].toArray()) {
        const QJsonObject row = value.toObject();
        const std::string kind = row["kind"].toString().toStdString();
        const std::string leaf = '[' + kind + "] " + row["name"].toString().toStdString();
        EXPECT_EQ(under(profile.column(columnOfKind(kind)), leaf), figure(row, "total_ns")) << leaf;
        EXPECT_EQ(under(offCpu, leaf), figure(row, "off_cpu_ns")) << leaf;
    }
}

class Lossless : public testing::TestWithParam<std::string>
{
protected:
    static QString name() { return QString::fromStdString(GetParam()); }
};

} // namespace

TEST_P(Lossless, ReportEqualsOtherReadersToTheNanosecond)
{
    const QJsonObject figures = report(guest(name()));
    const Expected expected("guest/" + name() + ".txt");
    ASSERT_EQ(expected.perfScript.size(), expected.independent.size());
    ASSERT_THAT(expected.perfScript, testing::Not(IsEmpty()));

    // The independent reader sees a preemption end only at a sched_switch. These files lack other processes' ones.
    const bool missesPreemptions = name().contains("rt-proc-");
    uint64_t count = 0;
    for (const auto &[vector, independent] : expected.independent) {
        SCOPED_TRACE(vector);
        const QJsonObject row = rowNamed(figures, vector);
        const Figures &perfScript = expected.perfScript.at(vector);
        EXPECT_EQ(row["method"], "measured");
        EXPECT_EQ(figure(row, "count"), independent.count);
        EXPECT_EQ(figure(row, "total_ns"), missesPreemptions ? perfScript.netNs : independent.netNs);
        EXPECT_EQ(figure(row, "total_ns"), perfScript.netNs);
        EXPECT_EQ(figure(row, "max_ns"), perfScript.maxNs);
        EXPECT_EQ(figure(row, "off_cpu_ns"), perfScript.offCpuNs);
        count += independent.count;
    }
    EXPECT_EQ(sumOf(figures, "softirq", "count"), count);
    EXPECT_EQ(sumOf(figures, "hardirq", "count"), expected.hardirqCount);
    EXPECT_EQ(warningsOf(figures), "");
}

TEST_P(Lossless, StreamAddsTheReportsTimeAndChangesNothingElse)
{
    const QJsonObject figures = report(guest(name()));
    const Profile plain(convert(guest(name()), {"--charge", "none"}).events);
    EXPECT_THAT(plain.interruptWaits, IsEmpty());

    for (const char *fold : {"0", "5ms", "1s"}) {
        SCOPED_TRACE(fold);
        const Stream stream = convert(guest(name()), {"--fold", fold});
        const Profile profile(stream.events);
        expectStreamToEqualReport(profile, figures);
        expectRecordedCostsUnchanged(profile, plain);
        EXPECT_THAT(profile.faults, IsEmpty());
        EXPECT_EQ(profile.gapsInsideWaits, 0U);
        EXPECT_EQ(profile.tiedSamples, 0U);
        EXPECT_THAT(stream.messages, testing::Not(HasSubstr("Warning")));
        if (fold == std::string("0")) {
            for (const auto &[column, costs] : plain.columns)
                EXPECT_EQ(profile.column(column), costs) << column;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Guest, Lossless,
                         testing::Values("a61-all", "a61-proc-dwarf", "x61-all", "x61-c100-period", "x61-kwork",
                                         "x61-pipe", "x61-proc-dwarf", "x61-throttle-c1", "x61-throttle-group",
                                         "x61-twin", "x612-all", "x612-pipe", "x61ic-clock-vs-trace",
                                         "x61ic-proc-dwarf", "x61ic-proc-fp", "x61ic-proc-nostack", "x61rt-all",
                                         "x61rt-preempt", "x61rt-proc-dwarf", "x61rt-proc-preempt", "x72rt-all",
                                         "x72rt-preempt", "x72rt-proc-dwarf", "x72rt-proc-preempt"),
                         [](const auto &test) {
                             return QString::fromStdString(test.param).replace('-', '_').toStdString();
                         });

TEST(Lossy, GivesAMarkedLowerBound)
{
    const QJsonObject figures = report(guest("x61-lost"));
    const QJsonObject row = rowNamed(figures, "NET_RX");
    // The independent reader also pairs the one entry and exit that have a loss between them.
    const Figures naive = Expected("guest/x61-lost.txt").independent.at("NET_RX");
    EXPECT_EQ(figure(row, "count"), naive.count - 1);
    EXPECT_LT(figure(row, "total_ns"), naive.grossNs);
    EXPECT_EQ(row["lower_bound"], true);
    EXPECT_THAT(warningsOf(figures), HasSubstr("lost 442 records")); // perf script --show-lost-events

    const Stream stream = convert(guest("x61-lost"));
    const Profile profile(stream.events);
    expectStreamToEqualReport(profile, figures);
    expectRecordedCostsUnchanged(profile, Profile(convert(guest("x61-lost"), {"--charge", "none"}).events));
    EXPECT_THAT(stream.messages, HasSubstr("lower bounds"));
}

TEST(WithoutInterruptEvents, TheStreamIsThatOfChargeNone)
{
    const QStringList command{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input",
                              recordingPath("faults/sched-switch.p6")};
    const Invocation sameHashes{{"QT_HASH_SEED=0"}, {}};
    const Outcome outcome = run(command, sameHashes);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_TRUE(outcome.out == run(command + QStringList{"--charge", "none"}, sameHashes).out);
}

TEST(Demo, HasSymbolsFromMainToTheSoftirq)
{
    const QString demo = sourcePath("testdata/demo");
    const Stream stream = convert(demo + "/relay.data", {"--sysroot", demo, "--kallsyms", demo + "/proc/kallsyms"});
    const Profile profile(stream.events);
    const CostByStack offCpu = byStack(profile.interruptWaits);
    const Expected expected("demo/relay.txt");
    EXPECT_EQ(total(offCpu), expected.offCpuNs());
    EXPECT_EQ(total(byStack(profile.schedulerWaits)), expected.waitsNs);
    EXPECT_EQ(under(offCpu, "handle_softirqs;[softirq] NET_RX"), expected.perfScript.at("NET_RX").offCpuNs);
    EXPECT_NEAR(static_cast<double>(under(offCpu, "main;relay;upload")) /
                    static_cast<double>(under(offCpu, "main;relay;heartbeat")),
                3, 0.3);

    // 12,000 softirqs in about a second.
    EXPECT_LT(stream.events.size(), 10000U);
    EXPECT_THAT(stream.messages, testing::Not(HasSubstr("Warning")));
}
