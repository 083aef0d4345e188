// Finds a hotspot, and the way to start it.
#pragma once

#include <QProcess>

#include <optional>

struct HotspotCommand {
    QString program;
    QStringList arguments;
    QProcessEnvironment environment;
    QString directory;
};

// The parent, or a more distant ancestor when a script stands between.
std::optional<HotspotCommand> hotspotAmongAncestors();
std::optional<HotspotCommand> hotspotOnPath();
