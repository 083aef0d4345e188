// Damaged files. The sample counts come from walking the records' headers by hand.
#include "programs/tools.h"
#include "support/perffile.h"
#include "support/wire.h"

#include <QDateTime>
#include <QFile>
#include <QJsonArray>
#include <QProcess>
#include <QtEndian>

#include <gmock/gmock.h>

#include <bitset>
#include <functional>
#include <random>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

namespace
{

QString fault(const QString &name)
{
    return recordingPath("faults/" + name);
}

// The two formats that killed.p6 and trunc-half.p6 have lost.
QString softirqTracefs()
{
    const QString format = "name: %1\nID: %2\nformat:\n"
                           "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                           "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
                           "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
                           "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                           "\tfield:unsigned int vec;\toffset:8;\tsize:4;\tsigned:0;\n\n";
    writeFile("tracing/events/irq/softirq_entry/format", format.arg("softirq_entry").arg(0xdd).toUtf8());
    writeFile("tracing/events/irq/softirq_exit/format", format.arg("softirq_exit").arg(0xde).toUtf8());
    return scratchPath("tracing");
}

// Where each sample of an uncompressed file starts and ends.
std::vector<std::pair<int, int>> samplesIn(const QByteArray &file)
{
    const auto offset = qFromLittleEndian<qint32>(file.constData() + 40);
    const auto end = offset + qFromLittleEndian<qint32>(file.constData() + 48);
    std::vector<std::pair<int, int>> samples;
    for (int at = offset, size = 0; at < end; at += size) {
        size = qFromLittleEndian<quint16>(file.constData() + at + 6);
        if (qFromLittleEndian<quint32>(file.constData() + at) == PERF_RECORD_SAMPLE)
            samples.emplace_back(at, at + size);
    }
    return samples;
}

// DAMAGE_SHARE=100 runs all cuts and corruptions, as scripts/fuzz does.
int shareOf(int count)
{
    const int percent = qEnvironmentVariableIsSet("DAMAGE_SHARE") ? qEnvironmentVariableIntValue("DAMAGE_SHARE") : 4;
    return count * percent / 100;
}

// Each command and format, and each key that takes another way through the code.
std::vector<QStringList> commandsOn(const QString &path)
{
    const QString tracefs = "--tracefs=" + softirqTracefs();
    return {{"report", path, tracefs},
            {"report", path, tracefs, "--by", "thread"},
            {"report", path, tracefs, "--format", "json", "--by", "caller", "--histogram"},
            {"report", path, tracefs, "--format", "csv", "--by", "address"},
            {"report", path, tracefs, "--format", "lkp", "--by", "handler"},
            {"report", path, tracefs, "--format", "folded"},
            {"report", "--diff", path, path, tracefs, "--by", "cpu"},
            {"convert", path, tracefs, "--output", scratchPath("damaged.perfparser")},
            {"open", path, "--hotspot", "true"}};
}

// Runs the parser until its output blocks, and lets it go on after `disturb`.
Outcome parseDisturbed(const QString &path, const std::function<void()> &disturb)
{
    QProcess parser;
    parser.start("env", {"DEBUGINFOD_URLS=", programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--charge",
                         "none", "--input", path});
    while (parser.bytesAvailable() < 100000 && parser.waitForReadyRead()) {
    }
    disturb();
    const bool hasExited = parser.waitForFinished() && parser.exitStatus() == QProcess::NormalExit;
    return {hasExited ? parser.exitCode() : -1, parser.readAll(), parser.readAllStandardError().toStdString()};
}

// Its output is far more than a pipe holds.
PerfFile longRecording()
{
    PerfFile file;
    for (int i = 0; i < 40000; ++i)
        file.userSample(1);
    return file;
}

void expectSurvival(const QByteArray &content)
{
#ifdef __SANITIZE_ADDRESS__
    const QStringList capped{"ASAN_OPTIONS=exitcode=99:hard_rss_limit_mb=1024:max_allocation_size_mb=1024", "timeout",
                             "10"};
#else
    const QStringList capped{"prlimit", "--as=1073741824", "timeout", "10"};
#endif
    const QString path = writeFile("damaged.data", content);
    const QStringList options{"--sysroot", sourcePath("testdata/demo")};
    const QStringList parser{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", path};
    const Outcome parsed = run(capped + parser + options + QStringList{"--tracefs", softirqTracefs()});
    std::vector<Outcome> outcomes{parsed};
    for (const QStringList &command : commandsOn(path))
        outcomes.push_back(run(capped + QStringList{programPath("hotspot-softirq")} + command + options));

    for (const Outcome &outcome : outcomes) {
        SCOPED_TRACE("command " + std::to_string(&outcome - outcomes.data()));
        EXPECT_THAT(outcome.status, testing::AllOf(testing::Ge(0), testing::Lt(10))) << outcome.err;
        EXPECT_NE(outcome.status, 2) << "it did not get as far as the file: " << outcome.err;
        EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Out of memory")));
        EXPECT_TRUE(outcome.status == 0 || !outcome.err.empty()) << "it failed without a word";
    }
    if (parsed.status == 0) {
        EXPECT_NO_THROW(readStream(parsed.out, Reader::Hotspot16));
    }
}

struct Survival : testing::TestWithParam<const char *> {
    const QByteArray whole = readFile(recordingPath(GetParam()));
};

} // namespace

TEST(Damage, TheWholeSamplesAreKeptWithANotice)
{
    const std::vector<std::tuple<QString, size_t, std::string>> cases = {
        {"killed.p6", 178, "perf was killed"},
        {"trunc-half.p6", 316, "lacks 83000 of its 166000 bytes"},
        {"trunc-buildid.p6", 634, "left out: build_id"},
        {"pipe-trunc.p6", 101, "ends inside a record"},
        {"pipe-header-only.p6", 0, "ends before it describes an event"},
    };
    for (const auto &[name, count, notice] : cases) {
        SCOPED_TRACE(name.toStdString());
        const Stream stream = convert(fault(name), {"--charge", "none"});
        EXPECT_EQ(stream.sampleCount(), count);
        EXPECT_THAT(stream.messages, HasSubstr(notice));
        EXPECT_EQ(QString::fromStdString(convert(fault(name)).messages).count(notice.c_str()), 1);
        EXPECT_THAT(warningsOf(report(fault(name))), HasSubstr(notice));
    }
}

TEST(Damage, ANamedTracefsGivesLowerBounds)
{
    const QStringList option{"--tracefs", softirqTracefs()};
    const Outcome outcome =
        run(QStringList{programPath("hotspot-softirq"), "report", "--full", fault("killed.p6")} + option);
    EXPECT_THAT(outcome.out.toStdString(), testing::ContainsRegex("Softirqs .measured, at least.*NET_RX"));

    const Stream stream = convert(fault("killed.p6"), option + QStringList{"--fold", "0"});
    EXPECT_EQ(Profile(stream.events).sampleCounts.at(softirqColumn), 178U / 2);
    EXPECT_THAT(stream.messages, HasSubstr("2 were taken from " + softirqTracefs().toStdString()));

    EXPECT_THAT(convert(fault("killed.p6"), {"--tracefs", scratchPath("none")}).messages,
                HasSubstr("does not show them"));
}

TEST(Damage, ThisMachinesTracefsIsNotUsedForAnother)
{
    QFile old(writeFile("old.data", readFile(fault("killed.p6"))));
    ASSERT_TRUE(old.open(QIODevice::ReadOnly));
    ASSERT_TRUE(old.setFileTime(QDateTime::fromSecsSinceEpoch(1000000), QFile::FileModificationTime));
    const QString foreign = writeFile("foreign.data", readFile(recordingPath("guest/a61-all.data")).left(100000));

    for (const QString &path : {old.fileName(), foreign}) {
        const QJsonObject figures = report(path);
        EXPECT_THAT(warningsOf(figures), HasSubstr("This machine's do not apply"));
        EXPECT_THAT(warningsOf(figures), HasSubstr(path == foreign ? "cut short. It lacks" : "perf was killed"));
        EXPECT_TRUE(figures["rows"].toArray().isEmpty());
    }
}

TEST(Damage, ZerosCostOnlyTheRecordsThatTheyTouch)
{
    const QString path = recordingPath("guest/x61ic-proc-nostack.data");
    const QByteArray whole = readFile(path);
    const auto samples = samplesIn(whole);
    const std::vector<Wait> allWaits = Profile(convert(path, {"--fold", "0"}).events).interruptWaits;

    // Holes of odd and even lengths in records: some join an entry to the exit of a later softirq.
    for (size_t length = 50; length < 56; ++length) {
        const size_t first = samples.size() / 2 + length / 2;
        const int from = samples[first].first + 20;
        const int to = samples[first + length].first + 20;
        const QString holed =
            writeFile("holed.data", QByteArray(whole).replace(from, to - from, QByteArray(to - from, 0)));
        EXPECT_EQ(convert(holed, {"--charge", "none"}).sampleCount(), samples.size() - length - 1);

        const Stream stream = convert(holed, {"--fold", "0"});
        EXPECT_THAT(stream.messages, testing::ContainsRegex("damaged in 1 place.*lower bounds"));
        const std::vector<Wait> waits = Profile(stream.events).interruptWaits;
        EXPECT_GE(waits.size(), allWaits.size() - length);
        for (const Wait &wait : waits)
            ASSERT_NE(std::find(allWaits.begin(), allWaits.end(), wait), allWaits.end()) << wait;
    }
}

TEST(Damage, ARecordThatContradictsItselfIsLeftOut)
{
    PerfFile file;
    file.userSample(1);
    const quint64 endless = 1ULL << 60;
    file.record(PERF_RECORD_SAMPLE, 0, file.pack(PerfFile::counterId, endless, 1, 1, file.time, 0, 0, endless));
    file.cpu = 8192;
    file.userSample(1);
    file.cpu = 8191;
    file.userSample(1);

    const Stream stream = convert(file.write());
    EXPECT_EQ(stream.sampleCount(), 2U);
    EXPECT_THAT(stream.messages, HasSubstr("damaged in 2 place"));
}

TEST(Damage, CompressedDataIsKeptUpToTheDamage)
{
    QByteArray bytes = readFile(fault("order-loss.p6"));
    const Stream stream = convert(writeFile("holed.data", bytes.replace(bytes.size() / 2, 70000, QByteArray(70000, 0))),
                                  {"--charge", "none"});
    EXPECT_THAT(stream.sampleCount(), testing::AllOf(testing::Gt(0U), testing::Lt(10104U)));
    EXPECT_THAT(stream.messages, HasSubstr("damaged in 1 place"));
    EXPECT_THAT(Profile(stream.events).faults, IsEmpty());
}

TEST(Damage, AFeatureWithAnImpossibleSizeIsLeftOut)
{
    PerfFile file;
    file.userSample(1);
    file.listBuildId("/a", QByteArray(20, 'x'));
    QByteArray bytes = file.bytes();
    bytes.replace(bytes.indexOf(QByteArray(20, 'x')) - 6, 2, file.pack(quint16{0}));
    bytes.replace(bytes.indexOf("host") - 4, 4, file.pack(0x7fffffffU));

    const Stream stream = convert(writeFile("features.data", bytes));
    EXPECT_THAT(stream.stacks(), ElementsAre("?"));
    EXPECT_THAT(stream.messages, HasSubstr("left out: build_id, hostname."));
}

TEST(Damage, ABrokenFeatureCostsNoSample)
{
    // It has stack dumps, and is compressed.
    const QString original = recordingPath("guest/x61ic-proc-dwarf.data");
    const QByteArray whole = readFile(original);
    const QStringList options{"--charge", "none"};
    const size_t expected = convert(original, options).sampleCount();

    const auto number = [&whole](qint64 at) { return qFromLittleEndian<qint32>(whole.constData() + at); };
    const size_t features = std::bitset<32>(qFromLittleEndian<quint32>(whole.constData() + 72)).count();
    for (size_t feature = 0; feature < features; ++feature) {
        const qint64 entry = number(40) + number(48) + 16 * static_cast<qint64>(feature);
        for (const char filler : {'\0', '\1', '\xff'}) {
            SCOPED_TRACE("section " + std::to_string(feature) + " of bytes " + std::to_string(filler));
            const int size = number(entry + 8);
            const QString path =
                writeFile("broken.data", QByteArray(whole).replace(number(entry), size, QByteArray(size, filler)));
            EXPECT_EQ(convert(path, options).sampleCount(), expected);
            EXPECT_EQ(run({programPath("hotspot-softirq"), "report", "--by", "caller", path}).status, 0);
        }
    }
}

TEST(Damage, AFileWithoutFeaturesIsUnwound)
{
    const QString demo = sourcePath("testdata/demo");
    const QByteArray whole = readFile(demo + "/relay.data");
    const auto end =
        qFromLittleEndian<qint32>(whole.constData() + 40) + qFromLittleEndian<qint32>(whole.constData() + 48);
    const QString cut = writeFile("featureless.data", whole.left(end));
    const QStringList options{"--charge", "none", "--sysroot", demo};
    EXPECT_TRUE(convert(cut, options).stacks() == convert(demo + "/relay.data", options).stacks());
    const Outcome folded = run({programPath("hotspot-softirq"), "report", "--format", "folded", "--sysroot", demo,
                                "--tracefs", softirqTracefs(), cut});
    EXPECT_EQ(folded.status, 0) << folded.err;
}

TEST(Damage, AWrongChecksumIsReported)
{
    PerfFile inner;
    inner.userSample(1);
    const QByteArray plain = inner.bytes();
    const auto [begin, end] = samplesIn(plain).front();

    // By RFC 8878: a frame of one raw block, with the flag for a checksum. That of this block is not 0.
    PerfFile file;
    const quint32 compressed = 81;
    file.record(compressed, 0,
                file.pack(0xfd2fb528U, quint8{4}, quint8{0}) + file.pack((end - begin) << 3 | 1).left(3) +
                    plain.mid(begin, end - begin) + file.pack(0U));
    EXPECT_THAT(convert(file.write()).messages, HasSubstr("A checksum shows"));
    EXPECT_THAT(warningsOf(report(file.write())), HasSubstr("A checksum shows"));
}

TEST(Damage, ACompressedEndThatPerfKeptBackIsReported)
{
    // By RFC 8878: a frame that begins with a compressed block of 100,000 bytes. One record has no room for it.
    PerfFile file;
    file.userSample(1);
    const quint32 compressed = 81;
    const QByteArray start =
        file.pack(0xfd2fb528U, quint8{0}, quint8{0x48}) + file.pack(100000U << 3U | 2U << 1U).left(3);
    file.record(compressed, 0, start.leftJustified(0xffff - 15, 'x'));
    const QString path = file.write();
    const QString pack = scratchPath("unflushed.tar.zst");
    mustRun({programPath("hotspot-softirq"), "pack", "-o", pack, path});
    for (const QString &each : {path, pack})
        EXPECT_THAT(warningsOf(report(each)), HasSubstr("did not write the end of its compressed data"));
}

TEST(Damage, APackedFileThatHasChangedIsRefused)
{
    SKIP_WITHOUT_TOOLS("gzip", "xz", "zstd");
    const QStringList command{programPath("hotspot-softirq"), "report", "--full"};
    for (const QString &original : {recordingPath("guest/x61-twin.ftrace"), recordingPath("guest/x61-all.data")}) {
        const QByteArray expected = run(command + QStringList{"-"}, {{}, readFile(original)}).out;
        // Where the checksum is, from the end. xz has its index and footer behind it.
        for (const auto &[packer, place] : {std::pair{"gzip", 8}, {"xz", 28}, {"zstd", 4}}) {
            SCOPED_TRACE(packer + (' ' + original.toStdString()));
            const QByteArray whole = mustRun({packer, "-1", "--stdout", original});
            EXPECT_EQ(run(command + QStringList{"-"}, {{}, whole}).out, expected);

            QByteArray changed = whole;
            changed[whole.size() - place] = static_cast<char>(~whole[whole.size() - place]);
            for (const QByteArray &bad : {changed, whole.chopped(place), whole.left(whole.size() / 2)}) {
                const Outcome piped = run(command + QStringList{"-"}, {{}, bad});
                EXPECT_EQ(piped.status, 1);
                EXPECT_THAT(piped.err, HasSubstr("cannot be read or unpacked"));
                EXPECT_EQ(run(command + QStringList{writeFile("packed", bad)}).status, 1);
            }
        }
    }
}

TEST(Damage, ARecordingThatShrinksIsNamed)
{
    const QString path = longRecording().write();
    const Outcome outcome = parseDisturbed(path, [&path] { QFile::resize(path, 0); });
    EXPECT_EQ(outcome.status, 5);
    EXPECT_THAT(outcome.err, HasSubstr("made.data was cut short"));
}

TEST(Damage, ABinaryThatShrinksIsNamed)
{
    const QString library = writeFile("shrinking.so", readFile(LIBRARY_DIR "/libfirst.so"));
    const quint64 base = 0x7f0000000000;
    PerfFile file;
    file.map(library, base);
    for (int i = 0; i < 40000; ++i)
        file.userSample(base + 1);
    for (quint64 offset = 0; offset < 0x2000; ++offset)
        file.userSample(base + offset);

    const Outcome outcome = parseDisturbed(file.write(), [&library] { QFile::resize(library, 0); });
    EXPECT_EQ(outcome.status, 5);
    EXPECT_THAT(outcome.err, HasSubstr("shrinking.so was cut short"));
}

TEST(Damage, ARecordingThatIsOverwrittenGetsANotice)
{
    for (const char filler : {'\0', '\xff'}) {
        const QByteArray whole = longRecording().bytes();
        QFile recording(writeFile("overwritten.data", whole));
        ASSERT_TRUE(recording.open(QIODevice::ReadWrite | QIODevice::Unbuffered));
        const Outcome outcome = parseDisturbed(recording.fileName(), [&] {
            recording.seek(whole.size() / 2);
            recording.write(QByteArray(whole.size() / 2, filler));
        });
        EXPECT_EQ(outcome.status, 0);
        EXPECT_THAT(outcome.err, HasSubstr("overwritten while it was being read"));
    }
}

TEST_P(Survival, OfCuts)
{
    // A cut in a header hits more code than one among the records.
    const int count = shareOf(200);
    for (int i = 1; i <= count && !HasFailure(); ++i) {
        const double share = i / (count + 1.0);
        const auto size = static_cast<int>(whole.size() * (i % 4 ? share : share * share * share * share));
        SCOPED_TRACE("cut at " + std::to_string(size));
        expectSurvival(whole.left(size));
    }
}

TEST_P(Survival, OfCorruptions)
{
    for (int seed = 0; seed < shareOf(150) && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        std::mt19937 random(static_cast<unsigned>(seed + whole.size()));
        const auto below = [&random](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
        QByteArray bytes = whole;
        for (int changes = 1 << below(6); changes > 0; --changes) {
            const int header = std::min(whole.size(), 3000);
            const int features = std::min(whole.size(), 12000);
            const std::array places{below(header), whole.size() - 1 - below(features), below(whole.size())};
            const int at = places.at(static_cast<size_t>(seed % 3));
            const std::array values{'\0', '\xff', static_cast<char>(bytes[at] ^ (1 << below(8)))};
            const int length = std::min(1 << below(4), whole.size() - at);
            bytes.replace(at, length, QByteArray(length, values.at(static_cast<size_t>(below(3)))));
        }
        expectSurvival(bytes);
    }
}

INSTANTIATE_TEST_SUITE_P(Damage, Survival,
                         testing::Values("faults/compressed2.p7", "faults/deferred.p7", "faults/leader.p6",
                                         "faults/pipe-tracepoint.p6", "faults/pipe-z.p6", "guest/x61-lock-open.data",
                                         "guest/x61-c100-noperiod.data", "guest/x61ic-proc-dwarf.data",
                                         "guest/x61-twin.ftrace"));
