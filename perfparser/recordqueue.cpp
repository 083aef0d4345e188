#include "recordqueue.h"

#include "recordfeeder.h"

#include <cstring>
#include <system_error>

namespace
{

// A batch takes about half a millisecond, which dwarfs the waking of a thread.
constexpr size_t batchRecords = 1 << 12;
constexpr size_t batchWords = 1 << 15;
// Each of a record's three parts is shorter than perf's limit of 64 kB for the whole.
constexpr size_t maxRecordWords = 3 * (size_t{1} << 16) / sizeof(uint64_t);

} // namespace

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

void RecordQueue::push(const offcpu_record &record)
{
    if (m_filling->words.empty()) {
        m_filling->words.resize(batchWords + maxRecordWords);
        m_filling->records.reserve(batchRecords);
    }

    offcpu_record &copy = m_filling->records.emplace_back(record);
    copy.payload = keep(record.payload, record.payload_size);
    copy.kernel_frames =
        static_cast<const uint64_t *>(keep(record.kernel_frames, record.kernel_frame_count * sizeof(uint64_t)));
    copy.comm = static_cast<const char *>(keep(record.comm, record.comm ? std::strlen(record.comm) + 1 : 0));

    if (m_filling->records.size() == batchRecords || m_filling->usedWords >= batchWords)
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
        m_filling = &m_batches[++m_filledCount % m_batches.size()];
    }
    m_changed.notify_one();
    awaitBacklog(m_batches.size() - 1);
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
    for (const offcpu_record &record : batch->records)
        checked(offcpu_survey_feed(m_survey, &record));
    batch->records.clear();
    batch->usedWords = 0;
}
