// Tracepoint payloads, with formats that put their fields anywhere.
#include "drive.h"
#include "events.h"

#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Input input(bytes, size);
    const auto choices = input.number<uint16_t>();
    auto fields = knownFields;
    for (offcpu_field &field : fields) {
        for (uint32_t *number : {&field.offset, &field.size}) {
            const uint8_t small = input.number();
            *number = small == 0xff ? input.number<uint32_t>() : small % 32;
        }
    }

    std::vector<offcpu_event> events;
    for (const auto &[system, name] : knownEvents) {
        offcpu_event &event = events.emplace_back();
        event.system = system;
        event.name = name;
        event.fields = fields.data();
        event.field_count = fields.size();
        event.period = 1;
    }
    offcpu_recording recording{};
    recording.events = events.data();
    recording.event_count = events.size();
    recording.big_endian = input.flag();

    const Source source = [&input](const Sink &sink) {
        offcpu_record record{};
        for (Input rest = input; !rest.isUsedUp(); record.place.time += 1000) {
            record.event = rest.number() % knownEvents.size();
            record.place.pid = record.place.tid = rest.flag() ? -1 : 7;
            // Of its exact size, so that ASan sees a byte too many.
            const std::string taken = rest.take(rest.number());
            const std::vector<char> payload(taken.begin(), taken.end());
            record.payload = payload.data();
            record.payload_size = payload.size();
            sink(record);
        }
    };
    drive(recording, source, choices);
    return 0;
}
