// Feeds the first pass in batches and in order, so that it works on a second CPU while the reading goes on.
#pragma once

#include "offcpu.h"

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

class RecordQueue
{
public:
    // All records get these symbols.
    RecordQueue(offcpu_survey *survey, const offcpu_symbols *symbols);
    ~RecordQueue();

    // Copies the payload, the frames and the name. Both of these can throw std::bad_alloc.
    void push(const offcpu_record &record);
    // Afterwards the pass has had every record, and no other thread uses it until the next push().
    void drain();

private:
    // Words of a batch
    struct Range {
        uint16_t start;
        uint16_t byteCount;
    };

    // Each cache line that passes between two CPUs can cost as much as pairing a record, so a record takes only one.
    struct alignas(64) PackedRecord {
        offcpu_place place;
        uint64_t number; // the period, the lost records or the parent
        const char *cgroup;
        uint32_t event;
        uint8_t type;
        Range bytes; // the payload or the name
        Range frames;
    };

    struct alignas(64) Batch {
        // Not cleared, so that what stays unused takes no page.
        std::unique_ptr<PackedRecord[]> records;
        std::unique_ptr<uint64_t[]> words;
        size_t recordCount = 0;
        size_t usedWords = 0;
        std::array<Range, 8> latestFrames{}; // by event
    };

    Range keep(const void *bytes, size_t size);
    Range keepFrames(const offcpu_record &record);
    void fill(Batch *batch);
    void handOver();
    void awaitBacklog(size_t maxBatches);
    void consumeUntilClosed();
    void consume(Batch *batch);

    offcpu_survey *m_survey;
    const offcpu_symbols *m_symbols;
    // The reader works in bursts: it first orders a round, and then delivers it.
    std::array<Batch, 16> m_batches;
    Batch *m_filling = nullptr;
    std::thread m_consumer;

    std::mutex m_mutex; // for the rest
    std::condition_variable m_changed;
    size_t m_filledCount = 0;
    size_t m_consumedCount = 0;
    std::exception_ptr m_failure;
    bool m_isClosed = false;
};
