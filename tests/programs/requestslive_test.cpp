// The limits of counting requests, and the views of incidents other than the report's.
#include "programs/rarestalls.h"
#include "support/wire.h"

#include <numeric>

using testing::ContainsRegex;
using testing::HasSubstr;

namespace
{

class LiveRequests : public RareStalls
{
protected:
    // In a network namespace of its own. Empty if it cannot run.
    static QJsonObject crowd(const QStringList &options, int processes, int connections)
    {
        const Outcome outcome =
            run(QStringList{"unshare", "--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"} + command() +
                options +
                QStringList{"--", LIBRARY_DIR "/crowd", QString::number(processes), QString::number(connections)});
        if (outcome.status == cannotRun) {
            [&] { GTEST_SKIP() << outcome.err; }();
            return {};
        }
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return report(path());
    }

    static std::string textReport(const QStringList &options)
    {
        return mustRun(QStringList{programPath("hotspot-softirq"), "report", path()} + options).toStdString();
    }
};

} // namespace

// Its listener has the backlog 0, which makes an accepted socket look like a client's.
TEST_F(LiveRequests, AFloodOfSlowOnesRaisesTheThresholdAndKeepsItsCount)
{
    const QJsonObject figures = crowd({}, 1, 9000);
    if (IsSkipped())
        return;
    ASSERT_EQ(figures["requests"].toArray().size(), 1);
    ASSERT_EQ(figures["upstreams"].toArray().size(), 1);
    const QJsonObject port = figures["requests"][0].toObject();
    const QJsonObject upstream = figures["upstreams"][0].toObject();
    EXPECT_EQ(figure(port, "count"), 9000U);
    EXPECT_EQ(figure(upstream, "count"), 9000U);
    EXPECT_GE(figure(port, "p50_ns"), 20000000U);
    EXPECT_EQ(upstream["address"], "127.0.0.1");
    EXPECT_EQ(upstream["port"], port["port"]);
    EXPECT_THAT(textReport({"--full"}), HasSubstr("Too many requests took over 1 ms"));
}

TEST_F(LiveRequests, PastTheLimitOfConnectionsTheFiguresAreLowerBounds)
{
    const QJsonObject figures = crowd({}, 8, 5000);
    if (IsSkipped())
        return;
    uint64_t count = 0;
    for (const QJsonValue port : figures["requests"].toArray()) {
        EXPECT_EQ(port["lower_bound"], true);
        count += figure(port.toObject(), "count");
    }
    EXPECT_GT(count, 0U);
    EXPECT_LT(count, 40000U);
    EXPECT_THAT(warningsOf(figures), HasSubstr("more connections or ports than the recorder can follow"));
}

TEST_F(LiveRequests, AComparisonHasTheRequestsOfEachRun)
{
    if (!plant("redis", "none", 1))
        return;
    const QString first = scratchPath("first.data");
    ASSERT_TRUE(QFile::copy(path(), first));
    const uint64_t firstCount = trueCounts().at(6379);
    ASSERT_TRUE(plant("redis", "none", 2));
    const uint64_t secondCount = trueCounts().at(6379) - firstCount;
    const QStringList compare = {programPath("hotspot-softirq"), "report", "--diff", first, path() + ',' + first};

    const std::string table = mustRun(compare).toStdString();
    EXPECT_THAT(table, ContainsRegex("\nbefore port 6379 +" + std::to_string(firstCount) + " "));
    EXPECT_THAT(table, ContainsRegex("\nafter  1, port 6379 +" + std::to_string(secondCount) + " "));
    EXPECT_THAT(table, ContainsRegex("\nafter  2, port 6379 +" + std::to_string(firstCount) + " "));
    const QJsonDocument json = QJsonDocument::fromJson(mustRun(compare + QStringList{"--format", "json"}));
    EXPECT_EQ(figure(json["runs_after"][0]["requests"][0].toObject(), "count"), secondCount);
}

TEST_F(LiveRequests, WithoutTheHooksThereIsNoFigure)
{
    const QJsonObject figures = crowd({"--no-requests"}, 1, 10);
    EXPECT_EQ(figures["counts_requests"], false);
    EXPECT_TRUE(figures["requests"].toArray().isEmpty());
    EXPECT_EQ(crowd({}, 1, 10)["counts_requests"], true);
}

TEST_F(LiveRequests, TopCountsThemAndListsTheIncident)
{
    const char *text = R"SH(ip link set lo up
"$0/threaded" 80 & server=$!
trap 'kill $server' EXIT
until [[ $(ss -Hltn) ]]; do sleep 0.02; done
env -i "$1" top -d 0.5 -p $server -- /bin/sh -c \
    "(sleep 0.25; kill -USR1 $server) & $0/client --connections 4 --every 4 --for 900 http 127.0.0.1 80 / >$2")SH";
    const Outcome outcome = run(
        {"unshare", "--net", "bash", "-c", text, LIBRARY_DIR, programPath("hotspot-softirq"), scratchPath("truth")});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out.toStdString(),
                ContainsRegex("The latest incidents[^%]* to port 80 [^%]*% mutex, held by rebuild_index"));
    uint64_t count = 0;
    for (const QByteArray &line : outcome.out.split('\n'))
        count += line.startsWith("port 80 ") ? line.simplified().split(' ')[2].toULongLong() : 0;
    EXPECT_EQ(count, figure(QJsonDocument::fromJson(readFile(scratchPath("truth"))).object(), "requests"));
}

TEST_F(LiveRequests, HotspotAndEachFormatShowTheIncidents)
{
    if (!plant("threaded", "mutex", 2))
        return;
    const Profile profile(convert(path(), {}).events);
    EXPECT_THAT(profile.faults, testing::IsEmpty());
    EXPECT_EQ(profile.columns.count(spikeColumn), 0U);
    const CostByStack column = profile.column(slowRequestColumn);
    const double waitedNs = std::accumulate(trueSlow().begin(), trueSlow().end(), 0.0,
                                            [](double sum, const Slow &slow) { return sum + slow.ns; });
    EXPECT_NEAR(total(column), waitedNs, 0.1 * waitedNs);
    EXPECT_GT(under(column, "[wait] mutex"), total(column) / 2);

    const QJsonObject second = listed("incidents")[1].toObject();
    const QJsonObject narrowed = report(path(), {"--incident", "2"});
    EXPECT_EQ(narrowed["incidents"].toArray(), QJsonArray{second});
    EXPECT_EQ(figure(narrowed, "start_ns"), figure(second, "start_ns"));
    EXPECT_EQ(figure(narrowed, "end_ns"), figure(second, "start_ns") + figure(second, "ns"));
    EXPECT_THAT(textReport({"--incident", "2", "--format", "folded", "--wall"}),
                ContainsRegex("mutex;.*rebuild_index"));
    EXPECT_THAT(textReport({"--format", "trace"}), HasSubstr(R"("name":"incident 2: )"));
    EXPECT_LE(QByteArray::fromStdString(textReport({})).count('\n'), 45);

    const Outcome missing = run({programPath("hotspot-softirq"), "report", "--incident", "999", path()});
    EXPECT_EQ(missing.status, 1);
    EXPECT_THAT(missing.err, HasSubstr("There is no incident 999"));
}
