// The core's input: any set of events, and records of any kind, thread, CPU and time.
#include "drive.h"
#include "events.h"

#include <vector>

namespace
{

const char *findSymbol(void * /*context*/, uint64_t address, uint64_t *offset)
{
    static constexpr std::array<const char *, 8> names{
        "handle_softirqs", "net_rx_action",  "asm_common_interrupt", "__local_bh_enable_ip",
        "run_ksoftirqd",   "_raw_spin_lock", "perf_tp_event",        nullptr,
    };
    if (offset)
        *offset = address / names.size();
    return names.at(address % names.size());
}

offcpu_event takeEvent(Input *input)
{
    offcpu_event event{};
    const auto &[system, name] = knownEvents.at(input->number() % knownEvents.size());
    const uint8_t traits = input->number();
    event.system = system;
    event.name = name;
    event.fields = knownFields.data();
    event.field_count = system ? knownFields.size() : 0;
    event.is_clock = !system;
    event.names_waits = name && std::strcmp(name, "sched_switch") == 0 && !(traits & 128);
    event.counts_cycles = !system && traits & 128;
    event.period = traits & 1 ? takeAmount(input) : 1;
    event.uses_frequency = traits & 2;
    event.samples_have_period = traits & 4;
    event.samples_have_stack = traits & 8;
    event.samples_read_group = traits & 16;
    event.group = traits >> 5 & 3;
    return event;
}

void giveRecords(Input input, const Sink &sink)
{
    static constexpr std::array<int32_t, 4> tids{0, 1, 2, -1};
    static constexpr std::array<uint32_t, 4> cpus{0, 1, 8191, OFFCPU_UNKNOWN_CPU};
    static constexpr std::array<const char *, 4> names{"worker", "ksoftirqd/0", "irq/9-acpi", "\x01;\xff"};
    const offcpu_symbols symbols{nullptr, findSymbol};

    for (uint64_t time = 1; !input.isUsedUp();) {
        const uint8_t kind = input.number();
        const uint8_t where = input.number();
        time += takeAmount(&input);

        offcpu_record record{};
        record.type = kind < 192 ? OFFCPU_SAMPLE : static_cast<offcpu_record_type>(1 + kind % OFFCPU_LOST);
        record.place = {time, tids.at(where & 1 ? 1 : where >> 1 & 3), tids.at(where >> 1 & 3),
                        cpus.at(where >> 3 & 3)};
        record.comm = record.cgroup = names.at(kind >> 4 & 3);
        record.parent = where >> 5 & 1;
        record.event = kind & 15;
        record.period = record.lost = where & 64 ? takeAmount(&input) : 0;

        const std::string payload = input.take(record.type == OFFCPU_SAMPLE ? 6 : 0);
        const std::string chain = input.take(where & 128 ? input.number() % 8 : 0);
        const std::vector<uint64_t> frames(chain.begin(), chain.end());
        record.payload = payload.data();
        record.payload_size = payload.size();
        record.kernel_frames = frames.data();
        record.kernel_frame_count = frames.size();
        record.symbols = &symbols;
        sink(record);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Input input(bytes, size);
    const auto choices = input.number<uint16_t>();
    std::vector<offcpu_event> events(1 + input.number() % 12);
    for (offcpu_event &event : events)
        event = takeEvent(&input);

    offcpu_recording recording{};
    recording.events = events.data();
    recording.event_count = events.size();
    recording.kernel_release = input.flag() ? "6.1-rt" : nullptr;
    drive(
        recording, [&input](const Sink &sink) { giveRecords(input, sink); }, choices);
    return 0;
}
