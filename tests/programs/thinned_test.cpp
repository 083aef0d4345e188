// Thinned and lossy recordings, of guests and of tests/workload/traffic.c on this machine.
#include "support/traffic.h"
#include "support/wire.h"

#include <gmock/gmock.h>

#include <QJsonArray>

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

namespace
{

QString guest(const QString &name)
{
    return recordingPath("guest/" + name + ".data");
}

std::string notesOf(const QJsonObject &figures)
{
    return figures.value("notes").toVariant().toStringList().join('\n').toStdString();
}

const QString tracepoints = "-e irq:softirq_entry -e irq:softirq_exit";
const QString steadyLoad = "0:1500";

} // namespace

TEST(Thinned, CountsAreThoseOfProcSoftirqs)
{
    // The rise of NET_RX in the guest's /proc/softirqs.
    const std::map<QString, double> counts = {
        {"x61-c100-group", 4938}, {"x61-c100-noperiod", 12006}, {"x61-F1000", 12006}};
    for (const auto &[name, count] : counts)
        EXPECT_NEAR(figure(rowNamed(report(guest(name)), "NET_RX"), "count"), count, 0.03 * count)
            << name.toStdString();
}

TEST(Thinned, AGroupIsInStep)
{
    const QJsonObject figures = report(guest("x61-c100-group"));
    EXPECT_THAT(notesOf(figures), HasSubstr("counters are in step"));
    EXPECT_THAT(warningsOf(figures), Not(HasSubstr("out of step")));
    // It has a stack on entry.
    EXPECT_EQ(methodOf(figures), "estimated");
    EXPECT_THAT(warningsOf(figures), HasSubstr("stack of its entry"));
}

TEST(Thinned, CountersOutOfStepAreDeclinedEverywhere)
{
    const QString recording = guest("x61-c100-skew");
    const QJsonObject figures = report(recording);
    EXPECT_TRUE(rowNamed(figures, "NET_RX").value("total_ns").isNull());
    EXPECT_THAT(warningsOf(figures), HasSubstr("out of step"));

    const Stream stream = convert(recording);
    EXPECT_EQ(Profile(stream.events).columns, Profile(convert(recording, {"--charge", "none"}).events).columns);
    EXPECT_THAT(stream.messages, HasSubstr("out of step"));
}

TEST(Thinned, TheStreamHasTheReportsTimeAndTheRecordedCosts)
{
    for (const char *name : {"x61-c100-group", "x61-F1000"}) {
        Profile profile(convert(guest(name)).events);
        EXPECT_EQ(total(profile.column(softirqColumn)), sumOf(report(guest(name)), "softirq", "total_ns")) << name;
        EXPECT_THAT(profile.faults, IsEmpty());
        for (const auto &[column, costs] : Profile(convert(guest(name), {"--charge", "none"}).events).columns)
            EXPECT_EQ(total(profile.column(column)), total(costs)) << column;
    }
}

TEST(Thinned, TheShareOfLostSamplesIsPerfs)
{
    EXPECT_THAT(warningsOf(report(guest("x61-lost"))), HasSubstr("(17.2% of the samples)"));
}

TEST(Thinned, ThePartsOfAFrequencysCountAddUp)
{
    const double procSoftirqsCount = 12006;
    double netRx = 0;
    for (const auto row : report(guest("x61-F1000"), {"--by", "thread"}).value("rows").toArray())
        netRx += row.toObject().value("name") == "NET_RX" ? row.toObject().value("count").toDouble() : 0;
    EXPECT_NEAR(netRx, procSoftirqsCount, 0.03 * procSoftirqsCount);
}

TEST(Thinned, TheClockExposesAStackOnEntryButOnlyWithTheRightSymbols)
{
    const QString recording = guest("x61ic-clock-vs-trace");
    EXPECT_EQ(warningsOf(report(recording)), "");

    // The same kernel at another address, as after a reboot.
    QByteArray symbols = readFile(recordingPath("guest/x61ic-clock-vs-trace.kallsyms"));
    for (const QString &path :
         {writeFile("same", symbols), writeFile("moved", symbols.replace("ffffffff81", "ffffffff93"))})
        EXPECT_THAT(convert(recording, {"--kallsyms", path}).messages,
                    HasSubstr("probably because each sampled softirq includes perf's slow work"));
}

TEST(Thinned, SymbolsBesideTheRecordingAreUsedIfTheyAreOfItsKernel)
{
    const QString recording = writeFile("beside.data", readFile(guest("x61ic-clock-vs-trace")));
    const QString symbols =
        writeFile("beside.data.kallsyms", readFile(recordingPath("guest/x61ic-clock-vs-trace.kallsyms")));
    EXPECT_THAT(warningsOf(report(recording)), HasSubstr("perf's slow work"));
    const Stream stream = convert(recording, {"--kallsyms="});
    EXPECT_THAT(stream.messages, HasSubstr("perf's slow work"));
    EXPECT_GT(under(byStack(Profile(stream.events).interruptWaits), "__local_bh_enable_ip"), 0U);

    ASSERT_EQ(run({"touch", "--date=yesterday", symbols}).status, 0);
    EXPECT_THAT(warningsOf(report(recording)), HasSubstr("perf's slow work"));

    writeFile("beside.data.kallsyms", readFile(symbols).replace("ffffffff", "fffffffe"));
    const Outcome outcome = run({programPath("hotspot-softirq"), "report", "--full", recording});
    EXPECT_THAT(outcome.out.toStdString() + outcome.err, HasSubstr("another kernel or boot"));
    EXPECT_THAT(outcome.out.toStdString(), testing::Not(HasSubstr("The tracepoints measure")));
}

TEST(LiveThinned, AFrequencyBesideAClockGivesTheReferenceUnderTheRightFunctions)
{
    SKIP_WITHOUT_TRACING();
    const StolenTime stolen;
    const Traffic traffic = recordTraffic("-F 1000 -e cpu-clock -e sched:sched_switch --switch-events " + tracepoints +
                                              " --sample-cpu -m 1G --aio -z --call-graph dwarf",
                                          "0:3000");
    const QJsonObject figures = report(traffic.path);
    EXPECT_EQ(methodOf(figures), "estimated");
    EXPECT_NEAR(figure(rowNamed(figures, "NET_RX"), "count"), traffic.softirqs(), 0.03 * traffic.softirqs());
    expectThreeToOneInHotspot(traffic, figures);

    const double reference = referenceShare(steadyLoad);
    SKIP_IF_DISTURBED(stolen);
    EXPECT_NEAR(traffic.softirqShare(figures) / reference, 1, 0.25);
}

TEST(LiveThinned, StacksOnBothEndsGiveWayToTheClockOrGetAWarning)
{
    SKIP_WITHOUT_TRACING();
    const QString options = "-m 64M -c 101 --no-period --call-graph dwarf " + tracepoints;
    EXPECT_THAT(warningsOf(report(recordTraffic(options, "0:300").path)), HasSubstr("stack of its entry"));
    EXPECT_THAT(warningsOf(report(recordTraffic(options, "-t 40 0:300").path)), HasSubstr("short-lived threads"));

    const StolenTime stolen;
    const Traffic traffic = recordTraffic(options + " -e cpu-clock/period=1000003/", steadyLoad);
    const QJsonObject figures = report(traffic.path);
    EXPECT_EQ(methodOf(figures), "estimated");
    const double reference = referenceShare(steadyLoad);
    SKIP_IF_DISTURBED(stolen);
    EXPECT_NEAR(traffic.softirqShare(figures) / reference, 1, 0.25);
}

TEST(LiveThinned, AClockAloneIsChargedOnRequest)
{
    SKIP_WITHOUT_TRACING();
    const Traffic traffic = recordTraffic("-g -e cpu-clock/freq=999/", "0:500");
    const QJsonObject figures = report(traffic.path);
    EXPECT_EQ(methodOf(figures), "estimated");
    EXPECT_NEAR(sumOf(figures, "softirq", "total_ns"), clockSamplesInSoftirqs(traffic.path) * 1e9 / 999, 5e6);

    EXPECT_THAT(Profile(convert(traffic.path).events).interruptWaits, IsEmpty());
    const Profile profile(convert(traffic.path, {"--estimate", "--kallsyms", "/proc/kallsyms"}).events);
    EXPECT_EQ(total(profile.column(softirqColumn)), sumOf(figures, "softirq", "total_ns"));
}
