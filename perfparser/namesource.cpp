#include "namesource.h"

#include "model/cutstack.h"
#include "perfnamesource.h"
#include "perfunwind.h"

extern "C" {
#include "symbols/recordednames.h"
}

#include <QFile>

namespace
{

using NamesPointer = std::unique_ptr<recorded_names, void (*)(recorded_names *)>;

// Longer than a mapping's build ID, so that it cannot be taken for one.
const QByteArray madeUpPrefix = "the content numbered ";

class NameSource final : public PerfNameSource
{
public:
    explicit NameSource(NamesPointer names) : m_names(std::move(names)) {}

    bool hasNames() const override { return m_names != nullptr; }
    QByteArray identify(const PerfRecordMmap &mapping) override;
    const void *binary(const QByteArray &id) const override { return m_binaries.value(id); }
    std::optional<bool> isBuild(const QFileInfo &file, const QByteArray &id) const override;
    std::optional<Function> function(const void *binary, quint64 offset) const override;
    const char *generatedName(qint32 pid, quint64 address) const override;

private:
    NamesPointer m_names;
    QHash<QByteArray, const recorded_binary *> m_binaries;
    // perfparser asks several times, and each answer takes a checksum of the file.
    mutable QHash<QPair<QString, QByteArray>, bool> m_verdicts;
};

QByteArray NameSource::identify(const PerfRecordMmap &mapping)
{
    if (!m_names)
        return {};
    const QByteArray &buildId = mapping.buildId();
    const recorded_binary *binary =
        recorded_binary_of(m_names.get(), reinterpret_cast<const unsigned char *>(buildId.constData()),
                           static_cast<size_t>(buildId.size()), mapping.inodeGeneration());
    if (!binary)
        return {};
    QByteArray id = buildId.isEmpty() ? madeUpPrefix + QByteArray::number(mapping.inodeGeneration()) : buildId;
    m_binaries.insert(id, binary);
    return id;
}

std::optional<bool> NameSource::isBuild(const QFileInfo &file, const QByteArray &id) const
{
    const recorded_binary *binary = id.startsWith(madeUpPrefix) ? m_binaries.value(id) : nullptr;
    if (!binary)
        return {};
    const QPair key(file.absoluteFilePath(), id);
    if (!m_verdicts.contains(key)) {
        QFile content(key.first);
        m_verdicts.insert(key, content.open(QIODevice::ReadOnly) && recorded_binary_is(binary, content.handle()));
    }
    return m_verdicts.value(key);
}

std::optional<PerfNameSource::Function> NameSource::function(const void *binary, quint64 offset) const
{
    const recorded_function *found = recorded_function_at(static_cast<const recorded_binary *>(binary), offset);
    if (!found)
        return {};
    return Function{found->offset, found->size, found->name};
}

const char *NameSource::generatedName(qint32 pid, quint64 address) const
{
    // As a caller, it is looked up 1 before. A killed recorder leaves cut stacks, but no names.
    if (address == CUT_STACK_ADDRESS || address == CUT_STACK_ADDRESS - 1)
        return CUT_STACK_FRAME;
    return m_names ? recorded_generated_name(m_names.get(), pid, address) : nullptr;
}

} // namespace

void useRecordedNames(PerfUnwind *unwind, int descriptor)
{
    failure damage{};
    NamesPointer names(recorded_names_read(descriptor, &damage), recorded_names_free);
    if (*damage.cause)
        unwind->sendError(PerfUnwind::MissingElfFile, QString::fromUtf8(damage.cause));
    unwind->setNames(std::make_unique<NameSource>(std::move(names)));
}
