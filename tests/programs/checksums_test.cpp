// Bits flip in a pack, and in the compressed records that `record` writes. BIT_FLIPS sets their number.
#include "programs/livebpf.h"
#include "support/traffic.h"

#include <QJsonArray>
#include <QtEndian>

#include <random>

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

namespace
{

int flipCount()
{
    return qEnvironmentVariableIsSet("BIT_FLIPS") ? qEnvironmentVariableIntValue("BIT_FLIPS") : 30;
}

QByteArray flipped(QByteArray bytes, int at, unsigned bit)
{
    bytes[at] = static_cast<char>(static_cast<unsigned char>(bytes.at(at)) ^ 1U << bit);
    return bytes;
}

Outcome runOurs(const QStringList &arguments)
{
    return run(QStringList{programPath("hotspot-softirq")} + arguments);
}

QByteArray goodPack()
{
    const Outcome outcome = runOurs({"pack", sourcePath("testdata/released/format2.data"), "-o", "-"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, Not(HasSubstr("damaged")));
    return outcome.out;
}

void expectRefusal(const QByteArray &pack, const char *cause, QStringList command = {"report"})
{
    const Outcome outcome = runOurs(command << writeFile("bad.tar.zst", pack));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, ContainsRegex(cause));
}

struct Record {
    int at;
    int size;
};

// Those behind the kernel's mapping: the compressed ones, and the ends of rounds
std::vector<Record> recordsIn(const QByteArray &file)
{
    const auto offset = qFromLittleEndian<qint32>(file.constData() + 40);
    const auto end = offset + qFromLittleEndian<qint32>(file.constData() + 48);
    std::vector<Record> records;
    for (int at = offset, size = 0; at < end; at += size) {
        size = qFromLittleEndian<quint16>(file.constData() + at + 6);
        if (qFromLittleEndian<quint32>(file.constData() + at) >= 64)
            records.push_back({at, size});
    }
    return records;
}

class LiveChecksums : public LiveBpf
{
protected:
    // Returns the NET_RX softirqs that are left.
    static uint64_t expectNoticeOrNoHarm(const QByteArray &bytes, const QJsonObject &whole)
    {
        const QString damaged = writeFile("flipped.data", bytes);
        const QJsonObject figures = report(damaged);
        if (figures != whole) {
            EXPECT_THAT(warningsOf(figures), ContainsRegex("damaged|ends inside a record"));
        }
        uint64_t count = 0;
        for (const QJsonValue row : figures["rows"].toArray()) {
            const QJsonObject original = rowNamed(whole, row["name"].toString().toStdString());
            EXPECT_TRUE(row == original || row["lower_bound"].toBool());
            for (const char *key : {"count", "total_ns", "max_ns"})
                EXPECT_LE(row[key].toDouble(), original[key].toDouble()) << key;
            count += row["name"] == "NET_RX" ? figure(row.toObject(), "count") : 0;
        }
        if (figures["rows"] != whole["rows"]) {
            EXPECT_THAT(runOurs({"pack", damaged, "-o", "/dev/null"}).err, HasSubstr("cut short or damaged"));
        }
        return count;
    }

    // Every other flip hits a record's header, or that of its frame or block.
    static void sweep(int count)
    {
        const QByteArray bytes = readFile(path());
        const QJsonObject whole = report(path());
        const std::vector<Record> records = recordsIn(bytes);
        ASSERT_GT(records.size(), 4U);
        std::mt19937 random(1);
        for (int i = 0; i < count && !HasFailure(); ++i) {
            const Record record = records[random() % records.size()];
            const int place = static_cast<int>(random() % std::min(record.size, i % 2 ? 16 : record.size));
            const unsigned bit = random() % 8;
            SCOPED_TRACE(
                QString("bit %1 of byte %2 in the record at %3").arg(bit).arg(place).arg(record.at).toStdString());
            expectNoticeOrNoHarm(flipped(bytes, record.at + place, bit), whole);
        }
    }
};

} // namespace

TEST(PackSeal, AnyFlippedBitIsRefused)
{
    const QByteArray pack = goodPack();
    ASSERT_EQ(runOurs({"report", writeFile("good.tar.zst", pack)}).status, 0);
    std::mt19937 random(1);
    for (int i = 0; i < flipCount(); ++i) {
        const int edge = static_cast<int>(random() % 48);
        const std::array places{edge, pack.size() - 1 - edge, static_cast<int>(random() % pack.size())};
        SCOPED_TRACE(places.at(i % 3));
        expectRefusal(flipped(pack, places.at(i % 3), random() % 8), "The pack is .*damaged: .*checksum");
    }
    expectRefusal(flipped(pack, pack.size() / 2, 0), "The pack is damaged", {"convert"});
    expectRefusal(flipped(pack, pack.size() / 2, 0), "The pack is damaged", {"open", "--hotspot", "/bin/echo"});
}

TEST(PackSeal, ACutOrAnAdditionIsRefused)
{
    const QByteArray pack = goodPack();
    // Without its last 32 bytes, it is a whole zstd file.
    for (const QByteArray &bad :
         {pack.chopped(1), pack.chopped(32), pack.left(pack.size() / 2), pack.left(40), pack + '\0', pack + pack})
        expectRefusal(bad, "The pack is .*damaged");
}

TEST(PackSeal, OneThatWasPackedAnewIsCheckedByItsCompressor)
{
    const QByteArray tar = run({"zstd", "-d"}, {{}, goodPack()}).out;
    for (const auto &[packer, place] : {std::pair{"gzip", 8}, {"zstd", 4}}) {
        const QByteArray anew = run({packer, "-1"}, {{}, tar + QByteArray(1 << 20, 0)}).out;
        EXPECT_EQ(runOurs({"report", writeFile("anew", anew)}).status, 0);
        expectRefusal(flipped(anew, anew.size() - place, 0), "cannot be read or unpacked");
    }
}

TEST_F(LiveChecksums, NoFlippedBitEntersAFigureAndWhatCameBeforeIsKept)
{
    const Outcome outcome = record({"--", TRAFFIC, "1000:700"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expectCount(Traffic({}, outcome.out).softirqs());
    EXPECT_THAT(perfScript({"-F", "event,trace", "-G"}), HasSubstr(":status:"));
    EXPECT_THAT(runOurs({"pack", path(), "-o", "/dev/null"}).err, Not(HasSubstr("damaged")));
    sweep(flipCount());

    // The last byte is of the last checksum, so only the records since the previous save are lost.
    const QByteArray bytes = readFile(path());
    const Record last = recordsIn(bytes).back();
    EXPECT_GT(expectNoticeOrNoHarm(flipped(bytes, last.at + last.size - 1, 0), report(path())), 0U);
    EXPECT_THAT(warningsOf(report(scratchPath("flipped.data"))), HasSubstr("A checksum shows"));
}

TEST_F(LiveChecksums, AFileThatAKillOrAFullDiskLeftHasThemToo)
{
    for (const char *ending : {R"("$TRAFFIC" 1000:60000 & load=$!
"$@" -p $load & started; sleep 0.5; kill -KILL $!; wait $!; kill $load)",
                               R"(ulimit -f 100; "$@" -- "$TRAFFIC" 0:1000)"}) {
        SCOPED_TRACE(ending);
        QFile::remove(path());
        script(ending);
        ASSERT_THAT(warningsOf(report(path())), Not(ContainsRegex("damaged|ends inside")));
        const QByteArray bytes = readFile(path());
        const Record last = recordsIn(bytes).back();
        EXPECT_THAT(warningsOf(report(writeFile("flipped.data", flipped(bytes, last.at + last.size - 1, 0)))),
                    HasSubstr("A checksum shows"));
    }
}
