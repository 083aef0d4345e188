// Real services with three short stalls each, whose cause the first finding must name.
#include "programs/rarestalls.h"

using testing::ContainsRegex;
using testing::HasSubstr;

namespace
{

std::string textOf(const QJsonValue &value)
{
    return value.toString().toStdString();
}

class LiveIncidents : public RareStalls
{
protected:
    bool stall(const QString &service, const QString &causes)
    {
        if (!plant(service, causes, 2))
            return false;
        EXPECT_FALSE(trueSlow().empty()) << "the workload has not stalled";
        expectTheClientsCounts();
        expectTheClientsLengths();
        expectPartsToAddUp();
        return true;
    }

    void expectPartsToAddUp() const
    {
        EXPECT_FALSE(listed("incidents").toArray().isEmpty());
        for (const QJsonValue incident : listed("incidents").toArray()) {
            uint64_t sum = 0;
            for (const QJsonValue part : incident["parts"].toArray())
                sum += figure(part.toObject(), "ns");
            EXPECT_EQ(sum, figure(incident.toObject(), "ns")) << textOf(incident["text"]);
        }
    }

    void expectFirstFinding(const char *cause, const testing::Matcher<std::string> &text) const
    {
        const QJsonValue finding = listed("findings")[0];
        EXPECT_EQ(textOf(finding["cause"]), cause) << textOf(finding["text"]);
        EXPECT_THAT(textOf(finding["text"]), text);
    }

    std::vector<std::string> causesFound() const
    {
        std::vector<std::string> causes;
        for (const QJsonValue finding : listed("findings").toArray())
            causes.push_back(textOf(finding["cause"]));
        return causes;
    }

    void expectTheBackendToBeBlamed(const QString &proxy)
    {
        if (!stall(proxy, "backend"))
            return;
        expectFirstFinding("upstream", HasSubstr(trueCulprit()));
        const QJsonObject upstream = listed("upstreams")[0].toObject();
        EXPECT_EQ(textOf(upstream["address"]) + ':' + std::to_string(figure(upstream, "port")), trueCulprit());
        EXPECT_EQ(figure(upstream, "count"), trueCounts().begin()->second);
    }
};

} // namespace

TEST_F(LiveIncidents, ASlowCommandIsNamedByItsFunction)
{
    if (stall("redis", "command"))
        expectFirstFinding("running", HasSubstr("keysCommand"));
}

TEST_F(LiveIncidents, AForkIsNamed)
{
    if (stall("redis", "fork"))
        expectFirstFinding("running", ContainsRegex("[Ff]ork"));
}

TEST_F(LiveIncidents, ANeighbourOnTheCpuIsNamed)
{
    if (stall("nginx", "hog"))
        expectFirstFinding("run_queue", HasSubstr("nightly-backup"));
}

TEST_F(LiveIncidents, ABurstOfOthersPacketsIsNamed)
{
    if (!stall("nginx", "packets"))
        return;
    expectFirstFinding("softirq", ContainsRegex("NET_RX|packets"));
    // Most bursts find the CPU idle, and then schedstat does not count the worker's wait.
    EXPECT_THAT(causesFound(), testing::Not(testing::Contains("unknown")));
}

TEST_F(LiveIncidents, AQuotaIsNamedByItsCgroup)
{
    if (stall("redis", "quota"))
        expectFirstFinding("quota", HasSubstr(trueCulprit()));
}

TEST_F(LiveIncidents, ASlowFsyncIsNamed)
{
    if (stall("redis", "fsync"))
        expectFirstFinding("io", ContainsRegex("f(data)?sync"));
}

TEST_F(LiveIncidents, AMemoryLimitIsNamedByItsCgroup)
{
    if (stall("threaded", "memory"))
        expectFirstFinding("memory", HasSubstr(trueCulprit()));
}

TEST_F(LiveIncidents, AMutexsHolderIsNamedByItsFunction)
{
    if (stall("threaded", "mutex"))
        expectFirstFinding("mutex", HasSubstr("rebuild_index"));
}

// Such as XactLockTableWait in the waiter, or ProcLockWakeup in the holder.
TEST_F(LiveIncidents, ARowLockIsNamedByAFunctionOfTheLockManager)
{
    if (stall("postgres", "rowlock"))
        expectFirstFinding("blocked", ContainsRegex("Lock|ProcSleep"));
}

TEST_F(LiveIncidents, HaproxysSlowBackendIsNamedByItsAddress)
{
    expectTheBackendToBeBlamed("haproxy");
}

TEST_F(LiveIncidents, NginxsSlowBackendIsNamedByItsAddress)
{
    expectTheBackendToBeBlamed("nginx-proxy");
}

TEST_F(LiveIncidents, AStopIsNamed)
{
    if (stall("redis", "stop"))
        expectFirstFinding("stopped", HasSubstr("redis-server"));
}

TEST_F(LiveIncidents, AGoroutineWaitsInsideTheProgramAndNothingElseIsBlamed)
{
    const StolenTime stolen;
    if (!stall("go", "mutex"))
        return;
    expectFirstFinding("unknown", HasSubstr("inside the program"));
    SKIP_IF_DISTURBED(stolen);
    EXPECT_THAT(causesFound(), testing::Each("unknown"));
}

TEST_F(LiveIncidents, TwoCausesAreBothFound)
{
    if (!stall("redis", "hog,command"))
        return;
    std::map<std::string, std::string> texts;
    for (const QJsonValue &finding : {listed("findings")[0], listed("findings")[1]})
        texts[textOf(finding["cause"])] = textOf(finding["text"]);
    EXPECT_THAT(texts, testing::ElementsAre(testing::Pair("run_queue", HasSubstr("nightly-backup")),
                                            testing::Pair("running", HasSubstr("keysCommand"))));
}

TEST_F(LiveIncidents, ALongPollAndASubscriptionDoNotHideASlowCommand)
{
    if (!plant("redis", "command,polls", 2))
        return;
    expectTheClientsCounts();
    expectPartsToAddUp();
    expectFirstFinding("running", HasSubstr("keysCommand"));
    const double pollNs = 500e6;
    for (const QJsonValue incident : listed("incidents").toArray())
        EXPECT_LT(incident["ns"].toDouble(), pollNs) << textOf(incident["text"]);
}
