// Reading perf's ring, with records by the layout in linux/perf_event.h, and the choice of a dump's size.
extern "C" {
#include "bpf/ringreader.h"
}

#include <gmock/gmock.h>

#include <cstring>
#include <memory>
#include <vector>

namespace
{

using testing::ElementsAre;
using Words = std::vector<uint64_t>;

constexpr size_t ringWords = 256;
constexpr uint64_t task = 0x700000007;
constexpr uint64_t kernelFrame = 0xffffffff81000000;
constexpr uint32_t kB = 1024;

struct Dump {
    size_t words = 0;
    uint64_t readBytes = 0;
    uint32_t depth = 0;
};

// Its dump counts from 1. The last frame is a word of the program that looks like a marker.
Words sample(uint64_t time, bool hasHeader, Dump dump = {})
{
    Words words = {0,        kernelFrame,      task, time, 1, 5, PERF_CONTEXT_KERNEL, kernelFrame, PERF_CONTEXT_USER,
                   0x401000, PERF_CONTEXT_USER};
    const dump_note note = {dump.depth, dump.words != 0, 3, static_cast<uint32_t>(1000 * time)};
    uint64_t raw[2] = {12};
    memcpy(reinterpret_cast<char *>(raw) + 4, &note, sizeof(note));
    words.insert(words.end(), {raw[0], raw[1], PERF_SAMPLE_REGS_ABI_64});
    words.insert(words.end(), __builtin_popcountll(USER_REGISTERS), 0x55);
    if (dump.words) {
        words.push_back(8 * dump.words);
        for (size_t i = 1; i <= dump.words; ++i)
            words.push_back(i);
        words.push_back(dump.readBytes);
    }
    words[0] = hasHeader ? PERF_RECORD_SAMPLE | uint64_t{8 * words.size()} << 48 : 0;
    return words;
}

struct Reader {
    Reader(size_t firstWord, const std::vector<Words> &records)
    {
        size_t end = firstWord;
        for (const Words &record : records) {
            for (const uint64_t word : record)
                data[end++ % ringWords] = word;
        }
        page.data_offset = offsetof(Reader, data);
        page.data_size = sizeof(data);
        page.data_head = 8 * end;
        source.page = &page;
        source.position = 8 * firstWord;
    }

    // The time of the next sample, or 0.
    uint64_t next()
    {
        uint64_t position = 0;
        uint64_t time = 0;
        return ring_next_before(&source, UINT64_MAX, &position, &time) && !ring_read(&source, position, &room, &latest)
                   ? time
                   : 0;
    }

    Words dump() const
    {
        const auto *words = static_cast<const uint64_t *>(latest.stack.bytes);
        return {words, words + latest.stack.size / 8};
    }

    perf_event_mmap_page page = {};
    uint64_t data[ringWords] = {};
    ring source = {};
    record_room room = {};
    ring_sample latest = {};
};

uint32_t plannedSize(uint32_t depth, uint32_t limit)
{
    ring_use use = {0, 0, 0, 1024 * kB};
    return dump_size(plan_dump(&use, depth, limit).size_class, limit);
}

} // namespace

TEST(Ring, ARecordWhoseHeaderTheKernelOverwroteCostsNoSample)
{
    const Words loss = {0, 9, 3, task, 2500000000};
    for (size_t first = 0; first < ringWords; ++first) {
        const auto reader =
            std::make_unique<Reader>(first, std::vector{sample(1, true), sample(2, false, {7, 8}), loss,
                                                        sample(3, true), sample(4, false), sample(5, true, {2, 8})});
        for (const uint64_t time : {1, 2, 3, 4, 5, 0})
            EXPECT_EQ(reader->next(), time) << first;
    }
}

TEST(Ring, ASampleHasBothChainsAndItsDumpUpToTheTop)
{
    for (size_t first = 0; first < ringWords; ++first) {
        SCOPED_TRACE(first);
        const auto reader = std::make_unique<Reader>(
            first, std::vector{sample(1, true, {4, 32, 24}), sample(2, true, {4, 32, 40}),
                               sample(3, true, {4, 16, UNKNOWN_DEPTH}), sample(4, true, {0, 0, 24})});
        const sample_stack &stack = reader->latest.stack;
        for (const auto &[dump, reachesTop] :
             {std::pair{Words{1, 2, 3}, true}, {{1, 2, 3, 4}, false}, {{1, 2}, false}, {{}, false}}) {
            ASSERT_TRUE(reader->next());
            EXPECT_EQ(reader->dump(), dump);
            EXPECT_EQ(reader->latest.ticks, 8);
            EXPECT_EQ(stack.reaches_top, reachesTop);
            EXPECT_THAT(Words(stack.kernel_frames, stack.kernel_frames + stack.kernel_frame_count),
                        ElementsAre(kernelFrame));
            EXPECT_THAT(Words(stack.user_frames, stack.user_frames + stack.user_frame_count),
                        ElementsAre(0x401000, PERF_CONTEXT_USER));
            EXPECT_EQ(stack.register_count, 1 + __builtin_popcountll(USER_REGISTERS));
        }
        ring_use use = {};
        ring_release(&reader->source, &use);
        EXPECT_EQ(use.released_bytes, 4000);
        EXPECT_EQ(reader->page.data_tail, reader->page.data_head);
    }
}

TEST(Ring, ADumpIsTheSmallestThatReachesTheTop)
{
    EXPECT_EQ(plannedSize(0, 65528), 0);
    EXPECT_EQ(plannedSize(2 * kB, 65528), 2 * kB);
    EXPECT_EQ(plannedSize(2 * kB + 1, 65528), 4 * kB);
    EXPECT_EQ(plannedSize(MAX_STACK_DEPTH, 65528), 62 * kB);
    EXPECT_EQ(plannedSize(UNKNOWN_DEPTH, 65528), 16 * kB);
    EXPECT_EQ(plannedSize(40 * kB, 48 * kB), 48 * kB);
    EXPECT_EQ(plannedSize(UNKNOWN_DEPTH, 5000), 5000);
    EXPECT_EQ(plannedSize(UNKNOWN_DEPTH, 0), 0);
}

TEST(Ring, DumpsShrinkAsTheRingFillsAndGrowOnceItIsRead)
{
    // The counts wrap on the way.
    ring_use use = {UINT32_MAX - kB, 0, UINT32_MAX - kB, 90 * kB};
    std::vector<uint32_t> sizes;
    dump_note note = {};
    for (int i = 0; i < 6; ++i) {
        note = plan_dump(&use, 30 * kB, 65528);
        sizes.push_back(dump_size(note.size_class, 65528) / kB);
    }
    // With the overhead of 0.75 kB, these leave 57.25, 24.5, 7.75, 3 and 0.25 kB.
    EXPECT_THAT(sizes, ElementsAre(32, 32, 16, 4, 2, 0));
    EXPECT_EQ(use.cut_dumps, 4);
    use.released_bytes = note.sent_bytes;
    EXPECT_EQ(dump_size(plan_dump(&use, 30 * kB, 65528).size_class, 65528), 32 * kB);
}
