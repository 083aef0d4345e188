// Chooses the layout of the stream. Neither hotspot's command line nor the stream says which one it reads.
#pragma once

#include "perfunwind.h"

#include <optional>

// Nothing if this is no version, or is older than 1.3.
std::optional<PerfUnwind::Dialect> dialectOfVersion(const QString &version);

// That of the hotspot that started this process, else of the one on PATH, else the newest.
std::optional<PerfUnwind::Dialect> detectDialect();
