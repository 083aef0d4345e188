// The collector's records. Most are made to fit together, so that they get past the checks; then any byte may change.
#include "drive.h"

extern "C" {
#include "decode/ownculprits.h"
#include "decode/ownformat.h"
#include "decode/ownrequests.h"
}

#include <array>
#include <vector>

namespace
{

own_record takeRecord(Input *input, uint64_t time, std::array<unsigned char, OWN_BUCKET_SIZE> *bucket)
{
    own_record record{};
    uint64_t *values = record.values;
    values[OWN_FORMAT_VERSION] = OWN_VERSION;
    values[OWN_KIND] = input->number() % (OWN_KIND_LOCK + 2);
    values[OWN_FLAGS] = input->number<uint16_t>();
    values[OWN_VECTOR] = input->number() % 11;
    values[OWN_COUNT] = input->number() % 4;
    values[OWN_MIN_NS] = values[OWN_MAX_NS] = takeAmount(input);
    values[OWN_NS] = values[OWN_COUNT] * values[OWN_MAX_NS];
    values[OWN_OWN_NS] = values[OWN_RUN_QUEUE_NS] = values[OWN_IO_NS] = values[OWN_NS] / 3;
    values[OWN_SPIN_NS] = values[OWN_NET_SPIN_NS] = values[OWN_SLEPT_NS] = values[OWN_NS] / 3;
    values[OWN_WOKEN] = values[OWN_LOCK_ADDRESS] = values[OWN_COUNT];
    values[OWN_OWNER] = values[OWN_SITE] = values[OWN_COUNT];
    values[OWN_LOCK_FLAGS] = values[OWN_VECTOR];
    values[OWN_RUNNING_NS] = takeAmount(input);
    values[OWN_END] = time;
    values[OWN_START] = values[OWN_MAX_AT] = time - values[OWN_NS] - values[OWN_RUNNING_NS];
    *bucket = {input->number(), static_cast<unsigned char>(values[OWN_COUNT]), 0};
    record.histogram = bucket->data();
    record.histogram_size = values[OWN_COUNT] > 1 ? bucket->size() : 0;
    record.name = "\x01;local_timer";
    record.name_length = input->number() % 14;
    record.owner_stack = reinterpret_cast<const unsigned char *>(record.name);
    record.owner_stack_size = record.name_length & 8;
    return record;
}

void addCulprits(Input *input, own_record *record, std::array<unsigned char, OWN_CULPRITS_SIZE> *bytes)
{
    unsigned char *end = bytes->data();
    for (int count = input->number() % 4; count; --count) {
        const uint8_t choice = input->number();
        const own_culprit culprit{static_cast<own_role>(choice % 8),
                                  1,
                                  choice >> 3 & 3,
                                  record->values[OWN_RUN_QUEUE_NS] / 3,
                                  choice >> 5 & 1U,
                                  text_of("\x01;hog"),
                                  text_of(choice & 64 ? "/web" : "")};
        end = own_culprit_append(end, &culprit);
    }
    record->culprits = bytes->data();
    record->culprits_size = static_cast<size_t>(end - bytes->data());
}

void addSlowRequest(Input *input, own_record *record, std::array<unsigned char, OWN_REQUEST_SIZE> *bytes)
{
    const uint8_t choice = input->number();
    const uint64_t ns = SHORTEST_INCIDENT_NS + takeAmount(input);
    const auto part = [&](int bit) {
        return static_cast<unsigned>((choice >> bit & 1) * (ns / 3) >> REQUEST_UNIT_BITS);
    };
    const slow_request request{record->values[OWN_END] - ns,
                               ns,
                               part(0),
                               part(1),
                               part(2),
                               input->number(),
                               1 + (choice >> 3 & 1),
                               choice >> 4 & 3};
    record->values[OWN_FLAGS] = choice & 64 ? OWN_IS_UPSTREAM : 0;
    record->name_length = 0;
    record->slow_requests = bytes->data();
    record->slow_requests_size =
        record->values[OWN_COUNT] == 1 ? own_request_append(bytes->data(), &request) - bytes->data() : 0;
}

void giveRecords(Input input, const Sink &sink)
{
    static constexpr std::array<int32_t, 4> tids{0, 1, 2, -1};
    for (uint64_t time = uint64_t{1} << 34; !input.isUsedUp();) {
        const uint8_t kind = input.number();
        const uint8_t where = input.number();
        time += takeAmount(&input);

        offcpu_record record{};
        record.type = kind < 224 ? OFFCPU_SAMPLE : static_cast<offcpu_record_type>(1 + kind % OFFCPU_LOST);
        record.place = {time, 1, tids.at(where & 3), where >> 2 & 1U};
        record.comm = record.cgroup = where & 8 ? "worker" : "ksoftirqd/0";
        record.event = kind % OWN_EVENT_COUNT;

        std::array<unsigned char, OWN_BUCKET_SIZE> bucket{};
        std::array<unsigned char, OWN_CULPRITS_SIZE> culprits{};
        own_record own = takeRecord(&input, time, &bucket);
        addCulprits(&input, &own, &culprits);
        std::array<unsigned char, OWN_REQUEST_SIZE> request{};
        if (record.event == OWN_EVENT_REQUESTS)
            addSlowRequest(&input, &own, &request);
        std::vector<unsigned char> payload(OWN_MAX_PAYLOAD);
        payload.resize(own_encode(static_cast<own_event>(record.event), record.place.tid, &own, payload.data()));
        for (int changes = where >> 6; changes; --changes) {
            const size_t at = input.number() % payload.size();
            payload[at] = input.number();
        }
        // A copy of the exact size, so that a read past it is noticed.
        const std::vector<unsigned char> bytes(payload.begin(), payload.end() - (where & 16 ? input.number() % 32 : 0));
        record.payload = bytes.data();
        record.payload_size = bytes.size();
        sink(record);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Input input(bytes, size);
    const auto choices = input.number<uint16_t>();
    std::array<own_description, OWN_EVENT_COUNT> descriptions{};
    std::vector<offcpu_event> events;
    for (own_description &description : descriptions) {
        own_describe(static_cast<own_event>(events.size()), &description);
        events.push_back(description.event);
    }

    offcpu_recording recording{};
    recording.events = events.data();
    recording.event_count = events.size();
    drive(
        recording, [&input](const Sink &sink) { giveRecords(input, sink); }, choices);
    return 0;
}
