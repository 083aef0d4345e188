// Chooses the layout of the stream. Neither hotspot's command line nor the stream says which one it reads.
#pragma once

#include "perfunwind.h"

#include <QProcess>

#include <optional>

// Nothing if this is no version, or is older than 1.3.
std::optional<PerfUnwind::Dialect> dialectOfVersion(const QString &version);

// Asks the hotspot that started this process, else the one on PATH, while other work goes on. Else takes the newest.
class DialectDetection
{
public:
    DialectDetection();
    ~DialectDetection();
    Q_DISABLE_COPY_MOVE(DialectDetection)

    PerfUnwind::Dialect result();

private:
    QProcess m_process;
    PerfUnwind::Dialect m_fallback;
};
