#include "firstpasshook.h"

#include "offcpuhost.h"

#include <algorithm>

namespace
{

// PerfEventAttributes has the layout of the kernel's struct.
static_assert(std::is_standard_layout_v<PerfEventAttributes> && sizeof(PerfEventAttributes) >= OFFCPU_ATTRIBUTES_SIZE);

void addFormat(const EventFormat &format, offcpu_perf_event *event, std::vector<offcpu_field> *fields)
{
    for (const auto *group : {&format.commonFields, &format.fields}) {
        for (const FormatField &field : *group)
            fields->push_back({field.name.constData(), field.offset, field.size});
    }
    event->system = format.system.constData();
    event->tracepoint = format.name.constData();
    event->fields = fields->data();
    event->field_count = fields->size();
}

} // namespace

FirstPassHook::FirstPassHook(const PerfHeader *header, const pass_options &options)
    : RecordFeeder(options), m_header(header), m_estimates(options.estimates), m_listener(options.listener)
{
}

void FirstPassHook::features(const PerfFeatures &features)
{
    drain();
    RecordFeeder::features(features);
    m_kernelRelease = features.osRelease();
    m_cpuId = features.cpuId();
    m_architecture = features.architecture();
    m_onlineCpuCount = std::min(features.nrCpus().online, features.nrCpus().available);
    m_groups = features.groupDescs();
}

void FirstPassHook::mmap(const PerfRecordMmap &mapping)
{
    if (KernelSymbols::isKernel(mapping))
        drain();
    RecordFeeder::mmap(mapping);
}

void FirstPassHook::cgroup(quint64 id, const QByteArray &path)
{
    drain();
    RecordFeeder::cgroup(id, path);
}

void FirstPassHook::attributes(qint32 id, const PerfEventAttributes &attributes, const QByteArray &name)
{
    Q_ASSERT(static_cast<size_t>(id) == m_events.size());
    m_events.push_back({attributes, name.toStdString()});
}

offcpu_survey *FirstPassHook::survey()
{
    if (!m_survey)
        startSurvey();
    drain();
    return m_survey.get();
}

void FirstPassHook::startSurvey()
{
    std::vector<std::vector<offcpu_field>> fields(m_events.size());
    std::vector<offcpu_perf_event> events(m_events.size());
    for (size_t i = 0; i < m_events.size(); ++i) {
        const PerfEventAttributes &attributes = m_events[i].attributes;
        events[i].size = sizeof(offcpu_perf_event);
        events[i].attributes = &attributes;
        events[i].name = m_events[i].name.c_str();
        if (attributes.type() == PerfEventAttributes::TYPE_TRACEPOINT)
            addFormat(m_tracingData.eventFormat(static_cast<qint32>(attributes.config())), &events[i], &fields[i]);
    }
    for (const auto &group : qAsConst(m_groups)) {
        for (size_t i = group.leaderIndex; i < events.size() && i - group.leaderIndex < group.numMembers; ++i)
            events[i].group = size_t{group.leaderIndex} + 1;
    }

    offcpu_perf_header header{};
    header.size = sizeof(header);
    header.events = events.data();
    header.event_count = events.size();
    header.big_endian = m_header->byteOrder() == QDataStream::BigEndian;
    header.kernel_release = m_kernelRelease.constData();
    header.architecture = m_architecture.constData();
    header.cpu_id = m_cpuId.constData();
    header.online_cpu_count = m_onlineCpuCount;
    std::tie(header.start, header.end) = m_extent;
    header.estimates = m_estimates;
    header.listener = m_listener;
    m_survey.reset(checked(offcpu_survey_from_header(&header)));
    for (const auto &[cpu, tid] : m_earlyCounters)
        checked(offcpu_survey_note_counter(m_survey.get(), cpu, tid));
    m_queue.emplace(m_survey.get(), symbols());
}

void FirstPassHook::drain()
{
    if (m_queue)
        m_queue->drain();
}

bool FirstPassHook::feed(const offcpu_record &record)
{
    if (!m_survey)
        startSurvey();
    m_queue->push(record);
    return true;
}

void FirstPassHook::counter(quint64 /*id*/, qint32 cpu, qint32 tid)
{
    if (m_survey)
        checked(offcpu_survey_note_counter(survey(), cpu, tid));
    else
        m_earlyCounters.emplace_back(cpu, tid);
}

void FirstPassHook::throttle(quint64 time, qint32 attributesId, quint64 streamId, quint32 cpu, qint32 pid, qint32 tid,
                             bool throttled)
{
    const offcpu_place place{time, pid, tid, cpu};
    checked(offcpu_survey_throttle(survey(), &place, static_cast<size_t>(attributesId), streamId, throttled));
}

void FirstPassHook::finish()
{
    for (const auto &[message, lacksRecords] : m_damage)
        offcpu_survey_note_damage(survey(), qUtf8Printable(message), lacksRecords);
    checked(offcpu_survey_finish(survey(), m_lostSamples));
}
