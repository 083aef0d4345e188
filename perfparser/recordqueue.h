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
    explicit RecordQueue(offcpu_survey *survey);
    ~RecordQueue();

    // A record and its kernel frames are written in place.
    offcpu_record *nextRecord() { return &m_filling->records[m_filling->recordCount]; }
    uint64_t *nextFrames() { return &m_filling->words[m_filling->usedWords]; }
    // Copies that record's payload and name. This and the next can throw std::bad_alloc.
    void push();
    // Afterwards the pass has had every record, and no other thread uses it until the next push().
    void drain();

private:
    // Each has cache lines of its own.
    struct alignas(64) Batch {
        // Not cleared, so that what stays unused takes no page.
        std::unique_ptr<offcpu_record[]> records;
        std::unique_ptr<uint64_t[]> words; // what the records point to
        size_t recordCount = 0;
        size_t usedWords = 0;
    };

    const void *keep(const void *bytes, size_t size);
    void fill(Batch *batch);
    void handOver();
    void awaitBacklog(size_t maxBatches);
    void consumeUntilClosed();
    void consume(Batch *batch);

    offcpu_survey *m_survey;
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
