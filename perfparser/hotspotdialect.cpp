#include "hotspotdialect.h"

#include "hotspotprocess.h"

#include <QDeadlineTimer>
#include <QRegularExpression>
#include <QVersionNumber>

namespace
{

constexpr int versionTimeoutMs = 10000;

} // namespace

std::optional<PerfUnwind::Dialect> dialectOfVersion(const QString &version)
{
    const auto number = QVersionNumber::fromString(version);
    if (number.segmentCount() < 2 || number < QVersionNumber(1, 3))
        return std::nullopt;
    if (number < QVersionNumber(1, 4))
        return PerfUnwind::Hotspot13;
    return number < QVersionNumber(1, 5) ? PerfUnwind::Hotspot14 : PerfUnwind::Hotspot16;
}

DialectDetection::DialectDetection()
{
    // If our reader does not tell its version, that of another hotspot is no guide.
    auto hotspot = hotspotAmongAncestors();
    m_fallback = hotspot ? PerfUnwind::AnyHotspot : PerfUnwind::Hotspot16;
    if (!hotspot)
        hotspot = hotspotOnPath();
    if (!hotspot)
        return;

    m_process.setProcessEnvironment(hotspot->environment);
    m_process.setWorkingDirectory(hotspot->directory);
    m_process.setStandardInputFile(QProcess::nullDevice());
    m_process.start(hotspot->program, hotspot->arguments + QStringList{QStringLiteral("--version")});
}

DialectDetection::~DialectDetection()
{
    m_process.kill();
    m_process.waitForFinished();
}

PerfUnwind::Dialect DialectDetection::result()
{
    // The line is enough: hotspot takes a while to end.
    const QRegularExpression versionLine(QStringLiteral(R"(^hotspot v?(\d+\.\d+)\D)"),
                                         QRegularExpression::MultilineOption);
    QString output;
    for (const QDeadlineTimer deadline(versionTimeoutMs);
         !deadline.hasExpired() && m_process.waitForReadyRead(static_cast<int>(deadline.remainingTime()));) {
        output += QString::fromUtf8(m_process.readAllStandardOutput());
        if (const auto match = versionLine.match(output); match.hasMatch())
            return dialectOfVersion(match.captured(1)).value_or(m_fallback);
    }
    return m_fallback;
}
