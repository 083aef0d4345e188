#include "perfoffcpu.h"

#include "chargehook.h"
#include "chargeoptions.h"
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

} // namespace

struct PerfOffCpu::State {
    QCommandLineParser *parser = nullptr;
    offcpu_charge_options options{};
    QFile input;
    std::optional<Spool> spool;
    SurveyPointer survey{nullptr, offcpu_survey_free};
    std::optional<ChargeHook> hook;
};

PerfOffCpu::PerfOffCpu(QCommandLineParser *parser) : m_state(std::make_unique<State>())
{
    m_state->parser = parser;
    parser->addOption({chargeOption, QStringLiteral(CHARGE_HELP), QStringLiteral("list")});
    parser->addOption({foldOption, QStringLiteral(FOLD_HELP), QStringLiteral("time")});
}

PerfOffCpu::~PerfOffCpu() = default;

bool PerfOffCpu::readOptions()
{
    const QCommandLineParser &parser = *m_state->parser;
    offcpu_charge_options &options = m_state->options;
    options.kinds = OFFCPU_ALL_KINDS;
    options.fold_ns = OFFCPU_DEFAULT_FOLD_NS;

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

QString PerfOffCpu::survey(const QString &path)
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

    std::array<char, 256> error{};
    const int descriptor = m_state->spool->descriptor();
    m_state->survey.reset(survey_file(descriptor, SURVEY_RECORDS, error.data(), error.size()));
    return QStringLiteral("/proc/self/fd/%1").arg(descriptor);
}

void PerfOffCpu::attach(PerfUnwind *unwind)
{
    if (m_state->survey && offcpu_survey_has_interrupt_events(m_state->survey.get()))
        unwind->setHook(&m_state->hook.emplace(unwind, std::move(m_state->survey), m_state->options));
}
