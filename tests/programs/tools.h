// Compilers and binutils, for tests that build what they profile.
#pragma once

#include "support/programs.h"

#include <QStandardPaths>
#include <QtEndian>

#include <gtest/gtest.h>

#define SKIP_WITHOUT_TOOLS(...)                                                                                        \
    for (const QString &tool : QStringList{__VA_ARGS__})                                                               \
        if (QStandardPaths::findExecutable(tool).isEmpty())                                                            \
    GTEST_SKIP() << tool.toStdString() << " is not installed"

inline QByteArray mustRun(const QStringList &command)
{
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << command.join(' ').toStdString() << '\n' << outcome.err;
    return outcome.out;
}

// `command` is a compiler and its options. The result goes to the scratch folder.
inline QString compile(const QString &command, const QString &source, const QString &name)
{
    QString binary = writeFile(name, {}, true);
    mustRun(command.split(' ') + QStringList{source, "-o", binary});
    return binary;
}

// Returns the debug file, to which the binary then links.
inline QString splitOffDebugFile(const QString &binary, const QStringList &options = {})
{
    QString debugFile = binary + ".debug";
    mustRun(QStringList{"objcopy", "--only-keep-debug", binary, debugFile} + options);
    mustRun({"objcopy", "--strip-all", "--add-gnu-debuglink", debugFile, binary});
    return debugFile;
}

// The file itself, and what zstd makes of its compressed records.
inline QByteArray allBytesOf(const QString &path)
{
    const QByteArray file = readFile(path);
    const bool isPipe = qFromLittleEndian<quint64>(file.constData() + 8) == 16;
    const auto start = isPipe ? 16 : qFromLittleEndian<qint32>(file.constData() + 40);
    const auto end = isPipe ? file.size() : start + qFromLittleEndian<qint32>(file.constData() + 48);
    QByteArray compressed;
    for (int at = start; at < end;) {
        const auto type = qFromLittleEndian<quint32>(file.constData() + at);
        const int size = qFromLittleEndian<quint16>(file.constData() + at + 6);
        compressed += type == 81 ? file.mid(at + 8, size - 8) : QByteArray();
        at += size + (type == 66 ? qFromLittleEndian<qint32>(file.constData() + at + 8) : 0);
    }
    return file + run({"zstd", "-dc"}, {{}, compressed}).out;
}
