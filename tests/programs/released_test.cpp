// What commits 575fa57 and 5b77e75 recorded, packed, converted and printed. testdata/record-released and
// record-released-bpf made the files.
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

QString stored(const char *name)
{
    return sourcePath(QString("testdata/released/") + name);
}

// What the workload printed, and what perf script added up
uint64_t expected(const char *file, const QByteArray &key)
{
    const QList<QByteArray> words = readFile(stored(file)).simplified().split(' ');
    EXPECT_TRUE(words.contains(key)) << key.toStdString();
    return words.value(words.indexOf(key) + 1).toULongLong();
}

void expectAllOfTheTraffic(const QJsonObject &figures)
{
    EXPECT_EQ(figures["source"], "bpf");
    EXPECT_EQ(warningsOf(figures), "");
    const QJsonObject row = rowNamed(figures, "NET_RX");
    EXPECT_FALSE(row["lower_bound"].toBool());
    // Each request has an answer. Connecting and closing take a few more.
    const uint64_t packets = 2 * expected("format2.txt", "requests");
    EXPECT_THAT(figure(row, "count"), testing::AllOf(testing::Ge(packets), testing::Le(packets + 10)));
    EXPECT_EQ(sumOf(figures, "softirq", "total_ns"), expected("format2.txt", "softirq_ns"));
    EXPECT_EQ(figure(figures["threads"][0].toObject(), "run_queue_ns"), expected("format2.txt", "run_queue_ns"));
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

TEST(Released, ARecordingOfFormat2OpensWhole)
{
    expectAllOfTheTraffic(report(stored("format2.data")));
    const Profile profile(convert(stored("format2.data"), {"--kallsyms="}).events);
    EXPECT_EQ(total(profile.column(softirqColumn)), expected("format2.txt", "softirq_ns"));
}

TEST(Released, ARecordingWithLocksOpensWhole)
{
    const QJsonObject figures = report(stored("locks.data"));
    EXPECT_EQ(warningsOf(figures), "");
    const uint64_t lockNs = expected("locks.txt", "lock_ns");
    EXPECT_EQ(sumOf(figures, "lock", "total_ns"), lockNs);
    EXPECT_EQ(total(Profile(convert(stored("locks.data"), {"--kallsyms="}).events).column("lock wait (ns)")), lockNs);

    // `contend pipe 50 2`: two threads wait for the keeper, and time their calls.
    const QJsonObject site = figures["locks"][0].toObject();
    EXPECT_EQ(site["name"], "mutex");
    EXPECT_EQ(site["caller"], "pipe_ioctl");
    EXPECT_EQ(figure(site, "count"), 2U);
    const auto calledNs = static_cast<double>(expected("locks.txt", "called_ns"));
    EXPECT_THAT(site["total_ns"].toDouble(), testing::AllOf(testing::Gt(0.95 * calledNs), testing::Le(calledNs)));
    EXPECT_EQ(figures["owners"][0]["comm"], "keeper");
}

TEST(Released, APackOpensWholeWithItsBinary)
{
    expectAllOfTheTraffic(report(stored("pack1.tar.zst")));
    const Outcome outcome =
        run({programPath("hotspot-softirq"), "report", "--format", "folded", stored("pack1.tar.zst")});
    EXPECT_EQ(outcome.err, "");
    // musl's function for system calls, whose name only the pack has
    EXPECT_THAT(outcome.out.toStdString(), testing::HasSubstr(";sccp;entry_SYSCALL_64"));
}

TEST(Released, TheJsonKeepsItsKeys)
{
    for (const auto &[json, recording] : {std::pair{"report.json", released("perf.data")},
                                          {"format2.json", stored("format2.data")},
                                          {"locks.json", stored("locks.data")}}) {
        SCOPED_TRACE(json);
        const QJsonObject old = QJsonDocument::fromJson(readFile(released(json))).object();
        ASSERT_EQ(old["schema"].toInt(), 1);
        const QJsonObject current = report(recording);
        expectKeysOf(old, current);
        for (const QString &key : old.keys()) {
            expectKeysOf(old[key].toObject(), current[key].toObject());
            expectKeysOf(old[key].toArray().at(0).toObject(), current[key].toArray().at(0).toObject());
        }
    }
}
