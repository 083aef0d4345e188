// Requests are counted as their client counts them, however it connects.
#include "programs/rarestalls.h"

namespace
{

class LiveRequestCounts : public RareStalls
{
protected:
    bool count(const QString &service, const QString &causes)
    {
        if (!plant(service, causes, 1))
            return false;
        expectTheClientsCounts();
        expectTheClientsLengths();
        return true;
    }

    void expectNoFinding(const QString &service, const QString &causes = "none")
    {
        if (!count(service, causes))
            return;
        // The service is healthy only as far as its client has seen no stall.
        const bool hasStalled =
            std::any_of(trueSlow().begin(), trueSlow().end(), [](const Slow &slow) { return slow.ns > 15e6; });
        for (const QJsonValue finding : listed("findings").toArray())
            EXPECT_TRUE(hasStalled && finding["incident"].isDouble()) << finding["text"].toString().toStdString();
    }
};

} // namespace

TEST_F(LiveRequestCounts, AHealthyRedisHasNoFinding)
{
    expectNoFinding("redis");
}

TEST_F(LiveRequestCounts, AHealthyNginxOnIpv6HasNoFinding)
{
    expectNoFinding("nginx", "ipv6");
}

TEST_F(LiveRequestCounts, AHealthyHaproxyHasNoFinding)
{
    expectNoFinding("haproxy");
}

TEST_F(LiveRequestCounts, AHealthyPostgresHasNoFinding)
{
    expectNoFinding("postgres");
}

TEST_F(LiveRequestCounts, AHealthyGoServerHasNoFinding)
{
    expectNoFinding("go");
}

TEST_F(LiveRequestCounts, TheWaitToBeAcceptedIsPartOfARequest)
{
    if (!count("threaded", "backlog"))
        return;
    const QJsonObject port = listed("requests")[0].toObject();
    EXPECT_EQ(trueSlow().size(), figure(port, "count"));
    EXPECT_GT(figure(port, "queued_ns"), figure(port, "served_ns"));
}

TEST_F(LiveRequestCounts, ConnectionsAndListenersCountFromBeforeAndAfterTheStart)
{
    if (count("threaded", "ages")) {
        EXPECT_EQ(trueCounts().size(), 2);
    }
}

TEST_F(LiveRequestCounts, BytesThatNeedNoAnswerAreNoRequest)
{
    expectNoFinding("redis", "filler");
}

// The stops make the requests overlap.
TEST_F(LiveRequestCounts, PipelinedRequestsAreSaidToBeMerged)
{
    if (!plant("redis", "pipeline,stop", 1))
        return;
    const QJsonObject port = listed("requests")[0].toObject();
    EXPECT_EQ(port["merged"], true);
    EXPECT_LE(figure(port, "count"), trueCounts().begin()->second);
    EXPECT_GT(figure(port, "count"), 0);
}
