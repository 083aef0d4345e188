#include "support/live.h"

#include <QStandardPaths>

#include <unistd.h>

namespace
{

double stolenSeconds()
{
    const int stealColumn = 8;
    return readFile("/proc/stat").simplified().split(' ').value(stealColumn).toDouble() /
           static_cast<double>(sysconf(_SC_CLK_TCK));
}

} // namespace

StolenTime::StolenTime() : m_stolenSeconds(stolenSeconds()), m_start(std::chrono::steady_clock::now()) {}

double StolenTime::share() const
{
    return (stolenSeconds() - m_stolenSeconds) /
           std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count();
}

// Stack dumps hold the environment, so there is none.
Outcome perfRecord(const QString &path, const QString &options, const QStringList &command)
{
    const QString perf = QStandardPaths::findExecutable("perf");
    if (perf.isEmpty())
        return {127, {}, "perf is not installed"};
    return run(QStringList{"env", "-i", perf, "record", "--no-buildid-cache", "--no-bpf-event", "-o", path} +
               options.split(' ') + QStringList{"--"} + command);
}

std::string whyNoTracing()
{
    const Outcome outcome = perfRecord(scratchPath("probe.data"), "-m 64M -e irq:softirq_entry:k", {"/bin/true"});
    return outcome.status == 0 ? "" : outcome.err.substr(0, 300);
}

LiveRecording recordWorkload(const QString &perfOptions, const QString &workloadArguments)
{
    LiveRecording recording{scratchPath("live.data"), {}};
    const Outcome outcome =
        perfRecord(recording.path, "-m 64M " + perfOptions, QStringList{WORKLOAD} + workloadArguments.split(' '));
    EXPECT_EQ(outcome.status, 0) << outcome.err;

    for (const QByteArray &line : outcome.out.split('\n')) {
        QList<QByteArray> frames = line.split(' ').mid(1);
        std::reverse(frames.begin(), frames.end());
        if (!frames.isEmpty())
            recording.stacks[frames.last().toStdString()] = frames.join(';').toStdString();
    }
    return recording;
}
