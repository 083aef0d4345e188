#include "hotspotdialect.h"

#include "hotspotprocess.h"

#include <QRegularExpression>
#include <QVersionNumber>

namespace
{

constexpr int versionTimeoutMs = 10000;

std::optional<PerfUnwind::Dialect> ask(const HotspotCommand &hotspot)
{
    QProcess process;
    process.setProcessEnvironment(hotspot.environment);
    process.setWorkingDirectory(hotspot.directory);
    process.setStandardInputFile(QProcess::nullDevice());
    process.start(hotspot.program, hotspot.arguments + QStringList{QStringLiteral("--version")});
    if (!process.waitForFinished(versionTimeoutMs)) {
        process.kill();
        process.waitForFinished();
    }

    const QRegularExpression versionLine(QStringLiteral(R"(^hotspot v?(\d+\.\d+))"),
                                         QRegularExpression::MultilineOption);
    return dialectOfVersion(versionLine.match(QString::fromUtf8(process.readAllStandardOutput())).captured(1));
}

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

std::optional<PerfUnwind::Dialect> detectDialect()
{
    // If our reader does not tell its version, that of another hotspot is no guide.
    if (const auto ancestor = hotspotAmongAncestors())
        return ask(*ancestor).value_or(PerfUnwind::AnyHotspot);
    if (const auto installed = hotspotOnPath())
        return ask(*installed).value_or(PerfUnwind::Hotspot16);
    return PerfUnwind::Hotspot16;
}
