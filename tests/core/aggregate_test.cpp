// A thread's wall time, the figures of a line, and comparisons.
#include "core/summary.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <sstream>

using testing::ElementsAre;
using testing::HasSubstr;

namespace
{

const char *const busyThread = R"(
    0 0 5 . sys_write()
    100 0 5 s softirq_entry: vec=3
    120 0 5 H local_timer_entry: vector=236
    130 0 5 H local_timer_exit: vector=236
    200 0 5 s softirq_exit: vec=3
    300 0 5 . contention_begin: 0xa0 (flags=SPIN|MUTEX)
    320 0 5 . contention_begin: 0xa0 (flags=MUTEX)
    325 0 5 . out
    400 1 6 . in
    600 0 5 . in
    605 0 5 . contention_end: 0xa0 (ret=0)
    700 0 5 . out
    1000 1 6 . out)";

// One softirq at the start of each millisecond, and the end of the trace after the last.
std::string softirqsOf(const std::vector<uint64_t> &lengths, int vector = 3)
{
    std::ostringstream trace;
    uint64_t time = 0;
    for (const uint64_t ns : lengths) {
        trace << time << " 0 5 s softirq_entry: vec=" << vector << '\n';
        trace << time + ns << " 0 5 s softirq_exit: vec=" << vector << '\n';
        time += 1000000;
    }
    trace << time << " 0 5 . sys_getpid()\n";
    return trace.str();
}

std::vector<offcpu_difference> compare(const Summary &before, const Summary &after)
{
    size_t count = 0;
    const std::unique_ptr<offcpu_difference, void (*)(void *)> list(offcpu_compare(before.get(), after.get(), &count),
                                                                    free);
    return {list.get(), list.get() + count};
}

// A thread that does random things, and what each nanosecond of it was.
class Actor
{
public:
    explicit Actor(unsigned seed) : m_random(seed)
    {
        emit('.', "sys_getpid()");
        for (int i = 0; i < 200; ++i) {
            spend(OFFCPU_USE_RUNNING, '.');
            act();
        }
        sleep(OFFCPU_USE_OTHER_OFF_CPU);
    }

    std::string trace() const { return m_trace.str(); }
    const std::vector<offcpu_use> &history() const { return m_history; }

private:
    void emit(char context, const char *event)
    {
        m_trace << m_history.size() << ' ' << m_cpu << " 5 " << context << ' ' << event << '\n';
    }
    void pass(offcpu_use use) { m_history.insert(m_history.end(), m_random() % 20, use); }

    void spend(offcpu_use use, char context)
    {
        pass(use);
        if (m_random() % 3 == 0) {
            const char inner = context == 's' ? 'H' : 'h';
            emit(inner, "local_timer_entry: vector=236");
            spin(OFFCPU_USE_HARDIRQ, inner, "contention_begin: 0xc0 (flags=SPIN)", "contention_end: 0xc0 (ret=0)");
            emit(inner, "local_timer_exit: vector=236");
        }
        pass(use);
    }

    void spin(offcpu_use use, char context, const char *begin, const char *end)
    {
        emit(context, begin);
        pass(use);
        emit(context, end);
    }

    void sleep(offcpu_use use)
    {
        emit('.', "out");
        pass(use);
        m_cpu = m_random() % 2;
        emit('.', "in");
    }

    void act()
    {
        switch (m_random() % 3) {
        case 0:
            emit('s', "softirq_entry: vec=3");
            spend(OFFCPU_USE_SOFTIRQ, 's');
            spin(OFFCPU_USE_SOFTIRQ, 's', "contention_begin: 0xb0 (flags=SPIN)", "contention_end: 0xb0 (ret=0)");
            emit('s', "softirq_exit: vec=3");
            break;
        case 1:
            emit('.', "contention_begin: 0xa0 (flags=SPIN|MUTEX)");
            spend(OFFCPU_USE_LOCK_SPIN, '.');
            emit('.', "contention_begin: 0xa0 (flags=MUTEX)");
            spend(OFFCPU_USE_RUNNING, '.');
            sleep(OFFCPU_USE_LOCK_SLEEP);
            spin(OFFCPU_USE_LOCK_SPIN, '.', "contention_begin: 0xa8 (flags=SPIN)", "contention_end: 0xa8 (ret=0)");
            emit('.', "contention_end: 0xa0 (ret=0)");
            break;
        default:
            sleep(OFFCPU_USE_OTHER_OFF_CPU);
        }
    }

    std::mt19937 m_random;
    std::ostringstream m_trace;
    std::vector<offcpu_use> m_history;
    unsigned m_cpu = 0;
};

} // namespace

TEST(WallTime, IsSplitIntoItsUses)
{
    const offcpu_budget budget = Summary::ofShortTrace(busyThread).budget(5);
    EXPECT_EQ(budget.wall_ns, 1000U);
    EXPECT_THAT(usesOf(budget), ElementsAre(100 + 100 + 5 + 100, 90, 10, 20, 275, 300, 0));
}

TEST(WallTime, AThreadFirstSeenWakingWasAsleep)
{
    EXPECT_THAT(usesOf(Summary::ofShortTrace(busyThread).budget(6)), ElementsAre(600, 0, 0, 0, 0, 400, 0));
}

TEST(WallTime, RunsFromAForkToAnExit)
{
    const Summary statement = Summary::ofShortTrace(R"(
        0 0 5 s softirq_entry: vec=3
        1 0 5 s softirq_exit: vec=3
        100 0 5 . sched_process_fork: comm=t5 pid=5 child_comm=t5 child_pid=6
        130 0 5 . sched_switch: t5:5 [120] S ==> t5:6 [120]
        200 0 6 . sched_switch: t6:6 [120] X ==> t5:5 [120]
        900 0 5 . sys_getpid())");
    EXPECT_THAT(usesOf(statement.budget(6)), ElementsAre(70, 0, 0, 0, 0, 30, 0));
}

TEST(WallTime, IsUnknownWhereRecordsWereLost)
{
    const Summary statement = Summary::ofShortTrace(R"(
        0 0 5 s softirq_entry: vec=3
        10 0 5 s softirq_exit: vec=3
        100 0 5 . out
        CPU:1 [LOST 2 EVENTS]
        900 0 5 . in
        1000 0 5 . out)");
    EXPECT_THAT(usesOf(statement.budget(5)), ElementsAre(190, 10, 0, 0, 0, 0, 800));
    EXPECT_TRUE(statement.budget(5).is_lower_bound);
}

TEST(WallTime, EqualsEachNanosecondOfARandomThreadInAnyRange)
{
    for (unsigned seed = 0; seed < 30; ++seed) {
        SCOPED_TRACE(seed);
        const Actor actor(seed);
        const size_t length = actor.history().size();
        const size_t from = seed % 2 ? length / 3 : 0;
        const size_t to = seed % 2 ? length - length / 4 : length;
        std::vector<uint64_t> expected(OFFCPU_USE_COUNT);
        for (size_t ns = from; ns < to; ++ns)
            ++expected[actor.history()[ns]];

        Reading reading;
        reading.query.from = from ? traceStart + from : 0;
        reading.query.to = from ? traceStart + to : 0;
        EXPECT_EQ(usesOf(Summary::ofShortTrace(actor.trace(), reading).budget(5)), expected);
    }
}

TEST(Origin, ComesFromTheStackOrElseFromTheRaise)
{
    const offcpu_budget byStack = Summary::ofShortTrace(R"(
        0 0 5 s softirq_entry: vec=3
        30 0 5 s softirq_exit: vec=3 @handle_softirqs,do_softirq,__local_bh_enable_ip,__dev_queue_xmit
        40 0 5 s softirq_entry: vec=3
        47 0 5 s softirq_exit: vec=3 @handle_softirqs,__irq_exit_rcu,common_interrupt,__local_bh_enable_ip)")
                                      .budget(5);
    EXPECT_EQ(byStack.own_softirq_ns, 30U);
    EXPECT_EQ(byStack.landed_softirq_ns, 7U);

    const offcpu_budget byRaise = Summary::ofShortTrace(R"(
        0 0 5 . softirq_raise: vec=3
        0 0 5 s softirq_entry: vec=3
        30 0 5 s softirq_exit: vec=3
        35 0 5 h softirq_raise: vec=1
        40 0 5 s softirq_entry: vec=1
        47 0 5 s softirq_exit: vec=1
        50 0 5 s softirq_entry: vec=9
        52 0 5 s softirq_exit: vec=9)")
                                      .budget(5);
    EXPECT_EQ(byRaise.own_softirq_ns, 30U);
    EXPECT_EQ(byRaise.landed_softirq_ns, 7U);
    EXPECT_EQ(byRaise.ns[OFFCPU_USE_SOFTIRQ], 39U);
}

TEST(Latency, RunsFromTheFirstRaiseUnlessAnUnseenThreadMayHaveAnsweredIt)
{
    const char *const trace = R"(
        100 0 5 . softirq_raise: vec=3
        110 0 5 . out
        800 0 5 . in
        900 0 5 . softirq_raise: vec=3
        902 0 5 s softirq_entry: vec=3
        903 0 5 s softirq_exit: vec=3)";
    EXPECT_EQ(Summary::ofShortTrace(trace)->latencies->figures.total_ns, 802U);
    Reading ofOneProcess;
    ofOneProcess.scope = OFFCPU_SCOPE_THREAD_ON_CPU;
    EXPECT_EQ(Summary::ofShortTrace(trace, ofOneProcess)->latencies->figures.total_ns, 2U);
}

TEST(Figures, PercentilesAreWithinTheirStatedErrorOfASortedList)
{
    for (unsigned seed = 0; seed < 10; ++seed) {
        std::mt19937 random(seed);
        std::vector<uint64_t> lengths(1 + random() % 2000);
        for (uint64_t &ns : lengths)
            ns = random() % (2U << random() % 19);
        const Summary statement = Summary::ofShortTrace(softirqsOf(lengths));
        const offcpu_figures figures = statement.figures("NET_RX");
        const auto longest = std::max_element(lengths.begin(), lengths.end());
        EXPECT_EQ(figures.max_at, traceStart + 1000000 * static_cast<uint64_t>(longest - lengths.begin()));
        EXPECT_EQ(figures.histogram[11],
                  std::count_if(lengths.begin(), lengths.end(), [](uint64_t ns) { return ns >= 1024 && ns < 2048; }));

        std::sort(lengths.begin(), lengths.end());
        const auto ranked = [&](size_t percent) {
            return static_cast<double>(lengths[(lengths.size() * percent + 99) / 100 - 1]);
        };
        EXPECT_NEAR(static_cast<double>(figures.p50_ns), ranked(50), 0.016 * ranked(50));
        EXPECT_NEAR(static_cast<double>(figures.p99_ns), ranked(99), 0.016 * ranked(99));
        EXPECT_EQ(figures.min_ns, lengths.front());
        EXPECT_EQ(figures.max_ns, lengths.back());
        ASSERT_EQ(statement->slowest_count, 2U);
        EXPECT_EQ(statement->slowest[1].ns, lengths[lengths.size() - 2]);
    }
}

TEST(Figures, AreFilteredOrderedAndCut)
{
    const char *const trace = R"(
        100 0 5 s softirq_entry: vec=3
        110 0 5 s softirq_exit: vec=3
        200 0 5 s softirq_entry: vec=1
        220 0 5 s softirq_exit: vec=1
        300 1 6 s softirq_entry: vec=3
        325 1 6 s softirq_exit: vec=3
        400 1 6 s softirq_exit: vec=9)";
    Reading reading;
    reading.query.grouping = OFFCPU_BY_THREAD;
    reading.query.top = 1;
    const Summary byTotal = Summary::ofShortTrace(trace, reading);
    EXPECT_THAT(byTotal.table(), ElementsAre("5 TIMER 1 20", "5 NET_RX 1 10"));
    EXPECT_EQ(byTotal->groups->total.figures.total_ns, 30U);
    EXPECT_EQ(byTotal->groups->total.figures.p50_ns, 10U);
    EXPECT_EQ(byTotal->hidden_groups[OFFCPU_SOFTIRQ], 1U);
    EXPECT_EQ(byTotal.quality()["missing_entry"], 1U);
    reading.query.order = OFFCPU_ORDER_MAX;
    EXPECT_THAT(Summary::ofShortTrace(trace, reading).table(), ElementsAre("6 NET_RX 1 25"));

    const offcpu_range one{1, 1};
    const offcpu_range five{5, 5};
    reading = {};
    reading.query.cpus = {&one, 1};
    EXPECT_THAT(Summary::ofShortTrace(trace, reading).table(), ElementsAre("NET_RX 1 25"));
    reading = {};
    reading.query.tids = {&five, 1};
    reading.query.from = traceStart + 105;
    reading.query.to = traceStart + 210;
    const Summary inRange = Summary::ofShortTrace(trace, reading);
    EXPECT_THAT(inRange.table(), ElementsAre("TIMER 1 20"));
    EXPECT_EQ(inRange.budget(5).ns[OFFCPU_USE_SOFTIRQ], 5U + 10U);
    EXPECT_EQ(inRange->budget_count, 1U);
}

TEST(Callers, AreTheProgramsFunctionOrElseTheNearestToIt)
{
    const auto callerOf = [](const std::vector<offcpu_frame> &userFrames) {
        Reading reading;
        reading.query.grouping = OFFCPU_BY_CALLER;
        for (const char *name : {"handle_softirqs", "do_softirq.part.0", "__local_bh_enable_ip", "__dev_queue_xmit"})
            reading.unwoundStack.push_back({name, "", true, false});
        reading.unwoundStack.insert(reading.unwoundStack.end(), userFrames.begin(), userFrames.end());
        return Summary::ofShortTrace("0 0 5 s softirq_entry: vec=3\n9 0 5 s softirq_exit: vec=3 @handle_softirqs",
                                     reading)
            .table();
    };
    const offcpu_frame library{"fflush", "libc.so.6", false, false};
    EXPECT_THAT(callerOf({library, {"now", "app", false, true}, {"reply", "app", false, false}}),
                ElementsAre("reply NET_RX 1 9"));
    EXPECT_THAT(callerOf({library, {"__libc_start_call_main", "app", false, false}, {"garbage", "app", false, false}}),
                ElementsAre("fflush NET_RX 1 9"));
    EXPECT_THAT(callerOf({}), ElementsAre("__dev_queue_xmit NET_RX 1 9"));

    const std::vector<std::vector<const char *>> glue = {
        {"runtime/internal/syscall.Syscall6", "syscall.write", "internal/poll.(*FD).Write", "net.(*conn).Write"},
        {"std::sys::pal::unix::net::Socket::send", "<&std::net::tcp::TcpStream as std::io::Write>::write"},
        {"long boost::asio::detail::socket_ops::send(int)", "void std::__invoke_impl<void>(int)"},
        {"uv__try_write", "uv_write2"},
    };
    for (const std::vector<const char *> &names : glue) {
        std::vector<offcpu_frame> frames;
        frames.reserve(names.size() + 2);
        for (const char *name : names)
            frames.push_back({name, "app", false, false});
        frames.insert(frames.end(), {{"reply", "app", false, false}, {"main", "app", false, false}});
        EXPECT_THAT(callerOf(frames), ElementsAre("reply NET_RX 1 9")) << names.front();
    }
}

TEST(Handlers, ShareASoftirqOutByItsClockSamples)
{
    Reading reading;
    reading.query.grouping = OFFCPU_BY_HANDLER;
    const Summary statement = Summary::ofShortTrace(R"(
        0 0 5 s softirq_entry: vec=3
        100 0 5 s clock @tcp_ack,tcp_v4_rcv,ip_rcv,process_backlog,__napi_poll,net_rx_action,handle_softirqs
        200 0 5 s clock @tcp_v4_rcv,ip_rcv,process_backlog,__napi_poll,net_rx_action,handle_softirqs
        300 0 5 s clock @try_to_wake_up,tcp_v4_rcv,ip_rcv,process_backlog,__napi_poll,net_rx_action,handle_softirqs
        400 0 5 s clock @nft_do_chain,nf_hook_slow,ip_rcv,process_backlog,__napi_poll,net_rx_action,handle_softirqs
        500 0 5 s clock @memcpy,e1000_clean.cold,__napi_poll,net_rx_action,handle_softirqs
        550 0 5 H clock @tick,sysvec_apic_timer_interrupt,tcp_v4_rcv,net_rx_action,handle_softirqs
        600 0 5 s softirq_exit: vec=3
        700 0 5 . clock @tcp_sendmsg)",
                                                    reading);
    EXPECT_THAT(statement.table(), ElementsAre("tcp_v4_rcv NET_RX 0 240", "e1000_clean NET_RX 0 120",
                                               "netfilter NET_RX 0 120", "waking the peer NET_RX 0 120"));
    const offcpu_figures figures = statement.figures("tcp_v4_rcv NET_RX");
    EXPECT_EQ(figures.method, OFFCPU_ESTIMATED);
    EXPECT_FALSE(figures.has_count || figures.has_durations);
    // Wilson's interval for 2 of 5 ends at 0.769.
    EXPECT_NEAR(static_cast<double>(figures.error_ns), (0.769 - 0.4) * 600, 1);
    EXPECT_THAT(Summary::ofShortTrace(busyThread, reading).messages(), HasSubstr("clock samples"));
}

TEST(Comparison, IsPerSecondAndPerSoftirq)
{
    const Summary before = Summary::ofShortTrace(softirqsOf({900, 1000, 1100, 1000}));
    const Summary after = Summary::ofShortTrace(softirqsOf({400, 500, 600, 500, 400, 500, 600, 500}));
    const std::vector<offcpu_difference> differences = compare(before, after);
    ASSERT_EQ(differences.size(), 1U);
    EXPECT_DOUBLE_EQ(differences[0].ns_per_second.before, 1e6);
    EXPECT_DOUBLE_EQ(differences[0].ns_per_second.after, 5e5);
    EXPECT_DOUBLE_EQ(differences[0].ns_per_interval.after, 500);
    EXPECT_EQ(differences[0].ns_per_second.trend, OFFCPU_TREND_CHANGED);
    EXPECT_EQ(differences[0].intervals_per_second.trend, OFFCPU_TREND_WITHIN_ERROR);
}

TEST(Comparison, AllowsForTheDistanceBetweenTwoMethods)
{
    const auto trend = [](offcpu_method method, uint64_t ns) {
        std::array<offcpu_line, 2> lines{};
        std::array<offcpu_group, 2> groups{};
        std::array<offcpu_statement, 2> statements{};
        for (size_t i = 0; i < lines.size(); ++i) {
            lines.at(i).figures.method = i ? method : OFFCPU_SCALED;
            lines.at(i).figures.total_ns = i ? ns : 1000;
            lines.at(i).figures.error_ns = 30;
            groups.at(i).lines = &lines.at(i);
            groups.at(i).line_count = 1;
            statements.at(i).groups = &groups.at(i);
            statements.at(i).group_count = 1;
            statements.at(i).end = 1000000;
        }
        size_t count = 0;
        const std::unique_ptr<offcpu_difference, void (*)(void *)> differences(
            offcpu_compare(&statements.front(), &statements.back(), &count), free);
        return differences->ns_per_second.trend;
    };
    EXPECT_EQ(trend(OFFCPU_SCALED, 850), OFFCPU_TREND_CHANGED);
    EXPECT_EQ(trend(OFFCPU_ESTIMATED, 850), OFFCPU_TREND_WITHIN_ERROR);
    EXPECT_EQ(trend(OFFCPU_ESTIMATED, 600), OFFCPU_TREND_CHANGED);
}

TEST(Comparison, RarelyFindsAChangeBetweenTwoRunsOfOneLoad)
{
    std::mt19937 random(1);
    const auto run = [&random] {
        std::vector<uint64_t> lengths(40);
        for (uint64_t &ns : lengths)
            ns = 1000 + random() % 4000;
        return Summary::ofShortTrace(softirqsOf(lengths));
    };
    int changes = 0;
    for (int i = 0; i < 200; ++i)
        changes += compare(run(), run()).at(0).ns_per_interval.trend == OFFCPU_TREND_CHANGED;
    EXPECT_THAT(changes, testing::AllOf(testing::Gt(1), testing::Lt(20))); // 5% is 10
}

TEST(Comparison, JudgesNothingFromALowerBoundOrAnUnrecordedKind)
{
    const Summary whole = Summary::ofShortTrace(softirqsOf({900, 1000}));
    const Summary lossy = Summary::ofShortTrace(softirqsOf({90, 100}) + "CPU:0 [LOST 9 EVENTS]");
    EXPECT_EQ(compare(whole, lossy).at(0).ns_per_second.trend, OFFCPU_TREND_UNKNOWN);

    const Summary withLocks = Summary::ofShortTrace(busyThread);
    EXPECT_TRUE(std::isnan(compare(whole, withLocks).back().ns_per_second.before));
    const Summary timers = Summary::ofShortTrace(softirqsOf({10, 10}, 1));
    EXPECT_EQ(compare(whole, timers).at(0).ns_per_second.after, 0);
}

TEST(Filters, ACgroupPassesByItsPathAndByItsPrintedForm)
{
    for (const char *path : {R"(/a\x2db.service)", R"(/a\x5cx2db.service)"}) {
        Reading reading;
        reading.query.cgroups = {&path, 1};
        const Summary summary = Summary::ofShortTrace(R"(
            10 0 5 s softirq_entry: vec=3 %/a\x2db.service
            19 0 5 s softirq_exit: vec=3 %/a\x2db.service
            20 0 6 s softirq_entry: vec=3 %/a-b.service
            22 0 6 s softirq_exit: vec=3 %/a-b.service)",
                                                      reading);
        EXPECT_THAT(summary.table(), ElementsAre("NET_RX 1 9")) << path;
    }
}
