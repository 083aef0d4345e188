// hotspot-softirq convert
#include "support/expected.h"
#include "support/wire.h"

#include <gmock/gmock.h>

#include <QDir>

using testing::HasSubstr;

namespace
{

class Convert : public testing::Test
{
protected:
    void SetUp() override
    {
        ASSERT_TRUE(QDir(path("")).removeRecursively());
        ASSERT_TRUE(QDir().mkpath(path("")));
    }

    static QString path(const QString &name) { return scratchPath("batch/" + name); }

    static QString copy(const QString &name)
    {
        return writeFile("batch/" + name, readFile(recordingPath("guest/x61ic-proc-fp.data")));
    }

    static QStringList files(const QString &folder = {})
    {
        return QDir(path(folder)).entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot);
    }

    // The script runs in the folder, and "$@" is the command.
    static Outcome shell(const QString &script)
    {
        return run({"bash", "-c", "cd \"$0\" || exit; " + script, path(""), programPath("hotspot-softirq"), "convert"});
    }

    static void expectWhole(const QString &name, Reader reader = Reader::Hotspot16)
    {
        const Profile profile(readStream(readFile(path(name)), reader).events);
        EXPECT_EQ(total(byStack(profile.interruptWaits)), Expected("guest/x61ic-proc-fp.txt").offCpuNs());
    }
};

} // namespace

TEST_F(Convert, ABadFileDoesNotStopTheRest)
{
    copy("-a $b");
    writeFile("batch/bad", "This is no recording, and it is longer than the header of one would be. Far longer than "
                           "that.\n\n\n\n\n\n\n\n\n\n\n\n");
    copy("c");
    const Outcome outcome = shell(R"("$@" -j 2 -- '-a $b' bad missing c)");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("bad: Not converted"));
    EXPECT_THAT(outcome.err, HasSubstr("No such file"));
    EXPECT_THAT(outcome.err, HasSubstr("(4 of 4)"));
    EXPECT_EQ(files(), QStringList({"-a $b", "-a $b.perfparser", "bad", "c", "c.perfparser"}));
    expectWhole("-a $b.perfparser");
    expectWhole("c.perfparser");
}

TEST_F(Convert, WritesWhereItIsToldInTheDialectAskedFor)
{
    copy("perf.data");
    copy("other");
    EXPECT_EQ(
        shell(R"("$@" && "$@" -o out perf.data other && "$@" --hotspot-version 1.4 -o old - < <(cat other))").status,
        0);
    expectWhole("perf.data.perfparser");
    expectWhole("out/other.perfparser");
    expectWhole("old", Reader::Hotspot14);
    EXPECT_EQ(files("out"), QStringList({"other.perfparser", "perf.data.perfparser"}));
}

TEST_F(Convert, RefusesToLoseAFile)
{
    copy("a");
    copy("a.perfparser");
    const QByteArray before = readFile(path("a"));
    for (const char *arguments : {"a -o a", "a -o ./a", "a a.perfparser", "-o out a ./a", "a -o /dev/null", "-",
                                  "a -j 0", "a --hotspot-version 1.3", "a --fold soon"}) {
        const Outcome outcome = shell(R"("$@" )" + QString(arguments));
        EXPECT_EQ(outcome.status, 2) << arguments;
        EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
    }
    EXPECT_EQ(files(), QStringList({"a", "a.perfparser"}));
    EXPECT_TRUE(readFile(path("a")) == before && readFile(path("a.perfparser")) == before);
}

TEST_F(Convert, AFailedWriteLeavesTheEarlierOutput)
{
    copy("a");
    writeFile("batch/a.perfparser", "earlier");
    const Outcome outcome = shell(R"(ulimit -f 4; "$@" --fold 0 a)");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("a.perfparser: File too large"));
    EXPECT_EQ(files(), QStringList({"a", "a.perfparser"}));
    EXPECT_EQ(readFile(path("a.perfparser")), "earlier");
}

TEST_F(Convert, AnInterruptLeavesNoHalfFile)
{
    writeFile("batch/out", "earlier");
    // The input never ends, so the job is running when the signal comes.
    const Outcome outcome = shell(R"(mkfifo in; exec 3<>in; "$@" -o out - <in &
        until compgen -G '.hotspot-softirq-*'; do sleep 0.01; done; kill $!; wait $!)");
    EXPECT_EQ(outcome.status, 128 + 15);
    EXPECT_EQ(files(), QStringList({"out"}));
    EXPECT_EQ(readFile(path("out")), "earlier");
}

TEST_F(Convert, ShowsItsProgressOnATerminal)
{
    copy("a");
    const Outcome outcome = shell(R"(script --quiet --return --command "$(printf '%q ' "$@") a" /dev/null)");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out.toStdString(), testing::ContainsRegex("\rConverting: [1-9][0-9]*%"));
}

TEST_F(Convert, OpenSaysThatHotspot13CannotOpenTheResult)
{
    copy("a");
    ASSERT_EQ(shell(R"("$@" a)").status, 0);
    const auto open = [](const QByteArray &version) {
        const QString hotspot = writeFile("hotspot", "#!/bin/sh\necho hotspot " + version + " \"$@\"\n", true);
        return run({programPath("hotspot-softirq"), "open", "--hotspot", hotspot, path("a.perfparser")});
    };
    const Outcome refused = open("1.3.0");
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr("hotspot 1.3 cannot open a converted file"));
    EXPECT_THAT(open("1.6.0").out.toStdString(), HasSubstr("a.perfparser"));
}
