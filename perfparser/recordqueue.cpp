#include "recordqueue.h"

#include "recordfeeder.h"

#include <algorithm>
#include <cstring>
#include <system_error>

namespace
{

// A batch takes about a fifth of a millisecond, which dwarfs the waking of a thread.
constexpr size_t batchRecords = 1 << 11;
constexpr size_t batchWords = 1 << 14;
// A record is at most 64 kB, and so is a call chain that was joined to it.
constexpr size_t maxRecordWords = 2 * (size_t{1} << 16) / sizeof(uint64_t);

} // namespace

RecordQueue::RecordQueue(offcpu_survey *survey) : m_survey(survey)
{
    fill(m_batches.data());
}

RecordQueue::~RecordQueue()
{
    if (!m_consumer.joinable())
        return;
    {
        const std::lock_guard lock(m_mutex);
        m_isClosed = true;
    }
    m_changed.notify_one();
    m_consumer.join();
}

const void *RecordQueue::keep(const void *bytes, size_t size)
{
    if (size == 0)
        return nullptr;
    void *copy = std::memcpy(&m_filling->words[m_filling->usedWords], bytes, size);
    m_filling->usedWords += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    return copy;
}

void RecordQueue::fill(Batch *batch)
{
    if (!batch->records) {
        batch->words.reset(new uint64_t[batchWords + maxRecordWords]);
        batch->records.reset(new offcpu_record[batchRecords]);
    }
    m_filling = batch;
}

void RecordQueue::push()
{
    offcpu_record *record = nextRecord();

    m_filling->usedWords += record->kernel_frame_count;
    record->payload = keep(record->payload, record->payload_size);
    if (record->comm)
        record->comm = static_cast<const char *>(keep(record->comm, std::strlen(record->comm) + 1));

    if (++m_filling->recordCount == batchRecords || m_filling->usedWords >= batchWords)
        handOver();
}

void RecordQueue::drain()
{
    awaitBacklog(0);
    consume(m_filling);
}

void RecordQueue::handOver()
{
    try {
        if (!m_consumer.joinable())
            m_consumer = std::thread(&RecordQueue::consumeUntilClosed, this);
    } catch (const std::system_error &) {
        // A limit on threads costs only time.
        consume(m_filling);
        return;
    }
    {
        const std::lock_guard lock(m_mutex);
        m_filledCount++;
    }
    m_changed.notify_one();
    awaitBacklog(m_batches.size() - 1);
    fill(&m_batches[m_filledCount % m_batches.size()]);
}

void RecordQueue::awaitBacklog(size_t maxBatches)
{
    std::unique_lock lock(m_mutex);
    m_changed.wait(lock, [&] { return m_failure || m_filledCount - m_consumedCount <= maxBatches; });
    if (m_failure)
        std::rethrow_exception(m_failure);
}

void RecordQueue::consumeUntilClosed()
{
    std::unique_lock lock(m_mutex);
    while (!m_failure) {
        m_changed.wait(lock, [&] { return m_isClosed || m_consumedCount < m_filledCount; });
        if (m_isClosed)
            return;
        lock.unlock();
        std::exception_ptr failure;
        try {
            consume(&m_batches[m_consumedCount % m_batches.size()]);
        } catch (...) {
            failure = std::current_exception();
        }
        lock.lock();
        m_failure = failure;
        m_consumedCount++;
        m_changed.notify_one();
    }
}

void RecordQueue::consume(Batch *batch)
{
    std::for_each_n(batch->records.get(), batch->recordCount,
                    [survey = m_survey](const offcpu_record &record) { checked(offcpu_survey_feed(survey, &record)); });
    batch->recordCount = batch->usedWords = 0;
}
