// The first pass: describes the recording's events to liboffcpu and feeds its records to it.
#pragma once

#include "recordfeeder.h"
#include "recordqueue.h"

#include <string>
#include <vector>

class FirstPassHook final : public RecordFeeder
{
public:
    FirstPassHook(const PerfHeader *header, const pass_options &options);

    // With all records so far. Created on first use, which must come after the recording's events are known.
    offcpu_survey *survey();
    void setExtent(uint64_t start, uint64_t end) { m_extent = {start, end}; }
    SurveyPointer takeSurvey() { return std::move(m_survey); }

    void features(const PerfFeatures &features) override;
    void mmap(const PerfRecordMmap &mapping) override;
    void cgroup(quint64 id, const QByteArray &path) override;
    void tracing(const PerfTracingData &tracingData) override { m_tracingData = tracingData; }
    void attributes(qint32 id, const PerfEventAttributes &attributes, const QByteArray &name) override;
    void lostSamples(quint64 count, qint32 /*attributesId*/) override { m_lostSamples += count; }
    void counter(quint64 id, qint32 cpu, qint32 tid) override;
    void throttle(quint64 time, qint32 attributesId, quint64 streamId, quint32 cpu, qint32 pid, qint32 tid,
                  bool throttled) override;
    void damage(const QString &message, bool lacksRecords) override { m_damage.emplace_back(message, lacksRecords); }
    void holdEvent(const QByteArray & /*buffer*/) override {}
    void finish() override;

private:
    struct Event {
        PerfEventAttributes attributes;
        std::string name;
    };

    void startSurvey();
    void drain();
    bool feed(const offcpu_record &record) override;

    const PerfHeader *m_header;
    bool m_estimates;
    const offcpu_listener *m_listener;
    std::pair<uint64_t, uint64_t> m_extent;
    QByteArray m_kernelRelease;
    QByteArray m_cpuId;
    QByteArray m_architecture;
    QList<PerfGroupDesc::GroupDesc> m_groups;
    PerfTracingData m_tracingData;
    std::vector<Event> m_events;
    std::vector<std::pair<qint32, qint32>> m_earlyCounters; // each one's CPU and thread, until the survey starts
    quint32 m_onlineCpuCount = 0;
    quint64 m_lostSamples = 0;
    std::vector<std::pair<QString, bool>> m_damage;
    SurveyPointer m_survey{nullptr, offcpu_survey_free};
    std::optional<RecordQueue> m_queue; // to be drained before anything changes that the first pass reads
};
