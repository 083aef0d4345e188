// The patches in patches/fixes. Sample counts are those of perf script.
#include "support/perffile.h"
#include "support/wire.h"

#include <QDir>
#include <QFile>
#include <QRegularExpression>
#include <QtEndian>

#include <gmock/gmock.h>

#include <random>

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

namespace
{

Stream plain(const QString &fault, const QStringList &options = {})
{
    // This machine may have the recorded libc, with its inlined functions.
    return convert(recordingPath("faults/" + fault),
                   QStringList{"--charge", "none", "--sysroot", "/nowhere"} + options);
}

QString threadsFolder()
{
    for (const QString name : {"data", "data.0", "data.1"})
        writeFile("threads/" + name, readFile(recordingPath("faults/threads.p6." + name)));
    return scratchPath("threads");
}

size_t frameCount(const Stream &stream)
{
    size_t count = 0;
    for (const Stack &stack : stream.stacks())
        count += 1 + static_cast<size_t>(std::count(stack.begin(), stack.end(), ';'));
    return count;
}

// Names the addresses 0x10 to 0x40 of PerfFile's process.
Stream withLetters(const PerfFile &file)
{
    writeFile("maps/perf-100.map", "8 10 a\n18 10 b\n28 10 c\n38 10 d\n");
    return convert(file.write(), {"--perf-map-path", scratchPath("maps")});
}

} // namespace

TEST(Reader, DeliversEverySampleInTimeOrder)
{
    const std::map<QString, size_t> sampleCounts = {
        {"order-loss.p6", 10104},    {"compressed2.p7", 792}, {"delay-tracepoint.p6", 354},
        {"pipe-tracepoint.p6", 995}, {"pipe-z.p6", 132},      {"sched-switch.p6", 304},
        {"deferred.p7", 759},        {"read-lost.p6", 132},   {"kernel-mmap2.p7", 618},
    };
    for (const auto &[name, count] : sampleCounts) {
        const Stream stream = plain(name);
        EXPECT_EQ(stream.sampleCount(), count) << name.toStdString();
        EXPECT_THAT(Profile(stream.events).faults, IsEmpty()) << name.toStdString();
    }
}

TEST(Reader, OrdersByRoundsHoweverSmallTheBuffer)
{
    const QString recording = recordingPath("guest/x61-lost.data"); // 135 rounds; perf gets one sample out of order
    const Stream stream = convert(recording, {"--charge", "none", "--buffer-size", "1", "--max-buffer-size", "1"});
    EXPECT_EQ(stream.sampleCount(), 2123U);
    EXPECT_THAT(Profile(stream.events).faults, IsEmpty());
}

TEST(Reader, PairsAllOfALargeRing)
{
    const QJsonObject figures = report(recordingPath("faults/order-loss.p6"));
    EXPECT_EQ(sumOf(figures, "softirq", "count"), 10104U / 2);
    EXPECT_EQ(warningsOf(figures), "");
}

TEST(Reader, ALostRecordWithALateTimeStillSpoilsItsInterval)
{
    // perf_event_header {type 2, misc, size 56}, id, lost, pid, tid, time, cpu, identifier
    const QByteArray lostHeader = QByteArray::fromHex("0200000000003800");
    const int timeOffset = 32;
    const QString original = recordingPath("guest/x61-lost.data");
    QByteArray bytes = readFile(original);
    ASSERT_EQ(bytes.count(lostHeader), 14);
    for (int at = bytes.indexOf(lostHeader); at >= 0; at = bytes.indexOf(lostHeader, at + 1)) {
        char *time = bytes.data() + at + timeOffset;
        qToLittleEndian(qFromLittleEndian<quint64>(time) + 100, time);
    }
    EXPECT_EQ(report(writeFile("late.data", bytes)), report(original));
}

TEST(Reader, APipeHasFeaturesAndEventNames)
{
    const Stream stream = plain("pipe-nofeatures.p7");
    EXPECT_NE(stream.kernelRelease, "");
    EXPECT_THAT(plain("pipe-tracepoint.p6").columns, Contains("irq:softirq_entry"));
}

TEST(Reader, EventsWithoutDescriptionsAreNotTwins)
{
    EXPECT_EQ(sumOf(report(recordingPath("faults/trunc-buildid.p6")), "softirq", "count"), 634U / 2);
}

TEST(Reader, DeferredStacksAreJoined)
{
    // perf script -F ip --no-inline shows 14022 frames, and a user frame in each sample. Those have no name here.
    const Stream stream = plain("deferred.p7");
    EXPECT_THAT(stream.stacks(), testing::Each(testing::StartsWith("?")));
    EXPECT_EQ(frameCount(stream), 14022U);
}

TEST(Reader, ADeferredStackMayComeManyRoundsLater)
{
    const quint64 deferredContext = -640;
    const quint32 deferredRecord = 22;
    const quint64 cookie = 5;
    PerfFile file;
    file.sample({deferredContext, cookie});
    file.tid = 101;
    for (int round = 0; round < 4; ++round) {
        file.time += 1000000000;
        file.userSample(0x30);
        file.finishRound();
    }
    file.kernelRecord(deferredRecord, 0, file.pack(cookie, 1ULL, 0x40ULL)); // the same cookie in another thread
    file.tid = 100;
    file.kernelRecord(deferredRecord, 0, file.pack(cookie, 1ULL, 0x10ULL));
    EXPECT_THAT(withLetters(file).stacks(), ElementsAre(testing::StartsWith("a"), "c", "c", "c", "c"));
}

TEST(Reader, ASampleThatReadsCountersHasItsStackAndTheirIncrease)
{
    // From perf script -F event,ip and -F event,period
    EXPECT_EQ(frameCount(plain("read-lost.p6")), 796U);
    const Profile profile(plain("leader.p6").events);
    EXPECT_EQ(total(profile.column("cpu-clock")), 22211648U);
    EXPECT_EQ(total(profile.column("task-clock")), 20843802U);
    EXPECT_EQ(total(profile.column("page-faults")), 54U);
    EXPECT_EQ(profile.sampleCounts.at("page-faults"), 6U);
}

TEST(Reader, TheFilesOfThreadsAreMerged)
{
    const QString folder = threadsFolder();
    for (const QString &path : {folder, folder + "/data"}) {
        for (const char *kinds : {"none", "softirq"}) {
            const Stream stream = convert(path, {"--charge", kinds});
            EXPECT_EQ(stream.sampleCount(), 118U);
            EXPECT_THAT(Profile(stream.events).faults, IsEmpty());
        }
        EXPECT_THAT(warningsOf(report(path)), testing::Not(HasSubstr("missing")));
    }
    QFile::remove(folder + "/data.0");
    EXPECT_THAT(convert(folder).messages, HasSubstr("1 of these files is missing"));
}

TEST(Reader, AKernelMapWithoutProtectionHasSymbols)
{
    const QString kallsyms = writeFile("kallsyms", "ffffffff81000000 T _text\nffffffff8137c600 T handle_softirqs\n");
    EXPECT_THAT(plain("kernel-mmap2.p7", {"--kallsyms", kallsyms}).stacks(),
                testing::AllOf(testing::SizeIs(618), testing::Each("handle_softirqs")));
}

TEST(Reader, WhatIsNotKnownIsSkippedQuietly)
{
    const quint32 auxtrace = 71;
    const int traceSize = 3000000;
    PerfFile file;
    file.sampleType |= PERF_SAMPLE_CODE_PAGE_SIZE;
    file.sample({PERF_CONTEXT_USER, 0x10}, file.pack(4096ULL));
    file.kernelRecord(60, 0, file.pack(1ULL));
    file.record(200, 0, "odd");
    file.record(auxtrace, 0, file.pack(quint64{traceSize}) + QByteArray(32, 0));
    file.append(QByteArray(traceSize, '\x09'));
    file.sample({PERF_CONTEXT_USER, 0x20}, file.pack(4096ULL));
    const Stream stream = withLetters(file);
    EXPECT_THAT(stream.stacks(), ElementsAre("a", "b"));
    EXPECT_EQ(stream.messages, "");
}

TEST(Reader, ARoundLargerThanTheHeapIsOrdered)
{
    // A zstd frame by hand (RFC 8878): each sample's start as a raw block, and its padding as a run of zeros.
    const quint32 compressedRecord = 81;
    const int padding = 60000;
    const int count = 5000;
    PerfFile file;
    const auto blockHeader = [&file](int type, int size) { return file.pack(size << 3 | type << 1).left(3); };
    file.finishRound();
    file.record(compressedRecord, 0, QByteArray::fromHex("28b52ffd0058"));
    for (quint64 time = count; time > 0; --time) {
        const QByteArray fields = file.pack(PerfFile::counterId, 0x10ULL, file.pid, file.tid, time, 0ULL, 0ULL);
        const QByteArray start =
            file.pack(quint32{PERF_RECORD_SAMPLE}, quint16{0}, static_cast<quint16>(8 + fields.size() + padding)) +
            fields;
        file.record(compressedRecord, 0, blockHeader(0, start.size()) + start + blockHeader(1, padding) + '\0');
    }
    QStringList command{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", file.write()};
#ifndef __SANITIZE_ADDRESS__
    command = QStringList{"prlimit", "--data=200000000"} + command;
#endif
    const Stream stream = readStream(run(command).out, Reader::Hotspot16);
    EXPECT_EQ(stream.sampleCount(), size_t{count});
    EXPECT_THAT(Profile(stream.events).faults, IsEmpty());
}

TEST(Reader, RandomRoundsOfSeveralCpusComeOutInTimeOrder)
{
    for (unsigned seed = 0; seed < 5; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        PerfFile file;
        file.finishRound();
        // By time, and then by position in the file.
        std::multimap<quint64, Stack> expected;
        for (quint64 round = 1; round <= 6; ++round) {
            for (file.cpu = 0; file.cpu < 3; ++file.cpu) {
                quint64 time = round * 1000;
                for (int i = 0; i < 200; ++i) {
                    // Now and then, an interrupt's record overtakes another.
                    time += random() % 6;
                    file.time = random() % 20 ? time : time - 4;
                    if (random() % 8 == 0) {
                        file.kernelRecord(PERF_RECORD_COMM, 0, file.pack(file.pid, file.tid, 0x7878787800000000ULL));
                        continue;
                    }
                    const quint64 letter = random() % 4;
                    expected.emplace(file.time, std::string(1, static_cast<char>('a' + letter)));
                    file.userSample(0x10 * (letter + 1));
                }
            }
            file.finishRound();
        }
        std::vector<Stack> stacks;
        for (const auto &[time, stack] : expected)
            stacks.push_back(stack);
        EXPECT_EQ(withLetters(file).stacks(), stacks);
    }
}

TEST(Reader, CompressedRecordsMayStraddleChunksAndBlocks)
{
    // 13 MB are more than three blocks, both of input and of output.
    const size_t count = 6400;
    PerfFile inner;
    std::vector<Stack> stacks;
    for (size_t i = 0; i < count; ++i) {
        stacks.emplace_back(1, static_cast<char>('a' + i % 7 % 4));
        inner.sample({PERF_CONTEXT_USER, 0x10 * (1 + i % 7 % 4)}, QByteArray(2000, '\0'));
    }
    const QByteArray records = inner.records();

    // A zstd frame of raw blocks (RFC 8878), cut into records of an odd size.
    PerfFile file;
    QByteArray frame = QByteArray::fromHex("28b52ffd0058");
    for (int at = 0; at < records.size(); at += 100003) {
        const QByteArray block = records.mid(at, 100003);
        frame += file.pack(block.size() << 3).left(3) + block;
    }
    const quint32 compressedRecord = 81;
    for (int at = 0; at < frame.size(); at += 50021) {
        file.record(compressedRecord, 0, frame.mid(at, 50021));
        file.finishRound();
    }
    EXPECT_EQ(withLetters(file).stacks(), stacks);
}

TEST(Reader, ProgressRisesToItsEnd)
{
    for (const char *kinds : {"none", "softirq"}) {
        const std::vector<double> progress =
            convert(recordingPath("faults/order-loss.p6"), {"--charge", kinds}).progress;
        ASSERT_GT(progress.size(), 20U); // although all of it is one round
        EXPECT_TRUE(std::is_sorted(progress.begin(), progress.end()));
        EXPECT_EQ(progress.back(), 1);
    }
}

TEST(Reader, ABranchStackMayHaveAnIndex)
{
    PerfFile file;
    file.sampleType |= PERF_SAMPLE_BRANCH_STACK;
    file.branchSampleType = PERF_SAMPLE_BRANCH_HW_INDEX;
    file.sample({PERF_CONTEXT_USER, 0x10}, file.pack(1ULL, 9ULL, 0x30ULL, 0x20ULL, 0ULL));
    EXPECT_THAT(withLetters(file).stacks(), ElementsAre("c;b"));
}

TEST(Reader, BothByteOrdersAreRead)
{
    for (const auto order : {QDataStream::LittleEndian, QDataStream::BigEndian}) {
        PerfFile file;
        file.byteOrder = order;
        file.sample({PERF_CONTEXT_USER, 0x10, 0x20});
        file.task(PERF_RECORD_EXIT, 1);
        const Stream stream = withLetters(file);
        EXPECT_THAT(stream.stacks(), ElementsAre("b;a"));
        EXPECT_EQ(stream.events.back().time, 1001U);
    }
}

TEST(Reader, SamplesWithoutATimeGetANotice)
{
    PerfFile file;
    file.sampleType &= ~quint64{PERF_SAMPLE_TIME};
    file.userSample(0x10);
    const Stream stream = withLetters(file);
    EXPECT_THAT(stream.stacks(), ElementsAre("a"));
    EXPECT_THAT(stream.messages, HasSubstr("cpu-clock have no time"));
}

TEST(Reader, AHandlersNameIsSentAsAString)
{
    EXPECT_THAT(convert(recordingPath("guest/x61-all.data"), {"--charge", "none"}).payloadStrings,
                Contains(testing::StartsWith("virtio")));
}

TEST(Reader, TheSameInputGivesTheSameBytes)
{
    const QStringList command{programPath("hotspot-perfparser"),  "--hotspot-version", "1.6", "--fold", "0", "--input",
                              recordingPath("guest/x61-all.data")};
    EXPECT_TRUE(run(command, {{"QT_HASH_SEED=1"}, {}}).out == run(command, {{"QT_HASH_SEED=2"}, {}}).out);
}

TEST(Reader, AWarningAppearsOnceWithACount)
{
    PerfFile file;
    for (int i = 0; i < 3; ++i)
        file.sample({PERF_CONTEXT_USER, 0x10, PERF_CONTEXT_GUEST});
    EXPECT_EQ(run({programPath("hotspot-perfparser"), "--input", file.write()}).err,
              "invalid callchain context fffffffffffff800 (3 times)\n");

    // The recorded binaries and kernel are not here.
    const Outcome flood = run({programPath("hotspot-perfparser"), "--input", recordingPath("faults/cgroup-flood.p6")});
    EXPECT_EQ(QString::fromStdString(flood.err).remove(QRegularExpression(".*(MissingElfFile|InvalidKallsyms).*\n")),
              "");
}

TEST(Reader, AKernelSampleHasNoExtraFrame)
{
    // perf script -F time,ip shows 11 kernel frames and 1 user frame for the first sample.
    const Stream stream = plain("bogus-frame.p6");
    const auto first = std::find_if(stream.events.begin(), stream.events.end(),
                                    [](const Event &event) { return event.type == Event::Sample; });
    ASSERT_NE(first, stream.events.end());
    EXPECT_EQ(first->time, 1516707472839U);
    EXPECT_EQ(std::count(first->stack.begin(), first->stack.end(), ';') + 1, 12);
}

TEST(Reader, ShowsAnInlinedFunctionOnce)
{
    const QString demo = sourcePath("testdata/demo");
    const Stream stream = convert(demo + "/relay.data", {"--sysroot", demo});
    EXPECT_GT(stream.inlinedSymbols, 0U);

    // upload() inlines transmit().
    size_t stacksInUpload = 0;
    for (const auto &entry : Profile(stream.events).column(softirqColumn)) {
        const QString stack = QString::fromStdString(entry.first);
        if (stack.contains("upload") && stack.contains("NET_RX")) {
            EXPECT_EQ(stack.count("transmit"), 1) << entry.first;
            ++stacksInUpload;
        }
    }
    EXPECT_GT(stacksInUpload, 0U);
}

TEST(Reader, AGoodFilePrintsNothing)
{
    const QString demo = sourcePath("testdata/demo");
    const Outcome outcome = run(
        {programPath("hotspot-perfparser"), "--input", demo + "/relay.data", "--sysroot", demo, "--max-frames", "2"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
}

TEST(Reader, StandardInputGivesWhatTheFileGives)
{
    for (const char *name : {"guest/x61-pipe.data", "guest/x61ic-proc-dwarf.data"}) {
        const QString path = recordingPath(name);
        const QStringList parser{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--kallsyms",
                                 "/dev/null"};
        const Outcome piped = run(parser, {{}, readFile(path)});
        EXPECT_EQ(piped.status, 0);
        const Profile profile(readStream(piped.out, Reader::Hotspot16).events);
        EXPECT_THAT(profile.interruptWaits, testing::Not(IsEmpty()));
        EXPECT_EQ(profile.interruptWaits, Profile(convert(path).events).interruptWaits);

        const QStringList command{programPath("hotspot-softirq"), "report", "--full"};
        EXPECT_EQ(run(command + QStringList{"-"}, {{}, readFile(path)}).out, run(command + QStringList{path}).out);
    }
}

TEST(Reader, BadInputGetsOneLineWithTheCause)
{
    const QByteArray header = PerfFile().bytes();
    const std::map<QString, std::string> causes = {
        {scratchPath("missing.data"), "No such file"},
        {writeFile("empty.data", ""), "empty"},
        {writeFile("short.data", "PERFILE2"), "too small"},
        {sourcePath("README.md"), "Not a perf.data file"},
        {writeFile("text.gz", run({"gzip"}, {{}, "text"}).out), "Not a perf.data file"},
        {sourcePath("testdata"), "directory|regular file"},
        {"/dev/zero", "Not a perf.data file|regular file"},
        {writeFile("header.data", header.left(150)), "ends inside the list of events"},
        {writeFile("events.data", QByteArray(header).replace(32, 8, PerfFile().pack(1ULL << 40))), "65536 events"},
        {writeFile("section.data", QByteArray(header).replace(48, 8, QByteArray(8, '\xff'))), "data section"},
    };
    const std::vector<QStringList> commands = {{programPath("hotspot-softirq"), "report"},
                                               {programPath("hotspot-softirq"), "open", "--hotspot", "true"},
                                               {programPath("hotspot-perfparser"), "--input"}};
    for (const auto &[path, cause] : causes) {
        for (const QStringList &command : commands) {
            SCOPED_TRACE((command.join(' ') + ' ' + path).toStdString());
            const Outcome outcome = run(command + QStringList{path});
            EXPECT_THAT(outcome.status, testing::AllOf(testing::Gt(0), testing::Lt(10)));
            EXPECT_THAT(outcome.err, testing::ContainsRegex(cause));
            EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
        }
    }
}

TEST(Reader, AnOutputThatCannotBeWrittenIsAFailure)
{
    PerfFile small;
    small.userSample(1);
    for (const QString &input : {small.write(), recordingPath("guest/x61-all.data")}) {
        for (const QString script :
             {R"("$@" >/dev/full)", R"("$@" --output /dev/full)", R"("$@" --print-stats >/dev/full)"}) {
            const Outcome outcome =
                run({"sh", "-c", script, "sh", programPath("hotspot-perfparser"), "--input", input});
            EXPECT_EQ(outcome.status, 8) << script.toStdString();
            EXPECT_THAT(outcome.err, testing::HasSubstr("No space left"));
        }
    }
}

TEST(Reader, TheOutputIsNeverTheInput)
{
    const QByteArray content = PerfFile().bytes();
    const QString input = writeFile("own/data", content);
    const QString part = writeFile("own/data.0", content);
    for (const QString script :
         {R"("$0" --input data --output data)", R"(ln -sf data soft; "$0" --input data --output soft)",
          R"(ln -f data hard; "$0" --input data --output hard)", R"("$0" --output data <data)",
          R"("$0" --input data >>data)", R"("$0" --input . --output data)", R"("$0" --input . --output data.0)"}) {
        const Outcome outcome =
            run({"env", "-C", scratchPath("own"), "sh", "-c", script, programPath("hotspot-perfparser")});
        EXPECT_EQ(outcome.status, 2) << script.toStdString();
        EXPECT_THAT(outcome.err, testing::HasSubstr("It is the input."));
        ASSERT_TRUE(readFile(input) == content && readFile(part) == content);
    }
}

TEST(Reader, AnEarlierOutputStaysUntilTheNewOneIsWhole)
{
    const QString output = writeFile("kept/out", "earlier");
    const QStringList parser{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input"};
    const QStringList good = parser + QStringList{recordingPath("guest/x61-all.data")};
    const QStringList tooLarge = QStringList{"sh", "-c", R"(trap "" XFSZ; ulimit -f 8; exec "$@")", "sh"} + good;
    for (const QStringList &command :
         {parser + QStringList{scratchPath("missing")}, parser + QStringList{sourcePath("README.md")}, tooLarge}) {
        EXPECT_GT(run(command + QStringList{"--output", output}).status, 0);
        EXPECT_EQ(readFile(output), "earlier");
        EXPECT_EQ(QDir(scratchPath("kept")).entryList(QDir::Files | QDir::Hidden).size(), 1);
    }

    EXPECT_EQ(run(good + QStringList{"--output", output}).status, 0);
    EXPECT_TRUE(readFile(output) == run(good).out);
    EXPECT_TRUE(readFile(output) == run(good + QStringList{"--output", "/dev/stdout"}).out);
}

TEST(Reader, ALackOfMemoryIsNoCrashAndNoSilentLoss)
{
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "ASan does not run with a limit on the address space";
#endif
    const QString demo = sourcePath("testdata/demo");
    const QStringList input{"--input", demo + "/relay.data", "--sysroot", demo};
    for (const QStringList &command :
         {QStringList{programPath("hotspot-perfparser"), "--hotspot-version", "1.6"} + input,
          QStringList{programPath("hotspot-softirq"), "report", "--format", "folded"} + input}) {
        const QByteArray expected = run(command).out;
        int failures = 0;
        for (int megabytes = 80; megabytes < 170; megabytes += 3) {
            SCOPED_TRACE(command.first().toStdString() + " in " + std::to_string(megabytes) + " MB");
            const QStringList limited{"prlimit", QString("--as=%1").arg(megabytes << 20)};
            if (run(limited + QStringList{command.first(), "--version"}).status != 0)
                continue;
            const Outcome outcome = run(limited + command);
            EXPECT_THAT(outcome.status, testing::AllOf(testing::Ge(0), testing::Lt(10))) << outcome.err;
            EXPECT_TRUE(outcome.out == expected || !outcome.err.empty());
            failures += outcome.status != 0;
        }
        EXPECT_GT(failures, 0);
    }
}
