// The figures of requests by port, and of upstream calls.
#include "incidents.h"

namespace
{

class Requests : public Incidents
{
protected:
    static const request_line &firstOf(const array &lines)
    {
        if (!lines.count)
            throw std::out_of_range("no line");
        return *static_cast<const request_line *>(lines.items);
    }
};

} // namespace

TEST_F(Requests, PercentilesCoverTheSumsAndTheSlowOnes)
{
    summed(10, 9800, 40000, 0, 7);
    summed(20, 180, 3 * ms, 17);
    for (uint64_t i = 0; i < 20; ++i)
        request({100 * i, 0, 30 + i});
    const request_line &line = firstOf(finish().requests);
    EXPECT_EQ(line.count, 10000U);
    EXPECT_EQ(line.merged_count, 7U);
    EXPECT_EQ(line.p50_ns, 40000U);
    EXPECT_EQ(line.p99_ns, 3 * ms);
    EXPECT_EQ(line.p999_ns, 39 * ms);
    EXPECT_EQ(line.max_ns, 49 * ms);
    EXPECT_EQ(line.queued_ns, (392 + 540) * ms / 4);
    EXPECT_EQ(line.queued_ns + line.served_ns, (392 + 540 + 790) * ms);
}

TEST_F(Requests, CallsStandApartByAddress)
{
    call(10, 12, "10.0.0.1");
    call(20, 25, "10.0.0.2");
    call(30, 35, "10.0.0.2");
    const summary &figures = finish();
    EXPECT_EQ(figures.requests.count, 0U);
    EXPECT_EQ(figures.upstreams.count, 2U);
    EXPECT_STREQ(firstOf(figures.upstreams).endpoint->address, "10.0.0.2");
    EXPECT_EQ(firstOf(figures.upstreams).count, 2U);
}

TEST_F(Requests, TooManyConnectionsMakeLowerBounds)
{
    summed(10, 100, 40000);
    add(OWN_EVENT_REQUEST_STATUS, -1, 0, 20 * ms, {{OWN_LOST_CONNECTIONS, 1}});
    const summary &figures = finish();
    EXPECT_TRUE(figures.coverage.lacks_requests);
    EXPECT_THAT(messagesOf(figures.statement),
                testing::HasSubstr("more connections or ports than the recorder can follow"));
}

TEST_F(Requests, ARecordThatContradictsItselfIsLeftOutAndCounted)
{
    summed(10, 100, 40000);
    summed(11, 100, 40000, 0, 101);
    call(20, 25, "<script>");
    list({origin, 20 * ms, UINT32_MAX, 0, 0, 0, 7, 7});
    add(OWN_EVENT_REQUESTS, -1, 20 * ms, 20 * ms, {{OWN_COUNT, 1}, {OWN_PORT, 80}});
    list({origin, 20 * ms, 0, 0, 0, 0, 7, 7});
    add(OWN_EVENT_REQUESTS, -1, 10 * ms, 10 * ms, {{OWN_COUNT, 1}, {OWN_PORT, 80}});
    const summary &figures = finish();
    EXPECT_EQ(firstOf(figures.requests).count, 100U);
    EXPECT_EQ(figures.statement.quality[OFFCPU_BAD_PAYLOAD], 4U);
    EXPECT_TRUE(figures.coverage.lacks_requests);
}

TEST_F(Requests, AFilterByThreadLeavesNoFigureThatIsOfAllThreads)
{
    summed(10, 100, 40000);
    const offcpu_range tids{7, 7};
    offcpu_query query{};
    query.tids = {&tids, 1};
    EXPECT_FALSE(finish(2000, query).has_requests);
}
