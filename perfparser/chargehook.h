// The second pass: feeds the records to liboffcpu's writer, and sends the messages that it returns.
#pragma once

#include "offcpuhost.h"
#include "recordfeeder.h"

class ChargeHook final : public RecordFeeder
{
public:
    ChargeHook(PerfUnwind *unwind, SurveyPointer survey, const pass_options &passOptions,
               const offcpu_charge_options &options);

    void tracing(const PerfTracingData & /*tracingData*/) override {}
    void attributes(qint32 /*id*/, const PerfEventAttributes & /*attributes*/, const QByteArray & /*name*/) override {}
    QByteArray shownName(qint32 id, const QByteArray &name) override;
    QList<QByteArray> shownCommand(const PerfFeatures &features) override;
    bool takeSample(const PerfRecordSample &sample, qint32 attributesId) override;
    void holdEvent(const QByteArray &buffer) override;
    void finish() override;

private:
    bool feed(const offcpu_record &record) override;

    offcpu_writer_host host();
    offcpu_output output();
    void sendNotice(offcpu_severity severity, const QString &text);
    qint32 defineFrame(const char *name);

    SurveyPointer m_survey;
    std::unique_ptr<offcpu_writer, void (*)(offcpu_writer *)> m_writer;

    const PerfRecordSample *m_currentSample = nullptr;
    quint64 m_lastFrameAddress = 0;
};
