#include "chargehook.h"

#include "perfmessage.h"

#include <QDebug>

namespace
{

// hotspot shows an error's text whatever its code. This one is none of perfparser's.
constexpr qint32 noticeCode = 4;
constexpr const char *spikeEventName = "spikes (ns)";

PerfMessage &operator<<(PerfMessage &stream, const offcpu_place &place)
{
    return stream << place.pid << place.tid << static_cast<quint64>(place.time) << place.cpu;
}

bool hasDoubtfulSoftirqs(const offcpu_survey *survey)
{
    const offcpu_row *row = nullptr;
    for (size_t i = 0; (row = offcpu_survey_row(survey, i)); ++i) {
        if (row->kind == OFFCPU_SOFTIRQ && (row->method != OFFCPU_MEASURED || offcpu_survey_row_bias(survey, i)))
            return true;
    }
    return false;
}

ChargeHook *self(void *context)
{
    return static_cast<ChargeHook *>(context);
}

} // namespace

ChargeHook::ChargeHook(PerfUnwind *unwind, SurveyPointer survey, const pass_options &passOptions,
                       const offcpu_charge_options &options)
    : RecordFeeder(passOptions), m_unwind(unwind), m_survey(std::move(survey)), m_charger(nullptr, offcpu_charger_free)
{
    offcpu_host host{};
    host.context = this;
    host.current_stack = [](void *context, size_t skipped) { return self(context)->currentStack(skipped); };
    host.send_kept = [](void *context) { self(context)->sendKept(); };
    host.send_switch = [](void *context, const offcpu_place *place, bool out) {
        self(context)->sendSwitch(*place, out);
    };
    m_charger.reset(checked(offcpu_charger_new(m_survey.get(), &options, &host)));

    offcpu_host_extension extension{};
    extension.size = sizeof(extension);
    extension.current_inside = [](void *context, size_t count) { return self(context)->currentInside(count); };
    extension.send_sample = [](void *context, const offcpu_sample *sample, const offcpu_sample_top *top) {
        self(context)->sendSample(*sample, *top);
    };
    offcpu_charger_extend(m_charger.get(), &extension);
}

// hotspot makes a column for each name, and the waits' is there anyway.
QByteArray ChargeHook::shownName(qint32 id, const QByteArray &name)
{
    return offcpu_charger_hides_event(m_charger.get(), static_cast<size_t>(id)) ? QByteArray(waitEventName) : name;
}

bool ChargeHook::takeSample(const PerfRecordSample &sample, qint32 attributesId)
{
    m_currentSample = &sample;
    return RecordFeeder::takeSample(sample, attributesId);
}

bool ChargeHook::feed(const offcpu_record &record)
{
    return checked(offcpu_charger_feed(m_charger.get(), &record)) == OFFCPU_FOLDED;
}

void ChargeHook::finish()
{
    checked(offcpu_charger_finish(m_charger.get()));
    // hotspot shows every message as an error. A note is worth that only if it says how far to trust the figures.
    const bool sendsNotes = hasDoubtfulSoftirqs(m_survey.get());
    const offcpu_message *message = nullptr;
    for (size_t i = 0; (message = offcpu_survey_message(m_survey.get(), i)); ++i) {
        if (sendsNotes || message->severity == OFFCPU_WARNING)
            sendMessage(*message);
    }
    for (size_t i = 0; (message = offcpu_charger_message(m_charger.get(), i)); ++i) {
        if (message->severity == OFFCPU_WARNING)
            sendMessage(*message);
    }
}

offcpu_stack ChargeHook::currentStack(size_t skippedFrames)
{
    return m_stacks.idOf(m_unwind->frames(*m_currentSample).mid(static_cast<int>(skippedFrames)));
}

offcpu_stack ChargeHook::currentInside(size_t frameCount)
{
    return m_stacks.idOf(m_unwind->frames(*m_currentSample).mid(0, static_cast<int>(frameCount)));
}

template <typename... Fields>
void ChargeHook::send(PerfUnwind::EventType type, const Fields &...fields)
{
    PerfMessage message;
    ((message << static_cast<quint8>(type)) << ... << fields);
    m_unwind->sendBuffer(message.toByteArray());
}

void ChargeHook::sendKept()
{
    m_unwind->sendBuffer(m_kept.front());
    m_kept.pop_front();
}

void ChargeHook::sendSample(const offcpu_sample &sample, const offcpu_sample_top &top)
{
    QVector<qint32> frames = m_stacks.framesOf(top.inside);
    if (sample.leaf)
        frames.append(leafLocation(offcpu_kind_name(sample.leaf->kind), sample.leaf->name));
    else if (top.wait)
        frames.append(leafLocation("wait", top.wait));
    frames.append(m_stacks.framesOf(sample.stack));

    const quint8 guessedFrames = 0;
    const qint32 id = attributesId(sample);
    PerfMessage message;
    message << static_cast<quint8>(PerfUnwind::Sample) << sample.place << frames << guessedFrames << 1 + top.padding
            << id << static_cast<quint64>(sample.cost);
    QByteArray bytes = message.toByteArray();
    // A message grows by one field at a time, which for the padding of an hour would take far longer than that.
    if (top.padding)
        bytes += (PerfMessage() << id << quint64{0}).toByteArray().repeated(static_cast<int>(top.padding));
    m_unwind->sendBuffer(bytes);
}

void ChargeHook::sendSwitch(const offcpu_place &place, bool out)
{
    send(PerfUnwind::ContextSwitchDefinition, place, out);
}

void ChargeHook::sendMessage(const offcpu_message &message)
{
    const QString text = QStringLiteral("%1: %2").arg(QLatin1String(offcpu_severity_name(message.severity)),
                                                      QString::fromUtf8(message.text));
    if (message.severity == OFFCPU_WARNING)
        qWarning().noquote() << text;
    QByteArray buffer;
    QDataStream(&buffer, QIODevice::WriteOnly) << static_cast<quint8>(PerfUnwind::Error) << noticeCode << text;
    m_unwind->sendBuffer(buffer);
}

qint32 ChargeHook::leafLocation(const char *kind, const char *name)
{
    const auto known = m_leafLocations.constFind({kind, name});
    if (known != m_leafLocations.constEnd())
        return *known;

    // A frame is a location whose parent has the symbol. No real location has these addresses, nor line -1.
    PerfUnwind::Location location(2 * static_cast<quint64>(m_leafLocations.size()) + 1, 0, -1,
                                  static_cast<quint32>(PerfUnwind::s_kernelPid), -1, -1);
    location.parentLocationId = m_unwind->resolveLocation(location);

    PerfUnwind::Symbol symbol(m_unwind->resolveString(QByteArray("[") + kind + "] " + name));
    symbol.isKernel = true;
    m_unwind->resolveSymbol(location.parentLocationId, symbol);

    ++location.address;
    return *m_leafLocations.insert({kind, name}, m_unwind->resolveLocation(location));
}

qint32 ChargeHook::attributesId(const offcpu_sample &sample)
{
    if (sample.column == OFFCPU_COLUMN_EVENT)
        return static_cast<qint32>(sample.event);
    if (sample.column == OFFCPU_COLUMN_SPIKE)
        return addedAttributesId(spikeEventName);
    if (sample.column == OFFCPU_COLUMN_WAIT || !sample.leaf)
        return addedAttributesId(waitEventName);
    return addedAttributesId(offcpu_kind_column_name(sample.leaf->kind));
}

qint32 ChargeHook::addedAttributesId(const QByteArray &name)
{
    const auto known = m_addedAttributes.constFind(name);
    if (known != m_addedAttributes.constEnd())
        return *known;

    // Unless an event uses a frequency, hotspot replaces a cost of 0 by the period.
    const bool usesFrequency = true;
    const qint32 id = m_unwind->reserveAttributesId();
    send(PerfUnwind::AttributesDefinition, id, static_cast<quint32>(PerfEventAttributes::TYPE_SOFTWARE),
         static_cast<quint64>(PerfEventAttributes::SOFTWARE_DUMMY), m_unwind->resolveString(name), usesFrequency,
         quint64{0});
    return *m_addedAttributes.insert(name, id);
}
