// Lock waits: their phases, their nesting, and those that have no end.
#include "core/summary.h"

#include <gmock/gmock.h>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

namespace
{

// Shows that the end event was enabled on CPU 0 before the waits that follow.
const std::string finishedWait = "0 0 9 . contention_begin: 0xf0 (flags=WRITE)\n"
                                 "1 0 9 . contention_end: 0xf0 (ret=0)\n";
const std::string aSecondLater = "\n1000000100 1 8 . sys_getpid()";

const char *const threeWaits = R"(
    100 0 5 . contention_begin: 0xffffffff82000000 (flags=SPIN) @perf_trace_contention_begin,__traceiter_contention_begin,native_queued_spin_lock_slowpath,_raw_spin_lock,futex_q_lock,do_futex %/a
    130 0 5 . contention_end: 0xffffffff82000000 (ret=0) %/a
    200 0 5 . contention_begin: 0xffff888000001000 (flags=SPIN|MUTEX) @trace_contention_begin,__mutex_lock.constprop.0,mutex_lock,pipe_write,vfs_write %/b
    220 0 5 . contention_end: 0xffff888000001000 (ret=0) %/b
    300 1 6 . contention_begin: 0xffffffff82000040 (flags=READ) @rwsem_down_read_slowpath,down_read_killable,download_firmware %/b
    310 1 6 . contention_end: 0xffffffff82000040 (ret=-4) %/b)";

std::vector<std::string> threeWaitsBy(offcpu_grouping grouping, offcpu_name_filter offcpu_query::*filter = nullptr,
                                      const std::vector<const char *> &items = {})
{
    Reading reading;
    reading.query.grouping = grouping;
    reading.variables = {{0xffffffff82000000, "big_lock"}, {0x1000, "a_per_cpu_variable"}};
    if (filter)
        reading.query.*filter = {items.data(), items.size()};
    return Summary::ofShortTrace(threeWaits, reading).table();
}

} // namespace

TEST(Locks, AMutexWaitBegunOnOneCpuAndEndedOnAnother)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)
        110 0 5 . contention_begin: 0xa0 (flags=MUTEX)
        112 0 5 . out
        500 1 5 . in
        503 1 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)
        510 1 5 . contention_end: 0xa0 (ret=0))");
    EXPECT_THAT(statement.table(), ElementsAre("mutex 1 410"));
    EXPECT_EQ(statement.figures("mutex").spin_ns, 10U + 7U);
    EXPECT_EQ(statement.figures("mutex").off_cpu_ns, 10U + 7U);
    EXPECT_THAT(usesOf(statement.budget(5)), ElementsAre(2 + 3, 0, 0, 17, 388, 0, 0));
    EXPECT_THAT(statement.quality(), IsEmpty());
}

TEST(Locks, WithoutSwitchesTheFlagsTellTheSleep)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)
        110 0 5 . contention_begin: 0xa0 (flags=MUTEX)
        500 1 5 . contention_end: 0xa0 (ret=0)
        600 1 5 . sys_getpid())");
    EXPECT_THAT(usesOf(statement.budget(5)), ElementsAre(0, 0, 0, 10, 390, 0, 100));
    EXPECT_FALSE(statement.budget(5).is_known[OFFCPU_USE_RUNNING]);
}

TEST(Locks, AMutexThatYieldsWhileSpinningDoesNotSpinThen)
{
    const std::string begin = "100 0 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)\n";
    const std::string end = "305 1 5 . contention_begin: 0xa0 (flags=MUTEX)\n310 1 5 . contention_end: 0xa0 (ret=0)";
    const offcpu_figures seen = Summary::ofShortTrace(begin + "110 0 5 . out\n300 1 5 . in\n" + end).figures("mutex");
    EXPECT_EQ(seen.total_ns, 210U);
    EXPECT_EQ(seen.spin_ns, 15U);
    EXPECT_EQ(Summary::ofShortTrace(begin + end).figures("mutex").spin_ns, 0U);
}

TEST(Locks, NestAtOneAddressOnPreemptRt)
{
    const Summary statement = Summary::ofShortTrace(R"(
        0 1 6 . out
        100 0 5 . contention_begin: 0xa0 (flags=RT)
        110 0 5 . contention_begin: 0xa0 (flags=SPIN)
        114 0 5 . contention_end: 0xa0 (ret=0)
        120 0 5 . out
        180 0 5 . in
        190 0 5 . contention_end: 0xa0 (ret=0))");
    EXPECT_THAT(statement.table(), ElementsAre("rt-mutex 1 90", "spinlock 1 4"));
    EXPECT_EQ(statement.figures("rt-mutex").spin_ns, 30U);
    EXPECT_THAT(usesOf(statement.budget(5)), ElementsAre(0, 0, 0, 30, 60, 0, 0));
}

TEST(Locks, AnInterruptKeepsItsSpinAndIsTakenOutOfAnother)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . contention_begin: (____ptrval____) (flags=SPIN)
        110 0 5 h local_timer_entry: vector=236
        112 0 5 h contention_begin: (____ptrval____) (flags=SPIN)
        119 0 5 h contention_end: (____ptrval____) (ret=0)
        130 0 5 h local_timer_exit: vector=236
        150 0 5 . contention_end: (____ptrval____) (ret=0)
        150 0 5 . out)");
    EXPECT_THAT(statement.table(), ElementsAre("local_timer 1 20", "spinlock 2 57"));
    EXPECT_EQ(statement.figures("spinlock").off_cpu_ns, 30U);
    EXPECT_THAT(usesOf(statement.budget(5)), ElementsAre(0, 0, 20, 30, 0, 0, 0));
}

TEST(Locks, FinishedWaitsGainNothingFromAQuietTail)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . contention_begin: 0xa0 (flags=SPIN)
        104 0 5 . contention_end: 0xa0 (ret=0)
        200 0 5 . contention_begin: 0xb0 (flags=SPIN|MUTEX)
        210 0 5 . contention_begin: 0xb0 (flags=MUTEX)
        220 0 5 . contention_end: 0xb0 (ret=0))" + aSecondLater);
    EXPECT_THAT(statement.table(), ElementsAre("mutex 1 20", "spinlock 1 4"));
    EXPECT_EQ(statement.figures("mutex").unfinished, 0U);
}

TEST(Locks, AWaitThatIsOpenCountsUpToTheEnd)
{
    for (const auto &[flags, name] : std::map<std::string, std::string>{{"SPIN", "spinlock"}, {"", "semaphore"}}) {
        const std::string begin = "100 0 5 . contention_begin: 0xa0 (flags=" + flags + ')';
        const Summary statement = Summary::ofShortTrace((finishedWait + begin).append(aSecondLater));
        EXPECT_EQ(statement.figures(name).total_ns, 1000000000U);
        EXPECT_EQ(statement.figures(name).unfinished, 1U);
        EXPECT_THAT(statement.messages(), HasSubstr("unfinished"));
    }
}

TEST(Locks, AWaitWhoseEndWasLostNeverCounts)
{
    const std::string spin = finishedWait + "100 0 5 . contention_begin: 0xa0 (flags=SPIN)\n";
    const std::string sleep = finishedWait + "100 0 5 . contention_begin: 0xa0 (flags=READ)\n";
    const std::string otherWait =
        "200 0 5 . contention_begin: 0xb0 (flags=WRITE)\n200 0 5 . contention_end: 0xb0 (ret=0)";
    const std::vector<std::pair<std::string, std::string>> cases = {
        {spin + "CPU:0 [LOST 1 EVENTS]", "lock_lost_inside"},
        {sleep + "CPU:1 [LOST 1 EVENTS]", "lock_lost_inside"},
        {spin + "200 0 5 . out", "lock_missing_end"},
        {spin + "200 0 0 . cpu_idle: state=1", "lock_missing_end"},
        {spin + otherWait, "lock_missing_end"},
        {sleep + otherWait, "lock_missing_end"},
        {sleep + "200 0 5 . exit", "lock_missing_end"},
        {finishedWait + "90 0 5 s softirq_entry: vec=1\n100 0 5 s contention_begin: 0xa0 (flags=SPIN)\n"
                        "200 0 5 s softirq_exit: vec=1",
         "lock_missing_end"},
        // The end event may not have been enabled yet.
        {"100 0 5 . contention_begin: 0xa0 (flags=SPIN)", "lock_missing_end"},
        {"100 0 5 . contention_begin: 0xa0 (flags=READ)\n110 0 5 . out\n120 0 5 . in\n130 0 5 . out",
         "lock_missing_end"},
    };
    for (const auto &[trace, reason] : cases) {
        SCOPED_TRACE(trace);
        const Summary statement = Summary::ofShortTrace(trace + aSecondLater);
        EXPECT_EQ(statement.quality()[reason], 1U);
        for (size_t i = 0; i < statement->group_count; ++i)
            EXPECT_LE(statement->groups[i].total.figures.total_ns, 110U);
    }

    Reading reading;
    reading.lostSamples = 1;
    EXPECT_THAT(Summary::ofShortTrace(spin + aSecondLater, reading).table(), ElementsAre("rwsem:W 1 1"));
}

TEST(Locks, ALostEndDoesNotStretchTheNextWait)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . contention_end: 0xa0 (ret=0)
        200 0 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)
        900 0 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)
        905 0 5 . contention_end: 0xa0 (ret=0))");
    EXPECT_THAT(statement.table(), ElementsAre("mutex 1 5"));
    EXPECT_THAT(statement.quality(), ElementsAre(Pair("lock_missing_begin", 1), Pair("lock_missing_end", 1)));
}

TEST(Locks, TheCallerIsOutsideTheTracingAndLockingCode)
{
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_CALLER),
                ElementsAre("futex_q_lock+0x20 spinlock 1 30", "pipe_write+0x20 mutex 1 20",
                            "download_firmware+0x20 rwsem:R 1 10"));
}

TEST(Locks, GroupByAddressThreadAndCgroup)
{
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_ADDRESS),
                ElementsAre("ffffffff82000000 big_lock spinlock 1 30", "ffff888000001000 mutex 1 20",
                            "ffffffff82000040 big_lock+0x40 rwsem:R 1 10"));
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_THREAD), ElementsAre("5 spinlock 1 30", "5 mutex 1 20", "6 rwsem:R 1 10"));
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_CGROUP), ElementsAre("/a spinlock 1 30", "/b mutex 1 20", "/b rwsem:R 1 10"));
    EXPECT_EQ(Summary::ofShortTrace(threeWaits).figures("rwsem:R").failed, 1U);
}

TEST(Locks, FilterByTypeLockStackAndCgroup)
{
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_NAME, &offcpu_query::lock_types, {"rwsem", "mutex"}),
                ElementsAre("mutex 1 20", "rwsem:R 1 10"));
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_NAME, &offcpu_query::lock_types, {"rwsem:W", "rwlock"}), IsEmpty());
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_NAME, &offcpu_query::locks, {"big_lock"}),
                ElementsAre("spinlock 1 30", "rwsem:R 1 10"));
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_NAME, &offcpu_query::locks, {"ffff888000001000"}), ElementsAre("mutex 1 20"));
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_NAME, &offcpu_query::lock_frames, {"vfs_"}), ElementsAre("mutex 1 20"));
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_STACK, &offcpu_query::lock_frames, {"vfs_"}), ElementsAre("t5 mutex 1 20"));
    EXPECT_THAT(threeWaitsBy(OFFCPU_BY_NAME, &offcpu_query::cgroups, {"a"}), ElementsAre("spinlock 1 30"));
}

TEST(Locks, TheOwnerIsWhoReleasedDuringTheWait)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . contention_begin: 0xa0 (flags=MUTEX)
        150 1 7 . contended_release: 0xb0 @up_read,other
        190 1 6 . contended_release: 0xa0 @__mutex_unlock_slowpath,pipe_release,__fput
        200 0 5 . contention_end: 0xa0 (ret=0)
        300 0 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)
        310 0 5 . contention_end: 0xa0 (ret=0))");
    ASSERT_EQ(statement->owner_count, 1U);
    EXPECT_EQ(statement->owners->thread.tid, 6);
    EXPECT_STREQ(statement->owners->text, "__fput;pipe_release");
    EXPECT_EQ(statement->owners->figures.total_ns, 100U);
}

TEST(Locks, SpinningBeforeTheTracepointMakesALowerBound)
{
    const auto withClockIn = [](const std::string &function) {
        std::string trace = "10 0 5 . contention_begin: 0xa0 (flags=WRITE)\n20 0 5 . contention_end: 0xa0 (ret=0)\n";
        for (int time = 100; time < 1000; time += 100)
            trace += std::to_string(time) + " 0 5 . clock @" + function + ",down_write\n";
        return Summary::ofShortTrace(trace);
    };
    EXPECT_FALSE(withClockIn("memcpy").figures("rwsem:W").is_lower_bound);
    const Summary spinning = withClockIn("rwsem_spin_on_owner");
    EXPECT_TRUE(spinning.figures("rwsem:W").is_lower_bound);
    EXPECT_THAT(spinning.messages(), HasSubstr("rwsem"));
}
