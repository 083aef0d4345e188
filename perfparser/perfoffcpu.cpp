#include "perfoffcpu.h"

#include "chargehook.h"
#include "chargeoptions.h"
#include "savedkallsyms.h"
#include "spool.h"
#include "surveyfile.h"

#include <QCommandLineParser>
#include <QDebug>

#include <array>
#include <optional>

namespace
{

const QLatin1String chargeOption("charge");
const QLatin1String foldOption("fold");
const QLatin1String estimateOption("estimate");

// Of hotspot's progress bar.
constexpr float surveyShare = 0.25F;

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
    survey_options surveyOptions{};
    QFile input;
    std::optional<Spool> spool;
    SurveyPointer survey{nullptr, offcpu_survey_free};
    std::optional<ChargeHook> hook;
};

PerfOffCpu::PerfOffCpu(QCommandLineParser *parser) : m_state(std::make_unique<State>())
{
    m_state->parser = parser;
    m_state->options.columns_only = true;
    parser->addOption({chargeOption, QStringLiteral(CHARGE_HELP), QStringLiteral("list")});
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
    const QCommandLineParser &parser = *m_state->parser;
    offcpu_charge_options &options = m_state->options;
    options.kinds = OFFCPU_ALL_KINDS;
    options.fold_ns = OFFCPU_DEFAULT_FOLD_NS;

    m_state->sysroot = pathOption(parser, "sysroot", false);
    m_state->kallsyms = pathOption(parser, "kallsyms", false);
    m_state->debugPath = pathOption(parser, "debug", true);
    m_state->tracefs = pathOption(parser, "tracefs", false);
    survey_options &surveyOptions = m_state->surveyOptions;
    surveyOptions.estimates = parser.isSet(estimateOption);
    surveyOptions.sysroot = m_state->sysroot.constData();
    surveyOptions.kallsyms = m_state->kallsyms.constData();
    surveyOptions.debug_path = m_state->debugPath.constData();
    surveyOptions.tracefs = m_state->tracefs.constData();

    const char *error = nullptr;
    if (parser.isSet(chargeOption))
        error = parse_charge_option(qPrintable(parser.value(chargeOption)), &options);
    if (!error && parser.isSet(foldOption))
        error = parse_fold_option(qPrintable(parser.value(foldOption)), &options);
    if (error)
        qWarning("%s", error);
    return !error;
}

bool PerfOffCpu::isEnabled() const
{
    return m_state->options.kinds != 0;
}

QString PerfOffCpu::attach(PerfUnwind *unwind, const QString &path)
{
    QFile &input = m_state->input;
    input.setFileName(path);
    if (path.isEmpty() ? !input.open(stdin, QIODevice::ReadOnly) : !input.open(QIODevice::ReadOnly))
        return path;

    try {
        m_state->spool.emplace(input.handle());
    } catch (const std::runtime_error &failure) {
        qWarning("%s", failure.what());
        return {};
    }

    std::array<char, PATH_MAX> saved{};
    if (m_state->kallsyms.isEmpty() && find_saved_kallsyms(QFile::encodeName(path).constData(), saved.data())) {
        m_state->kallsyms = saved.data();
        m_state->surveyOptions.kallsyms = m_state->kallsyms.constData();
        unwind->setKallsymsPath(QFile::decodeName(m_state->kallsyms));
        unwind->setIgnoreKallsymsBuildId(true);
    }

    survey_options options = m_state->surveyOptions;
    options.progress_context = unwind;
    options.progress = [](void *context, float fraction) {
        static_cast<PerfUnwind *>(context)->sendProgress(fraction * surveyShare);
    };
    std::array<char, 256> error{};
    m_state->survey.reset(survey_file(m_state->spool->descriptor(), &options, error.data(), error.size()));
    if (m_state->survey && offcpu_survey_needs_records(m_state->survey.get())) {
        unwind->setProgressStart(surveyShare);
        unwind->setHook(
            &m_state->hook.emplace(unwind, std::move(m_state->survey), m_state->surveyOptions, m_state->options));
    }
    return m_state->spool->path();
}
