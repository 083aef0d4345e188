// Lock waits that the collector has counted.
#include "core/sums.h"

extern "C" {
#include "aggregate/summary.h"
}

using testing::HasSubstr;

namespace
{

class LockSums : public Sums
{
protected:
    void SetUp() override
    {
        Sums::SetUp();
        add(OWN_EVENT_LOCK_STATUS, -1, 0, 0, {});
    }

    // With a stack, it was drawn.
    void wait(int32_t tid, uint64_t start, uint64_t ns, Values values, offcpu_stack stack = 0,
              const std::string &name = "")
    {
        values.insert({{OWN_NS, ns},
                       {OWN_COUNT, 1},
                       {OWN_MIN_NS, ns},
                       {OWN_MAX_NS, ns},
                       {OWN_LOCK_FLAGS, LOCK_MUTEX},
                       {OWN_FLAGS, stack ? OWN_IS_DRAWN : 0}});
        add(stack ? OWN_EVENT_LOCK : OWN_EVENT_LOCKS, tid, start, start + ns, values, {}, stack, name);
    }

    const offcpu_statement &finish(offcpu_query query = {})
    {
        status(100 * ms, OWN_IS_LAST);
        return report(query, {sizeof(offcpu_wait_query), true, false});
    }
};

} // namespace

TEST_F(LockSums, SpinningAndSleepingComeOutOfRunningAndOtherOffCpuTime)
{
    add(OWN_EVENT_TIMES, 7, 0, 10 * ms, {{OWN_RUNNING_NS, 10 * ms}});
    add(OWN_EVENT_TIMES, 7, 10 * ms, 40 * ms, {{OWN_NS, 30 * ms}, {OWN_COUNT, 1}, {OWN_FLAGS, OWN_IS_FOR_LOCK}});
    // One of the three milliseconds of spinning was an interrupt's.
    wait(7, 7 * ms, 33 * ms, {{OWN_SPIN_NS, 3 * ms}, {OWN_NET_SPIN_NS, 2 * ms}, {OWN_SLEPT_NS, 30 * ms}});
    add(OWN_EVENT_TIMES, 7, 40 * ms, 100 * ms, {{OWN_NS, 60 * ms}, {OWN_COUNT, 1}});
    const offcpu_statement &statement = finish();
    ASSERT_EQ(statement.budget_count, 1U);
    EXPECT_THAT(statement.budgets->ns, testing::ElementsAre(8 * ms, 0, 0, 2 * ms, 30 * ms, 60 * ms, 0));
    const offcpu_figures &row = statement.groups->total.figures;
    EXPECT_EQ(row.total_ns, 33 * ms);
    EXPECT_EQ(row.spin_ns, 3 * ms);
    EXPECT_EQ(row.off_cpu_ns, 2 * ms);
    EXPECT_EQ(offcpu_statement_wait(&statement, 1)->reason, OFFCPU_WAIT_LOCK);
}

TEST_F(LockSums, ASumTakesOnlyTheProgramOfAWaitWithItsKernelStack)
{
    wait(7, 0, 5 * ms, {{OWN_SITE, 1}}, 0, "first");
    wait(7, 10 * ms, 3 * ms, {{OWN_SITE, 3}}, 0, "first");
    wait(7, 20 * ms, 2 * ms, {{OWN_SITE, 2}}, heartbeat, "second");
    wait(7, 30 * ms, 1 * ms, {{OWN_SITE, 1}}, upload, "first");
    finish();
    const array &sites = results()->locks.sites;
    ASSERT_EQ(sites.count, 2U);
    const auto *site = static_cast<const lock_site *>(sites.items);
    EXPECT_STREQ(site->symbol, "first");
    EXPECT_EQ(site->line.figures.method, OFFCPU_MEASURED);
    EXPECT_EQ(site->line.figures.total_ns, 9 * ms);
    EXPECT_STREQ(site->programs.costliest->function, "upload");
    EXPECT_EQ(site->programs.costliest->total_ns, 6 * ms);
    EXPECT_EQ(site->programs.unknown_ns, 3 * ms);
    EXPECT_GE(site->programs.costliest->error_ns, 3 * ms);
    EXPECT_EQ(site[1].programs.costliest->total_ns, 2 * ms);
}

TEST_F(LockSums, TheStoredNameIsTextAndAFilterTakesIt)
{
    wait(7, 0, 5 * ms, {{OWN_LOCK_ADDRESS, 8}}, 0, "&task_struct");
    wait(7, 10 * ms, 3 * ms, {{OWN_LOCK_ADDRESS, 16}, {OWN_FLAGS, OWN_GAVE_UP}}, 0, "\033[2J");
    const std::array<const char *, 1> names{"&task_struct"};
    offcpu_query query{};
    query.grouping = OFFCPU_BY_ADDRESS;
    const offcpu_statement &all = finish(query);
    ASSERT_EQ(all.group_count, 2U);
    EXPECT_STREQ(all.groups[1].total.text, "\\x1b[2J");
    EXPECT_EQ(all.groups[1].total.figures.failed_ns, 3 * ms);
    query.locks = {names.data(), names.size()};
    const offcpu_statement &filtered = report(query);
    ASSERT_EQ(filtered.group_count, 1U);
    EXPECT_EQ(filtered.groups->total.number, 8U);
}

TEST_F(LockSums, AMissedWaitMakesALowerBoundAndAMissedStackDoesNot)
{
    wait(7, 0, ms, {});
    for (const own_field failure : {OWN_TASK_FAILURES, OWN_STACK_FAILURES, OWN_TIME_FAILURES, OWN_DATA_FAILURES}) {
        add(OWN_EVENT_LOCK_STATUS, -1, 0, 100 * ms, {{failure, 41}});
        const offcpu_statement &statement = finish();
        EXPECT_EQ(statement.groups->total.figures.is_lower_bound, failure != OWN_STACK_FAILURES);
        EXPECT_THAT(messagesOf(statement), HasSubstr("41 "));
    }
}

TEST_F(LockSums, ADelayMarksTheRowsAndItsNameStaysOutOfTheWarning)
{
    wait(7, 0, ms, {});
    add(OWN_EVENT_LOCK_STATUS, -1, 0, 2 * ms, {{OWN_NS, 2 * ms}, {OWN_COUNT, 9}}, {}, 0, "<b>");
    const offcpu_statement &statement = finish();
    EXPECT_STREQ(offcpu_line_bias(&statement, statement.groups->lines), "disturbed");
    EXPECT_THAT(messagesOf(statement), HasSubstr("disturbed: -J held a lock for 2000 us longer, 9 times"));
}

TEST_F(LockSums, PartsThatExceedTheWaitAreLeftOutAndCounted)
{
    wait(7, 0, ms, {{OWN_SPIN_NS, ms + 1}});
    wait(7, 2 * ms, ms, {{OWN_SPIN_NS, 5}, {OWN_NET_SPIN_NS, 6}});
    wait(7, 4 * ms, ms, {{OWN_SPIN_NS, 1}, {OWN_SLEPT_NS, ms}});
    const offcpu_statement &statement = finish();
    EXPECT_EQ(statement.group_count, 0U);
    EXPECT_EQ(statement.quality[OFFCPU_BAD_PAYLOAD], 3U);
}
