#include "support/programs.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QProcess>
#include <QTemporaryDir>

#include <gtest/gtest.h>

namespace
{

constexpr int timeoutMs = 300000;

} // namespace

Outcome run(const QStringList &command, const Invocation &invocation)
{
    // A sanitizer's report must not pass for an expected exit status.
    const QStringList defaults{"-u", "HOTSPOT_PERFPARSER_OPTIONS", "DEBUGINFOD_URLS=", "ASAN_OPTIONS=exitcode=99",
                               "UBSAN_OPTIONS=exitcode=99"};
    QProcess process;
    process.start("env", defaults + invocation.variables + command);
    process.write(invocation.input);
    process.closeWriteChannel();

    Outcome outcome;
    if (process.waitForFinished(timeoutMs) && process.exitStatus() == QProcess::NormalExit)
        outcome.status = process.exitCode();
    outcome.out = process.readAllStandardOutput();
    outcome.err = process.readAllStandardError().toStdString();
    return outcome;
}

QString programPath(const char *name)
{
    return QDir(PROGRAM_DIR).filePath(name);
}

QString sourcePath(const QString &relative)
{
    return QDir(SOURCE_DIR).filePath(relative);
}

QString recordingPath(const QString &relative)
{
    return QDir(RECORDING_DIR).filePath(relative);
}

QString scratchPath(const QString &name)
{
    static const QTemporaryDir folder;
    return folder.filePath(name);
}

QByteArray readFile(const QString &path)
{
    QFile file(path);
    EXPECT_TRUE(file.open(QIODevice::ReadOnly)) << path.toStdString();
    return file.readAll();
}

QString writeFile(const QString &name, const QByteArray &content, bool executable)
{
    QFile file(scratchPath(name));
    QFileInfo(file).dir().mkpath(".");
    EXPECT_TRUE(file.open(QIODevice::WriteOnly));
    EXPECT_EQ(file.write(content), content.size());
    if (executable)
        file.setPermissions(file.permissions() | QFile::ExeOwner);
    return file.fileName();
}

QJsonObject report(const QString &recording, const QStringList &options)
{
    const Outcome outcome =
        run(QStringList{programPath("hotspot-softirq"), "report", "--format", "json", recording} + options);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    QJsonObject object = QJsonDocument::fromJson(outcome.out).object();
    EXPECT_EQ(object.value("schema").toInt(), 1);
    return object;
}

QJsonObject rowNamed(const QJsonObject &report, const std::string &name)
{
    for (const auto row : report["rows"].toArray()) {
        if (row.toObject().value("name").toString().toStdString() == name)
            return row.toObject();
    }
    ADD_FAILURE() << "no row " << name;
    return {};
}

uint64_t figure(const QJsonObject &object, const char *key)
{
    EXPECT_TRUE(object[key].isDouble()) << key;
    return object[key].toVariant().toULongLong();
}

uint64_t sumOf(const QJsonObject &report, const std::string &kind, const char *key)
{
    uint64_t sum = 0;
    for (const auto value : report["rows"].toArray()) {
        // A vector that no sample found has a row without a method, and no time.
        const QJsonObject row = value.toObject();
        sum += row["kind"].toString().toStdString() == kind && !row["method"].isNull() ? figure(row, key) : 0;
    }
    return sum;
}

std::string warningsOf(const QJsonObject &report)
{
    return report["warnings"].toVariant().toStringList().join('\n').toStdString();
}
