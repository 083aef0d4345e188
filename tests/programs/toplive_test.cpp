// `top`, against what the workloads have sent, and on a terminal.
#include "programs/livebpf.h"
#include "support/traffic.h"

#include <QJsonArray>
#include <QJsonDocument>

#include <unistd.h>

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

namespace
{

class LiveTop : public LiveBpf
{
protected:
    static QStringList command() { return {"env", "-i", "PATH=/usr/bin:/bin", programPath("hotspot-softirq"), "top"}; }

    // In the script, "$@" is `top`.
    static Outcome script(const QString &text)
    {
        return shell("DIR='" + scratchPath("") + "' CONTEND='" CONTEND "' TIMED='" TIMED "' TRAFFIC='" TRAFFIC "'\n" +
                         text,
                     command());
    }

    static std::vector<QJsonObject> intervalsOf(const QByteArray &lines)
    {
        std::vector<QJsonObject> intervals;
        for (const QByteArray &line : lines.trimmed().split('\n')) {
            intervals.push_back(QJsonDocument::fromJson(line).object());
            EXPECT_EQ(intervals.back()["schema"], 1) << line.toStdString();
        }
        return intervals;
    }

    // Also checks that they meet without a gap.
    static void expectSoftirqs(const std::vector<QJsonObject> &intervals, const std::string &trafficOutput)
    {
        double count = 0;
        for (size_t i = 0; i < intervals.size(); ++i) {
            EXPECT_EQ(warningsOf(intervals[i]), "");
            EXPECT_TRUE(!i || intervals[i]["start_ns"] == intervals[i - 1]["end_ns"]);
            for (const QJsonValue row : intervals[i]["rows"].toArray())
                count += row["name"] == "NET_RX" ? row["count"].toDouble() : 0;
        }
        const double sent = Traffic({}, QByteArray::fromStdString(trafficOutput)).softirqs();
        EXPECT_NEAR(count, sent, 0.001 * sent);
    }
};

} // namespace

TEST_F(LiveTop, TheIntervalsOfAFloodAddUpToWhatWasSent)
{
    for (const QString threads : {"0", "10"}) {
        const Outcome outcome =
            run(command() + QStringList{"--format", "json", "-d", "0.1", "--", TRAFFIC, "-t", threads, "0:1500"});
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        const std::vector<QJsonObject> intervals = intervalsOf(outcome.out);
        EXPECT_GT(intervals.size(), 5U);
        expectSoftirqs(intervals, outcome.err);
    }
}

TEST_F(LiveTop, WhileNobodyReadsAnIntervalGrowsAndNothingIsLost)
{
    const Outcome outcome = script(R"("$@" --format json -d 0.1 -- "$TRAFFIC" -t 10 0:2000 | { sleep 2; cat; })");
    const std::vector<QJsonObject> intervals = intervalsOf(outcome.out);
    EXPECT_LT(intervals.size(), 15U);
    expectSoftirqs(intervals, outcome.err);
}

TEST_F(LiveTop, ASleeperAndABusyThreadHaveEachWholeInterval)
{
    const Outcome outcome = script(R"(sleep 9 & sleeper=$!; "$TIMED" waits 9000 >/dev/null & busy=$!; sleep 0.2
"$@" --format json --by process -d 0.2 -n 4 -p $sleeper,$busy; kill $sleeper $busy)");
    const std::vector<QJsonObject> intervals = intervalsOf(outcome.out);
    ASSERT_EQ(intervals.size(), 4U);
    for (const QJsonObject &interval : intervals) {
        const uint64_t lengthNs = figure(interval, "end_ns") - figure(interval, "start_ns");
        EXPECT_EQ(lengthNs % 200000000, 0U);
        for (const QJsonValue thread : interval["threads"].toArray())
            EXPECT_EQ(thread["wall_ns"].toDouble(), lengthNs) << thread["comm"].toString().toStdString();
        ASSERT_EQ(interval["groups"].toArray().size(), 2);
        EXPECT_EQ(interval["groups"][0]["wall_ns"].toDouble(), lengthNs * (interval["thread_count"].toDouble() - 1));
        EXPECT_EQ(interval["groups"][1]["comm"], "sleep");
        EXPECT_EQ(interval["groups"][1]["sleep_ns"].toDouble(), lengthNs);
    }
}

TEST_F(LiveTop, ALockWaitAcrossIntervalsCountsOnce)
{
    const Outcome outcome =
        run(command() + QStringList{"--format", "json", "-d", "0.1", "-Y", "mutex", "--", CONTEND, "pipe", "350", "1"});
    if (outcome.status == cannotRun)
        GTEST_SKIP() << outcome.err;
    uint64_t count = 0;
    uint64_t totalNs = 0;
    QJsonValue last;
    for (const QJsonObject &interval : intervalsOf(outcome.out)) {
        for (const QJsonValue site : interval["locks"].toArray()) {
            if (site["caller"] != "pipe_ioctl")
                continue;
            last = site;
            count += figure(site.toObject(), "count");
            totalNs += figure(site.toObject(), "total_ns");
            EXPECT_LE(figure(site.toObject(), "total_ns"), figure(interval, "end_ns") - figure(interval, "start_ns"));
            EXPECT_EQ(interval["owners"][0]["comm"], "keeper");
        }
    }
    EXPECT_EQ(count, 1U);
    EXPECT_EQ(totalNs, figure(last.toObject(), "max_ns"));
    EXPECT_NEAR(totalNs, std::stod(outcome.err), 0.02 * totalNs);
    EXPECT_EQ(last["program_callers"][0]["caller"], "ask_the_pipe");
}

TEST_F(LiveTop, MemoryIsFlatWhileThreadsComeAndGo)
{
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer keeps freed memory";
#endif
    // The peak after 20,000 threads, and after 100,000.
    const Outcome outcome = script(R"("$@" -d 0.2 -- "$TRAFFIC" -t 1 10000:10000 >/dev/null 2>"$DIR/sent" &
for pause in 2 7.5; do sleep $pause; awk '/VmHWM/ { print $2 }' /proc/$!/status; done; wait)");
    const QList<QByteArray> kilobytes = outcome.out.trimmed().split('\n');
    ASSERT_EQ(kilobytes.size(), 2);
    // A thread takes over 1 kB for as long as it is kept.
    EXPECT_LT(kilobytes[1].toDouble() - kilobytes[0].toDouble(),
              0.1 * readFile(scratchPath("sent")).split(' ')[0].toDouble());
}

TEST_F(LiveTop, ItEndsWithItsReaderItsTargetsAndItsCount)
{
    EXPECT_THAT(script(R"("$@" -d 0.1 -- sleep 600 | head -2)").out.toStdString(),
                ContainsRegex("Thread +TID +Wall +Run"));
    EXPECT_EQ(script(R"(sleep 1.5 & "$@" -d 600 -p $!)").out.count("\nsleep "), 1);
    EXPECT_EQ(script(R"("$@" -d 0.1 -n 2 -- sleep 600)").out.count("\nsleep "), 2);
    EXPECT_EQ(script(R"("$@" -- sh -c 'exit 7')").status, 7);
}

TEST_F(LiveTop, OnATerminalItFitsSortsGroupsResizesAndRestores)
{
    const Outcome outcome = script(R"SH(cd "$DIR"
hostile=$'\e]2;x\a\e[2J%n\n\xff'
cp "$TRAFFIC" "$hostile"
sleep 60 & sleeper=$!
"./$hostile" 0:60000 & flood=$!
t() { tmux -S "$DIR/tmux" -f /dev/null "$@"; }
trap 'kill $sleeper $flood; t kill-server; rm "$DIR/tmux"' EXIT
show() {
    for ((i = 0; i < 100; i++)); do t capture-pane -p | grep -qE "$1" && break; sleep 0.1; done
    t capture-pane -p; echo @@
}
t new-session -d -x 80 -y 24 "echo earlier; stty -g >before; $1 $2 TERM=screen ${*:3} -d 0.2 -p $sleeper,$flood; echo status \$?; stty -g >after; echo ended; sleep 60"
show 'by active time'
t send-keys z; show 'by sleep time'
t send-keys p; show ' processes by'
t resize-window -x 130 -y 30; show 'x0a.xff'
t send-keys q; show ended
cmp before after && t display-message -p '#{alternate_on} #{cursor_flag} #{history_size} #{pane_title}')SH");
    const QStringList screens = QString(outcome.out).split("@@\n");
    ASSERT_EQ(screens.size(), 6) << outcome.err;
    const auto line = [&](int screen, int row) { return screens[screen].split('\n').value(row).toStdString(); };
    EXPECT_THAT(line(0, 1), ContainsRegex("^Thread .* Sleep$"));
    EXPECT_THAT(line(0, 2), testing::StartsWith(R"(\x1b]2;x\x07\x1b)"));
    EXPECT_THAT(line(0, 3), ContainsRegex("^sleep .* 100.0$"));
    EXPECT_THAT(screens[0].toStdString(), ContainsRegex("CPU +Total +Targets +NET_RX"));
    EXPECT_THAT(line(0, 23), testing::StartsWith("q quit"));
    EXPECT_THAT(line(1, 2), testing::StartsWith("sleep "));
    EXPECT_THAT(line(2, 1), ContainsRegex("^Process +PID"));
    EXPECT_THAT(line(3, 3), testing::StartsWith(R"(\x1b]2;x\x07\x1b[2J%n\x0a\xff )"));
    EXPECT_THAT(line(3, 29), testing::StartsWith("q quit"));
    EXPECT_EQ(screens[4].trimmed().toStdString(), "earlier\nstatus 0\nended");
    EXPECT_THAT(screens[5].toStdString(),
                testing::AllOf(testing::StartsWith("0 1 0 "), Not(testing::EndsWith(" x\n"))));
}

TEST_F(LiveTop, WithoutPermissionItSaysWhyAndWhatToRun)
{
    if (geteuid())
        GTEST_SKIP() << "only root can drop its capabilities";
    const Outcome outcome = script(R"(setpriv --bounding-set=-all "$@" -- echo ran)");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err,
                testing::AllOf(HasSubstr("CAP_BPF"), HasSubstr("record --backend perf"), Not(HasSubstr("ran\n"))));
}

TEST(TopOptions, BadOnesAreRefused)
{
    const std::map<QStringList, std::string> refusals{{{"-d", "0.01"}, "-d takes"},
                                                      {{"-d", "1s"}, "-d takes"},
                                                      {{"-n", "0"}, "-n takes"},
                                                      {{"--format", "csv"}, "--format takes"},
                                                      {{"--by", "cpu"}, "--by takes"},
                                                      {{"-k", "name"}, "--sort takes"},
                                                      {{"-p", "1", "-t", "1"}, "only one of"}};
    for (const auto &[options, cause] : refusals) {
        const Outcome outcome =
            run(QStringList{programPath("hotspot-softirq"), "top"} + options + QStringList{"--", "true"});
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
}
