#include "firstpasshook.h"

#include "chargehook.h"
#include "clockevents.h"

#include <algorithm>

using Attributes = PerfEventAttributes;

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
    const auto clock = [this](const Event &of) { return clockOf(of.attributes, of.name, m_cpuId, m_architecture); };
    const auto countsOnOtherCores = [&](const Event &other) {
        const quint32 type = other.attributes.type();
        return clock(other) == Clock::Cycles && type != attributes.type() && type != Attributes::TYPE_HARDWARE;
    };
    description.is_clock = clock(event) != Clock::None;
    description.counts_cycles = clock(event) == Clock::Cycles;
    description.covers_some_cores =
        description.counts_cycles && (attributes.type() == Attributes::TYPE_HARDWARE
                                          ? (attributes.config() >> 32U) != 0
                                          : std::any_of(m_events.begin(), m_events.end(), countsOnOtherCores));
    description.names_waits = event.name == ChargeHook::waitEventName;
    if (attributes.type() != Attributes::TYPE_TRACEPOINT || attributes.excludeKernel())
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
    if (description.lacks_format) {
        fields->resize(OFFCPU_RESTORED_FIELDS);
        offcpu_restore_format(attributes.config(), &description, fields->data());
    }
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
    for (size_t i = 0; i < m_events.size(); ++i) {
        offcpu_survey_name_event(m_survey.get(), i, m_events[i].name.toStdString().c_str());
        if (m_events[i].attributes.contextSwitch())
            offcpu_survey_note_switch_records(m_survey.get());
    }
    offcpu_survey_set_extent(m_survey.get(), m_extent.first, m_extent.second);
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
    const auto cannotFire = [](const Event &event) {
        return event.attributes.type() == Attributes::TYPE_TRACEPOINT && event.attributes.excludeKernel();
    };
    if (std::any_of(m_events.begin(), m_events.end(), cannotFire))
        damage(QStringLiteral("Tracepoints that were limited to user space (:u) never fire in the kernel, and count as "
                              "not recorded. perf sets that limit by itself without root or CAP_PERFMON."),
               false);
    for (const auto &[message, lacksRecords] : m_damage)
        offcpu_survey_note_damage(survey(), qUtf8Printable(message), lacksRecords);
    checked(offcpu_survey_finish(survey(), m_lostSamples));
}
