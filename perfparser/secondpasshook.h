// The second pass of a report: feeds the records to liboffcpu, and unwinds and names the stacks that it asks for.
#pragma once

#include "offcpuledger.h"
#include "recordfeeder.h"
#include "stackids.h"

class SecondPassHook final : public RecordFeeder
{
public:
    SecondPassHook(const pass_options &options, offcpu_ledger *ledger);

    void tracing(const PerfTracingData & /*tracingData*/) override {}
    void attributes(qint32 /*id*/, const PerfEventAttributes &attributes, const QByteArray & /*name*/) override
    {
        m_hasStackDumps |= (attributes.sampleType() & PerfEventAttributes::SAMPLE_STACK_USER) != 0;
    }
    void stringDefined(qint32 id, const QByteArray &string) override;
    void locationDefined(qint32 id, const PerfUnwind::Location &location) override;
    void symbolDefined(qint32 locationId, const PerfUnwind::Symbol &symbol) override;
    bool takeSample(const PerfRecordSample &sample, qint32 attributesId) override;
    bool skipRecords(int count) override { return offcpu_ledger_skip(m_ledger, static_cast<uint64_t>(count)); }
    void holdEvent(const QByteArray & /*buffer*/) override {}
    void finish() override;

    bool hasStackDumps() const { return m_hasStackDumps; }

private:
    bool feed(const offcpu_record &record) override;
    offcpu_stack currentStack(size_t skippedFrames);
    const offcpu_frame *frames(offcpu_stack stack, size_t *count);
    const char *text(qint32 id) const;

    offcpu_ledger *m_ledger;
    const PerfRecordSample *m_currentSample = nullptr;
    bool m_hasStackDumps = false;

    QHash<qint32, QByteArray> m_strings;
    QHash<qint32, qint32> m_parents;
    QHash<qint32, PerfUnwind::Symbol> m_functions;
    StackIds m_stacks;
    std::vector<offcpu_frame> m_frames;
};
