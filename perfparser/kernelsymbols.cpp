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

// What tells a softirq's origin lies near its tracepoint, in the first tenth of a list that takes long to read.
constexpr quint64 readAhead = 1 << 20;
constexpr quint64 wholeList = ~quint64{0};

bool isRunningKernel(const QByteArray &release, const QByteArray &buildId)
{
    const QByteArray running = PerfThisMachine::kernelBuildId();
    if (!buildId.isEmpty() && !running.isEmpty())
        return buildId.startsWith(running); // perf pads a shorter id to 20 bytes
    return release == QSysInfo::kernelVersion().toUtf8();
}

} // namespace

KernelSymbols::KernelSymbols(const pass_options &options)
    : m_sysroot(QFile::decodeName(options.sysroot)), m_kallsymsPath(QFile::decodeName(options.kallsyms)),
      m_debugPath(options.debug_path ? QFile::decodeName(options.debug_path)
                                     : QDir::homePath() + QLatin1String("/.debug")),
      m_finder{this, [](void *self, uint64_t address, uint64_t *offset) {
                   return static_cast<KernelSymbols *>(self)->find(address, offset);
               }}
{
    if (QDir(m_sysroot).isRoot())
        m_sysroot.clear();
}

void KernelSymbols::noteFeatures(const PerfFeatures &features)
{
    m_release = features.osRelease();
    for (const auto &buildId : features.buildIds()) {
        if (buildId.fileName == kernelName)
            m_buildId = buildId.id;
    }
}

bool KernelSymbols::isKernel(const PerfRecordMmap &mapping)
{
    return mapping.filename().startsWith(kernelName);
}

// perf names the mapping after one symbol, and gives that symbol's address as the offset.
void KernelSymbols::noteMapping(const PerfRecordMmap &mapping)
{
    if (isKernel(mapping)) {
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
    return !m_sysroot.isEmpty() || isRunningKernel(m_release, m_buildId) ? m_sysroot + QLatin1String("/proc/kallsyms")
                                                                         : QString();
}

// Returns whether the shift is known.
bool KernelSymbols::load(quint64 lastAddress)
{
    m_kallsyms.emplace();
    m_lastAddress = lastAddress;
    const QString path = choosePath();
    if (path.isEmpty() || !m_kallsyms->parseMapping(path, lastAddress))
        return false;
    const quint64 address = m_referenceAddress ? m_kallsyms->addressOf(m_referenceName) : 0;
    if (address)
        m_shift = address - m_referenceAddress;
    return address;
}

void KernelSymbols::loadUpTo(quint64 address)
{
    // Only the kernel's own symbols are known to be in order, and only in a list that no user has made.
    const bool isInOrder =
        address >= m_referenceAddress && address < m_imageEnd && m_kallsymsPath.isEmpty() && m_sysroot.isEmpty();
    const bool hasPart = isInOrder && (m_kallsyms || load(address + std::min(readAhead, wholeList - address)));
    if (!hasPart || address + m_shift > m_lastAddress)
        load(wholeList);
}

const char *KernelSymbols::find(uint64_t address, uint64_t *offset)
{
    if (m_lastAddress != wholeList)
        loadUpTo(address);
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
