#include "recordfeeder.h"

#include <algorithm>
#include <array>

namespace
{

// PERF_CONTEXT_MAX and PERF_CONTEXT_KERNEL
constexpr auto firstContextMarker = static_cast<quint64>(-4095);
constexpr auto kernelContextMarker = static_cast<quint64>(-128);

// Small enough for records to be still in the cache when they leave the buffer.
constexpr uint bufferSizeForCollector = 1 << 20;

bool isFromCollector(const PerfEventDesc::EventDesc &description)
{
    offcpu_event event{};
    std::array<offcpu_field, OFFCPU_RESTORED_FIELDS> fields{};
    return description.attrs.type() == PerfEventAttributes::TYPE_TRACEPOINT &&
           offcpu_restore_format(description.attrs.config(), &event, fields.data());
}

} // namespace

void RecordFeeder::attach(PerfUnwind *unwind)
{
    m_unwind = unwind;
    unwind->setHook(this);
}

void RecordFeeder::features(const PerfFeatures &features)
{
    m_symbols.noteFeatures(features);
    // The collector writes its records in order.
    const auto events = features.eventDesc().eventDescs;
    if (std::any_of(events.begin(), events.end(), isFromCollector))
        m_unwind->setTargetEventBufferSize(bufferSizeForCollector);
}

void RecordFeeder::taskEvent(const PerfUnwind::TaskEvent &event)
{
    offcpu_record record{};
    record.place = {event.m_time, event.m_pid, event.m_tid,
                    event.m_cpu == PerfUnwind::s_unknownCpu ? OFFCPU_UNKNOWN_CPU : event.m_cpu};
    QByteArray comm;
    switch (event.m_type) {
    case PerfUnwind::ThreadStart:
        record.type = OFFCPU_FORK;
        record.parent = event.m_payload.toInt();
        break;
    case PerfUnwind::ThreadEnd:
        record.type = OFFCPU_EXIT;
        break;
    case PerfUnwind::LostDefinition:
        record.type = OFFCPU_LOST;
        record.lost = event.m_payload.toULongLong();
        break;
    case PerfUnwind::ContextSwitchDefinition:
        record.type = event.m_payload.toBool() ? OFFCPU_SWITCH_OUT : OFFCPU_SWITCH_IN;
        break;
    default:
        Q_ASSERT(event.m_type == PerfUnwind::Command);
        comm = event.m_payload.toByteArray();
        record.type = OFFCPU_COMM;
        record.comm = comm.constData();
        break;
    }
    feed(record);
}

bool RecordFeeder::takeSample(const PerfRecordSample &sample, qint32 attributesId)
{
    offcpu_record &record = m_sampleRecord;
    record.place = {sample.time(), sample.pid(), sample.tid(), sample.hasCpu() ? sample.cpu() : OFFCPU_UNKNOWN_CPU};
    record.event = static_cast<size_t>(attributesId);
    record.period = sample.period();
    record.payload = sample.rawData().constData();
    record.payload_size = static_cast<size_t>(sample.rawData().size());

    // The kernel's part comes first.
    const PerfWords &callchain = sample.callchain();
    const int size = !callchain.isEmpty() && callchain[0] == kernelContextMarker ? callchain.size() : 0;
    if (m_kernelFrames.size() < static_cast<size_t>(size))
        m_kernelFrames.resize(static_cast<size_t>(size));
    uint64_t *frame = m_kernelFrames.data();
    for (int i = 1; i < size && callchain[i] < firstContextMarker; ++i)
        *frame++ = callchain[i];
    record.kernel_frames = m_kernelFrames.data();
    record.kernel_frame_count = static_cast<size_t>(frame - m_kernelFrames.data());
    const auto path = sample.cgroup() ? m_cgroups.constFind(sample.cgroup()) : m_cgroups.constEnd();
    record.cgroup = path == m_cgroups.constEnd() ? nullptr : path->constData();
    return feed(record);
}
