// `record` with BPF, against what the workloads and the kernel say.
#include "programs/livebpf.h"
#include "support/traffic.h"
#include "support/wire.h"

#include <QFile>
#include <QJsonArray>
#include <QRegularExpression>

#include <unistd.h>

using testing::HasSubstr;
using testing::Not;

TEST_F(LiveBpf, AFloodIsCountedAndSplitAmongItsCallers)
{
    for (const QString threads : {"0", "10"}) {
        const Traffic traffic(path(), record({"--", TRAFFIC, "-t", threads, "0:1500"}).out);
        expectCount(traffic.softirqs());
        const QJsonObject figures = report(path(), {"-E", "0"});
        EXPECT_EQ(warningsOf(figures), "");
        const Profile profile(convert(path()).events);
        const CostByStack column = profile.column(softirqColumn);
        EXPECT_EQ(total(column), sumOf(figures, "softirq", "total_ns"));
        const auto uploadNs = static_cast<double>(under(column, "serve;upload;pass"));
        EXPECT_NEAR(uploadNs / (uploadNs + under(column, "serve;heartbeat;pass")), 0.75, 0.1);
        EXPECT_THAT(profile.faults, testing::IsEmpty());
    }
    EXPECT_THAT(perfScript({"-F", "event,period,ip,sym"}), HasSubstr(" heartbeat\n"));
}

TEST_F(LiveBpf, ALongFloodHasFewerStacksThatWeighMore)
{
    const Outcome outcome = script(R"("$@" -- taskset -c 0 $TRAFFIC 0:7000)");
    expectCount(Traffic(path(), outcome.out).softirqs());
    const CostByStack column = Profile(convert(path()).events).column(softirqColumn);
    const auto uploadNs = static_cast<double>(under(column, "serve;upload;pass"));
    EXPECT_NEAR(uploadNs / (uploadNs + under(column, "serve;heartbeat;pass")), 0.75, 0.1);

    // The samples of an event in a part of the recording, and their average period, as perf reads them
    const auto samples = [](const char *event, const char *part) {
        const QString text = QString::fromStdString(perfScript({"-G", "-F", "sw:period,event", "-F", "hw:period,event",
                                                                "-F", "trace:period,event,trace", "--time", part}));
        std::pair<double, double> found;
        for (auto lines = QRegularExpression(QString("(\\d+) +") + event).globalMatch(text); lines.hasNext();
             found.first++)
            found.second += lines.next().captured(1).toDouble();
        return std::pair{found.first, found.second / found.first};
    };
    // The 950 draws a second have halved after 2 and 4 s, and the clock after 4 s.
    EXPECT_NEAR(samples("\\w+:softirq: flags=1", "85%-100%").first, 0.15 * 7 * 950 / 4, 80);
    EXPECT_NEAR(samples("(cpu-clock|cycles)", "85%-100%").second / samples("(cpu-clock|cycles)", "10%-25%").second, 2,
                0.1);
}

TEST_F(LiveBpf, EverySpikeIsAmongTheSlowestAndUnderItsOwnCaller)
{
    const QList<QByteArray> calls = record({"--", TIMED, "spikes", "500000"}).out.trimmed().split('\n');
    ASSERT_EQ(calls.size(), 10);
    expectCount(500010);
    // Stalls of the machine are slow too.
    const QJsonArray slowest = report(path(), {"--slowest", "200", "--kind", "softirq"})["slowest"].toArray();
    uint64_t spikesNs = 0;
    for (const QByteArray &call : calls) {
        const uint64_t start = call.split(' ').at(0).toULongLong();
        uint64_t longestNs = 0;
        for (const QJsonValue interval : slowest) {
            if (interval["name"] == "NET_RX" &&
                figure(interval.toObject(), "start_ns") - start < call.split(' ').at(1).toULongLong())
                longestNs = std::max(longestNs, figure(interval.toObject(), "ns"));
        }
        EXPECT_GT(longestNs, 100000U);
        spikesNs += longestNs;
    }
    EXPECT_GE(under(byStack(Profile(convert(path()).events).interruptWaits), "send_slow"), spikesNs);
}

TEST_F(LiveBpf, TheRecorderDozesBesideAnIdleTargetAndWakesForWhatItBegins)
{
    const Outcome outcome = script(R"sh(
        wakes() { awk '/^voluntary/ { n = $2 } END { print n }' /proc/$recorder/status; }
        mkfifo "$FILE.gate"; exec 3<>"$FILE.gate"; rm "$FILE.gate"
        "$@" -- bash -c 'read -ru 3; exec "$0" threads 10000' ')sh" MANY R"sh(' & recorder=$!
        started; sleep 0.3; before=$(wakes); sleep 2; echo $(($(wakes) - before))
        echo >&3; wait)sh");
    EXPECT_LT(outcome.out.toInt(), 60) << "a drain every 16 ms would make 125";
    EXPECT_GT(outcome.out.toInt(), 0) << outcome.err;
    EXPECT_EQ(warningsOf(report(path())), "");
    expectCount(10000);
}

TEST_F(LiveBpf, AKeptDumpEndsWithItsStack)
{
    // The environment lies above the stack, and would fill each dump.
    const QString variable = "FILLER=" + QString(20000, 'x');
    ASSERT_EQ(record({"--keep-stack-dumps", "--", "env", variable, MANY, "stacks", "20000"}).status, 0);
    std::vector<int> sizes;
    auto dumps = QRegularExpression("ustack: size ([1-9]\\d*)").globalMatch(QString::fromStdString(perfScript({"-D"})));
    while (dumps.hasNext())
        sizes.push_back(dumps.next().captured(1).toInt());
    ASSERT_GT(sizes.size(), 50U);
    std::sort(sizes.begin(), sizes.end());
    // 21 frames of at most 64 bytes, and libc's.
    EXPECT_LT(sizes[sizes.size() / 2], 2500);

    const CostByStack column = Profile(convert(path()).events).column(softirqColumn);
    EXPECT_GT(under(column, "send_one"), 0U);
    for (const auto &[stack, ns] : column)
        EXPECT_TRUE(stack.find("send_one") == std::string::npos || stack.rfind("_start;", 0) == 0) << stack;
}

TEST_F(LiveBpf, WaitsAreSplitAsTheSchedulerCountsThem)
{
    const QList<QByteArray> truth = record({"--", TIMED, "waits", "400"}).out.trimmed().split(' ');
    ASSERT_EQ(truth.size(), 4);
    const QJsonObject thread = report(path(), {"--tid", truth[0]}).value("threads")[0].toObject();
    const double wallNs = thread["wall_ns"].toDouble();
    EXPECT_LT(figure(thread, "unknown_ns"), 0.01 * wallNs);
    EXPECT_NEAR(figure(thread, "sleep_ns"), truth[3].toDouble(), 0.05 * wallNs);
    EXPECT_GE(under(byStack(Profile(convert(path()).events).schedulerWaits), "spin_and_nap;nap"),
              truth[3].toULongLong());
    if (truth[2] == "0")
        GTEST_SKIP() << "this kernel has no schedstat";
    EXPECT_NEAR(figure(thread, "run_queue_ns"), truth[2].toDouble(), 0.05 * wallNs);
}

TEST_F(LiveBpf, AttachingFindsSleepersAndOldAndNewChildrenButNoStranger)
{
    const Outcome outcome = script(R"(
        cd "${FILE%/*}"; mkfifo go; cp "$TRAFFIC" stranger
        env -i sh -c "sleep 5 & (read _ <go; '$RELAY' ratio 500 >/dev/null); kill \$!" & target=$!
        sleep 0.2
        "$@" -p $target & recorder=$!
        started; env -i ./stranger 0:200 >/dev/null; echo >go
        wait $recorder)");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expectCount(2000);
    const std::string text = perfScript({"--show-task-events", "--show-mmap-events", "-F", "comm,ip,sym,dso"});
    EXPECT_THAT(text, HasSubstr("sleep"));
    EXPECT_THAT(text, Not(HasSubstr("stranger")));
    EXPECT_THAT(text, Not(HasSubstr(" serve (")));
}

TEST_F(LiveBpf, ACgroupIsRecordedWithThoseBelowItAndWhoeverJoins)
{
    const Outcome outcome = script(R"(
        top=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)/softirq-test-$$
        mkdir -p "$top/below" || exit 77
        trap 'rmdir "$top/below" "$top"' EXIT
        "$@" -G "softirq-test-$$" & recorder=$!
        started; env -i "$TRAFFIC" 0:100 >/dev/null
        env -i sh -c "echo 0 >'$top/below/cgroup.procs'; exec '$RELAY' ratio 500" >/dev/null
        kill -INT $recorder; wait $recorder)");
    if (outcome.status == cannotRun)
        GTEST_SKIP() << "no cgroup can be made: " << outcome.err;
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expectCount(2000);
    EXPECT_THAT(perfScript({"--show-task-events", "--show-mmap-events"}), Not(HasSubstr("traffic")));
}

TEST_F(LiveBpf, InsideAContainerThreadsHaveItsIdsAndItsClock)
{
    const Outcome outcome = script(R"(unshare --pid --fork --mount-proc --time --monotonic 5000 true || exit 77
        unshare --pid --fork --mount-proc --time --monotonic 5000 "$@" -- "$RELAY" ratio 50000)");
    if (outcome.status == cannotRun)
        GTEST_SKIP() << "no namespace can be made: " << outcome.err;
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expectCount(200000);
    const QJsonObject figures = report(path(), {"--by", "caller"});
    EXPECT_LT(figure(figures["threads"][0].toObject(), "tid"), 10U);
    EXPECT_LT(figure(figures, "end_ns") - figure(figures, "start_ns"), 60e9);
    // Stacks are drawn, so only a run this long puts the callers in order.
    EXPECT_EQ(rowNamed(figures, "NET_RX")["caller"].toString().toStdString(), "upload");
}

TEST_F(LiveBpf, AThreadThatIsNotThereLeavesTheEarlierFile)
{
    writeFile("bpf.data", "earlier");
    const Outcome outcome = record({"-t", "4194303"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("No such thread"));
    EXPECT_EQ(readFile(path()), "earlier");
}

TEST_F(LiveBpf, AfterSigkillAllButTheLastSecondIsThere)
{
    const Outcome outcome = script(R"(
        env -i "$TRAFFIC" 1000:4000 >/dev/null & target=$!
        "$@" -p $target & recorder=$!
        started; sleep 2; kill -KILL $recorder $target; wait; rm -r "$FILE".unfinished-1)");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const QJsonObject figures = report(path());
    EXPECT_THAT(warningsOf(figures), HasSubstr("not finished"));
    EXPECT_GT(figure(figures, "end_ns") - figure(figures, "start_ns"), 1e9);
    EXPECT_GT(figure(rowNamed(figures, "NET_RX"), "count"), 1000U);
}

TEST_F(LiveBpf, AFileThatCannotGrowStaysWhole)
{
    const Outcome outcome = script(R"(ulimit -f 150; "$@" -- "$TRAFFIC" 0:2500)");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("what was saved can be read"));
    EXPECT_GT(figure(rowNamed(report(path()), "NET_RX"), "count"), 0U);
    EXPECT_THAT(perfScript({"-F", "event,ip,sym"}), HasSubstr(" upload\n"));
}

TEST_F(LiveBpf, WhatAStoppedRecorderMissesIsCounted)
{
    const Outcome outcome = script(R"("$@" -- sh -c "kill -STOP \$PPID; '$TRAFFIC' -t 1 0:1500; kill -CONT \$PPID")");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Traffic traffic(path(), outcome.out);
    // Each thread takes at least four entries, and each CPU's log holds 8,192.
    if (4 * traffic.requests < 8192.0 * static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)))
        GTEST_SKIP() << "too few threads were made to fill the logs";
    const QJsonObject figures = report(path());
    EXPECT_GT(figure(figures["quality"].toObject(), "lost_records"), 0U);
    EXPECT_TRUE(rowNamed(figures, "NET_RX")["lower_bound"].toBool());
}

TEST_F(LiveBpf, TwoCapabilitiesAreEnoughAndWithoutThemPerfTakesOver)
{
    const QString dropAllBut = "setpriv --securebits +noroot --inh-caps -all,%1 --ambient-caps -all,%1 ";
    if (script(dropAllBut.arg("+bpf,+perfmon") + "true").status)
        GTEST_SKIP() << "setpriv cannot drop capabilities here";
    const Outcome outcome = script(dropAllBut.arg("+bpf,+perfmon") + R"("$@" -- "$RELAY" ratio 500)");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expectCount(2000);

    // perf mounts tracefs, which only root may do.
    SKIP_WITHOUT_TRACING();
    const Outcome fallback =
        script(dropAllBut.arg("+perfmon,+ipc_lock,+syslog") + R"("$@" --backend auto -- "$RELAY" ratio 500)");
    EXPECT_THAT(fallback.err,
                HasSubstr("Recording with perf: No permission to load BPF. Run as root, or with CAP_BPF"));
    ASSERT_EQ(fallback.status, 0) << fallback.err;
    EXPECT_EQ(report(path())["source"], "perf");
}
