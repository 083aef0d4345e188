#include "hotspotprocess.h"

#include <QDir>
#include <QRegularExpression>
#include <QStandardPaths>

#include <unistd.h>

namespace
{

QString readText(const QString &path)
{
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? QFile::decodeName(file.readAll().replace('\0', '\x1f')) : QString();
}

// /proc separates arguments and variables by NULs, at which Qt would stop decoding.
QStringList readList(const QString &path)
{
    return readText(path).split(QLatin1Char('\x1f'), Qt::SkipEmptyParts);
}

// Also hotspot-v1.6.0-x86_64.AppImage, Nix's .hotspot-wrapped, and a file that an upgrade has replaced.
bool isHotspot(const QString &path)
{
    const QRegularExpression name(QStringLiteral(R"(^\.?hotspot(?:$|[ ._\d]|-(?:v?\d|wrapped|git|bin|qt|x86|aarch)))"),
                                  QRegularExpression::CaseInsensitiveOption);
    return name.match(QFileInfo(path).fileName()).hasMatch();
}

bool isLoader(const QString &path)
{
    return QRegularExpression(QStringLiteral(R"(^ld[-.\d].*so)")).match(QFileInfo(path).fileName()).hasMatch();
}

// The loader's options and the program, if that is hotspot.
QStringList loaderArguments(const QDir &process)
{
    const QStringList takeValue{QStringLiteral("--library-path"),
                                QStringLiteral("--preload"),
                                QStringLiteral("--audit"),
                                QStringLiteral("--argv0"),
                                QStringLiteral("--inhibit-rpath"),
                                QStringLiteral("--glibc-hwcaps-mask"),
                                QStringLiteral("--glibc-hwcaps-prepend")};
    const QStringList arguments = readList(process.filePath(QStringLiteral("cmdline"))).mid(1);
    int program = 0;
    while (program < arguments.size() && arguments[program].startsWith(QLatin1String("--")))
        program += takeValue.contains(arguments[program]) ? 2 : 1;
    return isHotspot(arguments.value(program)) ? arguments.mid(0, program + 1) : QStringList();
}

// Root could read any user's process, and would then run that user's program with that user's environment.
bool belongsToUs(const QString &status)
{
    const QString us = QString::number(geteuid());
    return status.contains(QStringLiteral("\nUid:\t%1\t%1\t%1\t").arg(us));
}

std::optional<HotspotCommand> asHotspot(const QDir &process)
{
    // The link reaches the running binary even inside an AppImage's mount.
    HotspotCommand command;
    command.program = process.filePath(QStringLiteral("exe"));
    const QString binary = QFile::symLinkTarget(command.program);
    if (isLoader(binary))
        command.arguments = loaderArguments(process);
    if (!isHotspot(binary) && command.arguments.isEmpty())
        return std::nullopt;

    // It finds its libraries and plugins through variables that it need not have passed on to us.
    for (const QString &variable : readList(process.filePath(QStringLiteral("environ"))))
        command.environment.insert(variable.section(QLatin1Char('='), 0, 0), variable.section(QLatin1Char('='), 1));
    command.directory = process.filePath(QStringLiteral("cwd"));
    return command;
}

} // namespace

std::optional<HotspotCommand> hotspotAmongAncestors()
{
    const QRegularExpression parentLine(QStringLiteral(R"(\nPPid:\s*(\d+))"));
    for (int pid = getppid(); pid > 0;) {
        const QDir process(QStringLiteral("/proc/%1").arg(pid));
        const QString status = readText(process.filePath(QStringLiteral("status")));
        if (auto command = belongsToUs(status) ? asHotspot(process) : std::nullopt)
            return command;
        pid = parentLine.match(status).captured(1).toInt();
    }
    return std::nullopt;
}

std::optional<HotspotCommand> hotspotOnPath()
{
    HotspotCommand command;
    command.program = QStandardPaths::findExecutable(QStringLiteral("hotspot"));
    if (command.program.isEmpty())
        return std::nullopt;

    // Before 1.5, hotspot aborts without a display.
    command.environment = QProcessEnvironment::systemEnvironment();
    command.environment.insert(QStringLiteral("QT_QPA_PLATFORM"), QStringLiteral("offscreen"));
    return command;
}
