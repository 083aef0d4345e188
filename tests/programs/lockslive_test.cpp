// `record --locks` with BPF, against waits whose length and holder the workload knows.
#include "programs/livebpf.h"
#include "support/wire.h"

#include <QJsonArray>

using testing::HasSubstr;
using testing::Not;

namespace
{

constexpr double ms = 1e6;

class LiveLocks : public LiveBpf
{
protected:
    void SetUp() override
    {
        LiveBpf::SetUp();
        static const Outcome probe = run({CONTEND, "pipe", "1", "1"});
        if (!IsSkipped() && probe.status)
            GTEST_SKIP() << probe.err;
    }

    static QJsonObject pipeSite(const QJsonObject &figures)
    {
        for (const QJsonValue site : figures["locks"].toArray()) {
            if (site["caller"] == "pipe_ioctl")
                return site.toObject();
        }
        return {};
    }

    static QJsonObject recordPipe(const QStringList &options)
    {
        const Outcome outcome = record(options + QStringList{"--", CONTEND, "pipe", "20", "1"});
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return report(path());
    }
};

bool namesSlabCaches(const QJsonObject &figures)
{
    return !figures["notes"].toVariant().toStringList().join(' ').contains("slab objects");
}

} // namespace

TEST_F(LiveLocks, AKnownWaitHasItsLengthItsCallersAndItsHolder)
{
    double calledNs = 0;
    for (const QByteArray &line : record({"--locks", "--", CONTEND, "pipe", "300", "2"}).out.trimmed().split('\n'))
        calledNs += line.toDouble();
    const QJsonObject figures = report(path(), {"-E", "0"});
    const QJsonObject site = pipeSite(figures);
    EXPECT_EQ(warningsOf(figures), "");
    EXPECT_EQ(site["name"], "mutex");
    EXPECT_EQ(figure(site, "count"), 2U);
    EXPECT_EQ(figure(site, "unfinished"), 0U);
    EXPECT_LE(figure(site, "total_ns"), calledNs);
    EXPECT_GT(figure(site, "sleep_ns"), 0.95 * calledNs);
    EXPECT_EQ(site["program_callers"][0]["caller"], "ask_the_pipe");
    EXPECT_EQ(site["symbol"].toString().startsWith('&'), namesSlabCaches(figures));

    // The second waiter is woken by the first, which has held the lock for a moment only.
    const QJsonObject owner = figures["owners"][0].toObject();
    EXPECT_EQ(owner["comm"], "keeper");
    EXPECT_EQ(figure(owner, "total_ns"), figure(site, "total_ns"));
    EXPECT_THAT(owner["stack"].toString().toStdString(), testing::EndsWith("pipe_write"));

    for (const QJsonValue thread : figures["threads"].toArray()) {
        if (thread["comm"] == "asker") {
            EXPECT_GT(thread["lock_sleep_ns"].toDouble(), 290 * ms);
            EXPECT_LT(thread["sleep_ns"].toDouble(), 10 * ms);
        }
    }
    const QJsonValue row = report(path(), {"--by", "caller", "-Y", "mutex"}).value("rows")[0];
    EXPECT_EQ(row["caller"], "pipe_ioctl");
    EXPECT_EQ(row["program_caller"], "ask_the_pipe");
    const CostByStack column = Profile(convert(path()).events).column("lock wait (ns)");
    EXPECT_EQ(total(column), sumOf(figures, "lock", "total_ns"));
    EXPECT_GE(under(column, "ask_the_pipe"), figure(site, "total_ns"));
}

TEST_F(LiveLocks, AnOpenWaitCountsUpToTheEndAndShowsWhereItsHolderIs)
{
    ASSERT_EQ(script(R"(coproc "$CONTEND" pipe 5000 0; read -r <&"${COPROC[0]}"; load=$COPROC_PID
"$@" --locks -p $load & started; echo >&"${COPROC[1]}"; sleep 0.3; kill $!; wait $!; kill $load)")
                  .status,
              0);
    const QJsonObject figures = report(path());
    const QJsonObject site = pipeSite(figures);
    EXPECT_EQ(figure(site, "unfinished"), 1U);
    EXPECT_EQ(figure(site, "max_at_ns") + figure(site, "total_ns"), figure(figures, "end_ns"));
    EXPECT_EQ(figures["owners"][0]["comm"], "keeper");
    EXPECT_THAT(figures["owners"][0]["stack"].toString().toStdString(), HasSubstr("handle_userfault"));
}

TEST_F(LiveLocks, AHolderThatIsNoTargetLeavesNoTrace)
{
    ASSERT_EQ(script(R"(coproc "$CONTEND" pipe 50 0; read -r tid <&"${COPROC[0]}"
"$@" --locks -t $tid & started; echo >&"${COPROC[1]}"; wait $!)")
                  .status,
              0);
    const QJsonValue owner = report(path()).value("owners")[0];
    EXPECT_GT(owner["total_ns"].toDouble(), 45 * ms);
    EXPECT_TRUE(owner["tid"].isNull());
    EXPECT_TRUE(owner["stack"].isNull());
    EXPECT_THAT(perfScript({"--show-task-events"}), Not(HasSubstr("keeper")));
}

TEST_F(LiveLocks, TheKernelFiltersByTypeAndByName)
{
    EXPECT_TRUE(pipeSite(recordPipe({"-Y", "rwsem,spinlock"})).isEmpty());
    EXPECT_TRUE(pipeSite(recordPipe({"-L", "mmap_lock,siglock,ffffffffffff0000"})).isEmpty());
    const QJsonObject figures = recordPipe({"-Y", "mutex"});
    EXPECT_EQ(figure(pipeSite(figures), "count"), 1U);
    EXPECT_TRUE(figures["threads"][0]["lower_bound"].toBool());
    if (!namesSlabCaches(figures))
        GTEST_SKIP() << "this kernel cannot name the pipe's lock";
    const QString name = pipeSite(figures)["symbol"].toString();
    EXPECT_EQ(figure(pipeSite(recordPipe({"-L", "rq_lock," + name})), "count"), 1U);
    EXPECT_EQ(report(path(), {"-l", "-L", name}).value("rows")[0]["symbol"], name);
}

TEST_F(LiveLocks, NineTenthsOfTheLockTimeOfMessagingHaveAName)
{
    for (const QStringList &transport : {QStringList{}, QStringList{"--pipe"}}) {
        ASSERT_EQ(
            record(QStringList{"--locks", "--", testedPerf(), "bench", "sched", "messaging", "-g", "2", "-l", "500"} +
                   transport)
                .status,
            0);
        const QJsonObject figures = report(path(), {"--by", "address", "--slowest", "0"});
        const uint64_t allNs = sumOf(figures, "lock", "total_ns");
        if (!namesSlabCaches(figures) || sysconf(_SC_NPROCESSORS_ONLN) < 2)
            GTEST_SKIP() << "this kernel names no slab cache, or one CPU gives no contention";
        uint64_t namedNs = 0;
        for (const QJsonValue row : figures["rows"].toArray())
            namedNs += row["symbol"].isNull() ? 0 : figure(row.toObject(), "total_ns");
        EXPECT_GT(namedNs, 0.9 * allNs);
        EXPECT_EQ(figure(figures["quality"].toObject(), "bad_payload"), 0U);
    }
}

// None of these names a lock that could be delayed.
TEST(DelayOption, IsRefusedWhereItCouldStallTheMachineOrDoNothing)
{
    const std::map<QString, std::string> refusals{{"10001us@no_such_lock", "more than 10ms"},
                                                  {"1ms@rq_lock", "scheduler's own"},
                                                  {"1ms@runqueues", "scheduler's own"},
                                                  {"1ms@mmap_lock", "only a global lock"},
                                                  {"1ms@&task_struct", "only a global lock"},
                                                  {"1ms", "TIME@LOCK"},
                                                  {"0@no_such_lock", "TIME@LOCK"},
                                                  {"2@no_such_lock", "TIME@LOCK"},
                                                  {"1ms@no_such_lock", "Unknown lock"},
                                                  {"1ms@schedule", "Unknown lock"}};
    const QString earlier = writeFile("delayed.data", "");
    for (const auto &[value, cause] : refusals) {
        for (const QStringList &command : {QStringList{"top"}, QStringList{"record", "-o", earlier}}) {
            const Outcome outcome = run(QStringList{programPath("hotspot-softirq")} + command +
                                        QStringList{"-J", value, "--", "echo", "ran"});
            EXPECT_EQ(outcome.status, 2) << outcome.err;
            EXPECT_THAT(outcome.err, HasSubstr(cause));
            EXPECT_EQ(outcome.out, "");
        }
    }
    EXPECT_TRUE(QFile::exists(earlier));
}

TEST(LockFilters, AreCheckedAndNeedBpf)
{
    const std::map<QStringList, std::string> refusals{{{"-Y", "futex"}, "--type-filter takes"},
                                                      {{"-L", "siglock,"}, "empty item"},
                                                      {{"-L", "no_such_lock"}, "Unknown lock"},
                                                      {{"-Y", "mutex", "--exact"}, "Only perf can serve"},
                                                      {{"-Y", "mutex", "--backend", "perf"}, "Only BPF can serve"}};
    for (const auto &[options, cause] : refusals) {
        const Outcome outcome =
            run(QStringList{programPath("hotspot-softirq"), "record", "-o", scratchPath("filtered.data")} + options +
                QStringList{"--", "true"});
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
}
