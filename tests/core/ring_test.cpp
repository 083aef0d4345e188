// Reading perf's ring, with records by the layout in linux/perf_event.h.
extern "C" {
#include "bpf/ring.h"
}

#include <gmock/gmock.h>

#include <memory>
#include <vector>

namespace
{

using Words = std::vector<uint64_t>;

constexpr size_t ringWords = 256;
constexpr uint64_t task = 0x700000007;

// Without its header, unless that is wanted.
Words sample(uint64_t time, bool hasHeader, size_t dumpWords)
{
    Words words = {0, 0xffffffff81000000, task, time, 1000, 2, PERF_CONTEXT_KERNEL, 0xffffffff81000000, 4};
    words.push_back(PERF_SAMPLE_REGS_ABI_64);
    words.insert(words.end(), __builtin_popcountll(USER_REGISTERS), 0x55);
    words.push_back(8 * dumpWords);
    words.insert(words.end(), dumpWords ? dumpWords + 1 : 0, 8);
    words[0] = hasHeader ? PERF_RECORD_SAMPLE | uint64_t{8 * words.size()} << 48 : 0;
    return words;
}

Words timesOfSamples(size_t firstWord, const std::vector<Words> &records)
{
    struct Memory {
        perf_event_mmap_page page;
        uint64_t data[ringWords];
    };
    const auto memory = std::make_unique<Memory>();
    size_t end = firstWord;
    for (const Words &record : records) {
        for (const uint64_t word : record)
            memory->data[end++ % ringWords] = word;
    }
    memory->page.data_offset = offsetof(Memory, data);
    memory->page.data_size = sizeof(memory->data);
    memory->page.data_head = 8 * end;
    const auto reader = std::make_unique<ring>();
    reader->page = &memory->page;
    reader->position = 8 * firstWord;

    Words times;
    for (const perf_event_header *record; times.size() < 10 && (record = ring_next_before(reader.get(), UINT64_MAX));)
        times.push_back(ring_record_is_sample(record) ? ring_record_time(record) : 0);
    return times;
}

} // namespace

TEST(Ring, ARecordWhoseHeaderTheKernelOverwroteCostsNoSample)
{
    const Words loss = {0, 9, 3, task, 2500000000};
    const Words throttle = {0, 4500000000, 9, 9, task, 4500000000};
    for (size_t first = 0; first < ringWords; ++first) {
        EXPECT_THAT(timesOfSamples(first, {sample(1, true, 0), sample(2, false, 7), loss, sample(3, true, 0),
                                           sample(4, false, 0), throttle, sample(5, true, 2)}),
                    testing::ElementsAre(1, 2, 3, 4, 5))
            << first;
    }
}
