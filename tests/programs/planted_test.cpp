// nginx and Redis on a veth pair, with one cause planted at a time.
#include "programs/livebpf.h"
#include "programs/tools.h"
#include "support/live.h"
#include "support/wire.h"

#include <QJsonArray>
#include <QJsonDocument>

using testing::HasSubstr;

namespace
{

class LivePlanted : public LiveBpf, public testing::WithParamInterface<const char *>
{
protected:
    void SetUp() override
    {
        SKIP_WITHOUT_TOOLS("wrk", "redis-server", "redis-benchmark", "ip", "nsenter");
        LiveBpf::SetUp();
    }

    static QString fileOf(const QString &cause) { return scratchPath(cause + ".data"); }

    // False if this machine cannot plant it.
    bool plant(const QString &cause)
    {
        m_outcome =
            run(QStringList{"env", "--chdir", LIBRARY_DIR, QString("WORKLOADS=") + LIBRARY_DIR,
                            sourcePath("tests/workload/planted"), GetParam(), cause, "2",
                            programPath("hotspot-softirq"), "record", "--backend", "bpf", "-N", "-o", fileOf(cause)});
        EXPECT_THAT(m_outcome.status, testing::AnyOf(0, cannotRun)) << m_outcome.err;
        return m_outcome.status == 0;
    }

    void expectFirstFinding(const QString &cause, const char *name, const testing::Matcher<std::string> &text)
    {
        if (!plant(cause))
            GTEST_SKIP() << m_outcome.err;
        // A busy machine's own incidents come before any total.
        QJsonArray findings = report(fileOf(cause)).value("findings").toArray();
        const QStringList names{name, name == QString("other_traffic") ? "softirq" : name};
        while (findings.at(0)["incident"].isDouble() && !names.contains(findings.at(0)["cause"].toString()))
            findings.removeFirst();
        const QJsonValue finding = findings.at(0);
        EXPECT_TRUE(names.contains(finding["cause"].toString())) << finding["text"].toString().toStdString();
        EXPECT_THAT(finding["text"].toString().toStdString(), text);
    }

    static std::string verdict(const QString &before, const QString &after)
    {
        const QByteArray json = mustRun(
            {programPath("hotspot-softirq"), "report", "--format", "json", "--diff", fileOf(before), fileOf(after)});
        return QJsonDocument::fromJson(json)["machine"]["verdict"].toString().toStdString();
    }

    const Outcome &outcome() const { return m_outcome; }

private:
    Outcome m_outcome;
};

} // namespace

TEST_P(LivePlanted, AHealthyServiceHasNoFindingAndItsWorkCanMove)
{
    const StolenTime stolen;
    if (!plant("none") || !plant("rps") || !plant("napi"))
        GTEST_SKIP() << outcome().err;

    EXPECT_EQ(verdict("none", "rps"), "moved");
    EXPECT_EQ(verdict("none", "napi"), "moved");
    EXPECT_THAT(mustRun({programPath("hotspot-softirq"), "report", "--full", fileOf("napi")}).toStdString(),
                HasSubstr("  Polling"));
    // It answers before it sleeps, although its client often wakes it on the way.
    const QJsonObject worker = report(fileOf("none")).value("threads")[0].toObject();
    EXPECT_LT(figure(worker, "other_blocked_ns"), figure(worker, "wall_ns") / 1000 + figure(worker, "memory_ns"));
    SKIP_IF_DISTURBED(stolen);
    // Only a client that times each request can say whether an incident is true: see plantedrequests_test.cpp.
    for (const QJsonValue finding : report(fileOf("none")).value("findings").toArray())
        EXPECT_TRUE(finding["incident"].isDouble()) << finding["text"].toString().toStdString();
}

TEST_P(LivePlanted, ALongChainIsFoundAndRemovingItIsAGain)
{
    expectFirstFinding("chain", "netfilter", HasSubstr("nftables"));
    expectFirstFinding("reply-chain", "netfilter", HasSubstr("nftables"));
    if (IsSkipped() || !plant("none"))
        return;
    EXPECT_EQ(verdict("chain", "none"), "gain");
    EXPECT_EQ(verdict("reply-chain", "none"), "gain");

    const QString file = fileOf("reply-chain");
    const CostByStack column = Profile(convert(file, {"--kallsyms", file + ".kallsyms"}).events).column(softirqColumn);
    EXPECT_GT(under(column, "nf_hook_slow"), total(column) / 2);
}

TEST_P(LivePlanted, AHogIsFoundAndTheWaitIsSchedstats)
{
    expectFirstFinding("hog", "run_queue", HasSubstr("for a CPU behind sh (pid "));
    if (IsSkipped())
        return;
    const double expectedNs = outcome().out.trimmed().split(' ').last().toDouble();
    EXPECT_NEAR(report(fileOf("hog")).value("threads")[0]["run_queue_ns"].toDouble(), expectedNs, 0.05 * expectedNs);
}

TEST_P(LivePlanted, AQuotaIsFound)
{
    expectFirstFinding("quota", "quota", HasSubstr("quota"));
}

TEST_P(LivePlanted, ANeighboursTrafficIsFound)
{
    expectFirstFinding("neighbour", "other_traffic", HasSubstr("traffic"));
}

TEST_P(LivePlanted, ASlowFsyncIsFound)
{
    // An incident names the call itself, which for Redis is fdatasync.
    expectFirstFinding("fsync", "io", testing::ContainsRegex("f(data)?sync"));
}

INSTANTIATE_TEST_SUITE_P(Service, LivePlanted, testing::Values("nginx", "redis"),
                         [](const auto &test) { return test.param; });
