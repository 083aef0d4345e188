#include "secondpasshook.h"

SecondPassHook::SecondPassHook(const pass_options &options, offcpu_ledger *ledger)
    : RecordFeeder(options), m_ledger(ledger)
{
    offcpu_unwinder unwinder{};
    unwinder.context = this;
    unwinder.current_stack = [](void *self, size_t skipped) {
        return static_cast<SecondPassHook *>(self)->currentStack(skipped);
    };
    unwinder.frames = [](void *self, offcpu_stack stack, size_t *count) {
        return static_cast<SecondPassHook *>(self)->frames(stack, count);
    };
    offcpu_ledger_begin_replay(ledger, &unwinder);
}

void SecondPassHook::stringDefined(qint32 id, const QByteArray &string)
{
    // A deep copy, since the original may be a view without a terminator.
    m_strings.insert(id, QByteArray(string.constData(), string.size()));
}

void SecondPassHook::locationDefined(qint32 id, const PerfUnwind::Location &location)
{
    m_parents.insert(id, location.parentLocationId);
}

void SecondPassHook::symbolDefined(qint32 locationId, const PerfUnwind::Symbol &symbol)
{
    m_functions.insert(locationId, symbol);
}

bool SecondPassHook::takeSample(const PerfRecordSample &sample, qint32 attributesId)
{
    m_currentSample = &sample;
    return RecordFeeder::takeSample(sample, attributesId);
}

bool SecondPassHook::feed(const offcpu_record &record)
{
    checked(offcpu_ledger_replay(m_ledger, &record));
    return true;
}

void SecondPassHook::finish()
{
    checked(offcpu_ledger_end_replay(m_ledger));
}

offcpu_stack SecondPassHook::currentStack(size_t skippedFrames)
{
    return m_stacks.idOf(unwind()->frames(*m_currentSample).mid(static_cast<int>(skippedFrames)));
}

const char *SecondPassHook::text(qint32 id) const
{
    const auto found = m_strings.constFind(id);
    return found == m_strings.constEnd() ? "" : found->constData();
}

// A frame is a chain of locations, in which each function that was inlined there has a symbol.
const offcpu_frame *SecondPassHook::frames(offcpu_stack stack, size_t *count)
{
    m_frames.clear();
    for (const qint32 frame : m_stacks.framesOf(stack)) {
        const size_t before = m_frames.size();
        for (qint32 location = frame; location != -1; location = m_parents.value(location, -1)) {
            const auto function = m_functions.constFind(location);
            if (function != m_functions.constEnd())
                m_frames.push_back(
                    {text(function->name), text(function->binary), function->isKernel, function->isInline});
        }
        if (m_frames.size() == before)
            m_frames.push_back({"", "", false, false});
    }
    *count = m_frames.size();
    return m_frames.data();
}
