// The layouts of the stream, and how the parser chooses one.
#include "support/wire.h"

#include <QFileInfo>

#include <gmock/gmock.h>

#include <sys/auxv.h>

#include <dlfcn.h>

using testing::ElementsAre;

namespace
{

QStringList parserCommand()
{
    // It has samples with payloads, LOST records and switches.
    return {programPath("hotspot-perfparser"), "--input", recordingPath("guest/x61-lost.data"), "--fold", "0"};
}

std::vector<std::string> readersOf(const Outcome &outcome)
{
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::vector<std::string> readers;
    for (const auto &[name, reader] : {std::pair("1.3", Reader::Hotspot13),
                                       {"1.4", Reader::Hotspot14},
                                       {"1.5", Reader::Hotspot15},
                                       {"1.6", Reader::Hotspot16}}) {
        try {
            const Stream stream = readStream(outcome.out, reader);
            readers.push_back(name + std::string(stream.payloads ? "" : " without payloads"));
        } catch (const std::exception &) {
            continue;
        }
    }
    return readers;
}

// The variable that puts a hotspot of this version, and nothing else, on PATH.
QString pathWithHotspot(const QByteArray &version)
{
    const QByteArray script = "#!/bin/sh\n[ \"$QT_QPA_PLATFORM\" = offscreen ] && echo hotspot " + version + '\n';
    return "PATH=" + QFileInfo(writeFile("path/hotspot", script, true)).path();
}

QString standIn(const QString &name)
{
    return writeFile(name, readFile(HOTSPOT_STAND_IN), true);
}

QString loader()
{
    Dl_info info{};
    dladdr(reinterpret_cast<void *>(getauxval(AT_BASE)), &info); // NOLINT(performance-no-int-to-ptr)
    return info.dli_fname;
}

} // namespace

TEST(Dialect, EachVersionGetsTheLayoutThatItReads)
{
    const auto written = [](const char *version) {
        return readersOf(run(parserCommand() + QStringList{"--hotspot-version", version}));
    };
    EXPECT_THAT(written("1.3"), ElementsAre("1.3"));
    EXPECT_THAT(written("1.4.1"), ElementsAre("1.4"));
    EXPECT_THAT(written("1.5.80"), ElementsAre("1.5", "1.6"));
    EXPECT_THAT(written("1.6"), ElementsAre("1.5", "1.6"));
    EXPECT_THAT(written("2.0"), ElementsAre("1.5", "1.6"));
}

TEST(Dialect, AllLayoutsHoldTheSameCosts)
{
    const auto profile = [](const char *version, Reader reader) {
        return Profile(readStream(run(parserCommand() + QStringList{"--hotspot-version", version}).out, reader).events);
    };
    const Profile newest = profile("1.6", Reader::Hotspot16);
    for (const Profile &older : {profile("1.3", Reader::Hotspot13), profile("1.4", Reader::Hotspot14)}) {
        EXPECT_EQ(older.columns, newest.columns);
        EXPECT_EQ(older.interruptWaits, newest.interruptWaits);
    }
}

TEST(Dialect, WithoutAParentItIsThatOnPathElseTheNewest)
{
    EXPECT_THAT(readersOf(run(parserCommand(), {{pathWithHotspot("1.4.1")}, {}})), ElementsAre("1.4"));
    EXPECT_THAT(readersOf(run(parserCommand(), {{"PATH=/nonexistent"}, {}})), ElementsAre("1.5", "1.6"));
}

TEST(Dialect, TheParentWinsOverPath)
{
    const std::vector<QStringList> parents = {
        {standIn("bin/hotspot")},
        {standIn("hotspot-v1.4.1-x86_64.AppImage")},
        {loader(), "--library-path", scratchPath("hotspot"), standIn("tree/hotspot")},
        {standIn("bin/hotspot"), writeFile("wrapper", "#!/bin/sh\n\"$@\"\nexit\n", true)},
    };
    for (const QStringList &parent : parents) {
        const Invocation invocation{{pathWithHotspot("1.3.0"), "STAND_IN_VERSION=hotspot 1.4.1"}, {}};
        EXPECT_THAT(readersOf(run(parent + parserCommand(), invocation)), ElementsAre("1.4"))
            << parent.join(' ').toStdString();
    }
}

TEST(Dialect, AParentThatIsNoHotspotIsNotAsked)
{
    const Invocation invocation{{pathWithHotspot("1.3.0"), "STAND_IN_VERSION=hotspot 1.4.1"}, {}};
    EXPECT_THAT(readersOf(run(QStringList{standIn("hotspot-softirq")} + parserCommand(), invocation)),
                ElementsAre("1.3"));
}

TEST(Dialect, AParentOfUnknownVersionGetsWhatAllCanRead)
{
    const Invocation invocation{{pathWithHotspot("1.6.0"), "STAND_IN_VERSION=crashed"}, {}};
    EXPECT_THAT(readersOf(run(QStringList{standIn("bin/hotspot")} + parserCommand(), invocation)),
                ElementsAre("1.3 without payloads"));
}

TEST(ParserOptions, ComeFromTheEnvironmentAndTheCommandLineWins)
{
    const Invocation invocation{{"HOTSPOT_PERFPARSER_OPTIONS=--hotspot-version 1.4 --perf-map-path \"/a b\""}, {}};
    EXPECT_THAT(readersOf(run(parserCommand(), invocation)), ElementsAre("1.4"));
    EXPECT_THAT(readersOf(run(parserCommand() + QStringList{"--hotspot-version", "1.3"}, invocation)),
                ElementsAre("1.3"));
}

TEST(ParserOptions, ABadOneIsNamedAndGetsHotspotsCodeForIt)
{
    const int invalidOption = 7;
    for (const QString option : {"--fold=5", "--fold=-1ms", "--fold=11s", "--charge=", "--charge=softirq,none",
                                 "--hotspot-version=1.2", "--hotspot-version=new", "--unheard-of=1"}) {
        const Outcome outcome = run(parserCommand() + QStringList{option});
        EXPECT_EQ(outcome.status, invalidOption) << option.toStdString();
        EXPECT_THAT(outcome.err, testing::HasSubstr(option.section('=', 0, 0).mid(2).toStdString()));
    }
}
