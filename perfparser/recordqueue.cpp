#include "recordqueue.h"

#include "recordfeeder.h"

#include <cstring>

namespace
{

// A batch takes about a millisecond, which dwarfs the start of a thread.
constexpr size_t batchRecords = 1 << 14;
constexpr size_t batchWords = 1 << 18;
// Each of a record's three parts is shorter than perf's limit of 64 kB for the whole.
constexpr size_t maxRecordWords = 3 * (size_t{1} << 16) / sizeof(uint64_t);

} // namespace

const void *RecordQueue::keep(const void *bytes, size_t size)
{
    if (size == 0)
        return nullptr;
    void *copy = std::memcpy(&m_filling.words[m_filling.usedWords], bytes, size);
    m_filling.usedWords += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    return copy;
}

void RecordQueue::push(const offcpu_record &record)
{
    if (m_filling.words.empty()) {
        m_filling.words.resize(batchWords + maxRecordWords);
        m_filling.records.reserve(batchRecords);
    }

    offcpu_record &copy = m_filling.records.emplace_back(record);
    copy.payload = keep(record.payload, record.payload_size);
    copy.kernel_frames =
        static_cast<const uint64_t *>(keep(record.kernel_frames, record.kernel_frame_count * sizeof(uint64_t)));
    copy.comm = static_cast<const char *>(keep(record.comm, record.comm ? std::strlen(record.comm) + 1 : 0));

    if (m_filling.records.size() == batchRecords || m_filling.usedWords >= batchWords) {
        awaitConsumer();
        std::swap(m_filling, m_consumed);
        m_consumer = std::async(consume, m_survey, &m_consumed);
    }
}

void RecordQueue::drain()
{
    awaitConsumer();
    consume(m_survey, &m_filling);
}

void RecordQueue::consume(offcpu_survey *survey, Batch *batch)
{
    for (const offcpu_record &record : batch->records)
        checked(offcpu_survey_feed(survey, &record));
    batch->records.clear();
    batch->usedWords = 0;
}

void RecordQueue::awaitConsumer()
{
    if (m_consumer.valid())
        m_consumer.get();
}
