// Records the test workload on this machine.
#pragma once

#include "support/programs.h"

#include <gtest/gtest.h>

Outcome perfRecord(const QString &path, const QString &options, const QStringList &command);

// Empty where tracing is permitted.
std::string whyNoTracing();

#define SKIP_WITHOUT_TRACING()                                                                                         \
    if (const std::string reason = whyNoTracing(); !reason.empty())                                                    \
    GTEST_SKIP() << "tracing is not permitted: " << reason

struct LiveRecording {
    QString path;
    std::map<std::string, std::string> stacks; // by function, as libunwind saw them, from main
};

LiveRecording recordWorkload(const QString &perfOptions, const QString &workloadArguments);
