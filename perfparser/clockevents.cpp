#include "clockevents.h"

#include <QRegularExpression>

namespace
{

using Attributes = PerfEventAttributes;

// Such as cpu_core/cycles/P or armv8_pmuv3_0/cpu_cycles/. A threshold makes it count only some cycles.
bool isNamedCycles(const QByteArray &name)
{
    static const QRegularExpression cycles(
        QStringLiteral(
            R"(^(?!.*\b(?:cmask|inv|edge)=)(?:(?:cpu|armv\d|apple)\w*/)?)"
            R"((?:(?:cpu[-_]|ref-)?cycles|cpu_clk_unhalted\.(?:thread|core|ref_tsc)(?:_p)?|ls_not_halted_cyc))"
            R"((?:$|[/:,]))"),
        QRegularExpression::CaseInsensitiveOption);
    return cycles.match(QString::fromLatin1(name)).hasMatch();
}

// Each vendor has its own number for unhalted cycles.
bool isRawCycles(quint64 config, const QByteArray &cpuId, const QByteArray &architecture)
{
    if (cpuId.startsWith("GenuineIntel"))
        return config == 0x3c;
    if (cpuId.startsWith("AuthenticAMD") || cpuId.startsWith("HygonGenuine"))
        return config == 0x76;
    return (architecture == "aarch64" || architecture == "arm64") && config == 0x11;
}

} // namespace

Clock clockOf(const PerfEventAttributes &attributes, const QByteArray &name, const QByteArray &cpuId,
              const QByteArray &architecture)
{
    // On CPUs with two sorts of core, the upper half names the PMU.
    const quint64 config = attributes.config() & 0xffffffffU;
    bool countsCycles = false;
    if (attributes.type() == Attributes::TYPE_SOFTWARE) {
        if (config == Attributes::SOFTWARE_CPU_CLOCK || config == Attributes::SOFTWARE_TASK_CLOCK)
            return Clock::Nanoseconds;
    } else if (attributes.type() == Attributes::TYPE_HARDWARE) {
        countsCycles = config == Attributes::HARDWARE_CPU_CYCLES || config == Attributes::HARDWARE_REF_CPU_CYCLES;
    } else if (attributes.type() == Attributes::TYPE_RAW) {
        countsCycles = isNamedCycles(name) || isRawCycles(attributes.config(), cpuId, architecture);
    } else if (attributes.type() > Attributes::TYPE_BREAKPOINT) {
        // A PMU with a number of its own may be outside the cores, so only the name tells.
        countsCycles = isNamedCycles(name) || ((name.startsWith("cpu") || name.startsWith("armv")) &&
                                               isRawCycles(attributes.config(), cpuId, architecture));
    }
    return countsCycles ? Clock::Cycles : Clock::None;
}
