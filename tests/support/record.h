// Runs `hotspot-softirq record` with perf.
#pragma once

#include "support/programs.h"

// PERF names another perf to test with.
QString testedPerf();
// It writes the scratch file recorded.data.
QStringList recordCommand(const QStringList &arguments);

Outcome shell(const QString &script, const QStringList &arguments);
