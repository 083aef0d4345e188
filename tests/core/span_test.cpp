// The aggregate by itself, on spans that no tracepoint has made.
extern "C" {
#include "aggregate/summary.h"
}

#include <gtest/gtest.h>

namespace
{

class Spans : public testing::Test
{
protected:
    void TearDown() override
    {
        summary_deinit(&m_summary);
        aggregate_deinit(&m_aggregate);
        rows_deinit(&m_rows);
    }

    void start(offcpu_grouping grouping)
    {
        offcpu_query query{};
        query.grouping = grouping;
        query.kinds = OFFCPU_ALL_KINDS;
        query.slowest = 3;
        aggregate_init(&m_aggregate, &query);
        m_thread.pid = m_thread.tid = 7;
        m_row = rows_obtain_constant(&m_rows, OFFCPU_SOFTIRQ, "NET_RX");
        m_row->total_ns = 900;

        // As a collector in the kernel would send them: sums of everything, one slow interval, and sampled stacks.
        send(SPAN_ACTIVITY, FEEDS_THREAD_TIMES, 1000, 0);
        send(SPAN_SUM, FEEDS_TOTALS | FEEDS_THREAD_TIMES, 600, 40);
        send(SPAN_SUM, FEEDS_TOTALS | FEEDS_THREAD_TIMES, 300, 2);
        send(SPAN_INTERVAL, FEEDS_SLOWEST, 290, 1);
        send(SPAN_SAMPLE, FEEDS_STACKS, 675, 0, "upload");
        send(SPAN_SAMPLE, FEEDS_STACKS, 225, 0, "heartbeat");
    }

    void send(span_type type, unsigned feeds, uint64_t ns, uint64_t count, const char *caller = nullptr)
    {
        site where{};
        where.caller = caller;
        span sent{};
        sent.type = type;
        sent.feeds = feeds;
        sent.row = type == SPAN_ACTIVITY ? nullptr : m_row;
        sent.activity = ACTIVITY_RUNNING;
        sent.end = 1000;
        sent.thread = &m_thread;
        sent.site = &where;
        sent.net_ns = ns;
        sent.count = count;
        aggregate_take(&m_aggregate, &sent);
    }

    const offcpu_statement &summarize()
    {
        coverage covered{};
        covered.rows = &m_rows;
        covered.end = 1000;
        covered.has_switches = true;
        covered.quality = m_quality.data();
        summary_deinit(&m_summary);
        EXPECT_TRUE(summary_init(&m_summary, &m_aggregate, &covered));
        return m_summary.statement;
    }

private:
    rows m_rows{};
    offcpu_row *m_row = nullptr;
    thread m_thread{};
    aggregate m_aggregate{};
    summary m_summary{};
    std::array<uint64_t, OFFCPU_REASON_COUNT> m_quality{};
};

} // namespace

TEST_F(Spans, SumsFeedTheTotalsAndEachNanosecondCountsOnce)
{
    start(OFFCPU_BY_THREAD);
    const offcpu_statement &result = summarize();
    ASSERT_EQ(result.group_count, 1U);
    for (const offcpu_figures &figures : {result.groups->total.figures, result.groups->lines->figures}) {
        EXPECT_EQ(figures.total_ns, 900U);
        EXPECT_EQ(figures.count, 42U);
        EXPECT_FALSE(figures.has_durations);
    }
    ASSERT_EQ(result.slowest_count, 1U);
    EXPECT_EQ(result.slowest->ns, 290U);
    ASSERT_EQ(result.budget_count, 1U);
    EXPECT_EQ(result.budgets->ns[OFFCPU_USE_SOFTIRQ], 900U);
    EXPECT_EQ(result.budgets->ns[OFFCPU_USE_RUNNING], 100U);
}

TEST_F(Spans, SamplesDivideAMeasuredSumAmongStacksWithABound)
{
    start(OFFCPU_BY_CALLER);
    const offcpu_statement &result = summarize();
    ASSERT_EQ(result.group_count, 2U);
    EXPECT_STREQ(result.groups[0].total.text, "upload");
    EXPECT_EQ(result.groups[0].total.figures.total_ns, 675U);
    EXPECT_EQ(result.groups[1].total.figures.total_ns, 225U);
    EXPECT_EQ(result.groups[0].total.figures.method, OFFCPU_SCALED);
    EXPECT_GT(result.groups[0].total.figures.error_ns, 0U);
}

TEST_F(Spans, ASummaryCanBeTakenAgain)
{
    start(OFFCPU_BY_CPU);
    EXPECT_EQ(summarize().groups->total.figures.total_ns, 900U);
    send(SPAN_SUM, FEEDS_TOTALS, 50, 1);
    EXPECT_EQ(summarize().groups->total.figures.total_ns, 950U);
}
