// Who is to blame for a wait, against the workloads' own clocks and schedstat.
#include "programs/livebpf.h"
#include "programs/tools.h"
#include "support/wire.h"

#include <QJsonArray>
#include <QJsonDocument>

#include <linux/magic.h>
#include <sys/vfs.h>

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

namespace
{

// Values by their paths, such as "by.comm". A list matches if it has the value.
using Pattern = std::vector<std::pair<QString, QJsonValue>>;

bool matches(const QJsonValue &row, const Pattern &pattern)
{
    return std::all_of(pattern.begin(), pattern.end(), [&row](const auto &wanted) {
        QJsonValue value = row;
        for (const QString &key : wanted.first.split('.'))
            value = value[key];
        return value.isArray() ? value.toArray().contains(wanted.second) : value == wanted.second;
    });
}

double totalOf(const QJsonValue &rows, const Pattern &pattern, const char *key = "total_ns")
{
    double sum = 0;
    for (const QJsonValue row : rows.toArray())
        sum += matches(row, pattern) ? row[key].toDouble() : 0;
    return sum;
}

QJsonObject firstOf(const QJsonValue &rows, const Pattern &pattern)
{
    for (const QJsonValue row : rows.toArray()) {
        if (matches(row, pattern))
            return row.toObject();
    }
    ADD_FAILURE() << "no such row in "
                  << QJsonDocument(rows.toArray()).toJson(QJsonDocument::Compact).left(3000).data();
    return {};
}

std::string textOf(const QJsonValue &value)
{
    return value.toString().toStdString();
}

const QJsonValue null;

class LiveBlame : public LiveBpf
{
protected:
    // The script has its own PID namespace, so that the file names none of the machine's other tasks. "$@" is the
    // recorder, and stage.bash has the functions.
    static Outcome staged(const QString &text, const QStringList &recorder = command())
    {
        const QString variables = "HOLDUP='" LIBRARY_DIR "/holdup' DIR='" + scratchPath("") + "'\n";
        const QString stage = "source '" + sourcePath("tests/workload/holdup/stage.bash") + "'\n";
        return shell(R"(unshare --pid --fork --mount-proc true || exit 77
                        exec unshare --pid --fork --mount-proc --kill-child bash -ec "$1" bash "${@:2}")",
                     QStringList{variables + stage + text} + recorder);
    }

    // Takes the JSON objects that the script prints for the truth. False if it did not run.
    bool play(const QString &text)
    {
        const Outcome outcome = staged(text);
        if (!hasRun(outcome))
            return false;
        m_truth = {};
        for (const QByteArray &line : outcome.out.split('\n')) {
            const QJsonObject object = QJsonDocument::fromJson(line).object();
            for (const QString &key : object.keys())
                m_truth[key] = object[key];
        }
        m_figures = report(path(), {"-E", "0"});
        return true;
    }

    static bool hasRun(const Outcome &outcome)
    {
        if (outcome.status == cannotRun)
            [&] { GTEST_SKIP() << "this machine lacks a namespace, a cgroup or a right: " << outcome.err; }();
        else
            EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome.status == 0;
    }

    double truth(const char *key) const { return static_cast<double>(figure(m_truth, key)); }
    QString trueCgroup() const { return m_truth["cgroup"].toString(); }
    QJsonValue listed(const char *key) const { return m_figures[key]; }
    double blame(const Pattern &pattern) const { return totalOf(listed("blame"), pattern); }
    double waits(const Pattern &pattern) const { return totalOf(listed("waits"), pattern); }

    double timeOf(const char *comm, const char *key) const
    {
        return static_cast<double>(figure(firstOf(listed("threads"), {{"comm", comm}}), key));
    }

    static std::string wallStacks()
    {
        return mustRun({programPath("hotspot-softirq"), "report", "--format", "folded", "--wall", path()}).data();
    }

    void expectHogsToShareTheWait() const
    {
        const auto behind = [this](const char *hog) {
            return blame({{"reason", "run_queue"}, {"comm", "victim"}, {"by.comm", hog}});
        };
        EXPECT_NEAR(behind("heavy"), truth("heavy_ns"), 0.1 * truth("heavy_ns"));
        EXPECT_NEAR(behind("light"), truth("light_ns"), 0.1 * truth("light_ns"));
        const double ratio = truth("heavy_ns") / truth("light_ns");
        EXPECT_NEAR(behind("heavy") / behind("light"), ratio, 0.1 * ratio);
        // The scheduler reads its clock a little earlier in each switch.
        EXPECT_LE(blame({{"reason", "run_queue"}, {"comm", "victim"}}), 1.01 * truth("queued_ns"));
    }

    void expectLocksToBlockAndConditionsNot(double tolerance) const
    {
        const double lockedNs = truth("mutex_ns") + truth("rwlock_ns");
        EXPECT_NEAR(timeOf("waiter", "mutex_ns"), lockedNs, tolerance * lockedNs);
        EXPECT_NEAR(timeOf("waiter", "blocked_ns"), lockedNs, tolerance * lockedNs);
        EXPECT_NEAR(timeOf("waiter", "idle_ns"), truth("condition_ns"), tolerance * truth("condition_ns"));
        EXPECT_EQ(timeOf("waiter", "blocked_ns") + timeOf("waiter", "idle_ns"), timeOf("waiter", "sleep_ns"));
        EXPECT_LE(timeOf("waiter", "mutex_ns"), timeOf("waiter", "blocked_ns"));
    }

    void expectHoldersToShareTheWait(const QString &arguments)
    {
        SCOPED_TRACE(arguments.toStdString());
        if (!play(R"("$@" -- "$HOLDUP" holders )" + arguments))
            return;
        const auto heldBy = [this](const char *function) {
            return blame(
                {{"reason", "mutex"}, {"comm", "contender"}, {"by.comm", "contender"}, {"by.stack", function}});
        };
        const double ratio = truth("long_ns") / truth("short_ns");
        EXPECT_NEAR(heldBy("hold_long") / heldBy("hold_short"), ratio, 0.2 * ratio);
        // Threads also wait while the mutex passes from one holder to the next.
        const double blamedNs = heldBy("hold_long") + heldBy("hold_short");
        EXPECT_GT(blamedNs, 0.8 * (truth("long_ns") + truth("short_ns")));
        EXPECT_LT(blamedNs, truth("waited_ns"));
    }

private:
    QJsonObject m_truth;
    QJsonObject m_figures;
};

void expectTheDeadlocksStacks(const QJsonObject &figures)
{
    // The recording of each thread may begin a little after the first.
    const double mostNs = 0.9 * (figures["end_ns"].toDouble() - figures["start_ns"].toDouble());
    for (const QString comm : {"forwards", "backwards"}) {
        const Pattern stuck{{"comm", comm}, {"stack", "lock_" + comm}, {"blocked", true}, {"mutex", true}};
        EXPECT_GT(totalOf(figures["waits"], stuck), mostNs) << comm.toStdString();
        EXPECT_GT(totalOf(figures["threads"], {{"comm", comm}}, "mutex_ns"), mostNs) << comm.toStdString();
    }
    EXPECT_GT(totalOf(figures["waits"], {{"comm", "idler"}, {"stack", "stay_idle"}, {"blocked", false}}), mostNs);
    EXPECT_GT(totalOf(figures["threads"], {{"comm", "idler"}}, "idle_ns"), mostNs);
}

} // namespace

TEST_F(LiveBlame, HogsShareAWaitByNameIdAndCgroupAndNothingElseOfThemIsWritten)
{
    if (!play(R"(
        make_cgroup; echo "{\"cgroup\": \"$cgroup_path\"}"
        cp "$HOLDUP" "$DIR/secret-program"
        start "$DIR/secret-program" hog heavy 0secret-argument; heavy=$task
        echo $heavy >"$cgroup/cgroup.procs"
        start "$DIR/secret-program" hog light 5secret-argument
        "$@" -- "$HOLDUP" behind $heavy $task 1500)"))
        return;
    expectHogsToShareTheWait();

    const double pid = truth("heavy_pid");
    const Pattern known{{"by.comm", "heavy"}, {"by.pid", pid}, {"by.tid", pid}, {"by.cgroup", trueCgroup()}};
    EXPECT_EQ(blame(known), blame({{"by.comm", "heavy"}}));
    for (const char *hog : {"heavy", "light"})
        EXPECT_EQ(blame({{"by.comm", hog}, {"by.stack", null}}), blame({{"by.comm", hog}}));
    const QByteArray bytes = allBytesOf(path());
    EXPECT_TRUE(bytes.contains("heavy"));
    for (const char *secret : {"secret-program", "secret-argument", "spin_for_good"})
        EXPECT_FALSE(bytes.contains(secret)) << secret;

    const QJsonObject finding = firstOf(listed("findings"), {{"cause", "run_queue"}, {"comm", "victim"}});
    EXPECT_TRUE(matches(finding, known));
    const QString lastPart = trueCgroup().section('/', -1);
    EXPECT_THAT(textOf(finding["text"]),
                HasSubstr(QString("behind heavy (pid %1, %2)").arg(pid).arg(lastPart).toStdString()));
    EXPECT_THAT(wallStacks(), ContainsRegex(";compete;[^\n]*\\[wait] run queue;\\[behind] heavy [0-9]"));
}

TEST_F(LiveBlame, HogsShareAWaitThatMovesBetweenCpus)
{
    if (!play(R"(start "$HOLDUP" hog heavy 0; heavy=$task; start "$HOLDUP" hog light 5
                 "$@" -- "$HOLDUP" moved $heavy $task 2000)"))
        return;
    EXPECT_GT(truth("moves"), 50);
    expectHogsToShareTheWait();
}

TEST_F(LiveBlame, AHogOutsideThePidNamespaceHasNoName)
{
    if (!play(R"(start "$HOLDUP" hog stranger 0
                 unshare --pid --fork --mount-proc "$@" -- "$HOLDUP" victim victim 400)"))
        return;
    const Pattern outside{{"comm", "victim"},  {"by.comm", "(outside)"}, {"by.pid", null},  {"by.tid", null},
                          {"by.cgroup", null}, {"by.name", null},        {"by.stack", null}};
    EXPECT_NEAR(blame(outside), truth("queued_ns"), 0.1 * truth("queued_ns"));
    EXPECT_FALSE(allBytesOf(path()).contains("stranger"));
}

TEST_F(LiveBlame, AThreadThatNeverGetsTheCpuBlamesItsHog)
{
    // By their weights, one turn of the starved thread is worth several seconds of the hog.
    if (!play(R"(start "$HOLDUP" starved; starved=$task; start "$HOLDUP" hog heavy -10
                 "$@" -p $starved -- sleep 0.3)"))
        return;
    EXPECT_GT(timeOf("starved", "run_queue_ns"), 0.9 * 300e6);
    EXPECT_GT(blame({{"reason", "run_queue"}, {"comm", "starved"}, {"by.comm", "heavy"}}), 0.9 * 300e6);
    EXPECT_LE(blame({{"comm", "starved"}}), timeOf("starved", "wall_ns"));
    EXPECT_GT(waits({{"reason", "run_queue"}, {"stack", "spin_for_good"}}), 0.9 * 300e6);
}

TEST_F(LiveBlame, AQuotaBlamesItsCgroupAndNotTheNeighbourThatRanMeanwhile)
{
    if (!play(R"SH(
        make_cgroup cpu
        if [[ -e $cgroup/cpu.max ]]; then echo 10000 100000 >"$cgroup/cpu.max"
        else echo 10000 >"$cgroup/cpu.cfs_quota_us" || exit 77; fi
        start "$HOLDUP" hog neighbour 0
        "$@" -- sh -c 'echo 0 >"$0/cgroup.procs"; exec "$1" victim victim 1500' "$cgroup" "$HOLDUP"
        ns=$(sed -n 's/^throttled_time //p; s/^throttled_usec \(.*\)/\1000/p' "$cgroup/cpu.stat")
        echo "{\"cgroup\": \"$cgroup_path\", \"throttled_ns\": $ns}")SH"))
        return;
    const double throttledNs = truth("throttled_ns");
    const Pattern quota{
        {"comm", "victim"}, {"by.name", "CPU quota"}, {"by.cgroup", trueCgroup()}, {"by.comm", null}, {"by.pid", null}};
    EXPECT_NEAR(blame(quota), throttledNs, 0.1 * throttledNs);
    // The victim does wait for its neighbour while it has some quota left.
    const double otherNs = truth("wall_ns") - truth("running_ns") - throttledNs;
    EXPECT_LT(blame({{"comm", "victim"}, {"by.comm", "neighbour"}}), otherNs + 0.1 * throttledNs);
    EXPECT_THAT(textOf(firstOf(listed("findings"), {{"cause", "quota"}})["text"]),
                testing::AllOf(HasSubstr(trueCgroup().toStdString()), Not(HasSubstr("neighbour"))));
}

TEST_F(LiveBlame, LocksBlockAndAConditionIsIdle)
{
    if (!play(R"("$@" -- "$HOLDUP" locks 5000 400)"))
        return;
    expectLocksToBlockAndConditionsNot(0.05);
    for (const auto &[function, key, isLock] : {std::tuple{"wait_for_mutex", "mutex_ns", true},
                                                {"wait_for_rwlock", "rwlock_ns", true},
                                                {"wait_for_work", "condition_ns", false}}) {
        EXPECT_NEAR(waits({{"stack", function}, {"call", "futex"}, {"blocked", isLock}, {"mutex", isLock}}), truth(key),
                    0.05 * truth(key));
    }
    const QJsonObject slowest = firstOf(listed("slowest"), {{"kind", "wait"}, {"name", "mutex"}});
    EXPECT_TRUE(matches(slowest, {{"comm", "waiter"}, {"stack", "wait_in_turn"}, {"by.comm", "keeper"}}));

    // These are too many for a stack each, and so are scaled.
    if (play(R"("$@" -- "$HOLDUP" locks 20 1500)"))
        expectLocksToBlockAndConditionsNot(0.15);
}

TEST_F(LiveBlame, MuslsLocksBlockAndItsConditionIsIdle)
{
    SKIP_WITHOUT_TOOLS("musl-gcc");
    const Outcome built = shell(R"(musl-gcc -static -O1 -g -D_GNU_SOURCE "$1"/*.c -o "$2")",
                                {sourcePath("tests/workload/holdup"), scratchPath("musl")});
    ASSERT_EQ(built.status, 0) << built.err;
    if (play(R"("$@" -- "$DIR/musl" locks 5000 400)"))
        expectLocksToBlockAndConditionsNot(0.05);
    if (play(R"("$@" -- "$DIR/musl" locks 20 1500)"))
        expectLocksToBlockAndConditionsNot(0.15);
}

TEST_F(LiveBlame, TheLocksOfCxxBlockAndItsConditionIsIdle)
{
    if (play("\"$@\" -- '" LIBRARY_DIR "/stdlocks' locks 5000 400"))
        expectLocksToBlockAndConditionsNot(0.05);
}

TEST_F(LiveBlame, EachSleepHasItsCallAndOnlyAStopIsBlocked)
{
    if (!play(R"("$@" -- "$HOLDUP" calls 60)"))
        return;
    for (const QByteArray call : {"poll", "socket", "pipe", "timer", "child", "stopped"}) {
        const Pattern pattern{{"comm", "caller"},
                              {"stack", "in_" + QString(call)},
                              {"call", QString(call)},
                              {"blocked", call == "stopped"},
                              {"mutex", false}};
        EXPECT_NEAR(waits(pattern), truth(call), 0.1 * truth(call)) << call.data();
    }
    EXPECT_NEAR(timeOf("caller", "blocked_ns"), truth("stopped"), 0.1 * truth("stopped"));
    EXPECT_EQ(waits({{"reason", "run_queue"}, {"call", null}}), waits({{"reason", "run_queue"}}));
}

TEST_F(LiveBlame, LongHoldsOfAMutexShareItsWaiting)
{
    expectHoldersToShareTheWait("2 1000 1000");
    expectHoldersToShareTheWait("8 1000 1000");
    if (IsSkipped())
        return;
    const QJsonObject finding = firstOf(listed("findings"), {{"cause", "mutex"}, {"comm", "contender"}});
    EXPECT_TRUE(matches(finding, {{"by.stack", "hold_long"}}));
    // hold() is the one that unlocks.
    EXPECT_THAT(textOf(finding["text"]), ContainsRegex("\\bhold(_long)?\\b"));
    EXPECT_THAT(wallStacks(), ContainsRegex("\\[wait] mutex;\\[held by] contender;[^\n]*take_turns;hold_long;"));
}

// These run longer, because their stacks are drawn.
TEST_F(LiveBlame, ShortHoldsOfAMutexShareItsWaiting)
{
    expectHoldersToShareTheWait("2 25 2500");
    expectHoldersToShareTheWait("8 25 2500");
}

TEST_F(LiveBlame, AWaitThatExpiresBlamesTheTimerAndNotTheTaskThatItLandedOn)
{
    if (!play(R"(start "$HOLDUP" hog heavy 0; "$@" -- "$HOLDUP" expire 30)"))
        return;
    EXPECT_NEAR(timeOf("impatient", "mutex_ns"), truth("mutex_ns"), 0.05 * truth("mutex_ns"));
    const Pattern timer{
        {"comm", "impatient"}, {"by.name", "timer"}, {"by.comm", null}, {"by.pid", null}, {"by.stack", null}};
    EXPECT_NEAR(blame(timer), truth("mutex_ns"), 0.05 * truth("mutex_ns"));
    for (const char *reason : {"mutex", "wakeup"})
        EXPECT_EQ(blame({{"reason", reason}, {"by.comm", "heavy"}}), 0) << reason;
}

TEST_F(LiveBlame, ASleepWithinARequestIsBlockedAndHasItsWaker)
{
    if (!play(R"("$@" -- "$HOLDUP" requests 10 20)"))
        return;
    const double blockedNs = truth("row_ns") + truth("result_ns") + truth("alarm_ns");
    EXPECT_NEAR(timeOf("server", "blocked_ns"), blockedNs, 0.05 * blockedNs);
    EXPECT_NEAR(timeOf("server", "idle_ns"), truth("idle_ns"), 0.05 * truth("idle_ns"));
    EXPECT_EQ(timeOf("server", "mutex_ns"), 0);
    for (const auto &[function, key] : {std::pair{"free_row", "row_ns"}, {"send_result", "result_ns"}}) {
        EXPECT_NEAR(blame({{"reason", "wakeup"}, {"comm", "server"}, {"by.comm", "backend"}, {"by.stack", function}}),
                    truth(key), 0.05 * truth(key));
    }
    EXPECT_NEAR(blame({{"comm", "server"}, {"by.name", "timer"}}), truth("alarm_ns"), 0.05 * truth("alarm_ns"));
    EXPECT_NEAR(timeOf("sink", "idle_ns"), truth("sink_ns"), 0.05 * truth("sink_ns"));
    // Its replies come on a connection that it opened itself.
    EXPECT_LT(timeOf("client", "blocked_ns"), 0.05 * blockedNs);

    const Pattern woken{{"comm", "server"}, {"by.comm", "backend"}};
    // The three sorts of wait are equally long.
    const Pattern timed{{"comm", "server"}, {"by.name", "timer"}};
    for (const QJsonObject &first : {firstOf(listed("slowest"), {{"kind", "wait"}, {"name", "blocked"}}),
                                     firstOf(listed("findings"), {{"cause", "blocked"}})})
        EXPECT_TRUE(matches(first, woken) || matches(first, timed));
    EXPECT_THAT(wallStacks(),
                ContainsRegex(";wait_for_row;[^\n]*\\[wait] blocked;\\[woken by] backend;[^\n]*;free_row;"));

    const Stream stream = convert(path());
    EXPECT_THAT(stream.command, testing::StartsWith("perf data from: hotspot-softirq record --backend bpf"));
    const Profile profile(stream.events);
    EXPECT_THAT(profile.faults, testing::IsEmpty());
    const CostByStack heldUp = profile.column(heldUpColumn);
    const double wokenNs = truth("row_ns") + truth("result_ns");
    EXPECT_NEAR(under(heldUp, "[wait] blocked;[woken by] backend"), wokenNs, 0.05 * wokenNs);
    EXPECT_NEAR(under(heldUp, "free_row"), truth("row_ns"), 0.05 * truth("row_ns"));
    EXPECT_LT(under(heldUp, "poll_in_vain"), 0.5 * truth("row_ns"));
}

TEST_F(LiveBlame, FaultsUnderAMemoryLimitBlameItsCgroupAndNotTheDisk)
{
    struct statfs folder {
    };
    ASSERT_EQ(statfs(LIBRARY_DIR, &folder), 0);
    if (folder.f_type == TMPFS_MAGIC)
        GTEST_SKIP() << "the build folder is not on a disk";
    if (!play(R"SH(
        make_cgroup memory; echo "{\"cgroup\": \"$cgroup_path\"}"
        if [[ -e $cgroup/memory.max ]]; then echo 4M >"$cgroup/memory.max"
        else echo 4M >"$cgroup/memory.limit_in_bytes"; fi
        exec 3<>"$HOLDUP-mapped"; rm "$HOLDUP-mapped"
        dd if=/dev/zero bs=1M count=16 conv=fsync status=none >&3
        "$@" -- sh -c 'echo 0 >"$0/cgroup.procs"; exec "$1" faults /dev/fd/3 700' "$cgroup" "$HOLDUP")SH"))
        return;
    // Reclaim on the CPU comes on top of the sleep.
    EXPECT_GT(timeOf("reader", "memory_ns"), 0.8 * truth("sleep_ns"));
    EXPECT_LT(timeOf("reader", "memory_ns"), truth("wall_ns"));
    EXPECT_GT(waits({{"stack", "read_at_random"}, {"call", "memory"}, {"blocked", true}}), 0.8 * truth("sleep_ns"));

    const QJsonValue finding = firstOf(listed("findings"), {{"cause", "memory"}});
    EXPECT_EQ(textOf(finding["by"]["cgroup"]), trueCgroup().toStdString());
    EXPECT_THAT(textOf(finding["text"]),
                testing::AllOf(HasSubstr(trueCgroup().toStdString()), ContainsRegex("\\b4(\\.[0-9]+)? ?Mi?B")));
    for (const QJsonValue each : listed("findings").toArray())
        EXPECT_THAT(textOf(each["text"]), Not(HasSubstr("faster disk")));
}

TEST_F(LiveBlame, AnEarlierDeadlockAndAnIdleThreadHaveTheirStacks)
{
    if (play(R"(start "$HOLDUP" deadlock; "$@" -p $task -- sleep 0.3)"))
        expectTheDeadlocksStacks(report(path(), {"-E", "0"}));
}

TEST_F(LiveBlame, TopShowsADeadlocksStacksInEachInterval)
{
    const Outcome outcome = staged(R"(start "$HOLDUP" deadlock; "$@" --format json -d 0.2 -n 3 -p $task)",
                                   {"env", "-i", programPath("hotspot-softirq"), "top"});
    if (!hasRun(outcome))
        return;
    const QList<QByteArray> intervals = outcome.out.trimmed().split('\n');
    EXPECT_EQ(intervals.size(), 3);
    for (const QByteArray &interval : intervals)
        expectTheDeadlocksStacks(QJsonDocument::fromJson(interval).object());
}
