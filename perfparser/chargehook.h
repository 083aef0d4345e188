// The second pass: feeds the records to a charger, and writes what it returns in hotspot's wire format.
#pragma once

#include "recordfeeder.h"
#include "stackids.h"

#include <deque>

class ChargeHook final : public RecordFeeder
{
public:
    // hotspot takes the stack of a wait from the latest sample of the event with this name.
    static constexpr const char *waitEventName = "sched:sched_switch";

    ChargeHook(PerfUnwind *unwind, SurveyPointer survey, const pass_options &passOptions,
               const offcpu_charge_options &options);

    void tracing(const PerfTracingData & /*tracingData*/) override {}
    void attributes(qint32 /*id*/, const PerfEventAttributes & /*attributes*/, const QByteArray & /*name*/) override {}
    QByteArray shownName(qint32 id, const QByteArray &name) override;
    bool takeSample(const PerfRecordSample &sample, qint32 attributesId) override;
    void holdEvent(const QByteArray &buffer) override { m_kept.push_back(buffer); }
    void finish() override;

private:
    bool feed(const offcpu_record &record) override;

    offcpu_stack currentStack(size_t skippedFrames);
    offcpu_stack currentInside(size_t frameCount);
    void sendKept();
    void sendSample(const offcpu_sample &sample, const offcpu_sample_top &top);
    void sendSwitch(const offcpu_place &place, bool out);
    void sendMessage(const offcpu_message &message);

    qint32 leafLocation(const char *kind, const char *name);
    qint32 attributesId(const offcpu_sample &sample);
    qint32 addedAttributesId(const QByteArray &name);

    template <typename... Fields>
    void send(PerfUnwind::EventType type, const Fields &...fields);

    PerfUnwind *m_unwind;
    SurveyPointer m_survey;
    std::unique_ptr<offcpu_charger, void (*)(offcpu_charger *)> m_charger;

    const PerfRecordSample *m_currentSample = nullptr;
    std::deque<QByteArray> m_kept;
    StackIds m_stacks;
    QHash<QPair<const void *, const void *>, qint32> m_leafLocations; // by the addresses of the two names
    QHash<QByteArray, qint32> m_addedAttributes;
};
