#include "support/traffic.h"

#include "support/wire.h"

#include <gmock/gmock.h>

Traffic::Traffic(QString recording, const QByteArray &output) : path(std::move(recording))
{
    for (const QByteArray &phase : output.trimmed().split('\n')) {
        requests += phase.split(' ').first().toDouble();
        cpuNs += phase.split(' ').last().toDouble();
    }
}

double Traffic::softirqShare(const QJsonObject &figures) const
{
    return static_cast<double>(sumOf(figures, "softirq", "total_ns")) / cpuNs;
}

Traffic recordTraffic(const QString &perfOptions, const QString &arguments)
{
    static int serial = 0;
    const QString path = scratchPath(QString("traffic%1.data").arg(++serial));
    const Outcome outcome = perfRecord(path, perfOptions, QStringList{TRAFFIC} + arguments.split(' '));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return {path, outcome.out};
}

double clockSamplesInSoftirqs(const QString &recording)
{
    const QByteArray stacks = run({"perf", "script", "-i", recording, "--no-inline", "-F", "ip,sym"}).out;
    return stacks.count(" handle_softirqs\n") + stacks.count(" __do_softirq\n");
}

double referenceShare(const QString &arguments)
{
    const QString path = recordTraffic("-g -e cpu-clock/freq=1999/", arguments).path;
    return clockSamplesInSoftirqs(path) / run({"perf", "script", "-i", path, "-G", "-F", "tid"}).out.count('\n');
}

std::string methodOf(const QJsonObject &figures)
{
    return rowNamed(figures, "NET_RX").value("method").toString().toStdString();
}

void expectThreeToOneInHotspot(const Traffic &traffic, const QJsonObject &figures)
{
    const Profile profile(convert(traffic.path, {"--kallsyms", "/proc/kallsyms"}).events);
    const auto totalNs = static_cast<double>(sumOf(figures, "softirq", "total_ns"));
    const CostByStack offCpu = byStack(profile.interruptWaits);
    EXPECT_EQ(total(profile.column(softirqColumn)), totalNs);
    EXPECT_NEAR(total(offCpu), totalNs, 0.01 * totalNs);
    EXPECT_NEAR(under(offCpu, "serve;upload;pass") / totalNs, 0.75, 0.1);
    EXPECT_NEAR(under(offCpu, "serve;heartbeat;pass") / totalNs, 0.25, 0.1);
    EXPECT_THAT(profile.faults, testing::IsEmpty());
}
