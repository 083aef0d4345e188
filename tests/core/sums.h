// Makes the collector's records, and reads them through the public interface.
#pragma once

#include "offcpuwaits.h"

extern "C" {
#include "aggregate/results.h"
#include "api/ledger.h"
#include "decode/ownculprits.h"
#include "decode/ownformat.h"
#include "decode/ownrequests.h"
#include "model/histogram.h"
}

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

inline constexpr uint64_t ms = 1000000;
inline constexpr uint64_t origin = 1000 * ms;
inline constexpr uint64_t netRx = 3;
inline constexpr std::array<const char *, 3> functions{"", "upload", "heartbeat"};
inline constexpr offcpu_stack upload = 1;
inline constexpr offcpu_stack heartbeat = 2;

class Sums : public testing::Test
{
protected:
    using Values = std::map<own_field, uint64_t>;

    void SetUp() override { status(0); }
    void TearDown() override
    {
        for (const auto &[ledger, survey] : m_readings) {
            offcpu_ledger_free(ledger);
            offcpu_survey_free(survey);
        }
    }

    // Times count from the start of the recording.
    void add(own_event event, int32_t tid, uint64_t start, uint64_t end, const Values &values,
             const std::vector<unsigned char> &histogram = {}, offcpu_stack stack = 0, const std::string &name = "",
             int32_t pid = 7)
    {
        own_record record{};
        record.name = name.c_str();
        record.name_length = name.size();
        record.values[OWN_START] = record.values[OWN_MAX_AT] = origin + start;
        record.values[OWN_END] = origin + end;
        for (const auto &[field, value] : values)
            record.values[field] = value;
        record.histogram = histogram.data();
        record.histogram_size = histogram.size();
        const std::vector<unsigned char> culprits = std::exchange(m_culprits, {});
        record.culprits = culprits.data();
        record.culprits_size = culprits.size();
        const std::vector<unsigned char> requests = std::exchange(m_requests, {});
        record.slow_requests = requests.data();
        record.slow_requests_size = requests.size();
        std::vector<unsigned char> payload(OWN_MAX_PAYLOAD);
        payload.resize(own_encode(event, tid, &record, payload.data()));
        m_records.push_back({sampleOf(event, {origin + end, tid < 0 ? -1 : pid, tid, 0}), payload, stack});
    }

    // For the next record
    void blame(own_role role, const char *name, int32_t id = 0, uint64_t ns = 0, const char *cgroup = "",
               uint32_t stepUs = 0)
    {
        std::array<unsigned char, OWN_CULPRITS_SIZE> bytes{};
        const own_culprit culprit{role, id, id, ns, stepUs, text_of(name), text_of(cgroup)};
        m_culprits.insert(m_culprits.end(), bytes.data(), own_culprit_append(bytes.data(), &culprit));
    }

    // Likewise
    void list(const slow_request &request)
    {
        std::array<unsigned char, OWN_REQUEST_SIZE> bytes{};
        m_requests.insert(m_requests.end(), bytes.data(), own_request_append(bytes.data(), &request));
    }

    // Of the latest record
    void setStack(offcpu_stack stack) { m_records.back().stack = stack; }
    void setPeriod(uint64_t period) { m_records.back().record.period = period; }
    void cutPayload(size_t bytes) { m_records.back().payload.resize(m_records.back().payload.size() - bytes); }

    void status(uint64_t time, uint64_t flags = 0, uint64_t version = OWN_VERSION)
    {
        add(OWN_EVENT_STATUS, -1, 0, time, {{OWN_FORMAT_VERSION, version}, {OWN_FLAGS, flags}});
    }

    void sum(int32_t tid, uint64_t start, uint64_t end, const std::vector<unsigned> &lengths)
    {
        std::map<unsigned, unsigned> buckets;
        Values values{{OWN_VECTOR, netRx}, {OWN_COUNT, lengths.size()}, {OWN_MIN_NS, UINT64_MAX}};
        for (const unsigned ns : lengths) {
            buckets[histogram_bucket(ns)]++;
            values[OWN_NS] += ns;
            values[OWN_MIN_NS] = std::min<uint64_t>(values[OWN_MIN_NS], ns);
            values[OWN_MAX_NS] = std::max<uint64_t>(values[OWN_MAX_NS], ns);
        }
        std::vector<unsigned char> histogram;
        for (const auto &[bucket, count] : buckets)
            histogram.insert(histogram.end(), {uint8_t(bucket), uint8_t(count), uint8_t(count >> 8)});
        add(OWN_EVENT_SUM, tid, start, end, values, lengths.size() > 1 ? histogram : std::vector<unsigned char>{});
    }

    void interval(int32_t tid, uint64_t start, uint64_t ns, offcpu_stack stack, uint64_t flags)
    {
        add(OWN_EVENT_SOFTIRQ, tid, start, start + ns, {{OWN_VECTOR, netRx}, {OWN_NS, ns}, {OWN_FLAGS, flags}}, {},
            stack);
    }

    const offcpu_statement &report(offcpu_query query = {}, offcpu_wait_query waits = {})
    {
        query.kinds = OFFCPU_ALL_KINDS;
        m_ledger = offcpu_ledger_new(&query);
        if (waits.size)
            offcpu_ledger_ask_for_waits(m_ledger, &waits);
        std::array<std::array<offcpu_field, OFFCPU_RESTORED_FIELDS>, OWN_EVENT_COUNT> fields{};
        std::array<offcpu_event, OWN_EVENT_COUNT + 1> events{};
        offcpu_event &clock = events.back();
        clock.period = 1000;
        clock.is_clock = clock.counts_cycles = clock.uses_frequency = clock.samples_have_stack = true;
        for (size_t i = 0; i < OWN_EVENT_COUNT; ++i) {
            events[i].samples_have_stack = true;
            EXPECT_TRUE(offcpu_restore_format(own_event_id(static_cast<own_event>(i)), &events[i], fields[i].data()));
        }
        offcpu_recording recording{};
        recording.events = events.data();
        recording.event_count = events.size();
        recording.listener = offcpu_ledger_listener(m_ledger);
        m_survey = offcpu_survey_new(&recording);
        m_readings.emplace_back(m_ledger, m_survey);
        feed([this](const offcpu_record *record) { return offcpu_survey_feed(m_survey, record); });
        EXPECT_EQ(offcpu_survey_finish(m_survey, 0), 0);
        if (offcpu_ledger_needs_stacks(m_ledger))
            replay();
        for (const char *text : m_hostWarnings)
            EXPECT_EQ(offcpu_ledger_warn(m_ledger, text), 0);
        return *offcpu_ledger_close(m_ledger);
    }

    // Innermost first
    offcpu_stack stackOf(const std::vector<offcpu_frame> &frames)
    {
        m_stacks.push_back(frames);
        return static_cast<offcpu_stack>(m_stacks.size() - 1);
    }

    // Of the latest report
    const summary *results() const { return ledger_summary(m_ledger); }

    std::map<std::string, offcpu_figures> byCaller()
    {
        offcpu_query query{};
        query.grouping = OFFCPU_BY_CALLER;
        const offcpu_statement &statement = report(query);
        std::map<std::string, offcpu_figures> figures;
        for (size_t i = 0; i < statement.group_count; ++i)
            figures[statement.groups[i].total.text ? statement.groups[i].total.text : ""] =
                statement.groups[i].total.figures;
        return figures;
    }

    static std::string messagesOf(const offcpu_statement &statement)
    {
        std::string texts;
        for (size_t i = 0; i < statement.message_count; ++i)
            texts += std::string(statement.messages[i].text) + '\n';
        return texts;
    }

    void end(int32_t tid, uint64_t time) { addRecord(OFFCPU_EXIT, {origin + time, 7, tid, 0}); }
    void name(int32_t tid, const char *comm, int32_t pid = 7) { addRecord(OFFCPU_COMM, {0, pid, tid, 0}).comm = comm; }
    void fork(int32_t pid, int32_t parent) { addRecord(OFFCPU_FORK, {origin, pid, pid, 0}).parent = parent; }
    void lose(uint64_t time) { addRecord(OFFCPU_LOST, {origin + time, -1, -1, 0}).lost = 1; }

    // The address of the one frame is that of its name.
    void cyclesTick(int32_t tid, uint64_t time, uint64_t cycles, const char *function)
    {
        static const offcpu_symbols symbols{nullptr, [](void *, uint64_t address, uint64_t *) {
                                                // NOLINTNEXTLINE(performance-no-int-to-ptr)
                                                return reinterpret_cast<const char *>(address);
                                            }};
        m_records.push_back(
            {sampleOf(OWN_EVENT_COUNT, {origin + time, 7, tid, 0}), {}, 0, reinterpret_cast<uintptr_t>(function)});
        m_records.back().record.period = cycles;
        m_records.back().record.symbols = &symbols;
    }

    // For records that were added thread by thread
    void sortByTime()
    {
        std::stable_sort(m_records.begin(), m_records.end(), [](const Record &first, const Record &second) {
            return first.record.place.time < second.record.place.time;
        });
    }

    void clear(uint64_t version = OWN_VERSION)
    {
        m_records.clear();
        status(0, 0, version);
    }

    void warnAsHost(const char *text) { m_hostWarnings.push_back(text); }

private:
    struct Record {
        offcpu_record record;
        std::vector<unsigned char> payload;
        offcpu_stack stack = 0;
        uint64_t frame = 0;
    };

    static offcpu_record sampleOf(size_t event, const offcpu_place &place)
    {
        offcpu_record record{};
        record.type = OFFCPU_SAMPLE;
        record.event = event;
        record.place = place;
        return record;
    }

    offcpu_record &addRecord(offcpu_record_type type, const offcpu_place &place)
    {
        m_records.push_back({sampleOf(0, place), {}});
        m_records.back().record.type = type;
        return m_records.back().record;
    }

    template <typename Take>
    void feed(const Take &take)
    {
        for (const Record &each : m_records) {
            offcpu_record record = each.record;
            record.kernel_frames = &each.frame;
            record.kernel_frame_count = each.frame != 0;
            record.payload = each.payload.data();
            record.payload_size = each.payload.size();
            m_stack = each.stack;
            ASSERT_EQ(take(&record), 0);
        }
    }

    void replay()
    {
        const offcpu_unwinder unwinder{this, [](void *self, size_t) { return static_cast<Sums *>(self)->m_stack; },
                                       [](void *self, offcpu_stack stack, size_t *count) -> const offcpu_frame * {
                                           const std::vector<offcpu_frame> &frames =
                                               static_cast<Sums *>(self)->m_stacks.at(stack);
                                           *count = frames.size();
                                           return frames.data();
                                       }};
        offcpu_ledger_begin_replay(m_ledger, &unwinder);
        feed([this](const offcpu_record *record) { return offcpu_ledger_replay(m_ledger, record); });
        EXPECT_EQ(offcpu_ledger_end_replay(m_ledger), 0);
    }

    std::vector<Record> m_records;
    std::vector<unsigned char> m_culprits;
    std::vector<unsigned char> m_requests;
    std::vector<const char *> m_hostWarnings;
    std::vector<std::pair<offcpu_ledger *, offcpu_survey *>> m_readings;
    offcpu_ledger *m_ledger = nullptr;
    offcpu_survey *m_survey = nullptr;
    offcpu_stack m_stack = 0;
    std::vector<std::vector<offcpu_frame>> m_stacks{
        {}, {{functions[upload], "app", false, false}}, {{functions[heartbeat], "app", false, false}}};
};
