#include "kernelsymbols.h"

#include "perfdata.h"
#include "perffeatures.h"
#include "perfthismachine.h"

#include <QDir>
#include <QFile>
#include <QSysInfo>

namespace
{

const QByteArray kernelName = PerfRecordMmap::s_kernelName;

// Bounds the memory that a file with ever new addresses can take.
constexpr int maxFoundAddresses = 1 << 18;

bool isRunningKernel(const QByteArray &release, const QByteArray &buildId)
{
    const QByteArray running = PerfThisMachine::kernelBuildId();
    if (!buildId.isEmpty() && !running.isEmpty())
        return buildId.startsWith(running); // perf pads a shorter id to 20 bytes
    return release == QSysInfo::kernelVersion().toUtf8();
}

} // namespace

KernelSymbols::KernelSymbols(const survey_options &options)
    : m_sysroot(QFile::decodeName(options.sysroot)), m_kallsymsPath(QFile::decodeName(options.kallsyms)),
      m_debugPath(options.debug_path ? QFile::decodeName(options.debug_path)
                                     : QDir::homePath() + QLatin1String("/.debug")),
      m_finder{this, [](void *self, uint64_t address, uint64_t *offset) {
                   return static_cast<KernelSymbols *>(self)->find(address, offset);
               }}
{
}

void KernelSymbols::noteFeatures(const PerfFeatures &features)
{
    m_release = features.osRelease();
    for (const auto &buildId : features.buildIds()) {
        if (buildId.fileName == kernelName)
            m_buildId = buildId.id;
    }
}

// perf names the mapping after one symbol, and gives that symbol's address as the offset.
void KernelSymbols::noteMapping(const PerfRecordMmap &mapping)
{
    if (mapping.filename().startsWith(kernelName)) {
        m_referenceName = mapping.filename().mid(kernelName.size());
        m_referenceAddress = mapping.pgoff();
        m_imageEnd = mapping.addr() + mapping.len();
        if (!mapping.buildId().isEmpty())
            m_buildId = mapping.buildId();
    }
}

QString KernelSymbols::choosePath() const
{
    if (!m_kallsymsPath.isEmpty())
        return m_kallsymsPath;
    for (const QString &folder : m_debugPath.split(QDir::listSeparator(), Qt::SkipEmptyParts)) {
        QString cached = folder + QString::fromLatin1('/' + kernelName + '/' + m_buildId.toHex() + "/kallsyms");
        if (!m_buildId.isEmpty() && QFile::exists(cached))
            return cached;
    }
    const bool hasSysroot = !m_sysroot.isEmpty() && !QDir(m_sysroot).isRoot();
    return hasSysroot || isRunningKernel(m_release, m_buildId) ? m_sysroot + QLatin1String("/proc/kallsyms")
                                                               : QString();
}

void KernelSymbols::load()
{
    m_kallsyms.emplace();
    const QString path = choosePath();
    if (path.isEmpty() || !m_kallsyms->parseMapping(path))
        return;
    if (const quint64 address = m_referenceAddress ? m_kallsyms->addressOf(m_referenceName) : 0)
        m_shift = address - m_referenceAddress;
}

const char *KernelSymbols::find(uint64_t address, uint64_t *offset)
{
    if (!m_kallsyms)
        load();
    // Modules move by amounts of their own.
    if (m_shift && (address < m_referenceAddress || address >= m_imageEnd))
        return nullptr;

    auto found = m_found.constFind(address);
    if (found == m_found.constEnd()) {
        if (m_found.size() == maxFoundAddresses)
            m_found.clear();
        found = m_found.insert(address, m_kallsyms->findEntry(address + m_shift));
    }
    if (offset)
        *offset = address + m_shift - found->address;
    return found->symbol.isEmpty() ? nullptr : found->symbol.constData();
}
