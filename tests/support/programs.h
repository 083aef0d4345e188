// Runs our programs and finds their input.
#pragma once

#include <QByteArray>
#include <QJsonObject>
#include <QStringList>

#include <string>

struct Outcome {
    int status = -1; // -1 after a crash or a time-out
    QByteArray out;
    std::string err;
};

struct Invocation {
    QStringList variables; // NAME=VALUE
    QByteArray input;      // goes through a pipe
};

Outcome run(const QStringList &command, const Invocation &invocation = {});

QString programPath(const char *name);
QString sourcePath(const QString &relative);
// "guest/x61-all.data", unpacked.
QString recordingPath(const QString &relative);
// In a folder that is removed at exit.
QString scratchPath(const QString &name);

QByteArray readFile(const QString &path);
QString writeFile(const QString &name, const QByteArray &content, bool executable = false);

QJsonObject report(const QString &recording, const QStringList &options = {});
QJsonObject rowNamed(const QJsonObject &report, const std::string &name);
uint64_t figure(const QJsonObject &object, const char *key);
// Over the rows of one kind.
uint64_t sumOf(const QJsonObject &report, const std::string &kind, const char *key);
std::string warningsOf(const QJsonObject &report);
