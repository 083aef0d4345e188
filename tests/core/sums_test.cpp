// The collector's records, through the public interface.
#include "core/sums.h"

#include <numeric>
#include <random>

using testing::HasSubstr;

TEST(Histogram, EachLengthLiesInItsBucketAndNearItsMiddle)
{
    for (unsigned ns = 0; ns < HISTOGRAM_LIMIT_NS; ++ns) {
        const unsigned bucket = histogram_bucket(ns);
        const unsigned middle = histogram_floor(bucket) + histogram_width(bucket) / 2;
        ASSERT_LT(bucket, HISTOGRAM_BUCKETS);
        ASSERT_LT(ns - histogram_floor(bucket), histogram_width(bucket)) << ns;
        ASSERT_NEAR(middle, ns, 0.063 * ns);
    }
}

TEST_F(Sums, SumsAndIntervalsEnterATotalOnce)
{
    sum(7, 0, 4 * ms, std::vector<unsigned>(300, 1000));
    interval(7, 5 * ms, 2 * ms, upload, 0);
    sum(7, 8 * ms, 9 * ms, {900, 5000, 7000});
    status(10 * ms, OWN_IS_LAST);
    offcpu_query query{};
    query.slowest = 2;
    const offcpu_statement &statement = report(query);
    ASSERT_EQ(statement.group_count, 1U);
    const offcpu_figures &figures = statement.groups->total.figures;
    EXPECT_EQ(figures.method, OFFCPU_MEASURED);
    EXPECT_EQ(figures.count, 304U);
    EXPECT_EQ(figures.total_ns, 300000 + 2 * ms + 12900);
    EXPECT_EQ(figures.min_ns, 900U);
    EXPECT_EQ(figures.max_at, origin + 5 * ms);
    EXPECT_EQ(figures.p50_ns, 1000U);
    EXPECT_EQ(figures.histogram[10], 301U);
    EXPECT_EQ(figures.histogram[13], 2U);
    ASSERT_EQ(statement.slowest_count, 2U);
    EXPECT_EQ(statement.slowest[0].ns, 2 * ms);
    EXPECT_EQ(statement.slowest[1].ns, 7000U);
    EXPECT_EQ(statement.end - statement.start, 10 * ms);
}

TEST_F(Sums, ASumTakesTheNextDrawnStackButNeverASlowOnes)
{
    sum(7, 0, ms, {1000, 1000});
    interval(7, ms, ms, heartbeat, 0);
    interval(7, 3 * ms, 500, upload, OWN_IS_DRAWN);
    sum(7, 4 * ms, 5 * ms, {300});
    const auto figures = byCaller();
    EXPECT_EQ(figures.at("upload").total_ns, 2800U);
    EXPECT_EQ(figures.at("heartbeat").total_ns, ms);
    EXPECT_EQ(figures.at("heartbeat").method, OFFCPU_SCALED);
    EXPECT_FALSE(figures.at("upload").has_count);
    EXPECT_LE(figures.at("heartbeat").error_ns, 2300U);
}

TEST_F(Sums, WithAStackForEachIntervalTheCallersAreMeasured)
{
    interval(7, 0, 700, upload, OWN_IS_DRAWN);
    interval(7, ms, 500, upload, OWN_IS_DRAWN);
    const offcpu_figures figures = byCaller().at("upload");
    EXPECT_EQ(figures.method, OFFCPU_MEASURED);
    EXPECT_EQ(figures.count, 2U);
    EXPECT_EQ(figures.max_ns, 700U);
}

TEST_F(Sums, AThreadWithoutAStackBorrowsOnlyOneThatWasDrawnByTime)
{
    interval(8, 0, 100, upload, OWN_IS_DRAWN);
    interval(9, ms, 100, heartbeat, OWN_IS_EXTRA);
    sum(10, 2 * ms, 3 * ms, {4000});
    interval(8, 4 * ms, 100, heartbeat, OWN_IS_DRAWN);
    EXPECT_EQ(byCaller().at("upload").total_ns, 4100U);
}

// The collector's sampling, on a load whose callers come in bursts and differ in cost.
TEST_F(Sums, TheBoundOfACallerCoversItsTrueTime)
{
    constexpr int runs = 100;
    int covered = 0;
    for (int seed = 0; seed < runs; ++seed) {
        clear();
        std::mt19937 random(seed);
        std::vector<unsigned> open;
        uint64_t time = 0;
        uint64_t opened = 0;
        uint64_t trueNs = 0;
        int64_t countdown = 0;
        offcpu_stack caller = upload;
        for (int i = 0; i < 20000; ++i, time += 10000) {
            caller = random() % 20 ? caller : random() % 4 ? upload : heartbeat;
            const unsigned ns = (caller == upload ? 1000 : 3000) + random() % 2000;
            trueNs += caller == heartbeat ? ns : 0;
            if ((countdown -= ns) > 0) {
                open.push_back(ns);
                continue;
            }
            if (!open.empty())
                sum(7, opened, time, open);
            interval(7, time, ns, caller, OWN_IS_DRAWN);
            open.clear();
            opened = time;
            countdown += 100000 + static_cast<int64_t>(random() % 200000);
        }
        const offcpu_figures figures = byCaller().at("heartbeat");
        covered += std::max(figures.total_ns, trueNs) - std::min(figures.total_ns, trueNs) <= figures.error_ns;
        ASSERT_LT(figures.error_ns, trueNs / 3);
    }
    EXPECT_GE(covered, 95);
}

TEST_F(Sums, AThreadsTimesAddUpAndALongWaitIsCutExactly)
{
    sum(7, 0, 4 * ms, {500000, 500000});
    add(OWN_EVENT_TIMES, 7, 0, 4 * ms, {{OWN_COUNT, 2}, {OWN_NS, ms}, {OWN_RUNNING_NS, 3 * ms}});
    add(OWN_EVENT_WAIT, 7, 4 * ms, 104 * ms, {{OWN_NS, 100 * ms}});
    status(104 * ms, OWN_IS_LAST);
    const offcpu_budget whole = *report().budgets;
    EXPECT_EQ(whole.wall_ns, 104 * ms);
    EXPECT_EQ(whole.ns[OFFCPU_USE_RUNNING], 2 * ms);
    EXPECT_EQ(whole.ns[OFFCPU_USE_SOFTIRQ], ms);
    EXPECT_EQ(whole.ns[OFFCPU_USE_OTHER_OFF_CPU], 101 * ms);

    offcpu_query query{};
    query.from = origin + 2 * ms;
    query.to = origin + 50 * ms;
    const offcpu_budget part = *report(query).budgets;
    EXPECT_EQ(part.wall_ns, 48 * ms);
    EXPECT_EQ(part.ns[OFFCPU_USE_SOFTIRQ], ms / 2);
    EXPECT_EQ(part.ns[OFFCPU_USE_OTHER_OFF_CPU], 46 * ms + ms / 2);
}

TEST_F(Sums, AnInterruptJustAfterAThreadsEndDelaysNobody)
{
    interval(7, 0, 300, upload, OWN_IS_DRAWN);
    end(7, ms);
    interval(7, ms + 1, 500, upload, OWN_IS_DRAWN);
    const offcpu_figures &figures = report().groups->total.figures;
    EXPECT_EQ(figures.total_ns, 800U);
    EXPECT_EQ(figures.off_cpu_ns, 300U);
}

TEST_F(Sums, TimeAfterTheLastSaveIsUnknown)
{
    add(OWN_EVENT_WAIT, 7, 0, ms, {{OWN_NS, ms}});
    status(200 * ms);
    const offcpu_statement &statement = report();
    EXPECT_EQ(statement.budgets->ns[OFFCPU_USE_UNKNOWN], 199 * ms);
    ASSERT_GT(statement.message_count, 0U);
    EXPECT_THAT(statement.messages->text, HasSubstr("not finished"));
}

TEST_F(Sums, ASumThatContradictsItselfIsLeftOutAndMakesALowerBound)
{
    sum(7, 0, ms, {1000, 1000});
    sum(7, ms, ms + 10, {1000, 1000});
    add(OWN_EVENT_SUM, 7, 2 * ms, 3 * ms, {{OWN_VECTOR, netRx}, {OWN_COUNT, 5}, {OWN_NS, 50}}, {4, 2, 0});
    const offcpu_statement &statement = report();
    EXPECT_EQ(statement.quality[OFFCPU_BAD_PAYLOAD], 2U);
    EXPECT_EQ(statement.groups->total.figures.total_ns, 2000U);
    EXPECT_TRUE(statement.groups->total.figures.is_lower_bound);
}

TEST_F(Sums, ALaterFormatGivesNoFigureAndSaysWhy)
{
    clear(OWN_VERSION + 1);
    sum(7, 0, ms, {1000});
    const offcpu_statement &statement = report();
    EXPECT_EQ(statement.group_count, 0U);
    EXPECT_FALSE(statement.has_kind[OFFCPU_SOFTIRQ]);
    ASSERT_GT(statement.message_count, 0U);
    EXPECT_THAT(statement.messages->text, HasSubstr("Upgrade"));
}

TEST_F(Sums, TheUnreleasedFirstFormatGivesNoFigureAndSaysWhy)
{
    clear(1);
    sum(7, 0, ms, {1000});
    const offcpu_statement &statement = report();
    EXPECT_EQ(statement.group_count, 0U);
    EXPECT_FALSE(statement.has_kind[OFFCPU_SOFTIRQ]);
    EXPECT_THAT(messagesOf(statement), testing::ContainsRegex("format 1, .*Record it anew"));
}

TEST_F(Sums, AThreadWithoutARecordLivesOnOnlyInAnUnfinishedFile)
{
    name(8, "sleeper");
    status(200 * ms);
    const offcpu_statement &unfinished = report();
    ASSERT_EQ(unfinished.budget_count, 1U);
    EXPECT_EQ(unfinished.budgets->ns[OFFCPU_USE_UNKNOWN], 200 * ms);

    // Its end is among the lost records, since the file ends without its open wait.
    add(OWN_EVENT_WAIT, 8, 0, 250 * ms, {{OWN_NS, 250 * ms}});
    lose(300 * ms);
    status(900 * ms, OWN_IS_LAST);
    EXPECT_EQ(report().budgets->wall_ns, 250 * ms);
}

TEST_F(Sums, TheCureForALossFitsItsCause)
{
    const std::map<uint64_t, const char *> cures = {{0, "more of a CPU"},
                                                    {OWN_WAS_SKIPPED, "The kernel skipped"},
                                                    {OWN_WAS_SKIPPED | OWN_FILLED_LOG, "more of a CPU"},
                                                    {OWN_RAN_OUT_OF_LOGS | OWN_FILLED_LOG, "plugged in"}};
    for (const auto &[flags, cure] : cures) {
        clear();
        lose(ms);
        status(2 * ms, OWN_IS_LAST | flags);
        EXPECT_THAT(messagesOf(report()), HasSubstr(cure));
    }
}

TEST_F(Sums, AChildIsPooledWithItsParentOnlyIfItIsAWorker)
{
    const auto poolsWith = [this](uint64_t lifeMs, uint64_t sleepMs) {
        clear();
        name(7, "server");
        fork(8, 7);
        add(OWN_EVENT_TIMES, 8, 0, lifeMs * ms,
            {{OWN_COUNT, 9}, {OWN_NS, (sleepMs + 50) * ms}, {OWN_RUN_QUEUE_NS, 50 * ms}}, {}, 0, "", 8);
        add(OWN_EVENT_WAIT, 7, 0, 1000 * ms, {{OWN_NS, 1000 * ms}, {OWN_RUN_QUEUE_NS, ms}});
        status(1000 * ms, OWN_IS_LAST);
        const offcpu_statement &statement = report({}, {sizeof(offcpu_wait_query), false, false});
        std::map<std::string, uint64_t> queuedMs;
        for (size_t i = 0; const offcpu_wait *wait = offcpu_statement_wait(&statement, i); ++i)
            queuedMs[wait->threads] += wait->reason == OFFCPU_WAIT_RUN_QUEUE ? wait->total_ns / ms : 0;
        return queuedMs;
    };
    const std::map<std::string, uint64_t> apart = {{"server", 1}, {"server (forked)", 50}};
    EXPECT_EQ(poolsWith(1000, 500), (std::map<std::string, uint64_t>{{"server", 51}}));
    EXPECT_EQ(poolsWith(1000, 0), apart);
    EXPECT_EQ(poolsWith(300, 100), apart);
}

TEST(OwnRecords, ReadTheSameFromAStructAsFromAFile)
{
    const std::array<unsigned char, OWN_REQUEST_SIZE> bytes{1, 2, 3};
    own_record whole{{}, "eth0\0rest", 9, bytes.data(), OWN_BUCKET_SIZE, bytes.data(),
                     24, bytes.data(), 5, bytes.data(), OWN_REQUEST_SIZE};
    std::iota(std::begin(whole.values), std::end(whole.values), 100);
    for (int i = 0; i < OWN_EVENT_COUNT; ++i) {
        own_description description;
        own_describe(static_cast<own_event>(i), &description);
        own_layout layout{};
        ASSERT_TRUE(own_layout_init(&layout, &description.event));
        const auto fieldsOf = [&layout](const void *from, size_t size) {
            const payload input{static_cast<const unsigned char *>(from), size, BYTE_ORDER == BIG_ENDIAN};
            own_record record;
            EXPECT_TRUE(own_decode(&layout, &input, &record));
            return std::tuple(std::vector(std::begin(record.values), std::end(record.values)),
                              std::string(record.name, record.name_length), record.histogram_size,
                              record.owner_stack_size, record.culprits_size, record.slow_requests_size);
        };
        std::array<unsigned char, OWN_MAX_PAYLOAD> encoded{};
        const auto ofFile = fieldsOf(encoded.data(), own_encode(layout.event, 7, &whole, encoded.data()));
        layout.is_struct = true;
        EXPECT_EQ(fieldsOf(&whole, sizeof(whole)), ofFile) << description.event.name;
    }
}
