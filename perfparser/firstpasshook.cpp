#include "firstpasshook.h"

#include "chargehook.h"

namespace
{

using Attributes = PerfEventAttributes;

bool isClock(const Attributes &attributes)
{
    // On CPUs with two sorts of core, the upper half names the PMU.
    const quint64 config = attributes.config() & 0xffffffffU;
    if (attributes.type() == Attributes::TYPE_HARDWARE)
        return config == Attributes::HARDWARE_CPU_CYCLES || config == Attributes::HARDWARE_REF_CPU_CYCLES;
    return attributes.type() == Attributes::TYPE_SOFTWARE &&
           (config == Attributes::SOFTWARE_CPU_CLOCK || config == Attributes::SOFTWARE_TASK_CLOCK);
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
    m_onlineCpuCount = std::min(features.nrCpus().online, features.nrCpus().available);
    m_groups = features.groupDescs();
}

void FirstPassHook::mmap(const PerfRecordMmap &mapping)
{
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
    m_events.push_back({attributes, name});
}

offcpu_event FirstPassHook::describe(const Event &event, std::vector<offcpu_field> *fields) const
{
    const Attributes &attributes = event.attributes;
    const quint64 sampleType = attributes.sampleType();

    offcpu_event description{};
    description.period = attributes.frequenyOrPeriod();
    description.uses_frequency = attributes.usesFrequency();
    description.samples_have_period = sampleType & Attributes::SAMPLE_PERIOD;
    description.samples_have_stack = sampleType & (Attributes::SAMPLE_CALLCHAIN | Attributes::SAMPLE_STACK_USER);
    description.samples_read_group = sampleType & Attributes::SAMPLE_READ;
    description.is_clock = isClock(attributes);
    description.counts_cycles = description.is_clock && attributes.type() == Attributes::TYPE_HARDWARE;
    description.covers_some_cores = description.counts_cycles && (attributes.config() >> 32U) != 0;
    description.names_waits = event.name == ChargeHook::waitEventName;
    if (attributes.type() != Attributes::TYPE_TRACEPOINT)
        return description;

    const EventFormat &format = m_tracingData.eventFormat(static_cast<qint32>(attributes.config()));
    for (const auto *group : {&format.commonFields, &format.fields}) {
        for (const FormatField &field : *group)
            fields->push_back({field.name.constData(), field.offset, field.size});
    }
    description.lacks_format = format.name.isEmpty();
    description.system = format.system.constData();
    description.name = format.name.constData();
    description.fields = fields->data();
    description.field_count = fields->size();
    return description;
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
    std::vector<offcpu_event> events(m_events.size());
    for (size_t i = 0; i < m_events.size(); ++i)
        events[i] = describe(m_events[i], &fields[i]);
    for (const auto &group : qAsConst(m_groups)) {
        for (size_t i = group.leaderIndex; i < events.size() && i - group.leaderIndex < group.numMembers; ++i)
            events[i].group = size_t{group.leaderIndex} + 1;
    }

    offcpu_recording recording{};
    recording.estimates = m_estimates;
    recording.listener = m_listener;
    recording.events = events.data();
    recording.event_count = events.size();
    recording.big_endian = m_header->byteOrder() == QDataStream::BigEndian;
    recording.kernel_release = m_kernelRelease.constData();
    m_survey.reset(checked(offcpu_survey_new(&recording)));
    offcpu_survey_set_scope(m_survey.get(), m_scope);
    m_queue.emplace(m_survey.get());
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
    if (cpu != -1)
        m_recordedCpus.insert(cpu);
    // Beside a thread's counters, perf may open a dummy one for the whole machine.
    if (tid != -1)
        m_scope = cpu == -1 ? OFFCPU_SCOPE_THREAD : OFFCPU_SCOPE_THREAD_ON_CPU;
    else if (m_scope == OFFCPU_SCOPE_UNKNOWN)
        m_scope = OFFCPU_SCOPE_CPU;
    if (m_survey)
        offcpu_survey_set_scope(survey(), m_scope);
}

void FirstPassHook::throttle(quint64 time, qint32 attributesId, quint64 streamId, quint32 cpu, qint32 pid, qint32 tid,
                             bool throttled)
{
    const offcpu_place place{time, pid, tid, cpu};
    checked(offcpu_survey_throttle(survey(), &place, static_cast<size_t>(attributesId), streamId, throttled));
}

void FirstPassHook::finish()
{
    if (!m_recordedCpus.isEmpty() && m_recordedCpus.size() < m_onlineCpuCount)
        offcpu_survey_note_missing_cpus(survey());
    for (const auto &[message, lacksRecords] : m_damage)
        offcpu_survey_note_damage(survey(), qUtf8Printable(message), lacksRecords);
    checked(offcpu_survey_finish(survey(), m_lostSamples));
}
