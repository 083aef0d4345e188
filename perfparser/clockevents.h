// Tells which of a recording's events tick with time.
#pragma once

#include "perfattributes.h"

enum class Clock {
    None,
    Nanoseconds,
    Cycles
};

// `cpuId` is perf's, such as "GenuineIntel-6-8F-8".
Clock clockOf(const PerfEventAttributes &attributes, const QByteArray &name, const QByteArray &cpuId,
              const QByteArray &architecture);
