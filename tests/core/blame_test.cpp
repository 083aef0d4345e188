// Who is to blame, from the collector's records.
#include "core/sums.h"

#include <random>

class Blame : public Sums
{
protected:
    using Totals = std::map<std::string, uint64_t>;
    static constexpr uint64_t onFutex = CALL_FUTEX << OWN_CALL_SHIFT;
    static constexpr uint64_t forMutex = onFutex | OWN_IS_BLOCKED | OWN_IS_MUTEX;
    static constexpr int32_t mutex = 77;

    void SetUp() override
    {
        status(0, OWN_HAS_BLAME);
        for (const auto &[tid, comm] : {std::pair{7, "server"}, {8, "alpha"}, {9, "beta"}})
            name(tid, comm);
    }

    void wait(int32_t tid, uint64_t start, uint64_t end, Values values)
    {
        values[OWN_NS] = end - start;
        add(OWN_EVENT_WAIT, tid, start, end, values, {}, heartbeat);
    }

    void waitForMutex(int32_t tid, uint64_t start, uint64_t end)
    {
        blame(OWN_MUTEX, "", mutex);
        wait(tid, start, end, {{OWN_FLAGS, forMutex}});
    }

    void release(int32_t tid, uint64_t start, uint64_t end, int32_t woken, offcpu_stack stack, uint64_t flags = 0)
    {
        add(OWN_EVENT_WAKEUP, tid, start, end,
            {{OWN_NS, end - start}, {OWN_WOKEN, woken}, {OWN_LOCK_ADDRESS, mutex}, {OWN_FLAGS, flags}}, {}, stack);
    }

    void finish(uint64_t time)
    {
        status(time, OWN_HAS_BLAME | OWN_IS_LAST);
        offcpu_query query{};
        query.slowest = 3;
        m_statement = &report(query, {sizeof(offcpu_wait_query), true, true});
    }

    std::vector<blame_line> lines() const
    {
        const array &list = results()->blame.lines;
        return {static_cast<blame_line *>(list.items), static_cast<blame_line *>(list.items) + list.count};
    }

    // By "VICTIM CULPRIT FUNCTIONS"
    Totals totals() const
    {
        Totals result;
        for (const blame_line &line : lines()) {
            const culprit_key &who = line.by.who;
            result[std::string(line.pool->pattern) + ' ' +
                   (who.comm   ? who.comm
                    : who.name ? who.name
                               : "?") +
                   (line.by.functions ? std::string(" ") + line.by.functions : "")] += line.total_ns;
        }
        return result;
    }

    Totals folded() const
    {
        Totals result;
        for (size_t i = 0; const offcpu_wall_stack *stack = offcpu_statement_wall_stack(m_statement, i); ++i)
            result[stack->frames] = stack->ns;
        return result;
    }

    const offcpu_statement *statement() const { return m_statement; }

private:
    const offcpu_statement *m_statement = nullptr;
};

TEST_F(Blame, SharesTheRunQueueAmongTasksAQuotaAndNobody)
{
    blame(OWN_HELD_CPU, "gzip;-9", 812, 30 * ms, "/system.slice/backup.service");
    blame(OWN_HELD_CPU, "", 0, 10 * ms);
    blame(OWN_QUOTA, "CPU quota", 0, 0, "/web");
    wait(7, 0, 100 * ms, {{OWN_RUN_QUEUE_NS, 100 * ms}, {OWN_THROTTLED_NS, 50 * ms}, {OWN_WAKEUP_NS, 4 * ms}});
    finish(100 * ms);
    EXPECT_EQ(totals(), (Totals{{"server gzip;-9", 30 * ms},
                                {"server (outside)", 10 * ms},
                                {"server CPU quota", 50 * ms},
                                {"server ?", 6 * ms}}));
    const std::string queue = "server;heartbeat;[wait] run queue";
    EXPECT_EQ(folded(), (Totals{{queue, 10 * ms},
                                {queue + ";[behind] gzip:-9", 30 * ms},
                                {queue + ";[behind] (outside)", 10 * ms},
                                {queue + ";[behind] CPU quota in /web", 50 * ms}}));
    for (const blame_line &line : lines())
        EXPECT_EQ(line.method, OFFCPU_MEASURED);
}

TEST_F(Blame, OneDrawOfLotsMakesAllSharesScaled)
{
    blame(OWN_HELD_CPU, "gzip", 812, 30 * ms);
    wait(7, 0, 30 * ms, {{OWN_RUN_QUEUE_NS, 30 * ms}});
    blame(OWN_HELD_CPU, "cc1", 813, 2 * ms, "", 1000);
    wait(7, 30 * ms, 32 * ms, {{OWN_RUN_QUEUE_NS, 2 * ms}});
    finish(32 * ms);
    ASSERT_EQ(lines().size(), 2U);
    for (const blame_line &line : lines()) {
        EXPECT_EQ(line.method, OFFCPU_SCALED);
        EXPECT_EQ(line.error_ns, 2 * ms);
    }
}

TEST_F(Blame, ANamesakeDoesNotCostAHogItsId)
{
    blame(OWN_HELD_CPU, "sh", 812, 90 * ms);
    blame(OWN_HELD_CPU, "sh", 813, ms);
    wait(7, 0, 91 * ms, {{OWN_RUN_QUEUE_NS, 91 * ms}});
    finish(91 * ms);
    ASSERT_EQ(results()->finding_count, 1U);
    EXPECT_EQ(results()->findings[0].culprits[0]->by.who.pid, 812);
}

TEST_F(Blame, RefusesSharesThatExceedTheirWait)
{
    blame(OWN_HELD_CPU, "gzip", 812, 31 * ms);
    wait(7, 0, 40 * ms, {{OWN_RUN_QUEUE_NS, 30 * ms}});
    finish(40 * ms);
    EXPECT_EQ(statement()->quality[OFFCPU_BAD_PAYLOAD], 1U);
    EXPECT_EQ(totals(), Totals{});
}

TEST_F(Blame, BooksAMutexToEachHolderAndNotToTheLastWaker)
{
    release(8, 0, 30 * ms, 9, upload);
    waitForMutex(9, 0, 30 * ms);
    release(9, 30 * ms, 40 * ms, 7, heartbeat);
    waitForMutex(7, 10 * ms, 40 * ms);
    finish(40 * ms);
    EXPECT_EQ(
        totals(),
        (Totals{{"beta alpha upload", 30 * ms}, {"server alpha upload", 20 * ms}, {"server beta heartbeat", 10 * ms}}));
    EXPECT_EQ(folded()["server;heartbeat;[wait] mutex;[held by] alpha;upload"], 20 * ms);
}

TEST_F(Blame, NeverBooksAWaitToItsOwnThread)
{
    release(7, 0, ms, 8, upload, OWN_IS_DRAWN);
    setPeriod(1000 * ms);
    waitForMutex(7, 2 * ms, 3 * ms);
    finish(3 * ms);
    EXPECT_EQ(totals(), (Totals{{"server ?", ms}}));
}

// One function holds it three times as long, and each release is drawn as the collector does.
TEST_F(Blame, DrawnReleasesGiveEachHolderItsShare)
{
    constexpr uint64_t unit = 100000;
    constexpr uint64_t period = 6 * unit;
    std::mt19937_64 random(1); // NOLINT(cert-msc32-c, cert-msc51-cpp)
    Totals truth;
    uint64_t time = 0;
    for (int i = 0; i < 20000; ++i) {
        const offcpu_stack holder = random() % 2 ? upload : heartbeat;
        const uint64_t ns = holder == upload ? 3 * unit : unit;
        if (random() % period < ns) {
            release(8, time, time + ns, 7, holder, OWN_IS_DRAWN);
            setPeriod(period);
        }
        waitForMutex(7, time, time + ns);
        truth[std::string("server alpha ") + functions.at(holder)] += ns;
        time += ns + 1 + random() % unit;
    }
    finish(time);
    for (const blame_line &line : lines()) {
        if (!line.by.functions)
            continue;
        EXPECT_EQ(line.method, OFFCPU_SCALED);
        const auto expected = double(truth.at(std::string("server alpha ") + line.by.functions));
        EXPECT_NEAR(double(line.total_ns), expected, double(line.error_ns));
        EXPECT_LT(double(line.error_ns), expected / 10);
    }
    EXPECT_GE(lines().size(), 2U);
}

TEST_F(Blame, ASlowSleepHasItsWakerOrItsInterrupt)
{
    const uint64_t blocked = CALL_POLL << OWN_CALL_SHIFT | OWN_IS_BLOCKED;
    add(OWN_EVENT_WAKEUP, 8, 0, 20 * ms, {{OWN_WOKEN, 7}}, {}, upload);
    blame(OWN_WOKE_BY_TASK, "alpha", 8);
    wait(7, 0, 20 * ms, {{OWN_FLAGS, blocked}});
    blame(OWN_WOKE_BY_INTERRUPT, "timer");
    wait(7, 20 * ms, 25 * ms, {{OWN_FLAGS, blocked}});
    // That earlier stack is not this wake-up's.
    blame(OWN_WOKE_BY_TASK, "alpha", 8);
    wait(7, 25 * ms, 27 * ms, {{OWN_FLAGS, blocked}});
    finish(27 * ms);
    EXPECT_EQ(totals(), (Totals{{"server alpha upload", 20 * ms}, {"server timer", 5 * ms}, {"server alpha", 2 * ms}}));
    const auto *slowest = static_cast<const listed_stall *>(results()->stalls.items);
    ASSERT_EQ(results()->stalls.count, 3U);
    EXPECT_STREQ(slowest->shown.interval.name, "blocked");
    EXPECT_STREQ(slowest->by.functions, "upload");
}

TEST_F(Blame, IdleTimeRanksLastAndSleepKeepsItsTotal)
{
    waitForMutex(8, 0, 30 * ms);
    wait(7, 0, 100 * ms, {{OWN_FLAGS, onFutex}});
    finish(100 * ms);
    EXPECT_STREQ(offcpu_statement_wait(statement(), 0)->threads, "alpha");
    EXPECT_EQ(offcpu_statement_wait(statement(), 0)->reason, OFFCPU_WAIT_SLEEP);
    EXPECT_EQ(statement()->budgets[0].thread.tid, 8);
    EXPECT_EQ(offcpu_statement_details(statement(), 0)->sleep_ns, 30 * ms);
    ASSERT_EQ(results()->finding_count, 1U);
    EXPECT_EQ(results()->findings[0].cause, CAUSE_MUTEX);
}

TEST_F(Blame, MemoryIsNoSlowDisk)
{
    blame(OWN_MEMORY_LIMIT, "memory.max of 64 MiB", 0, 0, "/web");
    wait(7, 0, 60 * ms, {{OWN_FLAGS, CALL_MEMORY << OWN_CALL_SHIFT | OWN_IS_BLOCKED}, {OWN_IO_NS, 60 * ms}});
    blame(OWN_MEMORY_LIMIT, "memory.max of 64 MiB", 0, 0, "/web");
    blame(OWN_RECLAIM, "", 0, 15 * ms);
    add(OWN_EVENT_TIMES, 7, 60 * ms, 100 * ms, {{OWN_RUNNING_NS, 40 * ms}});
    finish(100 * ms);
    EXPECT_EQ(offcpu_statement_details(statement(), 0)->io_wait_ns, 60 * ms);
    ASSERT_EQ(results()->finding_count, 1U);
    const finding &found = results()->findings[0];
    EXPECT_EQ(found.cause, CAUSE_MEMORY);
    EXPECT_EQ(found.cost_ns, 75 * ms);
    ASSERT_TRUE(found.culprits[0]);
    EXPECT_STREQ(found.culprits[0]->by.who.cgroup, "/web");
}

// A file of commit 5b77e75 that has lost its formats is read by today's.
TEST_F(Sums, ReadsWaitsWithoutTheFieldForCulprits)
{
    add(OWN_EVENT_TIMES, 7, 0, 5 * ms, {{OWN_NS, 5 * ms}, {OWN_COUNT, 1}, {OWN_RUN_QUEUE_NS, 2 * ms}});
    cutPayload(sizeof(uint32_t));
    status(5 * ms, OWN_IS_LAST);
    const offcpu_statement &statement = report({}, {sizeof(offcpu_wait_query), true, false});
    EXPECT_EQ(offcpu_statement_details(&statement, 0)->run_queue_ns, 2 * ms);
    EXPECT_FALSE(summary_split(results(), 0).has_blocked);
    EXPECT_EQ(results()->blame.lines.count, 0U);
}
