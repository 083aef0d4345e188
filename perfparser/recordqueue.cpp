#include "recordqueue.h"

#include "recordfeeder.h"

#include <cstring>
#include <system_error>

namespace
{

// A batch takes about a fifth of a millisecond, which dwarfs the waking of a thread.
constexpr size_t batchRecords = 1 << 11;
constexpr size_t batchWords = 1 << 14;
// The other CPU has had these lines last.
constexpr size_t prefetchedRecords = 16;
constexpr size_t prefetchedWords = 64;
// perf's limit for a record
constexpr size_t maxRecordWords = (size_t{1} << 16) / sizeof(uint64_t);
static_assert(batchWords + maxRecordWords <= UINT16_MAX);

} // namespace

RecordQueue::RecordQueue(offcpu_survey *survey, const offcpu_symbols *symbols) : m_survey(survey), m_symbols(symbols)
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

RecordQueue::Range RecordQueue::keep(const void *bytes, size_t size)
{
    const Range range{static_cast<uint16_t>(m_filling->usedWords), static_cast<uint16_t>(size)};
    if (size)
        std::memcpy(&m_filling->words[range.start], bytes, size);
    m_filling->usedWords += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    return range;
}

// Most samples repeat the kernel stack of their event's previous one.
RecordQueue::Range RecordQueue::keepFrames(const offcpu_record &record)
{
    const size_t size = record.kernel_frame_count * sizeof(uint64_t);
    Range &latest = m_filling->latestFrames[record.event % m_filling->latestFrames.size()];
    if (latest.byteCount != size || std::memcmp(&m_filling->words[latest.start], record.kernel_frames, size) != 0)
        latest = keep(record.kernel_frames, size);
    return latest;
}

void RecordQueue::fill(Batch *batch)
{
    if (!batch->records) {
        batch->words.reset(new uint64_t[batchWords + maxRecordWords + prefetchedWords]);
        batch->records.reset(new PackedRecord[batchRecords + prefetchedRecords]);
    }
    m_filling = batch;
}

void RecordQueue::push(const offcpu_record &record)
{
    PackedRecord &packed = m_filling->records[m_filling->recordCount];
    __builtin_prefetch(&packed + prefetchedRecords, 1);
    __builtin_prefetch(&m_filling->words[m_filling->usedWords + prefetchedWords], 1);
    packed.place = {record.place.time, record.place.pid, record.place.tid, record.place.cpu};
    packed.number = record.type == OFFCPU_SAMPLE ? record.period
                    : record.type == OFFCPU_LOST ? record.lost
                                                 : static_cast<uint32_t>(record.parent);
    packed.cgroup = record.cgroup;
    packed.event = static_cast<uint32_t>(record.event);
    packed.type = static_cast<uint8_t>(record.type);
    packed.bytes =
        record.comm ? keep(record.comm, std::strlen(record.comm) + 1) : keep(record.payload, record.payload_size);
    packed.frames = record.kernel_frame_count ? keepFrames(record) : Range{};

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
    const uint64_t *const words = batch->words.get();
    offcpu_record record{};
    record.symbols = m_symbols;
    for (const PackedRecord *packed = batch->records.get(), *end = packed + batch->recordCount; packed < end;
         ++packed) {
        __builtin_prefetch(packed + prefetchedRecords);
        __builtin_prefetch(words + packed->bytes.start + prefetchedWords);
        record.type = static_cast<offcpu_record_type>(packed->type);
        record.place = packed->place;
        record.event = packed->event;
        record.period = record.type == OFFCPU_SAMPLE ? packed->number : 0;
        record.lost = record.type == OFFCPU_LOST ? packed->number : 0;
        record.parent = record.type == OFFCPU_FORK ? static_cast<int32_t>(packed->number) : 0;
        record.payload = words + packed->bytes.start;
        record.payload_size = record.type == OFFCPU_SAMPLE ? packed->bytes.byteCount : 0;
        record.comm = record.type == OFFCPU_COMM ? static_cast<const char *>(record.payload) : nullptr;
        record.kernel_frames = words + packed->frames.start;
        record.kernel_frame_count = packed->frames.byteCount / sizeof(uint64_t);
        record.cgroup = packed->cgroup;
        checked(offcpu_survey_feed(m_survey, &record));
    }
    batch->recordCount = batch->usedWords = 0;
    batch->latestFrames = {};
}
