// The recorded kernel's symbols. Those of another kernel would give wrong figures, so it then has none.
#pragma once

#include "offcpu.h"
#include "passes.h"
#include "perfkallsyms.h"

#include <QHash>

#include <optional>

class PerfFeatures;
class PerfRecordMmap;

class KernelSymbols
{
public:
    explicit KernelSymbols(const pass_options &options);
    Q_DISABLE_COPY_MOVE(KernelSymbols)

    static bool isKernel(const PerfRecordMmap &mapping);
    void noteFeatures(const PerfFeatures &features);
    void noteMapping(const PerfRecordMmap &mapping);

    // Reads kallsyms on first use.
    const offcpu_symbols *finder() const { return &m_finder; }

private:
    QString choosePath() const;
    bool load(quint64 lastAddress);
    void loadUpTo(quint64 address);
    const char *find(uint64_t address, uint64_t *offset);

    QString m_sysroot;
    QString m_kallsymsPath;
    QString m_debugPath;
    offcpu_symbols m_finder;

    QByteArray m_release;
    QByteArray m_buildId;
    QByteArray m_referenceName;
    quint64 m_referenceAddress = 0;

    std::optional<PerfKallsyms> m_kallsyms;
    quint64 m_lastAddress = 0; // of the part that has been read
    quint64 m_shift = 0;       // from the recording's boot to that of kallsyms
    quint64 m_imageEnd = 0;
    QHash<quint64, PerfKallsymEntry> m_found;
};
