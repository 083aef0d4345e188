#include "perfoffcpu.h"

#include "chargehook.h"
#include "filereading.h"
#include "namesource.h"
#include "optionhelp.h"
#include "outofmemory.h"

extern "C" {
#include "os/input.h"
#include "symbols/kallsyms.h"
}

#include <QCommandLineParser>
#include <QDebug>

#include <optional>

namespace
{

const QLatin1String chargeOption("charge");
const QLatin1String foldOption("fold");
const QLatin1String estimateOption("estimate");

// perfparser's exit status for a lack of memory
constexpr int bufferingError = 8;

// Of hotspot's progress bar.
constexpr float firstPassShare = 0.25F;

// Null unless the option is set, or has a default that is wanted.
QByteArray pathOption(const QCommandLineParser &parser, const char *name, bool takesDefault)
{
    const QLatin1String option(name);
    return takesDefault || parser.isSet(option) ? QFile::encodeName(parser.value(option)) : QByteArray();
}

} // namespace

struct PerfOffCpu::State {
    QCommandLineParser *parser = nullptr;
    offcpu_charge_options options{};
    QByteArray sysroot;
    QByteArray kallsyms;
    QByteArray debugPath;
    QByteArray tracefs;
    pass_options passOptions{};
    QFile spooled;
    QFile embeddedKallsyms;
    SurveyPointer survey{nullptr, offcpu_survey_free};
    std::optional<ChargeHook> hook;
};

PerfOffCpu::PerfOffCpu(QCommandLineParser *parser) : m_state(std::make_unique<State>())
{
    m_state->parser = parser;
    m_state->options.columns_only = true;
    parser->addOption({chargeOption, QStringLiteral(CHARGE_HELP("%1")).arg(QLatin1String(offcpu_kind_list())),
                       QStringLiteral("list")});
    parser->addOption({foldOption, QStringLiteral(FOLD_HELP), QStringLiteral("time")});
    parser->addOption({estimateOption, QStringLiteral(ESTIMATE_HELP)});
}

PerfOffCpu::~PerfOffCpu() = default;

void PerfOffCpu::showAsWaits()
{
    m_state->options.columns_only = false;
}

bool PerfOffCpu::readOptions()
{
    exitIfCrashedForMemory(bufferingError);
    reserveStack();
    const QCommandLineParser &parser = *m_state->parser;
    offcpu_charge_options &options = m_state->options;
    offcpu_parse_charge(offcpu_kind_list(), &options);
    options.fold_ns = OFFCPU_DEFAULT_FOLD_NS;

    m_state->sysroot = pathOption(parser, "sysroot", false);
    m_state->kallsyms = pathOption(parser, "kallsyms", false);
    m_state->debugPath = pathOption(parser, "debug", true);
    m_state->tracefs = pathOption(parser, "tracefs", false);
    pass_options &passOptions = m_state->passOptions;
    passOptions.estimates = parser.isSet(estimateOption);
    passOptions.expects_stacks = true;
    passOptions.sysroot = m_state->sysroot.constData();
    passOptions.kallsyms = m_state->kallsyms.constData();
    passOptions.debug_path = m_state->debugPath.constData();
    passOptions.tracefs = m_state->tracefs.constData();

    const char *error = nullptr;
    if (parser.isSet(chargeOption))
        error = offcpu_parse_charge(qPrintable(parser.value(chargeOption)), &options);
    if (!error && parser.isSet(foldOption))
        error = offcpu_parse_fold(qPrintable(parser.value(foldOption)), &options);
    if (error)
        qWarning("%s", error);
    return !error;
}

QString PerfOffCpu::attach(PerfUnwind *unwind, const QString &path)
{
    QFile input(path);
    if (path.isEmpty() ? !input.open(stdin, QIODevice::ReadOnly) : !input.open(QIODevice::ReadOnly))
        return path;

    failure failure{};
    const int descriptor = spool(input.handle(), read_chunks, nullptr, nullptr, &failure);
    if (descriptor < 0) {
        qWarning("%s", failure.cause);
        return {};
    }
    if (!m_state->spooled.open(descriptor, QIODevice::ReadOnly, QFile::AutoCloseHandle))
        return {};

    chosen_kallsyms kallsyms{};
    kallsyms_choose(&kallsyms, m_state->kallsyms.isEmpty() ? nullptr : m_state->kallsyms.constData(),
                    QFile::encodeName(path).constData(), descriptor);
    if (kallsyms.copy >= 0)
        m_state->embeddedKallsyms.open(kallsyms.copy, QIODevice::ReadOnly, QFile::AutoCloseHandle);
    if (*kallsyms.path) {
        m_state->kallsyms = kallsyms.path;
        m_state->passOptions.kallsyms = m_state->kallsyms.constData();
        unwind->setKallsymsPath(QFile::decodeName(m_state->kallsyms));
        unwind->setIgnoreKallsymsBuildId(true);
    } else if (*kallsyms.mismatch.cause) {
        unwind->sendError(PerfUnwind::InvalidKallsyms, QFile::decodeName(kallsyms.mismatch.cause));
    }

    useRecordedNames(unwind, descriptor);
    if (!m_state->options.kinds)
        return pathOfDescriptor(descriptor);

    pass_options options = m_state->passOptions;
    options.progress_context = unwind;
    options.progress = [](void *context, float fraction) {
        static_cast<PerfUnwind *>(context)->sendProgress(fraction * firstPassShare);
    };
    m_state->survey.reset(read_first_pass(descriptor, &options, &failure));
    // The second pass meets any other failure again, and names it.
    if (!m_state->survey && qstrcmp(failure.cause, "Out of memory.") == 0)
        throw std::bad_alloc();
    if (m_state->survey && offcpu_survey_needs_records(m_state->survey.get())) {
        unwind->setProgressStart(firstPassShare);
        m_state->hook.emplace(unwind, std::move(m_state->survey), m_state->passOptions, m_state->options);
    }
    return pathOfDescriptor(descriptor);
}
