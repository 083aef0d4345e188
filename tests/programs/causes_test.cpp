// Waits and processes that look like something else, and recordings that end badly.
#include "programs/livebpf.h"
#include "programs/tools.h"

#include <QDateTime>
#include <QJsonArray>

using testing::HasSubstr;

namespace
{

using LiveCauses = LiveBpf;
using LiveEnds = LiveBpf;

QJsonObject named(const QJsonValue &list, const QString &comm)
{
    for (const QJsonValue item : list.toArray()) {
        if (item["comm"] == comm)
            return item.toObject();
    }
    return {};
}

} // namespace

TEST_F(LiveCauses, AWaitInIoUringIsIoOnlyForADisk)
{
    const Outcome socket = record({"--", LIBRARY_DIR "/uring", "socket", "30"});
    if (socket.status == cannotRun)
        GTEST_SKIP() << socket.err;
    ASSERT_EQ(socket.status, 0) << socket.err;
    QJsonObject thread = named(report(path())["threads"], "uring");
    EXPECT_GE(figure(thread, "sleep_ns"), 0.95 * 30 * 10e6);
    EXPECT_LT(figure(thread, "io_wait_ns"), 0.1 * socket.out.trimmed().toDouble());

    const Outcome disk = record({"--", LIBRARY_DIR "/uring", LIBRARY_DIR "/uring.block", "2000"});
    if (disk.status == cannotRun)
        GTEST_SKIP() << disk.err;
    ASSERT_EQ(disk.status, 0) << disk.err;
    thread = named(report(path())["threads"], "uring");
    EXPECT_GT(figure(thread, "io_wait_ns") + figure(thread, "run_queue_ns"), 0.8 * disk.out.trimmed().toDouble());
    EXPECT_LT(figure(thread, "sleep_ns"), 0.2 * disk.out.trimmed().toDouble());
}

TEST_F(LiveCauses, TheWaitOfAChildThatSavesIsNotItsServers)
{
    SKIP_WITHOUT_TOOLS("redis-server", "redis-cli");
    // The first child is there before the recording. Each waits for half of its time behind the spinner.
    const Outcome outcome = script(R"(
        cd "${FILE%/*}"
        env -i taskset -c 0 redis-server --port 0 --unixsocket redis --save '' --enable-debug-command yes \
            --logfile /dev/null & server=$!
        ask() { redis-cli -s redis "$@"; }
        await_child() { while [[ $(ask info persistence) == *rdb_bgsave_in_progress:1* ]]; do sleep 0.1; done; }
        until ask ping; do sleep 0.05; done 2>/dev/null
        ask debug populate 1000000
        env -i taskset -c 0 "$TIMED" spin 60000 & spinner=$!
        ask bgsave
        "$@" -p $server & recorder=$!
        started; await_child; ask bgsave; await_child
        kill -INT $recorder; kill $server $spinner; wait $recorder)");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const QJsonObject figures = report(path());
    EXPECT_EQ(named(figures["pools"], "redis-server")["threads"], 1);
    EXPECT_TRUE(named(figures["findings"], "redis-server").isEmpty());
    const QJsonObject children = named(figures["pools"], "redis-server (forked)");
    EXPECT_GT(figure(children, "run_queue_ns"), figure(children, "running_ns") / 2);
    EXPECT_FALSE(named(figures["waits"], "redis-server (forked)").isEmpty());
}

// Some kernels leave a few switches unreported. A fast clock makes an interrupt the first to see the thread again.
TEST_F(LiveCauses, NoTimeIsUnknownAfterAnUnreportedSwitch)
{
    ASSERT_EQ(script(R"("$@" -F 10000 -- sh -c "'$TIMED' spin 2000 & '$TIMED' spin 2000 & '$TIMED' naps 1 2000; wait")")
                  .status,
              0);
    const QJsonArray threads = report(path(), {"--slowest", "0"})["threads"].toArray();
    ASSERT_EQ(threads.size(), 5);
    for (const QJsonValue thread : threads)
        EXPECT_EQ(thread["unknown_ns"], 0);
}

TEST_F(LiveCauses, ATimeOfDayIsRightOrAbsentInATimeNamespace)
{
    SKIP_WITHOUT_TRACING();
    if (run({"unshare", "--time", "true"}).status)
        GTEST_SKIP() << "no time namespace can be made";
    const auto timeOfDay = [](const QString &recorder) {
        const Outcome outcome = script("unshare --time --monotonic 864000 " + recorder + R"( -- "$RELAY" ratio 200)");
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return report(path()).value("slowest")[0]["wall_time"];
    };
    for (const QString backend : {"bpf", "perf"}) {
        const QDateTime time = QDateTime::fromString(timeOfDay(R"("$@" --backend )" + backend).toString(), Qt::ISODate);
        ASSERT_TRUE(time.isValid()) << backend.toStdString();
        EXPECT_LT(qAbs(time.secsTo(QDateTime::currentDateTime())), 60) << backend.toStdString();
    }
    EXPECT_TRUE(
        timeOfDay("env -i " + testedPerf() +
                  R"( record --no-buildid-cache -k CLOCK_MONOTONIC -e irq:softirq_entry,irq:softirq_exit -o "$FILE")")
            .isNull());
}

TEST_F(LiveEnds, RecordEndsWithItsTargetsAlthoughTheirEndsWereLost)
{
    // `top` is given one interval, which would take an hour.
    for (const QString recorder : {R"("$@")", R"("${@:1:4}" top --format json -d 3600)"}) {
        const Outcome outcome = script(R"sh(
            cd "${FILE%/*}"; rm -f go; mkfifo go
            env -i sh -c "read _ <go; '$TRAFFIC' -t 1 20000:1500" >/dev/null & target=$!
            )sh" + recorder + R"sh( -p $target >top.json & recorder=$!
            # It has begun once it lets others have a CPU.
            until [[ $(ps -o nice= $recorder) -lt 0 || -s $FILE ]]; do sleep 0.05; done; sleep 0.5
            kill -STOP $recorder; echo >go; wait $target; sleep 1; kill -CONT $recorder
            timeout 20 tail --pid $recorder -f /dev/null || { kill $recorder; exit 1; })sh");
        ASSERT_EQ(outcome.status, 0) << recorder.toStdString() << outcome.err;
    }
    const QJsonObject figures = report(path(), {"--slowest", "0"});
    EXPECT_GT(figure(figures["quality"].toObject(), "lost_records"), 0U);
    EXPECT_THAT(warningsOf(figures), HasSubstr("more of a CPU"));
    // The shell was there until a second before the end, at the latest.
    EXPECT_LT(figure(named(figures["threads"], "sh"), "wall_ns") + 0.9e9,
              figure(figures, "end_ns") - figure(figures, "start_ns"));
}

TEST_F(LiveEnds, AfterSigkillAThreadThatNeverWokeIsListed)
{
    const Outcome outcome = script(R"(
        env -i sleep 30 & sleeper=$!
        env -i "$TIMED" naps 3 30000 & napper=$!
        sleep 0.2
        "$@" -p $sleeper,$napper & recorder=$!
        started; sleep 1; kill -KILL $recorder $sleeper $napper; wait; rm -r "$FILE".unfinished-1)");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const QJsonObject figures = report(path());
    ASSERT_EQ(figures["threads"].toArray().size(), 5);
    for (const QJsonValue thread : figures["threads"].toArray())
        EXPECT_EQ(figure(thread.toObject(), "wall_ns"), figure(figures, "end_ns") - figure(figures, "start_ns"));
}
