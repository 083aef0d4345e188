// Feeds the first pass in batches and in order, so that it works on a second CPU while the reading goes on.
#pragma once

#include "offcpu.h"

#include <future>
#include <vector>

class RecordQueue
{
public:
    explicit RecordQueue(offcpu_survey *survey) : m_survey(survey) {}

    // Copies the payload, the frames and the name. Both of these can throw std::bad_alloc.
    void push(const offcpu_record &record);
    // Afterwards the pass has had every record, and no other thread uses it until the next push().
    void drain();

private:
    struct Batch {
        std::vector<offcpu_record> records;
        std::vector<uint64_t> words; // what the records point to
        size_t usedWords = 0;
    };

    const void *keep(const void *bytes, size_t size);
    static void consume(offcpu_survey *survey, Batch *batch);
    void awaitConsumer();

    offcpu_survey *m_survey;
    Batch m_filling;
    Batch m_consumed;
    std::future<void> m_consumer; // last, because its destructor waits
};
