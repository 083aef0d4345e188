// The parts of `record --last` that need no kernel.
#include <gmock/gmock.h>

#include <random>

extern "C" {
#include "decode/ownrequests.h"
#include "flight/clip.h"
#include "flight/roster.h"
#include "flight/triggers.h"
#include "symbols/names.h"
}

using testing::ElementsAre;
using testing::IsEmpty;

class FlightSchedule : public testing::Test
{
protected:
    // All times are in milliseconds from this one.
    static constexpr uint64_t origin = 1000000;
    static constexpr uint64_t million = 1000000;
    static constexpr uint64_t step = 100;

    static uint64_t at(uint64_t time) { return (origin + time) * million; }

    void SetUp() override
    {
        m_schedule.last_ns = 10000 * million;
        m_schedule.when_ns = m_triggers.when_ns = 100 * million;
        triggers_hand_over(&m_triggers, &m_schedule, at(0));
    }

    void TearDown() override { triggers_deinit(&m_triggers); }

    void runUntil(uint64_t time)
    {
        while (m_now < time) {
            m_now += step;
            triggers_hand_over(&m_triggers, &m_schedule, at(m_now));
            if (!schedule_is_due(&m_schedule, at(m_now)))
                continue;
            m_starts.push_back(schedule_window_start(&m_schedule, at(m_now)) / million - origin);
            m_ends.push_back(m_now);
            schedule_note_save(&m_schedule, at(m_now));
        }
    }

    // Its thread works for it throughout, unless it is parked.
    void request(uint64_t start, uint64_t end, unsigned flags = 0, bool isParked = false, uint64_t recordFlags = 0)
    {
        runUntil(end);
        const uint64_t ns = (end - start) * million;
        const slow_request slow{at(start), ns, 0, isParked ? 0 : unsigned(ns >> REQUEST_UNIT_BITS), 0, flags, 7, 7};
        unsigned char list[OWN_REQUEST_SIZE];
        own_request_append(list, &slow);
        own_sample sample{};
        sample.event = OWN_EVENT_REQUESTS;
        sample.record.values[OWN_PORT] = 80;
        sample.record.values[OWN_START] = sample.record.values[OWN_END] = at(end);
        sample.record.values[OWN_FLAGS] = recordFlags;
        sample.record.slow_requests = list;
        sample.record.slow_requests_size = sizeof(list);
        triggers_take(&m_triggers, &sample);
    }

    void answerBriskly(uint64_t from, uint64_t to)
    {
        for (uint64_t time = from; time < to; time += 20)
            request(time, time + 20, 0, true);
    }

    // As a probe finds them each second
    void leaveOpen(const std::vector<uint64_t> &starts, uint64_t from, uint64_t to, unsigned flags = 0)
    {
        for (uint64_t time = from; time < to; time += 1000) {
            for (const uint64_t start : starts) {
                if (start < time)
                    request(start, time, flags | REQUEST_IS_OPEN, true, OWN_IS_OPEN);
            }
        }
    }

    void sleep(uint64_t start, uint64_t end, sleep_call call, int32_t tid = 7)
    {
        runUntil(end - end % step);
        own_sample sample{};
        sample.place = {at(end), 7, tid, 0};
        sample.event = OWN_EVENT_WAIT;
        uint64_t *values = sample.record.values;
        values[OWN_KIND] = OWN_KIND_TIMES;
        values[OWN_FLAGS] = uint64_t(call) << OWN_CALL_SHIFT;
        values[OWN_START] = at(start);
        values[OWN_END] = at(end);
        values[OWN_NS] = at(end) - at(start);
        triggers_take(&m_triggers, &sample);
    }

    void chargeLatestSave(uint64_t cpuTime) { schedule_note_cost(&m_schedule, cpuTime * million); }
    const std::vector<uint64_t> &starts() const { return m_starts; }
    const std::vector<uint64_t> &ends() const { return m_ends; }

private:
    schedule m_schedule{};
    triggers m_triggers{};
    uint64_t m_now = 0;
    std::vector<uint64_t> m_starts;
    std::vector<uint64_t> m_ends;
};

TEST_F(FlightSchedule, ASaveComesASecondAfterTheLastOfCloseStalls)
{
    request(19000, 19099);
    request(20000, 20200);
    request(20800, 21000);
    request(40000, 40100);
    runUntil(60000);
    EXPECT_THAT(ends(), ElementsAre(22000, 41100));
    EXPECT_THAT(starts(), ElementsAre(12000, 31100));
}

TEST_F(FlightSchedule, TheWindowGrowsToHoldALongRequestAndWhatWaitsForACostlySave)
{
    request(20000, 29500);
    runUntil(31000);
    chargeLatestSave(1000);
    request(32000, 32200);
    runUntil(60000);
    EXPECT_THAT(ends(), ElementsAre(30500, 50500));
    EXPECT_THAT(starts(), ElementsAre(19000, 31000));
}

TEST_F(FlightSchedule, AStormIsSavedEverMoreRarelyExceptForWhatIsTwiceAsSlow)
{
    const uint64_t hour = 3600000;
    for (uint64_t time = 20000; time < hour; time += 500)
        request(time, time + 200);
    // Five without a gap, then after pauses of 10 to 320 s, which take 630 s, and then of 640 s.
    ASSERT_EQ(ends().size(), 5 + 6 + 4U);
    for (size_t i = 1; i < 5; ++i)
        EXPECT_LT(starts()[i], ends()[i - 1]);
    request(hour, hour + 400);
    runUntil(hour + 2000);
    EXPECT_EQ(ends().back(), hour + 1400);
    request(hour + 70000, hour + 70100);
    runUntil(hour + 80000);
    EXPECT_EQ(ends().back(), hour + 71100) << "a calm minute ends it";
}

TEST_F(FlightSchedule, AStuckThreadIsSavedOnceWhateverPilesUpAndAgainWhenItMovesOn)
{
    sleep(100, 19000, CALL_POLL);
    // Each client gives up after two seconds.
    for (uint64_t time = 21000; time < 200000; time += 1000)
        request(std::max<uint64_t>(20000, time - 2000), time, REQUEST_IS_OPEN, false, OWN_IS_OPEN);
    request(198000, 200000);
    runUntil(300000);
    EXPECT_THAT(ends(), ElementsAre(26000, 201000));
}

TEST_F(FlightSchedule, LongPollsAreNoTriggerButAStallOfAQuickConnectionOrOfAnUpstreamIs)
{
    request(20000, 25000, 0, true);
    runUntil(30000);
    EXPECT_THAT(ends(), IsEmpty());
    request(40000, 45000, REQUEST_IS_UNUSUAL, true);
    request(60000, 65000, 0, true, OWN_IS_UPSTREAM);
    request(60000, 65000, 0, true);
    request(80000, 80500, 0, true);
    runUntil(90000);
    EXPECT_THAT(ends(), ElementsAre(46000, 66000, 81500));
}

TEST_F(FlightSchedule, ADeadlockInsideTheProgramIsSavedOnceAndHidesNoLaterOne)
{
    leaveOpen({20000, 20000, 30500, 70000, 200000}, 21000, 300000, REQUEST_IS_UNUSUAL);
    EXPECT_THAT(ends(), ElementsAre(26000, 206000));
}

TEST_F(FlightSchedule, OnNewConnectionsOnlyRequestsThatPileUpOnASilentPortAreADeadlock)
{
    answerBriskly(19000, 20000);
    leaveOpen({20000, 20000, 20000, 20500}, 21000, 40000);
    EXPECT_THAT(ends(), IsEmpty()) << "workers that have run out of jobs";
    answerBriskly(49000, 50000);
    leaveOpen({50200, 50400, 50600}, 51000, 90000);
    EXPECT_THAT(ends(), ElementsAre(57000));
}

TEST_F(FlightSchedule, AClientThatGivesUpTriggersOnlyIfItsRequestWasPassedOn)
{
    request(20000, 20500, REQUEST_WAS_DROPPED, true);
    request(30000, 40400, REQUEST_WAS_DROPPED, true, OWN_IS_UPSTREAM);
    request(39900, 40400, REQUEST_WAS_DROPPED, true);
    request(60000, 60500, REQUEST_WAS_DROPPED, true, OWN_IS_UPSTREAM);
    request(60000, 60500, REQUEST_WAS_DROPPED, true);
    runUntil(90000);
    EXPECT_THAT(ends(), ElementsAre(61500));
}

TEST_F(FlightSchedule, APortThatMostlyHasShortPollsOpenStopsTriggering)
{
    for (uint64_t time = 0; time < 2000000; time += 500)
        request(time, time + 500, 0, true);
    EXPECT_LE(ends().size(), 1U);
}

TEST_F(FlightSchedule, AStretchTriggersOnlyInAThreadThatWaitsForInput)
{
    for (const sleep_call call : {CALL_TIMER, CALL_SOCKET}) {
        const uint64_t start = call == CALL_TIMER ? 20000 : 40000;
        for (uint64_t time = start; time < start + 5000; time += 10)
            sleep(time + 1, time + 10, call, call);
        sleep(start + 5300, start + 5400, call, call);
    }
    runUntil(60000);
    EXPECT_THAT(ends(), ElementsAre(46300));
}

TEST(FlightClip, ThePartsOfAWaitOnBothSidesOfACutAddUpAndLieWhereTheyHappened)
{
    std::mt19937_64 random(27);
    for (int round = 0; round < 2000; ++round) {
        own_sample whole{};
        uint64_t *values = whole.record.values;
        const uint64_t sleep = random() % 100;
        const uint64_t contended = random() % 100;
        values[OWN_KIND] = OWN_KIND_TIMES;
        values[OWN_IO_NS] = round % 2 ? sleep : 0;
        values[OWN_THROTTLED_NS] = random() % 100;
        values[OWN_WAKEUP_NS] = random() % 100 + 2;
        values[OWN_RUN_QUEUE_NS] = values[OWN_THROTTLED_NS] + contended + values[OWN_WAKEUP_NS];
        whole.period = values[OWN_NS] = sleep + values[OWN_RUN_QUEUE_NS];
        values[OWN_START] = 1000;
        values[OWN_END] = 1000 + values[OWN_NS];
        unsigned char list[OWN_CULPRITS_SIZE];
        const own_culprit holder{OWN_HELD_CPU, 9, 9, contended, 0, text_of("hog"), text_of("")};
        whole.record.culprits = list;
        whole.record.culprits_size = size_t(own_culprit_append(list, &holder) - list);

        const uint64_t before = 1 + random() % (values[OWN_NS] - 1);
        own_sample parts[] = {whole, whole};
        unsigned char rooms[2][OWN_CULPRITS_SIZE];
        clip_sample(&parts[0], 0, 1000 + before, rooms[0]);
        clip_sample(&parts[1], 1000 + before, UINT64_MAX, rooms[1]);
        for (const own_field field : {OWN_NS, OWN_RUN_QUEUE_NS, OWN_IO_NS, OWN_THROTTLED_NS, OWN_WAKEUP_NS})
            ASSERT_EQ(parts[0].record.values[field] + parts[1].record.values[field], values[field]);
        ASSERT_EQ(parts[0].period, before);
        ASSERT_EQ(parts[0].record.values[OWN_RUN_QUEUE_NS], before > sleep ? before - sleep : 0);
        ASSERT_EQ(parts[0].record.values[OWN_FLAGS], OWN_IS_OPEN);
        ASSERT_EQ(parts[1].record.values[OWN_FLAGS], 0U);
        uint64_t heldNs = 0;
        for (const own_sample &part : parts) {
            const auto *start = reinterpret_cast<const char *>(part.record.culprits);
            text rest{start, start + part.record.culprits_size};
            for (own_culprit culprit{}; own_culprit_take(&rest, &culprit);)
                heldNs += culprit.ns;
        }
        ASSERT_EQ(heldNs, contended);
    }
}

TEST(FlightNames, MergedPartsHaveEachLineOnceAndNoNameForAnAddressThatHadTwo)
{
    names merged{};
    names_merge(&merged, text_of(NAMES_FIRST_LINE "B 1 ab\nF 1 10 5 main\nG 7 a0 old\nG 7 b0 same\n"));
    names_merge(&merged, text_of(NAMES_FIRST_LINE "B 1 ab\nF 1 10 5 main\nF 1 20 5 work\nG 7 a0 new\nG 7 b0 same\n"));
    names_merge(&merged, text_of(NAMES_FIRST_LINE "G 7 a0 old\n"));
    EXPECT_EQ(std::string(static_cast<const char *>(merged.text.items), merged.text.count),
              NAMES_FIRST_LINE "B 1 ab\nF 1 10 5 main\nG 7 a0 old\nG 7 b0 same\nF 1 20 5 work\nG 7 a0 \n");
    names_deinit(&merged);
}

TEST(FlightRoster, ItKeepsWhatIsAliveAndNothingOfProcessesThatCameAndWent)
{
    roster list{};
    const transcript in = roster_transcript(&list);
    const auto announce = [&](entry_type type, int32_t pid, uint64_t source, const std::string &name) {
        entry change{};
        change.amounts.type = type;
        change.amounts.source = source;
        name.copy(change.name, name.size());
        const offcpu_place place{1, pid, pid, 0};
        in.take_announcement(in.context, &place, &change);
    };
    const auto map = [&](int32_t pid, uint64_t start, uint64_t end, const std::string &path) {
        mapping file{};
        file.start = start;
        file.end = end;
        file.path = path.c_str();
        const offcpu_place place{1, pid, pid, 0};
        in.take_mapping(in.context, &place, &file);
    };
    announce(ENTRY_EXECUTED, 1, 1, "server");
    map(1, 0, 30, "/server");
    map(1, 10, 20, "/plugin");
    for (int32_t pid = 2; pid <= 10000; ++pid) {
        announce(ENTRY_FORKED, pid, uint64_t(1) << 32 | 1, "server");
        if (pid == 2)
            continue;
        announce(ENTRY_RENAMED, pid, 1, "job");
        map(pid, 40, 50, "/job" + std::to_string(pid));
        if (pid > 3)
            announce(ENTRY_ENDED, pid, 0, "job");
    }
    EXPECT_LT(list.files.count, 1000U);

    using Lines = std::vector<std::string>;
    Lines lines;
    transcript out{};
    out.context = &lines;
    out.take_thread = [](void *to, const offcpu_place *place, const char *name) {
        static_cast<Lines *>(to)->push_back(std::to_string(place->tid) + " is " + name);
    };
    out.take_parent = [](void *to, int32_t pid, int32_t parent) {
        static_cast<Lines *>(to)->push_back(std::to_string(pid) + " from " + std::to_string(parent));
    };
    out.take_mapping = [](void *to, const offcpu_place *, const mapping *file) {
        static_cast<Lines *>(to)->push_back(std::to_string(file->pid) + file->path + "+" +
                                            std::to_string(file->offset));
    };
    roster_introduce(&list, &out);
    EXPECT_THAT(lines, testing::UnorderedElementsAre("1 is server", "2 is server", "3 is job", "2 from 1", "1/server+0",
                                                     "1/plugin+0", "1/server+20", "2/server+0", "2/plugin+0",
                                                     "2/server+20", "3/job3+0"));
    roster_deinit(&list);
}
