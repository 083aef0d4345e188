#include "surveyfile.h"

#include "spool.h"
#include "surveyhook.h"

#include <QBuffer>

#include <stdexcept>

namespace
{

// perfparser names the cause of a failure only in a warning. The second pass prints the others.
class WarningTrap
{
public:
    WarningTrap() : m_previous(qInstallMessageHandler(handle)) { s_latest.clear(); }
    ~WarningTrap() { qInstallMessageHandler(m_previous); }
    Q_DISABLE_COPY_MOVE(WarningTrap)

    static std::string latest(const char *fallback) { return s_latest.empty() ? fallback : s_latest; }

private:
    static void handle(QtMsgType type, const QMessageLogContext & /*context*/, const QString &message)
    {
        if (type != QtDebugMsg)
            s_latest = message.toStdString();
    }

    static inline std::string s_latest;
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

SurveyPointer survey(QIODevice *input, const survey_options &options)
{
    const WarningTrap trap;
    PerfHeader header(input);
    if (!readsToEnd(&header))
        throw std::runtime_error(WarningTrap::latest("The header is incomplete."));

    // In its statistics mode, PerfUnwind orders the events but opens no binary.
    SurveyHook hook(&header, options);
    QBuffer statistics;
    statistics.open(QIODevice::WriteOnly);
    PerfUnwind unwind(&statistics, {}, {}, {}, {}, true);
    unwind.setHook(&hook);
    unwind.setByteOrder(static_cast<QSysInfo::Endian>(header.byteOrder()));

    PerfAttributes attributes;
    PerfData data(&unwind, &header, &attributes);
    data.setSource(input);
    PerfFeatures features;
    if (!header.isPipe() && !data.readDescription(input, &features, QFile::decodeName(options.tracefs)))
        throw std::runtime_error(WarningTrap::latest("The header is incomplete."));

    // A pipe's events are among its records.
    const bool needsRecords =
        header.isPipe() || (!options.reads_events_only && offcpu_survey_needs_records(hook.survey()));
    if (needsRecords && !readsToEnd(&data))
        throw std::runtime_error(WarningTrap::latest("The records cannot be read."));

    unwind.finalize();
    return hook.takeSurvey();
}

} // namespace

offcpu_survey *survey_file(int descriptor, const survey_options *options, char *error, size_t error_size)
{
    try {
        const Spool spool(descriptor);
        QFile input(spool.path());
        if (!input.open(QIODevice::ReadOnly))
            throw std::runtime_error(input.errorString().toStdString());
        return survey(&input, *options).release();
    } catch (const std::bad_alloc &) {
        qstrncpy(error, "Out of memory.", static_cast<uint>(error_size));
    } catch (const std::runtime_error &failure) {
        qstrncpy(error, failure.what(), static_cast<uint>(error_size));
    }
    return nullptr;
}
