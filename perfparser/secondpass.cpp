#include "passes.h"

#include "filereading.h"
#include "namesource.h"
#include "secondpasshook.h"

namespace
{

// As hotspot asks for.
constexpr int maxFrames = 1024;
// A recording from another machine lacks hundreds of files, for one reason.
constexpr int maxSymbolErrors = 5;

class NullDevice final : public QIODevice
{
public:
    NullDevice() { QIODevice::open(QIODevice::WriteOnly); }

private:
    qint64 readData(char * /*data*/, qint64 /*size*/) override { return -1; }
    qint64 writeData(const char * /*data*/, qint64 size) override { return size; }
};

void passOnSymbolErrors(offcpu_ledger *ledger, bool hasStackDumps)
{
    QStringList errors = symbolErrorsOfReading();
    if (errors.size() > maxSymbolErrors + 1) {
        const int rest = errors.size() - maxSymbolErrors;
        errors = errors.mid(0, maxSymbolErrors);
        errors.append(QStringLiteral("%1 more files have such faults. hotspot-perfparser lists them all.").arg(rest));
    }
    if (!errors.isEmpty() && hasStackDumps)
        errors.append(
            QStringLiteral("Stacks can end early at code without its file, so callers may be missing or wrong."));
    for (const QString &error : qAsConst(errors))
        checked(offcpu_ledger_warn(ledger, qUtf8Printable(error)));
}

void secondPass(int descriptor, const pass_options &options, offcpu_ledger *ledger)
{
    FileReading reading(descriptor);

    SecondPassHook hook(options, ledger);
    NullDevice output;
    PerfUnwind unwind(&output, sysrootOf(options), debugPathOf(options));
    useKallsyms(&unwind, options);
    unwind.setMaxUnwindFrames(maxFrames);
    unwind.setPerfMapPath(QFile::decodeName(options.jit_maps));
    useRecordedNames(&unwind, descriptor);
    hook.attach(&unwind);
    reading.feed(&unwind, options, [] { return true; });
    passOnSymbolErrors(ledger, hook.hasStackDumps());
}

} // namespace

bool read_second_pass(int descriptor, const pass_options *options, offcpu_ledger *ledger, failure *failure)
{
    return runReading([&] { secondPass(descriptor, *options, ledger); }, failure);
}
