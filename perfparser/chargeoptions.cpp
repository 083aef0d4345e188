#include "chargeoptions.h"

#include <QHash>
#include <QRegularExpression>

#include <cmath>

const char *parse_charge_option(const char *value, offcpu_charge_options *options)
{
    options->kinds = 0;
    if (qstrcmp(value, "none") == 0)
        return nullptr;

    for (const QByteArray &name : QByteArray(value).split(',')) {
        unsigned kind = 0;
        while (kind < OFFCPU_KIND_COUNT && name != offcpu_kind_name(static_cast<offcpu_kind>(kind)))
            ++kind;
        if (kind == OFFCPU_KIND_COUNT)
            return "--charge takes a comma-separated list of softirq, hardirq and lock, or none.";
        options->kinds |= 1U << kind;
    }
    return nullptr;
}

const char *parse_fold_option(const char *value, offcpu_charge_options *options)
{
    const QHash<QString, double> units{{QStringLiteral("ns"), 1},
                                       {QStringLiteral("us"), 1e3},
                                       {QStringLiteral("ms"), 1e6},
                                       {QStringLiteral("s"), 1e9}};
    const auto match =
        QRegularExpression(QStringLiteral(R"(\A(?:0|(\d+(?:\.\d+)?)(ns|us|ms|s))\z)")).match(QString::fromUtf8(value));
    const double ns = match.captured(1).toDouble() * units.value(match.captured(2));
    if (!match.hasMatch() || ns > OFFCPU_MAX_FOLD_NS)
        return "--fold takes 0, or a time of at most 10s with its unit: ns, us, ms or s.";
    options->fold_ns = static_cast<uint64_t>(std::llround(ns));
    return nullptr;
}
