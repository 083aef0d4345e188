// Translates perfparser's events into the records of liboffcpu. Both passes use it, so both see the same records.
#pragma once

#include "kernelsymbols.h"
#include "offcpu.h"
#include "perfunwind.h"

#include <memory>
#include <new>
#include <vector>

using SurveyPointer = std::unique_ptr<offcpu_survey, void (*)(offcpu_survey *)>;

// liboffcpu fails only for want of memory.
inline int checked(int result)
{
    if (result < 0)
        throw std::bad_alloc();
    return result;
}

template <typename Object>
Object *checked(Object *object)
{
    if (!object)
        throw std::bad_alloc();
    return object;
}

class RecordFeeder : public PerfUnwind::Hook
{
public:
    explicit RecordFeeder(const pass_options &options)
        : m_symbols(options), m_progress(options.progress), m_progressContext(options.progress_context)
    {
        m_sampleRecord.type = OFFCPU_SAMPLE;
        m_sampleRecord.symbols = symbols();
    }

    void attach(PerfUnwind *unwind);

    void features(const PerfFeatures &features) override;
    void mmap(const PerfRecordMmap &mapping) override { m_symbols.noteMapping(mapping); }
    void cgroup(quint64 id, const QByteArray &path) override { m_cgroups.insert(id, path); }
    void progress(float fraction) override
    {
        if (m_progress)
            m_progress(m_progressContext, fraction);
    }
    void taskEvent(const PerfUnwind::TaskEvent &event) override;
    bool takeSample(const PerfRecordSample &sample, qint32 attributesId) override;

protected:
    PerfUnwind *unwind() const { return m_unwind; }
    // Returns true if the record is not to be sent.
    virtual bool feed(const offcpu_record &record) = 0;
    const offcpu_symbols *symbols() const { return m_symbols.finder(); }

private:
    PerfUnwind *m_unwind = nullptr;
    KernelSymbols m_symbols;
    decltype(pass_options::progress) m_progress;
    void *m_progressContext;
    offcpu_record m_sampleRecord{}; // clearing a new one would take as long as filling it
    std::vector<uint64_t> m_kernelFrames;
    QHash<quint64, QByteArray> m_cgroups;
};
