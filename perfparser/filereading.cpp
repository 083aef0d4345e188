#include "filereading.h"

#include "perfdata.h"
#include "perfunwind.h"

#include <QDir>

#include <stdexcept>

#include <sys/mman.h>

namespace
{

// perfparser names the cause of a failure, and a binary that it cannot use, only in a warning.
class WarningTrap
{
public:
    WarningTrap() : m_previous(qInstallMessageHandler(handle))
    {
        s_latest.clear();
        s_symbolErrors.clear();
    }
    ~WarningTrap() { qInstallMessageHandler(m_previous); }
    Q_DISABLE_COPY_MOVE(WarningTrap)

    static std::string latest(const char *fallback) { return s_latest.empty() ? fallback : s_latest; }
    static const QStringList &symbolErrors() { return s_symbolErrors; }

private:
    static void handle(QtMsgType type, const QMessageLogContext & /*context*/, const QString &message)
    {
        if (type != QtDebugMsg)
            s_latest = message.toStdString();
        const QString code = message.section(QLatin1String(": "), 0, 0);
        if (code.endsWith(QLatin1String("MissingElfFile")) || code.endsWith(QLatin1String("InvalidKallsyms")))
            s_symbolErrors.append(message.section(QLatin1String(": "), 1));
    }

    static inline std::string s_latest;
    static inline QStringList s_symbolErrors;
    QtMessageHandler m_previous;
};

template <typename Reader>
bool readsToEnd(Reader *reader)
{
    bool finished = false;
    const auto connection = QObject::connect(reader, &Reader::finished, [&finished] { finished = true; });
    reader->read();
    QObject::disconnect(connection);
    return finished;
}

constexpr size_t stackReserve = 512 << 10;

[[gnu::noinline]] void growStack()
{
    volatile char room[stackReserve];
    room[0] = 0;
    (void)room[0];
}

} // namespace

QString pathOfDescriptor(int descriptor)
{
    return QStringLiteral("/proc/self/fd/%1").arg(descriptor);
}

QString sysrootOf(const pass_options &options)
{
    return options.sysroot ? QFile::decodeName(options.sysroot) : QDir::rootPath();
}

QString debugPathOf(const pass_options &options)
{
    return options.debug_path ? QFile::decodeName(options.debug_path)
                              : sysrootOf(options) + PerfUnwind::defaultDebugInfoPath();
}

void useKallsyms(PerfUnwind *unwind, const pass_options &options)
{
    unwind->setKallsymsPath(options.kallsyms ? QFile::decodeName(options.kallsyms)
                                             : sysrootOf(options) + PerfUnwind::defaultKallsymsPath());
    unwind->setIgnoreKallsymsBuildId(options.kallsyms);
}

FileReading::FileReading(int descriptor) : m_input(pathOfDescriptor(descriptor)), m_header(&m_input)
{
    if (!m_input.open(QIODevice::ReadOnly))
        throw std::runtime_error(m_input.errorString().toStdString());
    if (!readsToEnd(&m_header))
        throw std::runtime_error(WarningTrap::latest("The header is incomplete."));
}

bool FileReading::isCut() const
{
    return m_header.isUnfinished() || m_input.size() - m_header.dataOffset() < m_header.dataSize();
}

void FileReading::feed(PerfUnwind *unwind, const pass_options &options, const std::function<bool()> &wantsRecords)
{
    unwind->setByteOrder(static_cast<QSysInfo::Endian>(m_header.byteOrder()));
    PerfAttributes attributes;
    PerfData data(unwind, &m_header, &attributes);
    data.setSource(&m_input);
    PerfFeatures features;
    if (!m_header.isPipe() && !data.readDescription(&m_input, &features, QFile::decodeName(options.tracefs)))
        throw std::runtime_error(WarningTrap::latest("The header is incomplete."));
    const auto architecture = PerfRegisterInfo::archByName(features.architecture());
    if (architecture != PerfRegisterInfo::ARCH_INVALID)
        unwind->setArchitecture(architecture);

    // A pipe's events are among its records.
    if ((m_header.isPipe() || wantsRecords()) && !readsToEnd(&data))
        throw std::runtime_error(WarningTrap::latest("The records cannot be read."));
    unwind->finalize();
}

void reserveStack()
{
    // A mapping can fail without a crash.
    void *room = mmap(nullptr, stackReserve, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        throw std::bad_alloc();
    munmap(room, stackReserve);
    growStack();
}

QStringList symbolErrorsOfReading()
{
    return WarningTrap::symbolErrors();
}

bool runReading(const std::function<void()> &work, failure *failure)
{
    try {
        reserveStack();
        const WarningTrap trap;
        work();
        return true;
    } catch (const std::bad_alloc &) {
        return fail(failure, "Out of memory.");
    } catch (const std::exception &error) {
        return fail(failure, "%s", error.what());
    }
}
