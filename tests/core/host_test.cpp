// offcpuhost.h: perf's header, and the filter for a host that reads its input once.
#include "offcpuhost.h"

extern "C" {
#include "decode/clockevents.h"
}

#include <gmock/gmock.h>

#include <array>
#include <random>

namespace
{

constexpr int32_t thread = 7;
constexpr uint32_t netRx = 3;
constexpr size_t entryEvent = 0;
constexpr size_t exitEvent = 1;

std::string bigEndian(uint64_t number, size_t size)
{
    std::string bytes;
    while (size--)
        bytes += static_cast<char>(number >> (8 * size));
    return bytes;
}

uint64_t numberAt(const std::string &message, size_t offset, size_t size)
{
    uint64_t number = 0;
    for (const char byte : message.substr(offset, size))
        number = number << 8U | static_cast<uint8_t>(byte);
    return number;
}

struct Sample {
    uint64_t time;
    size_t event;
    int32_t frame;
};

// A host whose samples have one frame each.
class Host
{
public:
    explicit Host(const std::array<const char *, 2> &tracepoints = {"softirq_entry", "softirq_exit"})
    {
        perf_event_attr attributes{};
        attributes.type = PERF_TYPE_TRACEPOINT;
        attributes.sample_period = 1;
        attributes.sample_type = PERF_SAMPLE_CALLCHAIN;
        const offcpu_field field{"vec", 0, sizeof(netRx)};
        std::vector<offcpu_perf_event> events;
        events.reserve(tracepoints.size());
        for (const char *name : tracepoints)
            events.push_back({sizeof(offcpu_perf_event), &attributes, name, 0, "irq", name, &field, 1});

        offcpu_perf_header header{};
        header.size = sizeof(header);
        header.events = events.data();
        header.event_count = events.size();
        EXPECT_EQ(offcpu_filter_new(&header, &m_filter), 0);
        for (size_t id = 0; m_filter && id < events.size(); ++id)
            EXPECT_EQ(take('\13' + bigEndian(id, 4) + std::string(25, 0)), 1);
    }
    ~Host() { offcpu_filter_free(m_filter); }
    Host(const Host &) = delete;
    Host &operator=(const Host &) = delete;

    bool hasFilter() const { return m_filter; }

    int take(const std::string &message)
    {
        return offcpu_filter_take_message(m_filter, message.data(), message.size());
    }

    void read(const Sample &sample)
    {
        offcpu_record record{};
        record.place = {sample.time, thread, thread, 0};
        record.event = sample.event;
        record.payload = &netRx;
        record.payload_size = sizeof(netRx);
        EXPECT_EQ(offcpu_filter_add_record(m_filter, &record), 0);
    }

    static std::string messageOf(const Sample &sample)
    {
        return '\16' + bigEndian(thread, 4) + bigEndian(thread, 4) + bigEndian(sample.time, 8) + bigEndian(0, 4) +
               bigEndian(1, 4) + bigEndian(static_cast<uint64_t>(sample.frame), 4) + '\0' + bigEndian(1, 4) +
               bigEndian(sample.event, 4) + bigEndian(1, 8);
    }

    // By the outermost frame.
    std::map<int32_t, uint64_t> softirqTime()
    {
        offcpu_output output{};
        output.size = sizeof(output);
        output.context = this;
        output.send = [](void *self, const void *message, size_t size) {
            static_cast<Host *>(self)->receive({static_cast<const char *>(message), size});
        };
        output.send_notice = [](void *, offcpu_severity, const char *) {};
        output.define_string = [](void *, const char *text) {
            return text == std::string("softirq time (ns)") ? 1 : 0;
        };
        output.define_frame = [](void *, const char *) { return -1; };
        const offcpu_charge_options options{OFFCPU_ALL_KINDS, OFFCPU_DEFAULT_FOLD_NS, false};
        EXPECT_EQ(offcpu_filter_finish(m_filter, &options, nullptr, &output), 0);
        return m_costs;
    }

private:
    void receive(const std::string &message)
    {
        if (message[0] == '\13' && numberAt(message, 17, 4) == 1)
            m_column = numberAt(message, 1, 4);
        if (message[0] != '\15')
            return;
        const size_t framesEnd = 25 + 4 * numberAt(message, 21, 4);
        if (const uint64_t cost = numberAt(message, framesEnd + 9, 8);
            cost && numberAt(message, framesEnd + 5, 4) == m_column)
            m_costs[static_cast<int32_t>(numberAt(message, framesEnd - 4, 4))] += cost;
    }

    offcpu_filter *m_filter = nullptr;
    uint64_t m_column = UINT64_MAX;
    std::map<int32_t, uint64_t> m_costs;
};

} // namespace

TEST(Filter, GivesEachSoftirqItsStackInWhateverOrderTheHostWorks)
{
    for (unsigned seed = 0; seed < 50; ++seed) {
        std::mt19937 random(seed);
        std::vector<Sample> samples;
        std::map<int32_t, uint64_t> expected;
        for (uint64_t start = 1000; start < 100000; start += 1000) {
            const uint64_t ns = 1 + random() % 900;
            const auto frame = static_cast<int32_t>(random() % 5);
            samples.insert(samples.end(), {{start, entryEvent, frame}, {start + ns, exitEvent, frame}});
            expected[frame] += ns;
        }

        Host host;
        std::shuffle(samples.begin(), samples.end(), random);
        for (const Sample &sample : samples)
            host.read(sample);
        std::shuffle(samples.begin(), samples.end(), random);
        for (const Sample &sample : samples)
            EXPECT_EQ(host.take(Host::messageOf(sample)), 1);
        EXPECT_EQ(host.softirqTime(), expected) << seed;
    }
}

TEST(Filter, KeepsTheTimeOfSamplesThatTheHostHasDropped)
{
    Host host;
    for (const Sample &sample :
         {Sample{100, entryEvent, 4}, {130, exitEvent, 4}, {200, entryEvent, 5}, {250, exitEvent, 5}}) {
        host.read(sample);
        if (sample.time >= 200)
            host.take(Host::messageOf(sample));
    }
    EXPECT_EQ(host.softirqTime(), (std::map<int32_t, uint64_t>{{-1, 30}, {5, 50}}));
}

TEST(Filter, LeavesDefinitionsAndCutSamplesToTheHost)
{
    Host host;
    EXPECT_EQ(host.take("\5"), 0);
    const std::string whole = Host::messageOf({100, entryEvent, 1});
    for (size_t size = 0; size < 34; ++size)
        EXPECT_EQ(host.take(whole.substr(0, size)), 0) << size;
}

TEST(Filter, IsNotMadeForOtherEvents)
{
    EXPECT_FALSE(Host({"tasklet_start", "other"}).hasFilter());
}

TEST(ClockEvents, AreKnownByTheirNames)
{
    perf_event_attr event{};
    event.type = PERF_TYPE_MAX + 2;
    for (const char *name : {"cycles", "cycles:P", "cpu_core/cycles/P", "armv8_pmuv3_0/cpu_cycles/", "cpu/ref-cycles/",
                             "CPU_CLK_UNHALTED.THREAD_P", "ls_not_halted_cyc", "cpu/cycles,period=5/"})
        EXPECT_EQ(clock_unit_of(&event, name, "", ""), CLOCK_UNIT_CYCLES) << name;
    for (const char *name : {"", "bus-cycles", "cycles_stalled", "cpu/cycles,cmask=2/", "arm_dsu_0/cycles/",
                             "uncore_imc/cycles/", "cpu_clk_unhalted.one_thread_active"})
        EXPECT_EQ(clock_unit_of(&event, name, "", ""), CLOCK_UNIT_NONE) << name;
}

TEST(ClockEvents, AreKnownByTheirVendorsNumbers)
{
    perf_event_attr event{};
    event.type = PERF_TYPE_RAW;
    event.config = 0x3c;
    EXPECT_EQ(clock_unit_of(&event, "r3c", "GenuineIntel-6-8F-8", "x86_64"), CLOCK_UNIT_CYCLES);
    EXPECT_EQ(clock_unit_of(&event, "r3c", "AuthenticAMD-25-1-1", "x86_64"), CLOCK_UNIT_NONE);
}
