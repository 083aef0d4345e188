// Memory that must not grow with a recording.
#include "core/summary.h"
#include "core/trace.h"

#include <gmock/gmock.h>

#include <malloc.h>

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

namespace
{

constexpr uint64_t millisecond = 1000000;

// Thread 8 spins 30 ns for a mutex and then sleeps, while thread 7 has a clock sample each millisecond for a second.
TraceResult runLongWait(const std::string &end)
{
    TraceSetup setup;
    setup.events.push_back({"begin", "lock:contention_begin"});
    setup.events.push_back({"end", "lock:contention_end"});
    std::string trace =
        "100 1 8 begin 64 lock=33 flags=0 @waiter\n130 1 8 begin 64 lock=32 flags=0 @waiter\n140 1 8 out\n";
    for (uint64_t tick = 1; tick <= 1000; tick++)
        trace += std::to_string(tick * millisecond + 100) + " 0 7 clock\n";
    return runTrace(trace + end, setup);
}

size_t heapBytes()
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

// What a summary keeps for each of 10,000 repeats of those lines, in which # is the repeat's number.
size_t bytesPerRepeat(const std::vector<std::string> &lines, offcpu_grouping grouping, uint64_t stepNs = 10)
{
    const size_t count = 10000;
    std::string trace;
    for (size_t repeat = 1, time = 1; repeat <= count; repeat++) {
        for (std::string line : lines) {
            if (const size_t at = line.find('#'); at != std::string::npos)
                line.replace(at, 1, std::to_string(repeat));
            trace += std::to_string(stepNs * time++) + ' ' + line + '\n';
        }
    }
    Reading reading;
    reading.query.grouping = grouping;
    reading.query.top = 10;
    const size_t before = heapBytes();
    const Summary summary = Summary::ofShortTrace(trace, reading);
    EXPECT_EQ(summary->group_count, 10U);
    return (heapBytes() - before) / count;
}

} // namespace

TEST(Memory, ALongLockWaitHoldsNothingBack)
{
    for (const auto &[end, ns] :
         {std::pair{"1000000150 1 8 in\n1000000160 1 8 end 64 flags=0 @other", 1000 * millisecond + 60},
          std::pair{"", 1000 * millisecond}}) {
        const TraceResult result = runLongWait(end);
        const Profile profile(result.output);
        EXPECT_THAT(profile.faults, IsEmpty());
        EXPECT_THAT(profile.column(lockColumn), ElementsAre(Pair("waiter;[lock] mutex", ns)));
        EXPECT_EQ(total(byStack(profile.interruptWaits)), 30U);
        EXPECT_LE(result.mostHeld, 3U);
    }
}

TEST(Memory, AKeyThatIsNotShownGetsNoLine)
{
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer has a heap of its own";
#endif
    EXPECT_LT(bytesPerRepeat({"0 5 . contention_begin: 0x#0 (flags=SPIN)", "0 5 . contention_end: 0x#0 (ret=0)"},
                             OFFCPU_BY_ADDRESS),
              sizeof(offcpu_line));
}

TEST(Memory, AnIdleThreadTakesLessThanARecentOne)
{
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer has a heap of its own";
#endif
    const std::vector<std::string> lines = {"0 # s softirq_entry: vec=3", "0 # s softirq_exit: vec=3"};
    // It no longer has room for an open interval, which holds a record.
    EXPECT_LT(bytesPerRepeat(lines, OFFCPU_BY_THREAD, millisecond) + sizeof(offcpu_record),
              bytesPerRepeat(lines, OFFCPU_BY_THREAD));
}

TEST(Memory, AThreadInsideAnIntervalIsNotForgottenAmongIdleOnes)
{
    const uint64_t threadCount = 10000;
    const uint64_t end = (threadCount + 10) * millisecond;
    std::string trace = "0 1 1 s softirq_entry: vec=1\n0 2 2 . contention_begin: 0x10 (flags=MUTEX)\n";
    for (uint64_t tid = 10; tid < threadCount + 10; tid++) {
        const auto at = [tid](uint64_t ns) {
            return std::to_string(tid * millisecond + ns) + " 0 " + std::to_string(tid);
        };
        trace += at(0) + " s softirq_entry: vec=3\n" + at(7) + " s softirq_exit: vec=3\n";
    }
    trace += std::to_string(end) + " 1 1 s softirq_exit: vec=1\n" + std::to_string(end) +
             " 2 2 . contention_end: 0x10 (ret=0)\n";
    const Summary summary = Summary::ofShortTrace(trace);
    EXPECT_EQ(summary.figures("NET_RX").total_ns, 7 * threadCount);
    EXPECT_EQ(summary.figures("TIMER").total_ns, end);
    EXPECT_EQ(summary.figures("mutex").total_ns, end);
    EXPECT_THAT(summary.quality(), IsEmpty());
}
