// A clock of cycles, whose samples are of unequal worth.
#include "core/summary.h"
#include "core/sums.h"

extern "C" {
#include "model/lockflags.h"
}

using testing::HasSubstr;
using testing::Not;

namespace
{

// Its frequency makes a tick 100 ns.
Reading withCycles()
{
    Reading reading;
    reading.waits = {sizeof(reading.waits), true, true};
    reading.hasSwitchRecords = reading.countsCycles = true;
    return reading;
}

std::string tick(int time, int cycles, const std::string &frames = "")
{
    return std::to_string(time) + " 0 1 . clock " + std::to_string(cycles) + (frames.empty() ? "" : " @" + frames) +
           '\n';
}

const std::string longHardirq =
    "1050 0 1 h irq_handler_entry: irq=1 name=eth0\n2050 0 1 h irq_handler_exit: irq=1 ret=handled\n";

} // namespace

TEST(Cycles, ASampleWeighsItsOwnPeriod)
{
    // At three cycles a nanosecond: 3,000 ns in the program, and 1,000 in the kernel with a period a fifth as long.
    std::string trace = "0 0 1 . in\n0 0 1 s softirq_entry: vec=3\n0 0 1 s softirq_exit: vec=3\n";
    for (int time = 100; time <= 3000; time += 100)
        trace += tick(time, 300);
    for (int time = 3020; time <= 4000; time += 20)
        trace += tick(time, 60, "vfs_read");
    const Summary summary = Summary::ofShortTrace(trace + "4000 0 1 . out\n", withCycles());
    const offcpu_budget_details *details = offcpu_statement_details(summary.get(), 0);
    EXPECT_EQ(details->user_ns, 3000U);
    EXPECT_EQ(details->kernel_ns, 1000U);
}

TEST(Cycles, ASilentHardirqIsAStallOnlyIfTheClockIsAnNmi)
{
    const auto isStall = [](const std::string &frames) {
        const std::string trace = "0 0 1 . in\n" + tick(900, 300, frames) + tick(1000, 300, "vfs_read") + longHardirq;
        return offcpu_statement_stall(Summary::ofShortTrace(trace, withCycles()).get(), 0)->stopped_clock;
    };
    EXPECT_TRUE(isStall("e1000_intr,__handle_irq_event_percpu,common_interrupt"));
    EXPECT_FALSE(isStall("vfs_read"));
    // Interrupts are on again here.
    EXPECT_FALSE(isStall("finish_task_switch,__schedule,preempt_schedule_irq,el1_interrupt"));
}

TEST(Cycles, ACpuThatHasSlowedDownHasNotStalled)
{
    std::string trace = "0 0 1 . in\n";
    for (int time = 500; time <= 5000; time += 500)
        trace += tick(time, 300, "vfs_read");
    trace += "5010 0 1 s softirq_entry: vec=3\n5490 0 1 s softirq_exit: vec=3\n";
    EXPECT_FALSE(offcpu_statement_stall(Summary::ofShortTrace(trace, withCycles()).get(), 0)->stopped_clock);
}

TEST_F(Sums, TicksWithAShortPeriodShowNoUntracedSpinning)
{
    // A thread runs for 100 ms of a second, and gets all of that second's 1,000 ticks. It spins for 20 ms.
    for (const uint64_t tracedMs : {20, 5}) {
        clear();
        add(OWN_EVENT_LOCK_STATUS, -1, 0, 0, {});
        for (uint64_t i = 0; i < 1000; ++i)
            cyclesTick(7, i * ms, 300000, i % 5 ? "vfs_read" : "native_queued_spin_lock_slowpath");
        add(OWN_EVENT_LOCK, 7, 900 * ms, 1000 * ms,
            {{OWN_NS, tracedMs * ms},
             {OWN_LOCK_FLAGS, LOCK_SPIN},
             {OWN_SPIN_NS, tracedMs * ms},
             {OWN_NET_SPIN_NS, tracedMs * ms}});
        add(OWN_EVENT_TIMES, 7, 0, 1000 * ms, {{OWN_COUNT, 100}, {OWN_NS, 900 * ms}, {OWN_RUNNING_NS, 100 * ms}});
        status(1000 * ms, OWN_IS_LAST);
        const std::string messages = messagesOf(report());
        if (tracedMs == 20)
            EXPECT_THAT(messages, Not(HasSubstr("That spinning takes")));
        else
            EXPECT_THAT(messages, HasSubstr("That spinning takes 15.0%"));
    }
}
