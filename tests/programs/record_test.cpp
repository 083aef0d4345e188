// hotspot-softirq record
#include "support/record.h"
#include "support/traffic.h"
#include "support/wire.h"

#include <gmock/gmock.h>

#include <QFileInfo>

#include <unistd.h>

using testing::HasSubstr;
using testing::Not;

namespace
{

Traffic record(const QStringList &options, const QString &phases)
{
    const Outcome outcome = run(recordCommand(options + QStringList{"--", TRAFFIC} + phases.split(' ')));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("/proc/stat"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("abled")));
    return {scratchPath("recorded.data"), outcome.out};
}

uint64_t netRxCount(const QJsonObject &figures)
{
    return figure(rowNamed(figures, "NET_RX"), "count");
}

// The handshake and the close raise a few more.
constexpr double connectionSoftirqs = 12;

} // namespace

TEST(Record, RefusesWhatWouldBreakTheFigures)
{
    const std::map<QString, std::string> causes = {
        {"--per-thread true", "out of step"},     {"-gc 100 true", "--period"},
        {"--no-period true", "periods"},          {"--period 0 true", "takes a number"},
        {"--max-rate -1 true", "takes a number"}, {"-p 1 -a", "only one"},
        {"-p 4194304", "No such process"},        {"-C 3-1", "takes CPUs"},
        {"--hardirq", "Give a command"},          {"-o", "needs a value"},
    };
    for (const auto &[arguments, cause] : causes) {
        const Outcome outcome = run(recordCommand(arguments.split(' ')));
        EXPECT_EQ(outcome.status, 2) << arguments.toStdString();
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
    }
}

TEST(Record, NamesTheCureForAMissingOrUnfitPerf)
{
    const QString unfit = writeFile("unfit", "#!/bin/sh\necho 'perf version 6.6\n libtraceevent: [ OFF ]'\n", true);
    const std::map<QString, std::string> cures = {{scratchPath("none"), "linux-perf"},
                                                  {unfit, "without libtraceevent"}};
    for (const auto &[perf, cure] : cures) {
        const Outcome outcome = run(recordCommand({"--perf", perf, "true"}));
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr(cure));
    }
}

TEST(LiveRecord, NamesTheCureForMissingPermission)
{
    SKIP_WITHOUT_TRACING();
    const QStringList powerless{"setpriv", "--bounding-set=-all", "--inh-caps=-all"};
    if (readFile("/proc/sys/kernel/perf_event_paranoid").toInt() < 0 ||
        run(powerless + QStringList{"true"}).status != 0)
        GTEST_SKIP() << "the right to trace cannot be dropped";
    const Outcome outcome = run(powerless + recordCommand({"true"}));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("perf_event_paranoid=-1"));
}

TEST(LiveRecord, ALightLoadHasEverySoftirqWithItsStack)
{
    SKIP_WITHOUT_TRACING();
    const Traffic traffic = record({}, "250:1000");
    const QJsonObject figures = report(traffic.path);
    EXPECT_EQ(methodOf(figures), "measured");
    EXPECT_GE(netRxCount(figures), traffic.softirqs());
    EXPECT_LE(netRxCount(figures), traffic.softirqs() + connectionSoftirqs);

    const Stream stream = convert(traffic.path, {"--fold", "0"});
    const auto isOwnSoftirq = [](const Event &event) {
        return event.column == softirqColumn && under({{event.stack, 1}}, "pass");
    };
    EXPECT_GE(std::count_if(stream.events.begin(), stream.events.end(), isOwnSoftirq), traffic.softirqs());
    // With off-CPU Time, that makes five.
    EXPECT_LE(std::set<std::string>(stream.columns.begin(), stream.columns.end()).size(), 4U);
    const Profile profile(stream.events);
    EXPECT_GT(under(byStack(profile.schedulerWaits), "serve"),
              0.9 * static_cast<double>(total(byStack(profile.schedulerWaits))));
}

TEST(LiveRecord, AHeavyLoadIsRightSmallAndLossless)
{
    SKIP_WITHOUT_TRACING();
    // Only counted, and scaled.
    for (const char *rateLimit : {"4000", "20000"}) {
        const StolenTime stolen;
        const Traffic traffic = record({"--max-rate", rateLimit}, "0:2000");
        const QJsonObject figures = report(traffic.path);
        EXPECT_NEAR(netRxCount(figures), traffic.softirqs(), 0.01 * traffic.softirqs());
        EXPECT_EQ(figure(figures.value("quality").toObject(), "lost_records"), 0U);
        EXPECT_LE(QFileInfo(traffic.path).size(), 2 * 5000000);
        const double expectedShare = referenceShare("0:1500");
        SKIP_IF_DISTURBED(stolen);
        EXPECT_NEAR(traffic.softirqShare(figures) / expectedShare, 1, 0.2);
        expectThreeToOneInHotspot(traffic, figures);
    }
}

TEST(LiveRecord, APartOfAFloodHasTheRightCountOrNone)
{
    SKIP_WITHOUT_TRACING();
    for (const char *rateLimit : {"1000", "20000"}) {
        const Traffic traffic = record({"--max-rate", rateLimit}, "250:200 0:1000");
        for (const char *option : {"--by=thread", "--by=caller", "--time=1,"}) {
            const QJsonObject figures = report(traffic.path, {option});
            const QJsonObject row = rowNamed(figures, "NET_RX");
            EXPECT_GT(figure(row, "total_ns"), 0U) << option;
            // Pairs give a count. Clock samples cannot.
            if (methodOf(figures) == "estimated")
                EXPECT_TRUE(row.value("count").isNull()) << option;
            else
                EXPECT_NEAR(figure(row, "count"), traffic.softirqs(), 0.05 * traffic.softirqs()) << option;
        }
    }
}

TEST(LiveRecord, AnAlternatingLoadGetsBoth)
{
    SKIP_WITHOUT_TRACING();
    const Traffic traffic = record({}, "250:400 0:500 250:1500");
    EXPECT_NEAR(netRxCount(report(traffic.path)), traffic.softirqs(), 0.01 * traffic.softirqs());

    const Stream stream = convert(traffic.path, {"--charge", "none"});
    const uint64_t lastHalfSecond = stream.events.back().time - 500000000;
    uint64_t all = 0;
    uint64_t late = 0;
    for (const Event &event : stream.events) {
        all += event.column == "irq:softirq_exit";
        late += event.column == "irq:softirq_exit" && event.time > lastHalfSecond;
    }
    EXPECT_LT(all, traffic.softirqs() / 2);
    EXPECT_GE(late, 200U);
}

TEST(LiveRecord, WaitsKeepKernelStacksOverTheRateLimit)
{
    SKIP_WITHOUT_TRACING();
    const Traffic traffic = record({"--max-rate", "200"}, "500:1000");
    const Profile profile(convert(traffic.path).events);
    const Profile plain(convert(traffic.path, {"--charge", "none"}).events);
    EXPECT_GT(total(plain.column("sched_switch_fp")), traffic.requests / 2);
    EXPECT_EQ(total(byStack(profile.schedulerWaits)), total(byStack(plain.schedulerWaits)));
    EXPECT_EQ(under(byStack(profile.schedulerWaits), "[softirq] NET_RX"), 0U);
}

TEST(LiveRecord, ExactCountsEveryEventAndAPeriodScales)
{
    SKIP_WITHOUT_TRACING();
    const Traffic exact = record({"--exact", "--period", "31"}, "0:500");
    const QJsonObject figures = report(exact.path);
    EXPECT_EQ(methodOf(figures), "measured");
    // The kernel can leave a packet to ksoftirqd, so perf has the exact count.
    const QByteArray exits =
        run({testedPerf(), "script", "-i", exact.path, "-G", "-F", "event,trace"}).out.simplified();
    EXPECT_EQ(netRxCount(figures), exits.count("irq:softirq_exit: vec=3 "));
    EXPECT_NEAR(netRxCount(figures), exact.softirqs(), 0.01 * exact.softirqs());
    expectThreeToOneInHotspot(exact, figures);

    const Traffic thinned = record({"--period", "7", "--hardirq"}, "2000:500");
    const QJsonObject scaled = report(thinned.path);
    EXPECT_NEAR(netRxCount(scaled), thinned.softirqs(), 0.1 * thinned.softirqs());
    EXPECT_NEAR(figure(rowNamed(scaled, "NET_RX"), "samples"), thinned.softirqs() / 7, 0.1 * thinned.softirqs() / 7);
    EXPECT_GT(sumOf(scaled, "hardirq", "count"), 0U);
}

TEST(LiveRecord, AttachesToExistingChildrenAndStopsAtCtrlC)
{
    SKIP_WITHOUT_TRACING();
    const Outcome outcome = shell(R"(set -m
        (env -i "$1" 250:30000; :) & parent=$!
        sleep 0.2
        shift
        "$@" -p $parent & recorder=$!
        sleep 2; kill -INT -- -$recorder; wait $recorder; status=$?
        kill -- -$parent; exit $status)",
                                  QStringList{TRAFFIC} + recordCommand({}));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_GT(netRxCount(report(scratchPath("recorded.data"))), 50U);
}

TEST(LiveRecord, PassesOnTheCommandsStatusAndStreams)
{
    SKIP_WITHOUT_TRACING();
    const Outcome outcome = run(recordCommand({"sh", "-c", "cat; echo moan >&2; exit 7"}), {{}, "input"});
    EXPECT_EQ(outcome.status, 7);
    EXPECT_EQ(outcome.out, "input");
    EXPECT_THAT(outcome.err, HasSubstr("moan"));
    EXPECT_EQ(run(recordCommand({"sh", "-c", "kill -TERM $$"})).status, 128 + 15);
    EXPECT_EQ(run(recordCommand({"no-such-program"})).status, 127);

    const Outcome refused = run(recordCommand({"--no-such-option", "--", "echo", "ran"}));
    EXPECT_EQ(refused.status, 1);
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, HasSubstr("no-such-option"));
}

TEST(LiveRecord, LeavesTheKernelsSymbolsAndGivesBothFilesToTheCallerOfSudo)
{
    SKIP_WITHOUT_TRACING();
    if (geteuid() != 0)
        GTEST_SKIP() << "only root can give a file away";
    QStringList command = recordCommand({"true"});
    command.insert(2, "SUDO_UID=4321");
    command.insert(2, "SUDO_GID=8765");
    for (int i = 0; i < 2; ++i)
        ASSERT_EQ(run(command).status, 0);

    for (const char *ending : {"", ".kallsyms", ".old", ".old.kallsyms"})
        EXPECT_EQ(run({"stat", "--format=%u:%g %a", scratchPath("recorded.data") + ending}).out, "4321:8765 600\n");
    EXPECT_TRUE(readFile(scratchPath("recorded.data.kallsyms")).startsWith(readFile("/proc/kallsyms").left(100000)));
}

TEST(LiveRecord, TheDryRunIsACommandThatWorks)
{
    SKIP_WITHOUT_TRACING();
    const QString word = "it's $HOME; \"x\" `y`";
    const Outcome printed = run(recordCommand({"--dry-run", "--clockid", "mono", "--", "/bin/echo", word}));
    EXPECT_THAT(printed.out.toStdString(), HasSubstr(" -kmono"));
    const Outcome outcome = run({"env", "-i", "/bin/sh", "-c", printed.out});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out.trimmed(), word);
}
