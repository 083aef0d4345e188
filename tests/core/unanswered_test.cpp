// Requests that no thread works for: which are a stall, and which are long polls or need no answer.
#include "incidents.h"

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Parked : public Incidents
{
protected:
    // One after the other, each for 20 ms, so that no connection is quick.
    void passOn(uint64_t from, uint64_t to)
    {
        for (uint64_t time = from; time < to; time += 20)
            passOnOne(time, time + 20);
    }

    void passOnOne(uint64_t start, uint64_t end, unsigned flags = 0)
    {
        request({start, 0, 0, end - start, 0, flags});
        call(start, end, "10.0.0.1", 7, flags);
    }

    void leaveOpen(uint64_t start, uint64_t end, unsigned flags = 0)
    {
        request({start, 0, 0, end - start, 0, flags | REQUEST_IS_OPEN});
    }
};

TEST_F(Parked, AnOpenOneOnAQuickConnectionIsAnIncidentFromOneSecondOn)
{
    leaveOpen(500, 2000, REQUEST_IS_UNUSUAL);
    EXPECT_EQ(finish().requests.count, 0U);
    EXPECT_THAT(findings(), ElementsAre(AllOf(HasSubstr("waited over 1.50 s inside the program"), HasSubstr("deadlock"),
                                              HasSubstr("unless"))));
    begin();
    leaveOpen(1100, 2000, REQUEST_IS_UNUSUAL);
    leaveOpen(100, 2000);
    finish();
    EXPECT_EQ(incidentCount(), 0U);
}

TEST_F(Parked, OnNewConnectionsTheyAreAnIncidentOnlyIfTheyPileUpOnASilentPort)
{
    const auto incidentsOf = [this](uint64_t pause, bool answersOthers) {
        begin();
        summed(500, 100, ms / 10);
        for (uint64_t i = 1; i <= 3; ++i)
            leaveOpen(500 + i * pause, 5000);
        for (uint64_t time = 550; time < 5000 && answersOthers; time += 50)
            summed(time, 2, ms / 10);
        finish(5000);
        return incidentCount();
    };
    EXPECT_EQ(incidentsOf(1, false), 0U);
    EXPECT_EQ(incidentsOf(200, true), 0U);
    ASSERT_EQ(incidentsOf(200, false), 1U);
    EXPECT_EQ(partsOf(0), (Parts{{"unknown", 4300}}));
}

TEST_F(Parked, BytesThatNeedNoAnswerJoinNoIncident)
{
    leaveOpen(100, 2000);
    request({1900, 0, 0, 60});
    finish();
    ASSERT_EQ(incidentCount(), 1U);
    EXPECT_EQ(partsOf(0), (Parts{{"unknown", 60}}));
}

TEST_F(Parked, AnUpstreamThatNeverAnswersIsBlamedAndNothingIsCounted)
{
    summed(50, 100, ms / 10);
    passOnOne(100, 400, REQUEST_WAS_DROPPED);
    // After its client's reset
    request({300, 0, 0, 300, 0, REQUEST_WAS_DROPPED});
    call(300, 601, "10.0.0.1", 7, REQUEST_WAS_DROPPED);
    const summary &figures = finish();
    EXPECT_EQ(static_cast<const request_line *>(figures.requests.items)->count, 100U);
    EXPECT_EQ(figures.upstreams.count, 0U);
    EXPECT_EQ(partsOf(0), (Parts{{"upstream", 500}}));
    EXPECT_THAT(findings(), ElementsAre(HasSubstr("2 requests to port 80 waited up to 300 ms in vain while server "
                                                  "waited for an answer from 10.0.0.1:8080")));
}

TEST_F(Parked, ACallWithoutAnAnswerIsNotBlamedWhileItsThreadRuns)
{
    run(100, 200, upload);
    request({100, 0, 100});
    call(100, 190, "10.0.0.1", 7, REQUEST_WAS_DROPPED);
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"running", 100}}));
}

TEST_F(Parked, AProxyThatAlwaysWaitsStillHasTheStallsOfItsUpstream)
{
    passOn(0, 4000);
    passOnOne(1000, 1200);
    passOnOne(2000, 2600);
    passOnOne(4000, 10000, REQUEST_IS_OPEN);
    finish(10000);
    ASSERT_EQ(incidentCount(), 1U) << "while the longest fills most of the time, only the silence is no long poll";
    EXPECT_EQ(partsOf(0), (Parts{{"upstream", 6000}}));

    begin();
    passOn(0, 4000);
    passOnOne(1000, 1200);
    passOnOne(2000, 2600);
    finish(4000);
    ASSERT_EQ(incidentCount(), 1U);
    EXPECT_EQ(partsOf(0), (Parts{{"upstream", 600}}));
}
