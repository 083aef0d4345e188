#include "support/record.h"

#include <QStandardPaths>

QString testedPerf()
{
    return qEnvironmentVariable("PERF", QStandardPaths::findExecutable("perf"));
}

// Stack dumps hold the environment, so there is none.
QStringList recordCommand(const QStringList &arguments)
{
    return QStringList{"env",
                       "-i",
                       "PATH=/usr/bin:/bin",
                       programPath("hotspot-softirq"),
                       "record",
                       "--perf",
                       testedPerf(),
                       "--no-buildid-cache",
                       "-o",
                       scratchPath("recorded.data")} +
           arguments;
}

Outcome shell(const QString &script, const QStringList &arguments)
{
    return run(QStringList{"bash", "-c", script, "bash"} + arguments);
}
