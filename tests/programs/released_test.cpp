// What commit 575fa57 recorded, converted and printed. testdata/record-released made the files.
#include "support/wire.h"

#include <gmock/gmock.h>

#include <QJsonArray>
#include <QJsonDocument>

namespace
{

QString released(const char *name)
{
    return recordingPath(QString("released/") + name);
}

// `relay batch 200` sends four times in each round.
constexpr uint64_t sent = 800;

void expectKeysOf(const QJsonObject &old, const QJsonObject &current)
{
    for (const QString &key : old.keys()) {
        EXPECT_TRUE(current.contains(key)) << key.toStdString();
        EXPECT_TRUE(!old[key].isDouble() || current[key].isDouble()) << key.toStdString();
    }
}

} // namespace

TEST(Released, ARecordingOpensWholeWithItsKernelSymbols)
{
    const QJsonObject figures = report(released("perf.data"));
    EXPECT_EQ(figure(rowNamed(figures, "NET_RX"), "count"), sent);
    EXPECT_EQ(warningsOf(figures), "");

    const Stream stream = convert(released("perf.data"), {"--kallsyms=", "--sysroot", sourcePath("testdata/demo")});
    const CostByStack offCpu = byStack(Profile(stream.events).interruptWaits);
    EXPECT_EQ(under(offCpu, "handle_softirqs;[softirq] NET_RX"), figure(rowNamed(figures, "NET_RX"), "total_ns"));
}

TEST(Released, AConvertedFileOpensWhole)
{
    const QString path = released("perf.data.perfparser");
    const Profile profile(readStream(readFile(path), Reader::Hotspot16).events);
    EXPECT_EQ(total(profile.column(softirqColumn)), sumOf(report(released("perf.data")), "softirq", "total_ns"));

    const QString hotspot = writeFile("hotspot", "#!/bin/sh\necho hotspot 1.6.0 \"$@\"\n", true);
    const Outcome outcome = run({programPath("hotspot-softirq"), "open", "--hotspot", hotspot, path});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(outcome.out.trimmed().endsWith("perf.data.perfparser"));
}

TEST(Released, TheJsonKeepsItsKeys)
{
    const QJsonObject old = QJsonDocument::fromJson(readFile(released("report.json"))).object();
    ASSERT_EQ(old["schema"].toInt(), 1);
    const QJsonObject current = report(released("perf.data"));
    expectKeysOf(old, current);
    for (const QString &key : old.keys())
        expectKeysOf(old[key].toArray().at(0).toObject(), current[key].toArray().at(0).toObject());
}
