#include "chargehook.h"

#include <QDebug>

namespace
{

ChargeHook *self(void *context)
{
    return static_cast<ChargeHook *>(context);
}

} // namespace

ChargeHook::ChargeHook(PerfUnwind *unwind, SurveyPointer survey, const pass_options &passOptions,
                       const offcpu_charge_options &options)
    : RecordFeeder(passOptions), m_survey(std::move(survey)), m_writer(nullptr, offcpu_writer_free)
{
    const offcpu_writer_host source = host();
    const offcpu_output destination = output();
    m_writer.reset(checked(offcpu_writer_new(m_survey.get(), &options, &source, &destination)));
    attach(unwind);
}

offcpu_writer_host ChargeHook::host()
{
    offcpu_writer_host result{};
    result.size = sizeof(result);
    result.context = this;
    result.current_frames = [](void *context, size_t *count) {
        const QVector<qint32> &frames = self(context)->unwind()->frames(*self(context)->m_currentSample);
        *count = static_cast<size_t>(frames.size());
        return frames.constData();
    };
    result.reserve_event = [](void *context) { return self(context)->unwind()->reserveAttributesId(); };
    return result;
}

offcpu_output ChargeHook::output()
{
    offcpu_output result{};
    result.size = sizeof(result);
    result.context = this;
    result.send = [](void *context, const void *message, size_t size) {
        self(context)->unwind()->sendBuffer(
            QByteArray::fromRawData(static_cast<const char *>(message), static_cast<int>(size)));
    };
    result.send_notice = [](void *context, offcpu_severity severity, const char *text) {
        self(context)->sendNotice(severity, QString::fromUtf8(text));
    };
    result.define_string = [](void *context, const char *text) { return self(context)->unwind()->resolveString(text); };
    result.define_frame = [](void *context, const char *name) { return self(context)->defineFrame(name); };
    return result;
}

QByteArray ChargeHook::shownName(qint32 id, const QByteArray &name)
{
    const char *other = offcpu_writer_event_name(m_writer.get(), static_cast<size_t>(id));
    return other ? QByteArray(other) : name;
}

// hotspot's summary says "perf" in place of the first word, whatever wrote the file.
QList<QByteArray> ChargeHook::shownCommand(const PerfFeatures &features)
{
    if (!features.version().startsWith("hotspot-softirq "))
        return features.cmdline();
    return QList<QByteArray>{"perf", "data from:", "hotspot-softirq", "record"} + features.cmdline().mid(1);
}

bool ChargeHook::takeSample(const PerfRecordSample &sample, qint32 attributesId)
{
    m_currentSample = &sample;
    return RecordFeeder::takeSample(sample, attributesId);
}

bool ChargeHook::feed(const offcpu_record &record)
{
    return checked(offcpu_writer_feed(m_writer.get(), &record)) == OFFCPU_FOLDED;
}

void ChargeHook::holdEvent(const QByteArray &buffer)
{
    checked(offcpu_writer_keep(m_writer.get(), buffer.constData(), static_cast<size_t>(buffer.size())));
}

void ChargeHook::finish()
{
    checked(offcpu_writer_finish(m_writer.get()));
}

void ChargeHook::sendNotice(offcpu_severity severity, const QString &text)
{
    if (severity == OFFCPU_WARNING)
        qWarning().noquote() << text;
    QByteArray buffer;
    QDataStream(&buffer, QIODevice::WriteOnly) << static_cast<quint8>(PerfUnwind::Error) << OFFCPU_NOTICE_CODE << text;
    unwind()->sendBuffer(buffer);
}

// A frame is a location whose parent has the symbol. No real location has these addresses, nor line -1.
qint32 ChargeHook::defineFrame(const char *name)
{
    PerfUnwind::Location location(++m_lastFrameAddress, 0, -1, static_cast<quint32>(PerfUnwind::s_kernelPid), -1, -1);
    location.parentLocationId = unwind()->resolveLocation(location);

    PerfUnwind::Symbol symbol(unwind()->resolveString(name));
    symbol.isKernel = true;
    unwind()->resolveSymbol(location.parentLocationId, symbol);

    location.address = ++m_lastFrameAddress;
    return unwind()->resolveLocation(location);
}
