#include "core/thinning.h"

#include "core/trace.h"

#include <algorithm>
#include <array>
#include <memory>
#include <random>

namespace
{

enum EventIndex : size_t {
    Entry,
    Exit,
    Clock,
    FullEntry,
    FullExit
};

// The kernel moves a period an eighth of the way to the one that would have met the frequency.
class Counter
{
public:
    explicit Counter(const Thinning &thinning)
        : m_isOpen(thinning.period || thinning.frequency), m_frequency(thinning.frequency),
          m_period(std::max<uint64_t>(thinning.period, 1)), m_left(1 + thinning.phase % m_period)
    {
    }

    // Returns the sample's period, or 0 if this event is not sampled.
    uint64_t fire(uint64_t time, std::mt19937_64 &random)
    {
        if (!m_isOpen || --m_left)
            return 0;
        const uint64_t started = m_left = m_period;
        if (m_frequency && m_lastTime && time - m_lastTime < 8000000) {
            // The kernel reads its clock a little later, by a varying amount.
            const uint64_t gap = time - m_lastTime + 1 + random() % 20000;
            const auto wanted = static_cast<int64_t>(started * 1000000000 / (gap * m_frequency));
            const auto period = static_cast<int64_t>(m_period);
            m_period = static_cast<uint64_t>(std::max<int64_t>(1, period + (wanted - period + 7) / 8));
        }
        m_lastTime = time;
        return started;
    }

private:
    bool m_isOpen;
    uint64_t m_frequency;
    uint64_t m_period;
    uint64_t m_left;
    uint64_t m_lastTime = 0;
};

TraceSetup setupFor(const Thinning &thinning)
{
    const bool hasTracepoints = thinning.period || thinning.frequency;
    const auto end = [&](const std::string &name, bool hasStack) {
        return EventSetup{name,
                          hasTracepoints ? "irq:softirq_" + name : "unused:" + name,
                          hasStack,
                          thinning.period + thinning.frequency,
                          thinning.frequency != 0,
                          thinning.frequency != 0};
    };
    TraceSetup setup;
    setup.events = {end("entry", false), end("exit", true), {"clock", "", thinning.clockPeriod != 0}};
    if (thinning.alternates)
        setup.events.insert(setup.events.end(),
                            {{"full_entry", "irq:softirq_entry", false}, {"full_exit", "irq:softirq_exit"}});
    return setup;
}

void feed(offcpu_survey *survey, EventIndex event, uint64_t time, uint64_t period, bool isInSoftirq = true)
{
    static const std::array<uint32_t, 3> payload = {0, 0, 3};
    static const std::array<uint64_t, 3> frames = {0, 2, 3};
    static const offcpu_symbols symbols = {
        nullptr, [](void *, uint64_t address, uint64_t *) {
            return address == 0 ? "net_rx_action" : address == 1 ? "handle_softirqs" : "sendmsg";
        }};
    offcpu_record record{};
    record.place = {time, 7, 7, 0};
    record.event = event;
    record.period = period;
    record.payload = payload.data();
    record.payload_size = sizeof(payload);
    record.kernel_frame_count = isInSoftirq ? frames.size() : 1;
    record.kernel_frames = frames.data() + frames.size() - record.kernel_frame_count;
    record.symbols = &symbols;
    offcpu_survey_feed(survey, &record);
}

} // namespace

ThinnedRow surveyThinned(const Load &load, const Thinning &thinning)
{
    const std::unique_ptr<offcpu_survey, void (*)(offcpu_survey *)> survey(newSurvey(setupFor(thinning)),
                                                                           offcpu_survey_free);
    std::mt19937_64 random(thinning.phase);
    std::array<Counter, 2> counters = {Counter(thinning), Counter(thinning)};
    uint64_t tick = thinning.clockPeriod ? load.front().start + random() % thinning.clockPeriod : UINT64_MAX;

    for (size_t i = 0; i < load.size(); ++i) {
        for (const EventIndex end : {Entry, Exit}) {
            const uint64_t time = load[i].start + (end == Exit ? load[i].ns : 0);
            for (; tick < time; tick += thinning.clockPeriod)
                feed(survey.get(), Clock, tick, thinning.clockPeriod, end == Exit);
            if (thinning.alternates && i % 10000 < 1000)
                feed(survey.get(), end == Entry ? FullEntry : FullExit, time, 1);
            if (const uint64_t period = counters.at(end).fire(time, random))
                feed(survey.get(), end, time, period);
        }
    }
    offcpu_survey_finish(survey.get(), 0);

    const offcpu_row *first = offcpu_survey_row(survey.get(), 0);
    ThinnedRow row{first ? *first : offcpu_row{}, offcpu_survey_row_bias(survey.get(), 0) != nullptr};
    row.name = nullptr;
    return row;
}
