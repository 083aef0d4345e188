// The scheduler's waits in a trace, the stalls, and the wall time by stack.
#include "core/summary.h"

#include <gmock/gmock.h>

#include <random>

using testing::ElementsAre;
using testing::HasSubstr;

using testing::Pair;

namespace
{

std::string switchLine(uint64_t time, int previous, const std::string &state, int next, const std::string &frames = "")
{
    return std::to_string(time) + " 0 " + std::to_string(previous) + " . sched_switch: prev_comm=t" +
           std::to_string(previous) + " prev_pid=" + std::to_string(previous) + " prev_prio=120 prev_state=" + state +
           " ==> next_comm=t" + std::to_string(next) + " next_pid=" + std::to_string(next) + " next_prio=120" +
           (frames.empty() ? "" : " @" + frames) + '\n';
}

std::string wakeLine(uint64_t time, int current, int woken, const std::string &event = "sched_wakeup")
{
    return std::to_string(time) + " 0 " + std::to_string(current) + " . " + event + ": comm=t" + std::to_string(woken) +
           " pid=" + std::to_string(woken) + " prio=120 target_cpu=000\n";
}

Reading withWaits()
{
    Reading reading;
    reading.waits = {sizeof(reading.waits), true, true};
    return reading;
}

offcpu_budget_details detailsOf(const Summary &summary, int32_t tid)
{
    for (size_t i = 0; i < summary->budget_count; ++i) {
        if (summary->budgets[i].thread.tid == tid)
            return *offcpu_statement_details(summary.get(), i);
    }
    ADD_FAILURE() << "no budget for " << tid;
    return {};
}

// Run queue, I/O and sleep.
std::vector<uint64_t> waitsOf(const Summary &summary, int32_t tid)
{
    const offcpu_budget_details details = detailsOf(summary, tid);
    return {details.run_queue_ns, details.io_wait_ns, details.sleep_ns};
}

std::map<std::string, uint64_t> wallStacksOf(const Summary &summary, const std::string &thread)
{
    std::map<std::string, uint64_t> stacks;
    for (size_t i = 0; const offcpu_wall_stack *stack = offcpu_statement_wall_stack(summary.get(), i); ++i) {
        if (std::string(stack->frames).rfind(thread + ';', 0) == 0)
            stacks[stack->frames + thread.size() + 1] += stack->ns;
    }
    return stacks;
}

// Thread 1 is preempted for 20, sleeps for 30 and waits for a disk for 50. After each wake-up it waits 5 more.
std::string threeWaits(const std::string &wakeEvent = "sched_wakeup")
{
    return switchLine(0, 2, "R", 1) + switchLine(10, 1, "R+", 2) + switchLine(30, 2, "R", 1) +
           switchLine(40, 1, "S", 2) + wakeLine(70, 2, 1, wakeEvent) + switchLine(75, 2, "R", 1) +
           switchLine(100, 1, "D", 2) + wakeLine(150, 2, 1, wakeEvent) + switchLine(155, 2, "R", 1) +
           switchLine(200, 1, "S", 2);
}

} // namespace

TEST(Waits, AreSplitAtTheirWakeUps)
{
    for (const char *event : {"sched_wakeup", "sched_waking"}) {
        const Summary summary = Summary::ofShortTrace(threeWaits(event), withWaits());
        EXPECT_THAT(waitsOf(summary, 1), ElementsAre(30, 50, 30)) << event;
        EXPECT_EQ(summary.budget(1).ns[OFFCPU_USE_OTHER_OFF_CPU], 110U);
        EXPECT_EQ(detailsOf(summary, 1).unwoken_ns, 0U);
        EXPECT_THAT(summary.messages(), HasSubstr("uninterruptible sleep counts as I/O"));
    }
}

TEST(Waits, WithoutWakeUpsTheRunQueueIsAMinimum)
{
    const Summary summary = Summary::ofShortTrace(threeWaits("other_event"), withWaits());
    EXPECT_THAT(waitsOf(summary, 1), ElementsAre(20, 55, 35));
    EXPECT_EQ(detailsOf(summary, 1).unwoken_ns, 90U);
    for (size_t i = 0; const offcpu_wait *wait = offcpu_statement_wait(summary.get(), i); ++i)
        EXPECT_EQ(wait->is_lower_bound, wait->reason == OFFCPU_WAIT_RUN_QUEUE);
}

TEST(Waits, AWakeUpBeforeTheSwitchLeavesNoSleep)
{
    const std::string trace = switchLine(0, 2, "R", 1) +
                              "8 1 3 . sched_waking: comm=t1 pid=1 prio=120 target_cpu=000\n" +
                              switchLine(10, 1, "S", 2) + switchLine(50, 2, "R", 1);
    EXPECT_THAT(waitsOf(Summary::ofShortTrace(trace, withWaits()), 1), ElementsAre(40, 0, 0));
}

TEST(Waits, TheKernelsStackTellsIoFromOtherUninterruptibleSleep)
{
    const std::map<std::string, bool> stacks = {{"schedule,io_schedule,folio_wait_bit", true},
                                                {"schedule,jbd2_log_wait_commit,ext4_sync_file,__x64_sys_fsync", true},
                                                {"schedule,schedule_timeout,msleep", false}};
    for (const auto &[frames, isIo] : stacks) {
        const std::string trace = switchLine(0, 2, "R", 1, "schedule,x") + switchLine(10, 1, "D", 2, frames) +
                                  wakeLine(40, 2, 1) + switchLine(40, 2, "R", 1, "schedule,x");
        EXPECT_THAT(waitsOf(Summary::ofShortTrace(trace, withWaits()), 1), ElementsAre(0, isIo ? 30 : 0, isIo ? 0 : 30))
            << frames;
    }
}

TEST(Waits, AreCutAtTheEndsOfATimeRange)
{
    Reading reading = withWaits();
    reading.query.from = traceStart + 20;
    reading.query.to = traceStart + 120;
    const Summary summary = Summary::ofShortTrace(threeWaits(), reading);
    EXPECT_THAT(waitsOf(summary, 1), ElementsAre(15, 20, 30));
    EXPECT_THAT(wallStacksOf(summary, "t1"),
                ElementsAre(Pair("[running]", 35), Pair("[wait] I/O", 20), Pair("[wait] run queue;[behind] t2", 15),
                            Pair("[wait] sleep", 30)));
}

TEST(Waits, AreListedByPool)
{
    const Summary summary = Summary::ofShortTrace(threeWaits(), withWaits());
    const offcpu_wait *costliest = offcpu_statement_wait(summary.get(), 0);
    // Thread 2 waits whenever thread 1 runs, which is for 90.
    EXPECT_EQ(costliest->reason, OFFCPU_WAIT_RUN_QUEUE);
    EXPECT_STREQ(costliest->threads, "t*");
    EXPECT_EQ(costliest->total_ns, 30U + 90U);
}

TEST(Waits, AProgramThatDoesNotAskGetsNone)
{
    const Summary summary =
        Summary::ofShortTrace("0 0 2 s softirq_entry: vec=3\n0 0 2 s softirq_exit: vec=3\n" + threeWaits());
    EXPECT_EQ(summary->slowest_count, 1U);
    EXPECT_EQ(offcpu_statement_stall(summary.get(), 1), nullptr);
    EXPECT_EQ(offcpu_statement_wait(summary.get(), 0), nullptr);
}

TEST(Stalls, OnlyTheirOwnRecordsHaveToBeReplayed)
{
    std::string trace;
    for (int i = 0; i < 100; ++i) {
        const int ns = i == 0 ? 70 : i == 57 ? 90 : 10;
        trace += std::to_string(100 * i) + " 0 1 s softirq_entry: vec=3 @handle_softirqs\n" +
                 std::to_string(100 * i + ns) + " 0 1 s softirq_exit: vec=3 @handle_softirqs\n";
    }
    Reading reading = withWaits();
    reading.waits.wants_wall_stacks = false;
    reading.skipsRecords = true;
    reading.unwoundStack = {{"main", "app", false, false}};
    const Summary summary = Summary::ofShortTrace(trace, reading);
    EXPECT_EQ(summary.replayedCount(), 2U);
    for (const size_t index : {0, 1})
        EXPECT_STREQ(offcpu_statement_stall(summary.get(), index)->stack, "main");

    reading.query.grouping = OFFCPU_BY_STACK;
    const size_t nameCount = 1;
    EXPECT_EQ(Summary::ofShortTrace(trace, reading).replayedCount(), 200 + nameCount);
}

TEST(Stalls, IncludeTheLongestWaitsWithTheirStacks)
{
    Reading reading = withWaits();
    reading.query.slowest = 1;
    reading.unwoundStack = {{"schedule", "", true, false},
                            {"folio_wait_bit", "", true, false},
                            {"save", "app", false, false},
                            {"main", "app", false, false}};
    const std::string trace = switchLine(0, 2, "S", 1, "schedule,x") + switchLine(10, 1, "D", 2, "io_schedule,x") +
                              wakeLine(60, 2, 1) + switchLine(90, 2, "S", 1, "schedule,x");
    const Summary summary = Summary::ofShortTrace(trace, reading);
    std::vector<std::string> stalls;
    for (size_t i = 0; const offcpu_stall *stall = offcpu_statement_stall(summary.get(), i); ++i) {
        stalls.push_back(std::string(stall->interval.name) + ' ' + std::to_string(stall->interval.start - traceStart) +
                         ' ' + std::to_string(stall->interval.ns));
        EXPECT_STREQ(stall->stack, "main;save;folio_wait_bit;schedule");
        EXPECT_STREQ(stall->innermost, "folio_wait_bit;save;main");
    }
    EXPECT_THAT(stalls, ElementsAre("run queue 60 30", "I/O 10 50"));
    EXPECT_EQ(summary->slowest_count, 0U);
}

// The clock's period is 100.
TEST(Stalls, ALongSoftirqWithoutATickIsAStallOfTheCpu)
{
    for (const bool goesOn : {false, true}) {
        std::string trace = "0 0 1 . clock @schedule\n50 0 1 s softirq_entry: vec=3\n";
        for (int time = 100; goesOn && time < 1050; time += 100)
            trace += std::to_string(time) + " 0 1 s clock @net_rx_action,handle_softirqs\n";
        trace += "1050 0 1 s softirq_exit: vec=3\n1060 0 1 s softirq_entry: vec=3\n1070 0 1 s softirq_exit: vec=3\n";
        const Summary summary = Summary::ofShortTrace(trace, withWaits());
        EXPECT_TRUE(offcpu_statement_stall(summary.get(), 0)->knows_ticks);
        EXPECT_EQ(offcpu_statement_stall(summary.get(), 0)->stopped_clock, !goesOn);
        EXPECT_FALSE(offcpu_statement_stall(summary.get(), 1)->knows_ticks);
    }
}

TEST(Stalls, ATimerIsSilentInAnyHardirq)
{
    const Summary summary = Summary::ofShortTrace("0 0 1 . clock @schedule\n50 0 1 h irq_handler_entry: irq=1 "
                                                  "name=eth0\n1050 0 1 h irq_handler_exit: irq=1 ret=handled\n",
                                                  withWaits());
    EXPECT_FALSE(offcpu_statement_stall(summary.get(), 0)->stopped_clock);
}

TEST(Running, IsSplitByTheClocksSamples)
{
    std::string trace = switchLine(0, 2, "S", 1);
    for (int tick = 0; tick < 40; ++tick)
        trace += std::to_string(50 + 100 * tick) + " 0 1 . clock" + (tick % 4 ? "" : " @vfs_read") + '\n';
    const offcpu_budget_details details =
        detailsOf(Summary::ofShortTrace(trace + switchLine(4000, 1, "S", 2), withWaits()), 1);
    EXPECT_EQ(details.user_ns, 3000U);
    EXPECT_EQ(details.kernel_ns, 1000U);
    EXPECT_GT(details.mode_error_ns, 0U);
    // Those samples say nothing about a run that is ten times as long.
    EXPECT_FALSE(detailsOf(Summary::ofShortTrace(trace + switchLine(40000, 1, "S", 2), withWaits()), 1).has_modes);
}

TEST(WallStacks, GoOnIntoASoftirqAndKeepItsTotal)
{
    std::string trace = switchLine(0, 2, "S", 1);
    for (int i = 0; i < 400; ++i) {
        const auto at = [i](int offset) { return std::to_string(200 * i + offset) + " 0 1 s "; };
        trace += at(10) + "softirq_entry: vec=3 @handle_softirqs,do_softirq\n" + at(50) + "clock @" +
                 (i % 4 ? "nft_do_chain" : "tcp_v4_rcv") + ",net_rx_action,handle_softirqs,do_softirq\n" + at(110) +
                 "softirq_exit: vec=3 @handle_softirqs,do_softirq\n";
    }
    Reading reading = withWaits();
    reading.unwoundStack = {{"main", "app", false, false}};
    EXPECT_THAT(wallStacksOf(Summary::ofShortTrace(trace + switchLine(80000, 1, "S", 2), reading), "t1"),
                ElementsAre(Pair("[running]", 40000), Pair("main;[softirq] NET_RX;net_rx_action;nft_do_chain", 30000),
                            Pair("main;[softirq] NET_RX;net_rx_action;tcp_v4_rcv", 10000)));
}

TEST(WaitProperty, EachPartIsWhatARandomSchedulerDid)
{
    for (unsigned seed = 0; seed < 100; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        constexpr int threadCount = 4;
        // By thread: R, S or D. Each is switched out once at the start, so that its state is known.
        std::map<int, char> states;
        std::map<int, std::map<char, uint64_t>> truth;
        std::string trace;
        int current = threadCount + 1;
        for (int tid = 1; tid <= threadCount; ++tid) {
            trace += switchLine(0, current, "R", tid);
            states[std::exchange(current, tid)] = 'R';
        }
        for (uint64_t time = 0; time < 5000;) {
            const uint64_t step = 1 + random() % 50;
            for (const auto &[tid, state] : states)
                truth[tid][state] += tid == current ? 0 : step;
            time += step;
            const int other = 1 + static_cast<int>(random() % threadCount);
            if (other == current) {
                trace += wakeLine(time, current, current);
            } else if (states[other] != 'R') {
                trace += wakeLine(time, current, other);
                states[other] = 'R';
            } else {
                states[current] = "RSD"[random() % 3];
                trace += switchLine(time, current, {states[current]}, other);
                current = other;
            }
        }

        const Summary summary = Summary::ofShortTrace(trace, withWaits());
        for (int tid = 1; tid <= threadCount; ++tid) {
            EXPECT_THAT(waitsOf(summary, tid), ElementsAre(truth[tid]['R'], truth[tid]['D'], truth[tid]['S']));
            uint64_t wallNs = 0;
            for (const auto &entry : wallStacksOf(summary, 't' + std::to_string(tid)))
                wallNs += entry.second;
            EXPECT_EQ(wallNs, summary.budget(tid).wall_ns);
        }
    }
}

TEST(Waits, WholeCpusShowWhoHeldThem)
{
    // The idle task shows that whole CPUs are recorded. Thread 1 then waits behind 2 for 30, and behind 3 for 10.
    const std::string start = switchLine(0, 0, "R", 1) + switchLine(10, 1, "R", 2) + switchLine(40, 2, "S", 3);
    const std::string end = switchLine(50, 3, "S", 1) + switchLine(60, 1, "S", 0);
    const auto stacks = wallStacksOf(Summary::ofShortTrace(start + end, withWaits()), "t1");
    EXPECT_THAT(stacks, testing::IsSupersetOf(
                            {Pair("[wait] run queue;[behind] t2", 30), Pair("[wait] run queue;[behind] t3", 10)}));
}
